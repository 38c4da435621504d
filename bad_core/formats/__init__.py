"""Motion files. NumPy only."""

import os
from collections.abc import Callable
from pathlib import Path

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..motion.clip import FPS, Motion
from . import bvh_motion, limits, npy, npz
from .arrays import npz_names, read_npy

READERS: dict[str, Callable[[Path, str | None], Motion]] = {
    ".bvh": bvh_motion.load,
    ".npz": npz.load,
    ".npy": npy.load,
}
WRITERS: dict[str, Callable[[Motion, Path], None]] = {
    ".bvh": bvh_motion.save,
    ".npz": npz.save,
    ".npy": npy.save,
}


def load_motion(path: str | os.PathLike[str], up: str | None = None) -> Motion:
    """Read a motion file at its own frame rate; the suffix decides the format."""
    path = Path(path)
    read = READERS.get(path.suffix.lower())
    if read is None:
        raise BadMotionError(f"Could not read {path}: choose a {' or '.join(READERS)} file.")
    with limits.reading(path):
        return read(path, up)


def save_motion(motion: Motion, path: str | os.PathLike[str]) -> Motion:
    """Write a motion file, whole or not at all, and return the clip as the file holds it."""
    suffix = Path(path).suffix.lower()
    if suffix not in WRITERS:
        raise BadMotionError(f"Could not write {path}: end its name in {' or '.join(WRITERS)}.")
    # What could not be read back is not written.
    limits.check_length(len(motion), motion.fps)
    if suffix == ".npy":  # it has no place for a rate
        motion = motion.resampled(FPS)
    with atomic_path(path) as scratch:
        WRITERS[suffix](motion, scratch)
    return motion


def save_edit(edited: Motion, source: Path, path: Path, up: str | None = None) -> Motion:
    """`save_motion` for an edit of the file `source`. From BVH to BVH the skeleton is its own."""
    if {source.suffix.lower(), path.suffix.lower()} != {".bvh"}:
        return save_motion(edited, path)
    file = bvh_motion.apply_edit(source, edited, up)
    with atomic_path(path) as scratch:
        file.write(scratch)
    return edited


def check_replaceable(source: Path, path: Path) -> None:
    """Refuse to write an edit over its source where that holds more than we would write back."""
    if not (path.exists() and path.samefile(source)):
        return
    suffix = path.suffix.lower()
    if (suffix == ".npz" and "bad_motion_version" not in npz_names(path)) or (
        suffix == ".npy" and read_npy(path).shape[1:] != (22, 3)
    ):
        raise BadMotionError(
            f"{path} holds arrays that the edit would lose, as it writes only our 22 joints. "
            "Give another name with -o."
        )
