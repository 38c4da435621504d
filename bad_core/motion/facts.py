"""What a game's programmer needs to know of a clip: its speed, and when its feet land."""

from dataclasses import dataclass

import numpy as np

from .clip import Motion
from .contacts import clearances, foot_contacts
from .cycles import repeat_cycle
from .ground import bearing
from .skeleton import FEET
from .spans import runs

# In seconds and metres.
_SHORTEST_SWING = 0.1
_LEAST_STEP = 0.05
_TOUCHING = 0.015
_SINKING = 0.3
_STILL = 0.02


@dataclass(frozen=True)
class ClipFacts:
    """`dataclasses.asdict` gives the form that manifests and exported files hold."""

    duration: float
    """Seconds from the first frame to the last."""
    loop: bool
    speed: float
    """Metres a second, in a straight line from start to end."""
    direction: float | None
    """Of that line, in degrees from +Z toward the character's left. None if it stays put."""
    footfalls: dict[str, list[float]]
    """For "left" and "right", the seconds at which that foot lands."""


def describe_clip(motion: Motion, *, loop: bool, size: float = 1.0) -> ClipFacts:
    """The facts of a clip that still has its travel, played by a character of that `size`."""
    duration = (len(motion) - 1) / motion.fps
    travel = motion.root[-1, ::2] - motion.root[0, ::2]
    speed = float(np.linalg.norm(travel)) / duration if duration else 0.0
    direction = round(float(np.degrees(bearing(travel))), 1) + 0.0 if speed > _STILL else None
    if loop and len(motion) > 2:
        repeated, _, own = repeat_cycle(motion)
        landings = [
            [frame - own.start for frame in side if own.start <= frame < own.stop - 1]
            for side in find_footfalls(repeated)
        ]
    else:
        landings = find_footfalls(motion)
    left, right = ([round(frame / motion.fps, 4) for frame in side] for side in landings)
    footfalls = {"left": left, "right": right}
    return ClipFacts(round(duration, 4), loop, round(speed * size, 4), direction, footfalls)


def find_footfalls(motion: Motion) -> list[list[int]]:
    """For the left foot and the right, the frames on which it is down again after a step."""
    ankles, found = motion.world_rotations[:, FEET[::2]], list[list[int]]()
    above = clearances(motion.joints[:, FEET], ankles, motion.foot_heights)
    contacts = foot_contacts(motion) & (above < _TOUCHING * motion.leg_scale)
    for side in (0, 1):
        lifted = ~contacts[:, 2 * side : 2 * side + 2].any(axis=1)
        # A foot that is nearly down has not landed until it stops sinking.
        lowest = above[:, 2 * side : 2 * side + 2].min(axis=1)
        lifted[:-1] |= np.diff(lowest) * motion.fps < -_SINKING * motion.leg_scale
        ball = motion.joints[:, FEET[2 * side + 1]] / motion.leg_scale
        found.append(
            [
                end
                for start, end in runs(lifted, round(_SHORTEST_SWING * motion.fps))
                if end < len(motion)
                and np.linalg.norm(ball[start:end] - ball[end], axis=1).max() > _LEAST_STEP
            ]
        )
    return found
