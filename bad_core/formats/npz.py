"""Our own npz: `joints` and `fps` for any reader, and the rotations that give them."""

from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT
from . import limits
from .arrays import number, numbers, read_npz

VERSION = 1
_NAMES = ("bad_motion_version", "joints", "fps", "root", "rotations", "offsets")


def save(motion: Motion, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(
            file,
            bad_motion_version=VERSION,
            joints=motion.joints,
            fps=motion.fps,
            root=motion.root,
            rotations=motion.rotations,
            offsets=motion.offsets,
        )


def load(path: Path) -> Motion:
    return _ours(read_npz(path, _NAMES))


def _ours(arrays: dict[str, Array]) -> Motion:
    if missing := [name for name in _NAMES if name not in arrays]:
        raise BadMotionError(f"It lacks `{missing[0]}`. Save it again from BAD Motion.")
    if (version := number(arrays["bad_motion_version"], "bad_motion_version")) > VERSION:
        raise BadMotionError(
            f"It is in version {version:g} of the format and this BAD Motion reads version "
            f"{VERSION}. Update BAD Motion."
        )
    root, fps = numbers(arrays["root"], "root", (None, 3)), number(arrays["fps"], "fps")
    limits.check_length(len(root), fps)
    rotations = numbers(arrays["rotations"], "rotations", (len(root), JOINT_COUNT, 3, 3))
    if np.abs(rot.from_6d(rot.to_6d(rotations)) - rotations).max() > 1e-2:
        raise BadMotionError("Its `rotations` are not rotation matrices. Save it again.")
    return Motion(root, rotations, fps, numbers(arrays["offsets"], "offsets", (JOINT_COUNT, 3)))
