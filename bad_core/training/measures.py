"""Per-frame measurements of a clip, in metres, seconds and radians, for labelling it."""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.features import feature_heading
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT
from ..motion.smoothing import gaussian


def rate(values: Array, sigma: float = 0.7) -> Array:
    """Smoothed change a second."""
    return np.asarray(np.gradient(gaussian(values, sigma), axis=0) * FPS)


@dataclass(frozen=True)
class Measures:
    pose: Array
    """Joints in the heading frame: x to the left and z ahead of the pelvis, y above the floor."""
    root: Array
    heading: Array
    turning: Array
    forward: Array
    leftward: Array
    lean: Array
    """The trunk's angle from the vertical."""
    clearance: Array
    """(frames, 2) how far the left and the right foot are off the floor."""

    @classmethod
    def of(cls, motion: Motion) -> "Measures":
        heading, joints = feature_heading(motion), motion.joints
        to_heading_frame = rot.yaw(-heading)
        pose = rot.rotate(to_heading_frame[:, None], joints - motion.root[:, None] * (1, 0, 1))
        velocity = gaussian(rot.rotate(to_heading_frame, rate(motion.root)), 4)
        trunk = rot.unit(pose[:, JOINT["neck"]] - pose[:, 0])
        clearance = (joints[:, FEET, 1] - FOOT_HEIGHTS).reshape(-1, 2, 2).min(axis=2)
        return cls(
            pose=pose,
            root=motion.root,
            heading=gaussian(heading, 3),
            turning=rate(heading, 6),
            forward=velocity[:, 2],
            leftward=velocity[:, 0],
            lean=np.arccos(trunk[:, 1].clip(-1, 1)),
            clearance=clearance,
        )

    def __getitem__(self, joint: str) -> Array:
        return self.pose[:, JOINT[joint]]

    def __len__(self) -> int:
        return len(self.pose)

    @property
    def height(self) -> Array:
        return self.root[:, 1]

    @property
    def speed(self) -> Array:
        return np.asarray(np.hypot(self.forward, self.leftward))

    @property
    def upright(self) -> Array:
        return np.asarray((self.height > 0.8) & (self.height < 1.08) & (self.lean < 0.5))

    @property
    def standing(self) -> Array:
        grounded = self.clearance.max(axis=1) < 0.06
        return np.asarray(self.upright & grounded & (self.speed < 0.2) & (abs(self.turning) < 0.5))

    def hand(self, side: str) -> Array:
        """The wrist from its shoulder."""
        return np.asarray(self[f"{side}_wrist"] - self[f"{side}_shoulder"])
