"""Bringing a clip over its marks by steering it and stretching its steps.

Corrections are made while the body travels, where a planted foot can take them up, and hardly at
all while it stands.
"""

from dataclasses import replace

import numpy as np

from ..motion import rotations as rot
from ..motion.blending import interpolate_keys
from ..motion.clip import Motion
from ..motion.ground import bearing, rotate_on_ground, wrap_angle
from ..motion.rotations import Array
from ..motion.smoothing import gaussian
from ..motion.spans import distance_to, smoothstep
from .route import WORTH_FACING, can_step, plan_route, stepping_speed, velocity_of
from .timeline import Timeline

_EASE = 0.5  # seconds
_MOST_SWAY = 0.03


def warp_root(motion: Motion, timeline: Timeline) -> Motion:
    """`motion` with its pelvis on every mark and path, facing as they ask."""
    ground, heading = timeline.ground, timeline.heading
    if timeline.tracks:
        ground, heading = _with_paths(motion, timeline)
    marks, ease = np.flatnonzero(~np.isnan(ground[:, 0])), _EASE * motion.fps
    activity = stepping_speed(motion) + 0.3 * np.abs(velocity_of(motion.heading, motion.fps))
    clock = np.cumsum((activity + 0.03) * (can_step(motion) + 1e-3))

    turns = _heading_misses(motion, ground, heading, marks)
    turn = _curve(turns, ease, clock)
    steps = np.diff(motion.root[:, ::2], axis=0, prepend=motion.root[:1, ::2])
    turn = _aim(turn, turns, steps, ground, marks, ease, clock)
    track = np.cumsum(rotate_on_ground(steps, turn), axis=0)
    track += interpolate_keys(marks, ground[marks] - track[marks], len(motion), ease, clock)

    root, rotations = motion.root.copy(), motion.rotations.copy()
    root[:, ::2] = track
    rotations[:, 0] = rot.yaw(turn) @ rotations[:, 0]
    return replace(motion, root=root, rotations=rotations)


def _heading_misses(motion: Motion, ground: Array, heading: Array, marks: Array) -> Array:
    """The turn that each frame with a set heading needs, and NaN elsewhere."""
    turns = heading - motion.heading
    given = ~np.isnan(turns)
    turns[given] = np.unwrap(wrap_angle(turns[given]))
    if not given.any():
        ends = marks[[0, min(1, len(marks) - 1)]]
        wanted, made = (np.diff(v[ends], axis=0)[0] for v in (ground, motion.root[:, ::2]))
        far = min(np.linalg.norm(wanted), np.linalg.norm(made)) > WORTH_FACING / 2
        turns[ends[0]] = bearing(wanted) - bearing(made) if far else 0
    return np.asarray(turns)


def _curve(turns: Array, ease: float, clock: Array) -> Array:
    frames = np.flatnonzero(~np.isnan(turns))
    return interpolate_keys(frames, turns[frames, None], len(turns), ease, clock)[:, 0]


def _aim(
    turn: Array, turns: Array, steps: Array, ground: Array, marks: Array, ease: float, clock: Array
) -> Array:
    """Turn the middle of each long leg towards its end, so that the body need not go sideways."""
    legs = np.flatnonzero(np.diff(marks) > 2 * ease)
    first, last = marks[legs], marks[legs + 1]
    wanted = ground[last] - ground[first]
    middles = np.round(first + np.outer((0.35, 0.65), last - first)).astype(int)
    for _ in range(2 if len(legs) else 0):
        track = np.cumsum(rotate_on_ground(steps, turn), axis=0)
        made = track[last] - track[first]
        shorter = np.minimum(np.linalg.norm(wanted, axis=1), np.linalg.norm(made, axis=1))
        miss = wrap_angle(bearing(wanted) - bearing(made)) * smoothstep(
            shorter / WORTH_FACING - 0.5
        )
        aimed = turns.copy()
        aimed[middles] = turn[middles] + miss
        turn = _curve(aimed, ease, clock)
    return turn


def _with_paths(motion: Motion, timeline: Timeline) -> tuple[Array, Array]:
    """The marks, and one for each frame of a path: at the clip's own pace, with its own sway."""
    route, fps = plan_route(timeline, motion), motion.fps
    steady = gaussian(motion.heading, 0.25 * fps)
    sideways = rotate_on_ground(np.gradient(motion.root[:, ::2], axis=0), -steady)[:, 0]
    sway = np.cumsum(sideways - gaussian(sideways, 0.4 * fps))
    sway = _MOST_SWAY * np.tanh((sway - gaussian(sway, 0.4 * fps)) / _MOST_SWAY)
    sway *= smoothstep(distance_to(~np.isnan(timeline.ground[:, 0])) / (_EASE * fps))
    swaying = route.ground + rotate_on_ground(np.outer(sway, (1, 0)), route.heading)
    facing = np.where(route.going, route.heading + motion.heading - steady, timeline.heading)

    followed = timeline.on_path
    ground = np.where(followed[:, None], swaying, timeline.ground)
    return ground, np.where(followed, facing, timeline.heading)
