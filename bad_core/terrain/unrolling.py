"""A way over the ground, rolled out on a level floor, where stairs are as long as their steps.

The model walks the level way at its own pace, and so takes one step to a tread. A shift is what
takes a place on the level floor back to the ground.
"""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.smoothing import gaussian
from .feet import Feet, find_down
from .levels import SPACING, Profile, measure_along, survey, track_feet
from .mesh import Ground

# Metres and seconds, for our own figure.
_USUAL_STEP, _USUAL_SPEED = 0.62, 1.15
_BRISK = 1.7
_STILL = 0.15
_SHUFFLE = 0.25
_LOOK = 1.0


@dataclass(frozen=True, eq=False)
class Leg:
    """The way from one frame's place to a later one's."""

    start: int
    end: int
    profile: Profile
    shifts: Array
    """(n, 3) for each row of the profile."""

    @classmethod
    def of(cls, start: int, end: int, fps: float, profile: Profile, shift: Array) -> "Leg":
        """`shift` is that of the first place."""
        seconds, length = max(end - start, 1) / fps, profile.distances[-1]
        effort = profile.distances
        for _ in range(3):
            speed = effort[-1] / seconds
            effort = profile.effort(_USUAL_STEP * max(speed / _USUAL_SPEED, 0.4) ** 0.5)
        extra = effort - profile.distances
        # With too little time for a step to each tread, a walk must not turn into a sprint.
        extra *= min(max(_BRISK * seconds - length, 0.2 * length) / max(extra[-1], 1e-9), 1)
        ways = rot.unit(np.diff(profile.points, axis=0, prepend=profile.points[:1]) * (1, 0, 1))
        shifts = shift - np.cumsum(ways * np.diff(extra, prepend=0)[:, None], axis=0)
        shifts[:, 1] = profile.heights
        return cls(start, end, profile, shifts)

    @property
    def level_line(self) -> Array:
        return np.asarray((self.profile.points - self.shifts)[:, ::2])

    def shift_near(self, place: Array) -> Array:
        return np.asarray(self.shifts[rot.length(self.profile.points[:, ::2] - place).argmin()])

    def shifts_of(self, flat: Motion) -> Array:
        """A shift for each frame, both ends included, by how far the clip has come."""
        path = gaussian(flat.root[:, ::2], 0.1 * flat.fps)[self.start : self.end + 1]
        steps = np.diff(measure_along(path), prepend=0)
        gone = np.cumsum(steps**2 / (steps + _STILL / flat.fps) + 1e-9)
        along = measure_along(self.level_line)
        at = gone / gone[-1] * along[-1]
        return np.column_stack([np.interp(at, along, axis) for axis in self.shifts.T])


def roll_up(flat: Motion, ground: Ground, shift: Array) -> Array:
    """(frames, 3) shifts for a clip that goes where it likes, step by step from the first one."""
    track = track_feet(flat)
    feet = Feet.of(flat, find_down(flat, np.zeros((len(flat), 4))), flat.foot_heights)
    frames = np.unique([0, *feet.middles[0], len(flat) - 1])
    steps, shifts = np.diff(track[frames], axis=0), [shift]
    lengths = rot.length(steps)
    for number, (step, length) in enumerate(zip(steps, lengths, strict=True)):
        place, way = track[frames[number]] + shift[::2], rot.unit(step)
        profile = survey(ground, place + np.outer((-_LOOK, length + _LOOK), way), shift[1], _LOOK)
        # The clip's ends cut their steps short.
        is_cut = number in (0, len(steps) - 1)
        whole = lengths[max(number - 1, 0) : number + 2].max() if is_cut else length
        effort = profile.effort(whole) if whole > _SHUFFLE else profile.distances
        reached = np.interp(
            np.interp(_LOOK, profile.distances, effort) + length, effort, profile.distances
        )
        level = profile.heights[min(round(float(reached) / SPACING), len(effort) - 1)]
        shift = np.insert(shift[::2] + way * (reached - _LOOK - length), 1, level)
        shifts.append(shift)
    gone = measure_along(track) + 1e-6 * np.arange(len(flat))
    return np.column_stack([np.interp(gone, gone[frames], axis) for axis in np.array(shifts).T])


def unroll_clip(motion: Motion, ground: Ground, level: float) -> Array:
    """(frames, 3) the shifts of a clip that is on the ground, and starts on that level."""
    track = track_feet(motion)
    leg = Leg.of(0, len(motion) - 1, motion.fps, survey(ground, track, level), np.zeros(3))
    gone = measure_along(track)
    shifts = np.column_stack([np.interp(gone, leg.profile.distances, v) for v in leg.shifts.T])
    return gaussian(shifts, 0.1 * motion.fps)
