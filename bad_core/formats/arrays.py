"""Reading NumPy's files without trusting them: no pickles, and sizes checked before reading."""

import math
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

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
    OverflowError,
)


def read_npy(path: Path) -> Array:
    limits.check_file_size(path, limits.MAX_ARRAY_BYTES)
    with path.open("rb") as file:
        return _read_array(file, "It")


def npz_names(path: Path) -> set[str]:
    with _archive(path) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}


def read_npz(path: Path, names: Collection[str]) -> dict[str, Array]:
    """Those of the named arrays that the file has. The others are never unpacked."""
    with _archive(path) as archive:
        members = {item.filename.removesuffix(".npy"): item for item in archive.infolist()}
        wanted = {name: members[name] for name in names if name in members}
        limits.check_bytes(sum(item.file_size for item in wanted.values()), limits.MAX_ARRAY_BYTES)
        arrays = {}
        for name, item in wanted.items():
            # zipfile unpacks other methods without a bound, and NumPy never writes them.
            if item.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise BadMotionError(f"Its `{name}` is not packed as NumPy does it. Save it again.")
            with archive.open(item) as file:
                arrays[name] = _read_array(file, f"Its `{name}`")
        return arrays


def write_npz(path: Path, arrays: dict[str, Any]) -> None:
    with path.open("wb") as file:  # given a name, NumPy would add ".npz" to ".NPZ"
        np.savez(file, **arrays)


@contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    limits.check_file_size(path, limits.MAX_ARRAY_BYTES)
    with _refusing("It is cut short or is not an npz file."), zipfile.ZipFile(path) as archive:
        yield archive


@contextmanager
def _refusing(cause: str) -> Iterator[None]:
    try:
        yield
    except BadMotionError:
        raise
    except _DAMAGE as error:
        raise BadMotionError(f"{cause} Save it again.") from error


def _read_array(file: IO[bytes], subject: str) -> Array:
    npy: Any = np.lib.format  # it has no type information
    with _refusing(f"{subject} is cut short or is not a NumPy array."):
        old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
        if dtype.hasobject:
            raise BadMotionError(
                f"{subject} holds pickled Python objects, which could run code. "
                "Save plain arrays of numbers instead."
            )
        limits.check_bytes(math.prod(shape) * max(dtype.itemsize, 4), limits.MAX_ARRAY_BYTES)
        file.seek(0)
        return np.asarray(npy.read_array(file, allow_pickle=False))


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
    with np.errstate(invalid="ignore", over="ignore"):
        values = array.astype(float)
    if not (np.abs(values) < limits.MAX_VALUE).all():
        raise BadMotionError(f"Its `{name}` holds NaN or enormous values. Repair or remove them.")
    return values


def number(array: Array, name: str) -> float:
    return float(numbers(array.squeeze(), name, ()))
