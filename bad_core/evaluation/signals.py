"""What the prompt checks read from joint positions: speeds, heights and reaches, frame by frame."""

from itertools import pairwise

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT
from ..motion.smoothing import gaussian
from ..motion.spans import runs

LEFT, RIGHT = 0, 1

_STRIDE_SIGMA = 3.0  # frames: evens out the sway of single steps


class Signals:
    """A clip in metres, seconds and degrees. Arrays of limbs are (frames, left | right, ...)."""

    def __init__(self, motion: Motion) -> None:
        motion = motion.resampled(FPS)
        if len(motion) == 1:
            motion = motion[np.zeros(2, dtype=int)]
        self.joints = joints = motion.joints
        self.seconds = motion.seconds
        heading = gaussian(motion.heading, _STRIDE_SIGMA)
        self.turned = np.degrees(heading - heading[0])  # positive to the left
        to_heading_frame = rot.yaw(-heading)

        pelvis = joints[:, 0]
        self.ground = pelvis[:, ::2]
        self.height = pelvis[:, 1]
        velocity = gaussian(rot.rotate(to_heading_frame, rate(pelvis)), _STRIDE_SIGMA)
        self.leftward, self.forward = velocity[:, 0], velocity[:, 2]
        self.speed = np.hypot(self.leftward, self.forward)

        # x to the figure's left and z ahead, from the pelvis; y from the floor.
        self.body = (joints - pelvis[:, None] * (1, 0, 1)) @ rot.inverse(to_heading_frame)
        self.head = self.body[:, JOINT["head"]]
        self.upright = rot.unit(joints[:, JOINT["neck"]] - pelvis)[:, 1]  # cosine of the lean
        self.hips, self.knees, self.ankles = map(self._pair, ("hip", "knee", "ankle"))
        self.shoulders, self.elbows, self.wrists = map(self._pair, ("shoulder", "elbow", "wrist"))
        self.lift = (joints[:, FEET, 1] - FOOT_HEIGHTS).reshape(-1, 2, 2).min(axis=2)

    def _pair(self, name: str) -> Array:
        return np.asarray(self.body[:, [JOINT[f"left_{name}"], JOINT[f"right_{name}"]]])


def rate(values: Array) -> Array:
    """Change per second."""
    return np.asarray(np.gradient(values, axis=0) * FPS)


def seconds_of(frames: Array) -> float:
    """How long a mask is set, in all."""
    return float(frames.sum() / FPS)


def total(rates: Array, frames: Array) -> float:
    """What a rate adds up to over some frames."""
    return float(rates[frames].sum() / FPS)


def lasting(frames: Array, seconds: float) -> Array:
    """The mask without its runs that are shorter than `seconds`."""
    kept = np.zeros_like(frames)
    for start, stop in runs(frames):
        kept[start:stop] = stop - start >= seconds * FPS
    return kept


def lately(frames: Array, seconds: float) -> Array:
    """Where the mask is set, or was within the last `seconds`."""
    return np.convolve(frames, np.ones(round(seconds * FPS) + 1))[: len(frames)] > 0


def strokes(values: Array, size: float) -> list[tuple[int, int]]:
    """The first and last frames of a curve's alternating rises and falls of at least `size`."""
    slopes = np.diff(values)
    extremes = np.r_[0, np.flatnonzero(slopes[1:] * slopes[:-1] <= 0) + 1, len(values) - 1]
    turns, direction, low, high = [], 0, 0, 0
    for frame in extremes.tolist():
        low, high = min(low, frame, key=values.item), max(high, frame, key=values.item)
        if direction <= 0 and values[frame] - values[low] >= size:
            turns.append(low)
            direction, high = 1, frame
        elif direction >= 0 and values[high] - values[frame] >= size:
            turns.append(high)
            direction, low = -1, frame
    return list(pairwise([*turns, high if direction > 0 else low]))
