"""Loops: finding the cycle in a clip, and closing it as an edit whose kept future is its start."""

from dataclasses import replace

import numpy as np

from ..constraints import KeyPose
from ..motion.blending import concatenate, extrapolate_pose
from ..motion.clip import FPS, Motion
from ..motion.contacts import foot_contacts
from ..motion.ground import bearing, rotate_on_ground, to_heading_frame, wrap_angle
from ..motion.rotations import Array
from ..request import Request
from .timeline import CONTEXT_SECONDS, Timeline

# In seconds, metres and radians.
_ROOM = 2.0
_MOST_STRETCH = 0.25  # as a share of the length
_CLOSING = 1.0
_NEARLY_CLOSED = 0.05
_STANDING = 0.15  # a loop that travels more slowly than this is meant to stay where it is
_CREEP = 0.2
_ASKEW = 0.4
_SHORTEST_PERIOD = 0.5
_REPEATS = 0.55  # the mismatch after one period, as a share of that after half of one
_LIVELY = 0.05


def unroll(request: Request) -> Request:
    """What to generate before closing: with time to spare, if the loop can be cut from it."""
    if is_cut(request):
        block = request.blocks[0]
        end = round((block.end / request.fps + _ROOM) * FPS)
        return replace(request, blocks=(replace(block, end=end),), fps=FPS)
    keys = {c.frame: c for c in request.constraints_of(KeyPose)}
    last = keys.get(request.end - 1)
    if last is None or 0 in keys:
        return request
    others = [c for c in request.constraints if c is not last]
    pose = last.pose
    if np.linalg.norm(pose.root[0, ::2]) > _STANDING * request.end / request.fps:
        pose = pose.placed(heading=pose.heading[0])
    return replace(request, constraints=(KeyPose(0, pose, name=str(last)), last, *others))


def is_cut(request: Request) -> bool:
    return len(request.blocks) == 1 and not request.constraints


def with_length(request: Request, frames: int) -> Request:
    """The request stretched to the length that its motion turned out to have."""
    if not request.natural_length or request.source is not None or frames == request.end:
        return request
    rate = frames / request.end
    blocks, layers = (
        tuple(replace(b, start=round(b.start * rate), end=round(b.end * rate)) for b in each)
        for each in (request.blocks, request.layers)
    )
    return replace(request, blocks=blocks, layers=layers)


