"""Arrays as text-to-motion research saves them: joint positions or HumanML3D's features."""

from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..motion import humanml
from ..motion.clip import FPS, Motion
from ..motion.positions import motion_from_joints
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT, PARENTS
from ..motion.up_axis import find_up
from . import limits
from .arrays import numbers, read_npy

_SMPL_JOINT_COUNTS = (JOINT_COUNT, 24, 52, 55)


def load(path: Path, up: str | None) -> Motion:
    return from_array(read_npy(path), FPS, up)


def save(motion: Motion, path: Path) -> None:
    with path.open("wb") as file:
        np.save(file, motion.joints.astype(np.float32))


def from_array(array: Array, fps: float, up: str | None) -> Motion:
    if array.ndim > 2 and len(array) == 1 and (_is_features(array[0]) or _is_joints(array[0])):
        array = array[0]  # a batch of one
    if not (_is_features(array) or _is_joints(array)):
        raise BadMotionError(
            f"Its shape is {array.shape}. Save one clip, as joint positions (frames, "
            f"{JOINT_COUNT}, 3) or as HumanML3D features (frames, {humanml.FEATURE_COUNT})."
        )
    limits.check_length(len(array), fps)
    if _is_features(array):
        joints = humanml.to_joints(numbers(array, "features", (None, None)))
        _check_figure(joints, "Save the features with their normalisation undone.")
    else:
        joints = numbers(array[:, :JOINT_COUNT], "joints", (None, JOINT_COUNT, 3))
        _check_figure(joints, "Save positions in metres, in SMPL's joint order.")
        joints = joints @ find_up(joints, {"Y": 2, "Z": 0}, up).T
    return motion_from_joints(joints, fps)


def _is_features(array: Array) -> bool:
    return array.shape[1:] == (humanml.FEATURE_COUNT,)


def _is_joints(array: Array) -> bool:
    return array.ndim == 3 and array.shape[1] in _SMPL_JOINT_COUNTS and array.shape[2] == 3


def _check_figure(joints: Array, remedy: str) -> None:
    lengths = np.linalg.norm(joints[:, 1:] - joints[:, PARENTS[1:]], axis=-1)
    usual = np.median(lengths, axis=0)
    size = usual.sum() / humanml.BONE_LENGTHS.sum()
    stretch = np.abs(lengths - usual).mean(axis=0).sum()
    if not 0.3 < size < 2 or stretch > 0.15 * usual.sum():
        raise BadMotionError(f"Its bones do not have a person's steady lengths. {remedy}")
