"""Motion files. NumPy only."""

import os
from collections.abc import Callable
from pathlib import Path

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..motion.clip import Motion
from . import bvh_motion, limits, npy, npz

READERS: dict[str, Callable[[Path], Motion]] = {
    ".bvh": bvh_motion.load,
    ".npz": npz.load,
    ".npy": npy.load,
}
WRITERS: dict[str, Callable[[Motion, Path], None]] = {
    ".bvh": bvh_motion.save,
    ".npz": npz.save,
    ".npy": npy.save,
}


def load_motion(path: str | os.PathLike[str]) -> Motion:
    """Read a motion file at its own frame rate; the suffix decides the format."""
    path = Path(path)
    read = READERS.get(path.suffix.lower())
    if read is None:
        raise BadMotionError(f"Could not read {path}: choose a {' or '.join(READERS)} file.")
    with limits.reading(path):
        return read(path)


def save_motion(motion: Motion, path: str | os.PathLike[str]) -> None:
    """Write a motion file, whole or not at all; the suffix decides the format."""
    write = WRITERS.get(Path(path).suffix.lower())
    if write is None:
        raise BadMotionError(f"Could not write {path}: end its name in {' or '.join(WRITERS)}.")
    # What could not be read back is not written.
    limits.check_length(len(motion), motion.fps)
    with atomic_path(path) as scratch:
        write(motion, scratch)
