"""npz files: ours, AMASS-style ones, and plain `joints` with `fps`.

Ours holds the arrays of both others for other programs, and the clip itself for an exact reload.
"""

from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT
from . import amass, limits, npy
from .arrays import npz_names, number, numbers, read_npz, write_npz

VERSION = 1
_NAMES = ("bad_motion_version", "joints", "fps", "root", "rotations", "offsets")


def save(motion: Motion, path: Path) -> None:
    write_npz(
        path,
        {
            "bad_motion_version": np.array(VERSION),
            "joints": motion.joints,
            "fps": np.array(motion.fps),
            "root": motion.root,
            "rotations": motion.rotations,
            "offsets": motion.offsets,
            **amass.to_arrays(motion),
        },
    )


def load(path: Path, up: str | None) -> Motion:
    names = npz_names(path)
    if "bad_motion_version" in names:
        return _ours(read_npz(path, _NAMES))
    if "poses" in names:
        return amass.from_arrays(read_npz(path, amass.NAMES), up)
    if {"joints", "fps"} <= names:
        arrays = read_npz(path, ("joints", "fps"))
        return npy.from_array(arrays["joints"], number(arrays["fps"], "fps"), up)
    raise BadMotionError(
        "It holds no motion. Save `joints` and `fps`, or `poses`, `trans` and `mocap_framerate`."
    )


def _ours(arrays: dict[str, Array]) -> Motion:
    if (version := number(arrays["bad_motion_version"], "bad_motion_version")) > VERSION:
        raise BadMotionError(
            f"It is in version {version:g} of the format and this BAD Motion reads version "
            f"{VERSION}. Update BAD Motion."
        )
    if missing := [name for name in _NAMES if name not in arrays]:
        raise BadMotionError(f"It lacks `{missing[0]}`. Save it again from BAD Motion.")
    root, fps = numbers(arrays["root"], "root", (None, 3)), number(arrays["fps"], "fps")
    limits.check_length(len(root), fps)
    rotations = numbers(arrays["rotations"], "rotations", (len(root), JOINT_COUNT, 3, 3))
    if np.abs(rot.from_6d(rot.to_6d(rotations)) - rotations).max() > 1e-2:
        raise BadMotionError("Its `rotations` are not rotation matrices. Save it again.")
    offsets = numbers(arrays["offsets"], "offsets", (JOINT_COUNT, 3))
    motion = Motion(root, rotations, fps, offsets)
    joints = numbers(arrays["joints"], "joints", (None, JOINT_COUNT, 3))
    if joints.shape != motion.joints.shape or np.abs(joints - motion.joints).max() > 1e-3:
        raise BadMotionError(
            "Its `joints` were changed and its `rotations` were not. To use the new positions, "
            "save only `joints` and `fps`."
        )
    return motion