def find_period(motion: Motion) -> float | None:
    """The seconds after which a lively stretch of the clip is done again, if any clearly is."""
    state = _state(motion).astype(np.float32)
    apart = np.array([np.linalg.norm(state - each, axis=-1).mean(axis=-1) for each in state])
    lags, ratios = np.arange(round(_SHORTEST_PERIOD * motion.fps), len(motion) // 2), []
    for lag in lags:
        again, between = (
            np.convolve(apart.diagonal(n)[: len(motion) - lag], np.ones(lag) / lag, "valid")
            for n in (lag, lag // 2)
        )
        lively = between > max(0.9 * apart.mean(), _LIVELY)
        ratios.append((again / np.maximum(between, 1e-9))[lively].min(initial=np.inf))
    good = np.array(ratios) < min(_REPEATS, 1.3 * min(ratios, default=0))
    return float(lags[good][0] / motion.fps) if good.any() else None


def cut_cycle(motion: Motion, request: Request) -> Motion:
    """The lively stretch of a clip that comes nearest to repeating, at the loop's length."""
    if not is_cut(request):
        return motion
    state = _state(motion)
    wanted = (request.end - 1) * FPS / request.fps
    slack = min(_MOST_STRETCH * wanted, _ROOM * FPS / 3)
    periods = np.arange(int(wanted - slack), int(wanted + slack) + 2)
    starts = np.arange(len(motion) - periods[0])[:, None]
    ends = (starts + periods).clip(max=len(motion) - 1)
    mismatch = np.linalg.norm(state[starts] - state[ends], axis=-1).mean(axis=-1)
    moved = np.cumsum(np.linalg.norm(np.gradient(state, axis=0), axis=-1).mean(axis=-1))
    stretch = np.abs(np.log(periods / wanted))
    turn = np.abs(wrap_angle(motion.heading[ends] - motion.heading[starts]))
    costs = (
        (mismatch + 0.1 * stretch + 0.03 * turn + 0.03)
        * periods
        / (moved[ends] - moved[starts] + 1e-6)
    )
    costs[starts + periods >= len(motion)] = np.inf
    start, period = np.unravel_index(costs.argmin(), costs.shape)
    return motion.sampled(
        start + np.linspace(0, periods[period], request.end), request.fps
    ).placed()


def _state(motion: Motion) -> Array:
    """(frames, points, 3) the pose, and where each joint is going, as the body sees them."""
    ahead = motion.joints + 0.15 * motion.fps * np.gradient(motion.joints, axis=0)
    return to_heading_frame(motion, np.concatenate([motion.joints, ahead], axis=1))


def add_cycle_marks(timeline: Timeline, motion: Motion) -> Timeline:
    """The timeline with marks that keep a loop from veering or creeping, where none are set."""
    ground, heading = timeline.ground.copy(), timeline.heading.copy()
    travel = motion.root[-1, ::2] - motion.root[0, ::2]
    for pin in timeline.pins.values():
        if not np.isnan(pin[[0, -1]]).any():
            travel = pin[-1, ::2] - pin[0, ::2]
    if np.isnan(heading[-1]) and not timeline.on_path[-1]:
        heading[[0, -1]] = motion.heading[0]
    planted = not timeline.pins and foot_contacts(motion).all(axis=0).any()
    creeps = np.linalg.norm(travel) < max(_STANDING * motion.seconds, _CREEP)
    if np.isnan(ground[-1, 0]) and (planted or creeps):
        ground[-1] = ground[0]
    return replace(timeline, ground=ground, heading=heading)


def closing_timeline(timeline: Timeline, motion: Motion) -> Timeline:
    """The edit that redoes a clip's tail, so that its last frame is its first again."""
    last, fps = len(motion) - 1, motion.fps
    start = last - max(round(min(_CLOSING * fps, 0.4 * last)), 1)
    first = max(start - round(CONTEXT_SECONDS * fps), 0)
    again = motion[: min(round(CONTEXT_SECONDS * fps), start)]
    again = again.placed(motion.root[last, 0], motion.root[last, 2], motion.heading[last])
    base = concatenate([motion[first:last], again])

    def lay(values: Array, after: float) -> Array:
        padding = np.full((len(again), *values.shape[1:]), after, dtype=values.dtype)
        return np.concatenate([values[first:last], padding])

    posed = lay(timeline.posed, True)
    posed[: start - first] = True
    placed, faced = (
        posed | ~np.isnan(lay(v, np.nan)) for v in (timeline.ground[:, 0], timeline.heading)
    )
    placed |= lay(timeline.on_path, False)
    pins = {name: lay(pin, np.nan) for name, pin in timeline.pins.items()}
    return replace(
        timeline,
        blocks=(replace(timeline.blocks[-1], start=start - first, end=last - first),),
        base=base,
        posed=posed,
        ground=np.where(placed[:, None], base.root[:, ::2], np.nan),
        heading=np.where(faced, base.heading, np.nan),
        tracks=(),
        pins={name: pin for name, pin in pins.items() if not np.isnan(pin[~posed]).all()},
    )


def continue_tail(motion: Motion, closer: Timeline) -> Motion | None:
    """The clip itself on the frames of `closer`, if it ends near enough to its start."""
    ends = _state(motion[:2])[0], _state(motion[-2:])[1]
    if np.linalg.norm(ends[0] - ends[1], axis=-1).mean() > _NEARLY_CLOSED:
        return None
    tail = motion[len(motion) - 1 - closer.end :]
    beyond = concatenate([tail, extrapolate_pose(tail)])
    return beyond[np.arange(len(closer)).clip(max=len(beyond) - 1)]


def align_to_axes(motion: Motion) -> Motion:
    """A loop turned to face +Z on the whole, or to travel along an axis if it nearly does."""
    turn = -float(motion.heading[:-1].mean())
    travel = rotate_on_ground(motion.root[-1, ::2] - motion.root[0, ::2], turn)
    askew = float(wrap_angle(4 * bearing(travel))) / 4
    if np.linalg.norm(travel) > _STANDING * motion.seconds and abs(askew) < _ASKEW:
        turn -= askew
    return motion.moved(turn if np.ptp(motion.heading) < np.pi / 2 else 0)
