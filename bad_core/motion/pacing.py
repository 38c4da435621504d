"""Playing a cycle of strides at an exact speed and direction, in step with every other."""

from dataclasses import replace

import numpy as np

from . import rotations as rot
from .clip import Motion
from .contacts import clearances
from .cycles import repeat_cycle
from .ground import bearing, wrap_angle
from .legs import fit_legs, solve_legs
from .rotations import Array
from .skeleton import ANCESTRY, FEET, JOINT
from .spans import distance_to, fill_gaps, neighbours, runs, smoothstep, soft_clamp
from .strides import SAMPLES, Strides, cut_strides, find_stances

# For our own figure, in metres and seconds.
_HIPS_SHARE = 0.8  # of a change of direction; the steps take the rest
_MOST_STRETCH = 1.2
_LONGEST_STANCE = 1.05
_FURTHEST_AHEAD = 0.48
_FOOTPRINT, _MOST_WIDENING = np.array([0.1, 0.22]), 0.18
_MOST_RETIMING = 0.12  # of a stride; a limp or a skip keeps the rest of its rhythm
_RUNNING = 0.42  # the share of a stride on each foot
# A run's foot bears the body a little earlier and further ahead, where a walk's does too.
# Halfway between a trailing leg and an upright one, an engine's blend would slide it.
_EARLIER, _AHEAD = np.array([0.02, 0.04]), 0.04
_SURGE = 0.02  # ahead of an even pace, or behind it
_CLEARANCE = 0.03
_LANDING = 0.04
_SPINE = [JOINT[name] for name in ("spine1", "spine2", "spine3", "neck")]
_UNTWIST = np.array([0.3, 0.3, 0.25, 0.15])


def period_at(strides: Strides, speed: float) -> float:
    """Seconds a stride. People speed up by quicker steps and by longer ones, about equally."""
    ratio = speed / float(np.linalg.norm(strides.velocity))
    return float(strides.period * ratio ** (-0.45 if ratio > 1 else -0.3))


