"""A data set's `fingers/CLIP.npz`: curls for a motion file that has no finger bones."""

from dataclasses import replace
from pathlib import Path

from ..errors import BadMotionError
from ..motion.clip import Motion
from ..motion.hands import CURLS
from . import limits
from .arrays import numbers, read_npz


def read_fingers(motion: Motion, folder: Path, file: Path) -> Motion:
    """The motion of `file`, with the curls that the data set in `folder` has for it, if any."""
    path = folder / "fingers" / f"{file.stem}.npz"
    if not path.exists() or path.samefile(file):
        return motion
    with limits.reading(path):
        if "curl" not in (arrays := read_npz(path, ["curl"])):
            raise BadMotionError("It lacks `curl`. Save the fingers' angles under that name.")
        return replace(motion, hands=numbers(arrays["curl"], "curl", (len(motion), *CURLS)))
