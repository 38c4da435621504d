"""Reading and writing a motion file in the format that its suffix names."""

import os
from collections.abc import Callable
from pathlib import Path

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..motion.clip import FPS, Motion
from . import array_motion, bvh_motion, limits
from .arrays import npz_names, read_npy
from .bvh import BvhFile

_Format = tuple[Callable[[Path, str | None], Motion], Callable[[Motion, Path], None]]
_FORMATS: dict[str, _Format] = {
    ".bvh": (bvh_motion.load, bvh_motion.save),
    ".npz": (array_motion.load_npz, array_motion.save_npz),
    ".npy": (array_motion.load_npy, array_motion.save_npy),
}


def check_suffix(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in _FORMATS:
        raise BadMotionError(f"{path} is no motion file. Give a {' or '.join(_FORMATS)} file.")
    return suffix


def load_motion(path: str | os.PathLike[str], up: str | None = None) -> Motion:
    """Read a motion file at its own frame rate."""
    read, _ = _FORMATS[check_suffix(path)]
    with limits.reading(path):
        return read(Path(path), up)


def save_motion(
    motion: Motion, path: str | os.PathLike[str], source: Path | None = None, up: str | None = None
) -> Motion:
    """Write a motion file, whole or not at all, and return the clip as the file holds it.

    An edit of a BVH file, the `source`, goes back onto that file's own skeleton.
    """
    suffix = check_suffix(path)
    # What could not be read back is not written.
    limits.check_length(len(motion), motion.fps)
    if suffix == ".npy":  # it has no place for a rate
        motion = motion.resampled(FPS)
    with atomic_path(path) as scratch:
        if source and suffix == check_suffix(source) == ".bvh":
            bvh_motion.apply_edit(source, motion, up).write(scratch)
        else:
            _FORMATS[suffix][1](motion, scratch)
    return motion


def is_capture(path: Path) -> bool:
    """Whether a file that can be read is a BVH on a skeleton of its own."""
    return check_suffix(path) == ".bvh" and not bvh_motion.has_our_joints(BvhFile.read(path))


def check_replaceable(source: Path, path: Path) -> None:
    """Refuse to write an edit over its source where that holds more than we would write back."""
    if not (path.exists() and path.samefile(source)):
        return
    suffix = path.suffix.lower()
    if (suffix == ".npz" and "bad_motion_version" not in npz_names(path)) or (
        suffix == ".npy" and read_npy(path).shape[1:] != (22, 3)
    ):
        raise BadMotionError(
            f"{path} holds arrays that the edit would lose, as it writes only our joints. "
            "Give another name with -o."
        )
