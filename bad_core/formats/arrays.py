"""Reading NumPy's files without trusting them: no pickles, and sizes checked before reading."""

import math
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ..errors import BadMotionError
from ..motion.rotations import Array
from . import limits

# What zipfile and NumPy raise for bytes that are not what they claim to be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    TypeError,
    SyntaxError,
    TokenError,
    RuntimeError,
)


def read_npy(path: Path) -> Array:
    limits.check_file_size(path)
    with path.open("rb") as file:
        return _read_array(file, "It")


def read_npz(path: Path, names: Collection[str]) -> dict[str, Array]:
    """Those of the named arrays that the file has. The others are never unpacked."""
    limits.check_file_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            members = {item.filename.removesuffix(".npy"): item for item in archive.infolist()}
            wanted = {name: members[name] for name in names if name in members}
            limits.check_bytes(sum(item.file_size for item in wanted.values()))
            arrays = {}
            for name, item in wanted.items():
                with archive.open(item) as file:
                    arrays[name] = _read_array(file, f"Its `{name}`")
            return arrays
    except BadMotionError:
        raise
    except _DAMAGE as error:
        raise BadMotionError("It is cut short or is not an npz file. Save it again.") from error


def _read_array(file: IO[bytes], subject: str) -> Array:
    try:
        old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
        if dtype.hasobject:
            raise BadMotionError(
                f"{subject} holds pickled Python objects, which could run code. "
                "Save plain arrays of numbers instead."
            )
        limits.check_bytes(math.prod(shape) * max(dtype.itemsize, 4))
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
    except BadMotionError:
        raise
    except _DAMAGE as error:
        raise BadMotionError(
            f"{subject} is cut short or is not a NumPy array. Save it again."
        ) from error


def numbers(array: Array, name: str, shape: tuple[int | None, ...]) -> Array:
    """The array as finite floats of that shape, in which None stands for any size."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if array.dtype.kind not in "fiu" or not fits:
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise BadMotionError(
            f"Its `{name}` must be numbers of shape ({wanted}), "
            f"not {array.dtype.name} of shape {array.shape}."
        )
    values = array.astype(float)
    if not (np.abs(values) < limits.MAX_VALUE).all():
        raise BadMotionError(f"Its `{name}` holds NaN or enormous values. Repair or remove them.")
    return values


def number(array: Array, name: str) -> float:
    return float(numbers(array.squeeze(), name, ()))
