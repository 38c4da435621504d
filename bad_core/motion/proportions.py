"""Figures of other proportions than ours."""

from dataclasses import replace

import numpy as np

from .clip import Motion
from .rotations import Array
from .skeleton import ANCESTRY, FEET, FOOT_HEIGHTS, JOINT, JOINT_COUNT, OPPOSITE, PARENTS

# An adult with its joints where SMPL puts them, roughly, in centimetres. Limbs are straight.
_SMPL_LIKE: dict[str, tuple[float, float, float]] = {
    "left_hip": (7, -9, -0.5),
    "left_knee": (0, -38, 0),
    "left_ankle": (0, -40, 0),
    "left_foot": (0, -5.5, 12),
    "spine1": (0, 11, -2.5),
    "spine2": (0, 13.5, 0),
    "spine3": (0, 5.5, 2.5),
    "neck": (0, 21.5, -4),
    "head": (0, 6.5, 5),
    "left_collar": (8, 12, -3.5),
    "left_shoulder": (9, 3, -1),
    "left_elbow": (26, 0, 0),
    "left_wrist": (25, 0, 0),
}


def _both_sides(centimetres: dict[str, tuple[float, float, float]]) -> Array:
    offsets = np.zeros((JOINT_COUNT, 3))
    for name, (x, y, z) in centimetres.items():
        offsets[JOINT[name]], offsets[OPPOSITE[JOINT[name]]] = (x, y, z), (-x, y, z)
    return offsets / 100


SMPL_OFFSETS = _both_sides(_SMPL_LIKE)
SMPL_OFFSETS.flags.writeable = False


def with_offsets(motion: Motion, offsets: Array) -> Motion:
    """The same rotations on another figure, its path scaled to keep the feet on the floor."""
    scale = _pelvis_height(offsets) / _pelvis_height(motion.offsets)
    return replace(motion, root=motion.root * scale, offsets=offsets)


def _pelvis_height(offsets: Array) -> float:
    balls = ANCESTRY[FEET[1::2], 1:] @ offsets[1:, 1]
    return max(float(FOOT_HEIGHTS[1] - balls.mean()), 1e-6)


def offsets_of(rest_joints: Array) -> Array:
    """(22, 3) offsets from rest positions, of which the first 22 are ours."""
    return np.asarray(rest_joints[:JOINT_COUNT] - rest_joints[[0, *PARENTS[1:]]])
