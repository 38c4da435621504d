"""Planning the way from mark to mark: where the pelvis is, and where the body faces."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..motion.blending import interpolate_keys
from ..motion.clip import Motion
from ..motion.ground import bearing, rotate_on_ground
from ..motion.rotations import Array
from ..motion.sitting import is_low
from ..motion.skeleton import FEET
from ..motion.smoothing import gaussian
from ..motion.spans import distance_to, smoothstep
from .timeline import Timeline

WORTH_FACING = 0.6
"""The distance, in metres, below which people shuffle over without turning to face the way."""

# In seconds, metres and radians.
_CORNER = 2.0
_TURN = 0.7
_SWING = 1.3
_STRIDE = 0.3
_ENTRY = 0.05
_MOVING = 0.25
_CRAWLING = 0.12
_BRISK = 1.4
_AHEAD = 0.6


@dataclass(frozen=True, eq=False)
class Route:
    """One row a frame. Before the first mark and after the last, the values are only held."""

    ground: Array
    heading: Array
    going: Array
    """The frames on which the heading follows the direction of travel."""


def plan_route(timeline: Timeline, draft: Motion | None) -> Route:
    """A smooth way through the marks and along the paths.

    A `draft` of the prompts says when the body travels and when it stays, and whether it goes
    forwards. Without one the pace is even.
    """
    if (guess := timeline.guess) is not None:
        return Route(guess.root[:, ::2], guess.heading, np.ones(len(guess), dtype=bool))
    ground = _with_entry_speeds(timeline)
    marks = np.flatnonzero(~np.isnan(ground[:, 0]))
    lengths = np.linalg.norm(np.diff(ground[marks], axis=0), axis=1)
    timings = []
    for track in timeline.tracks:
        legs = np.flatnonzero((marks >= track.start) & (marks < track.end))
        inner = [track.locate(ground[frame], frame)[0] for frame in marks[legs[1:-1]]]
        along = np.maximum.accumulate([0, *inner, track.length])
        lengths[legs[:-1]] = np.diff(along)
        timings.append((track, marks[legs], along))

    clock = _clock(timeline, marks, lengths, draft)
    curve = interpolate_keys(marks, ground[marks], len(timeline), _CORNER * timeline.fps, clock)
    for track, frames, along in timings:
        on_path = track.at(np.interp(clock, clock[frames], along))
        # Waypoints and key poses may stand a little off the line.
        aside = interpolate_keys(frames, ground[frames] - on_path[frames], len(timeline), 0)
        curve[track.start : track.end] = (on_path + aside)[track.start : track.end]
    return Route(curve, *_headings(timeline, curve, marks, lengths, draft))


def speed_of(motion: Motion) -> Array:
    """(frames,) ground speed in m/s, with each step's surge smoothed away."""
    return np.asarray(np.linalg.norm(velocity_of(motion.root[:, ::2], motion.fps), axis=1))


def stepping_speed(motion: Motion) -> Array:
    """`speed_of`, but for a body that sits down or gets up over feet that stay where they are."""
    feet = velocity_of(motion.joints[:, FEET, ::2].mean(axis=1), motion.fps)
    return np.asarray(np.minimum(speed_of(motion), 2 * np.linalg.norm(feet, axis=1)))


def can_step(motion: Motion) -> Array:
    """(frames,) from 0 where the body sits, kneels or lies, to 1 where it stands or gets along."""
    able = ~is_low(motion) | (stepping_speed(motion) > _CRAWLING)
    return np.asarray(smoothstep(distance_to(~able) / (_STRIDE * motion.fps)))


def velocity_of(values: Array, fps: float) -> Array:
    """The smoothed change a second along the first axis."""
    if len(values) < 2:
        return np.zeros_like(values)
    return gaussian(np.gradient(values, axis=0) * fps, _STRIDE / 2 * fps)


def _with_entry_speeds(timeline: Timeline) -> Array:
    """The marks, with each kept stretch going straight at the speed it has at its seam."""
    ground, span = timeline.ground.copy(), max(round(_ENTRY * timeline.fps), 1)
    for kept in (ground[: timeline.start][::-1], ground[timeline.end :]):
        if len(kept) > 1:
            far = min(span, len(kept) - 1)
            kept[:] = kept[0] + np.outer(np.arange(len(kept)), kept[far] - kept[0]) / far
    return ground


def _clock(timeline: Timeline, marks: Array, lengths: Array, draft: Motion | None) -> Array:
    """A time that runs fast while the body should travel and nearly stops while it should stay."""
    pace = np.ones(len(timeline))
    if draft is None:
        return np.cumsum(pace)
    speed, able = stepping_speed(draft), can_step(draft)
    for leg in np.flatnonzero(np.diff(marks) > 1):
        frames = slice(marks[leg] + 1, marks[leg + 1] + 1)
        even = able[frames] + 1e-4
        profile = (speed[frames] ** 2 / (speed[frames] + _MOVING) + 0.02) * even
        profile, even = profile / profile.mean(), even / even.mean()
        # A draft that travels too little must not turn its few steps into a dash.
        needed = lengths[leg] * timeline.fps / len(profile)
        least = needed * even.max()
        allowed = max(1.3 * speed[frames].max(), 1.2 * least, _BRISK)
        share = min((allowed - least) / max(needed * profile.max() - least, 1e-9), 1)
        pace[frames] = share * profile + (1 - share) * even
    return np.cumsum(pace)


def _headings(
    timeline: Timeline, curve: Array, marks: Array, lengths: Array, draft: Motion | None
) -> tuple[Array, Array]:
    fps, fixed = timeline.fps, ~np.isnan(timeline.heading)
    velocity = velocity_of(curve, fps)
    # How the body moves in its own frame, where that is known: it may be backing or sidestepping.
    known = np.where(
        fixed[:, None], rotate_on_ground(velocity, -np.nan_to_num(timeline.heading)), 0
    )
    known[timeline.start : timeline.end] = 0
    drafted = np.zeros_like(known)
    if draft is not None:
        drafted = rotate_on_ground(velocity_of(draft.root[:, ::2], fps), -draft.heading)

    facing, going = bearing(velocity), np.zeros(len(timeline), dtype=bool)
    for (first, last), length in zip(pairwise(marks), lengths, strict=True):
        seconds, speeds = (last - first) / fps, np.linalg.norm(known[[first, last]], axis=1)
        # Over a short gap in motion that goes on, the kept headings say more than the way does.
        carries_on = (
            seconds < 2 * _SWING
            and fixed[[first, last]].all()
            and length < 1 + seconds * speeds.mean()
        )
        if (
            last - first > 1
            and length > min(WORTH_FACING, 2 * _MOVING * seconds)
            and not carries_on
        ):
            going[first : last + 1] = True
            way = drafted[first:last].mean(axis=0) + (known[first] + known[last]) / 2
            if np.linalg.norm(way) > _MOVING and abs(bearing(way)) > _AHEAD:
                facing[first + (first != marks[0]) : last + 1] -= bearing(way)
    going &= (np.linalg.norm(velocity, axis=1) > _MOVING) & (distance_to(fixed) > _TURN * fps)

    frames = np.flatnonzero(fixed | going)
    if not len(frames):
        return np.zeros(len(timeline)), going
    angles = np.unwrap(np.where(fixed, timeline.heading, facing)[frames])
    heading = interpolate_keys(frames, angles[:, None], len(timeline), _SWING * fps)[:, 0]
    exact = 1 - smoothstep(distance_to(fixed) / (_TURN * fps))
    return exact * heading + (1 - exact) * gaussian(heading, _STRIDE / 2 * fps), going