def pace_strides(
    strides: Strides, velocity: Array, count: int, frames: int, fps: float, *, lead: int = 0
) -> Motion:
    """A loop of `count` strides in `frames` steps, from the landing of the left foot (`lead` 0)."""
    cycle = cut_strides(strides)
    stances = find_stances(cycle, strides.velocity)
    running = float(np.diff(stances).mean()) < _RUNNING
    stances = stances - running * _EARLIER
    phases, stances = _put_in_step(stances, np.arange(frames + 1) * count / frames, lead)
    laps = cycle[np.arange(-2, len(cycle) + 3) % len(cycle)]
    clip = laps.sampled(phases % strides.count * SAMPLES + 2, fps)
    turn = _HIPS_SHARE * float(wrap_angle(bearing(velocity) - bearing(strides.velocity)))
    clip = _turn_hips(clip, turn)
    clip = _look_ahead(clip) if abs(bearing(velocity)) > np.pi / 8 else clip

    period, speed = frames / count / fps, float(np.linalg.norm(velocity))
    own = rot.yaw(turn) @ np.insert(strides.velocity * strides.period, 1, 0)
    wanted = np.insert(velocity * period, 1, 0)
    wanted *= min(1, _MOST_STRETCH * rot.length(own) / rot.length(wanted))
    ankles = clip.joints[:, FEET[::2]]
    along = (ankles - ankles[:-1].mean(axis=0)) @ own / (own @ own)
    shifts = along[..., None] * (wanted - own) + running * _AHEAD * rot.unit(wanted)

    shifts += _keep_apart(clip, shifts, rot.unit(wanted))

    # A leg can bear the body only so far. Beyond that the stride is made up in the air.
    longest = max(int(_LONGEST_STANCE * clip.leg_scale * fps / speed) - _landing_frames(fps), 0)
    down = np.zeros((frames, 2), dtype=bool)
    for lap, side, stride in np.ndindex(count // strides.count, *stances.shape[:2]):
        first, last = np.round((stances[side, stride] + lap * strides.count) * frames / count)
        down[np.arange(int(first), int(min(last, first + longest)) + 1) % frames, side] = True

    travel = np.outer(np.arange(frames + 1) / fps, np.insert(velocity, 1, 0))
    surge = (clip.root - clip.root[:-1].mean(axis=0)) @ rot.unit(wanted)[:, None]
    root = clip.root + (soft_clamp(surge, _SURGE) - surge) * rot.unit(wanted)
    clip = replace(clip, root=root + travel - root[0] * (1, 0, 1))
    repeated, sources, middle = repeat_cycle(clip, 1.5 * period)
    return _hold_feet(repeated, shifts[sources], down[sources])[middle]


def _put_in_step(stances: Array, phases: Array, lead: int) -> tuple[Array, Array]:
    """The cycle's phases to play at these, and its stances as they then fall."""
    count = stances.shape[1]
    first, second = stances[lead, :, 0], stances[1 - lead, :, 0]
    landings = np.append(first, first[0] + count)
    second = np.sort((second - first[0]) % count) + first[0]
    shares = ((second - first) / np.diff(landings)).clip(0.05, 0.95)
    retimed = shares + (0.5 - shares).clip(-_MOST_RETIMING, _MOST_RETIMING)
    source = np.column_stack([first, first + shares * np.diff(landings)]).ravel()
    played = (np.column_stack([0 * retimed, retimed]) + np.arange(count)[:, None]).ravel()
    return (
        phases + np.interp(phases, played, source - played, period=count),
        stances + np.interp(stances, source, played - source, period=count),
    )


def _turn_hips(clip: Motion, turn: float) -> Motion:
    """The legs turned toward the way that they go, under a chest and head that still face ahead."""
    left = np.ones(clip.rotations.shape[1])
    for joint, share in zip(_SPINE, _UNTWIST, strict=True):
        left -= share * ANCESTRY[:, joint]
    world = rot.yaw(turn * left) @ clip.world_rotations
    return Motion.from_world(clip.root @ rot.yaw(turn).T, world, clip.fps, clip.offsets)


def _look_ahead(clip: Motion) -> Motion:
    """People look where they are going, but a character that strafes is aimed ahead."""
    aside = bearing(clip.world_rotations[:, JOINT["head"], ::2, 2].mean(axis=0))
    shares = (ANCESTRY[:, JOINT["neck"]] + ANCESTRY[:, JOINT["head"]]) / 2
    world = rot.yaw(-aside * shares) @ clip.world_rotations
    return Motion.from_world(clip.root, world, clip.fps, clip.offsets)


def _keep_apart(clip: Motion, shifts: Array, way: Array) -> Array:
    """(2, 3) the least that each foot must keep to its side, so as to pass the other."""
    middles = clip.joints[:, FEET].reshape(-1, 2, 2, 3).mean(axis=2) + shifts
    gaps, across = middles[:, 0] - middles[:, 1], rot.cross((0, 1, 0), way)
    across *= np.sign(gaps[rot.length(gaps[:, ::2]).argmin()] @ across) or 1
    toes = rot.unit(clip.world_rotations[:, FEET[::2]][..., 2].sum(axis=1) * (1, 0, 1))
    widths = np.linspace(0, _MOST_WIDENING * clip.leg_scale, 19)
    tried = gaps + widths[:, None, None] * across
    seen = np.stack([rot.cross(toes, tried)[..., 1], (toes * tried).sum(axis=-1)], axis=-1)
    room = rot.length(seen / (_FOOTPRINT * clip.leg_scale)).min(axis=1)
    return np.outer((0.5, -0.5), across * widths[np.minimum(room, 1).argmax()])


def _landing_frames(fps: float) -> int:
    return max(round(_LANDING * fps), 1)


def _hold_feet(clip: Motion, shifts: Array, down: Array) -> Motion:
    """The feet moved by `shifts`, then still on the floor while `down` and clear of it between.

    A foot has stopped travelling just before it lands, so that it does not skid in.
    """
    fps, scale = clip.fps, clip.leg_scale
    feet = clip.joints[:, FEET] + np.repeat(shifts, 2, axis=1)
    turned = clip.world_rotations[:, FEET[::2]]
    above = clearances(feet, turned, clip.foot_heights)
    frames = np.arange(len(clip))[:, None]
    still = neighbours(down)[1] - frames <= _landing_frames(fps)
    ankles, way = feet[:, ::2].copy(), rot.unit((clip.root[-1] - clip.root[0])[::2])
    for side, pair in enumerate((slice(0, 2), slice(2, 4))):
        lower = (above[1:, pair] + above[:-1, pair]).argmin(axis=1)
        slips = np.diff(feet[:, pair, ::2], axis=0)[frames[:-1, 0], lower]
        drift, moves = np.vstack([(0, 0), np.cumsum(slips, axis=0)]), np.zeros((len(clip), 2))
        for start, end in runs(still[:, side]):
            borne = drift[start:end][down[start:end, side]]
            moves[start:end] = borne.mean(axis=0) - drift[start:end]
            ahead = (ankles[start, side] - clip.root[start])[::2] + moves[start]
            moves[start:end] -= way * max(ahead @ way - _FURTHEST_AHEAD * scale, 0)
        ankles[:, side, ::2] += fill_gaps(moves, still[:, side], np.inf, 0.15 * fps)

        lowest = above[:, pair].min(axis=1)
        lift = fill_gaps(-lowest[:, None], down[:, side], 0.2 * fps)[:, 0]
        least = _CLEARANCE * scale * smoothstep(distance_to(down[:, side]) / (_LANDING * fps))
        ankles[:, side, 1] += np.maximum(lift, least - lowest)
    rise, ankles, turned = fit_legs(clip, ankles, turned, still, np.ones(len(clip)))
    rotations = solve_legs(clip, rise, ankles, turned)
    return replace(clip, root=clip.root + np.outer(rise, (0, 1, 0)), rotations=rotations)
