"""Motion files. NumPy only."""

import os
from collections.abc import Callable
from pathlib import Path

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..motion.clip import Motion
from . import bvh_motion, npz

READERS: dict[str, Callable[[Path], Motion]] = {".bvh": bvh_motion.load, ".npz": npz.load}
WRITERS: dict[str, Callable[[Motion, Path], None]] = {".bvh": bvh_motion.save, ".npz": npz.save}


def load_motion(path: str | os.PathLike[str]) -> Motion:
    """Read a motion file at its own frame rate; the suffix decides the format."""
    path = Path(path)
    read = READERS.get(path.suffix.lower())
    if read is None:
        raise BadMotionError(f"Could not read {path}: choose a {' or '.join(READERS)} file.")
    try:
        return read(path)
    except BadMotionError as error:
        raise BadMotionError(f"Could not read {path}. {error}") from error
    except OSError as error:
        raise BadMotionError(f"Could not read {path}: {error.strerror or error}.") from error


def save_motion(motion: Motion, path: str | os.PathLike[str]) -> None:
    """Write a motion file, whole or not at all; the suffix decides the format."""
    write = WRITERS.get(Path(path).suffix.lower())
    if write is None:
        raise BadMotionError(f"Could not write {path}: end its name in {' or '.join(WRITERS)}.")
    with atomic_path(path) as scratch:
        write(motion, scratch)
