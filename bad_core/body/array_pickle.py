"""Reading the arrays in a pickled dictionary without running anything that the file names.

Every class or function that the file asks for is replaced by a record of what it was given.
NumPy arrays, chumpy arrays and SciPy's sparse matrices are then rebuilt from those records.
"""

import io
import math
import pickle
import pickletools
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BadMotionError
from ..formats import limits
from ..motion.rotations import Array

_MAX_STEPS = 200_000


class _Record:
    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Recorder(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Record]:
        return type("Record", (_Record,), {"name": name})


def read_pickled_arrays(path: Path, names: Collection[str]) -> dict[str, Array]:
    """Those of the named arrays that the file has."""
    limits.check_file_size(path, limits.MAX_ARRAY_BYTES)
    data = path.read_bytes()
    try:
        _check_steps(data)
        entries = _Recorder(io.BytesIO(data), encoding="latin1").load()
        return {name: _array(entries[name]) for name in names if name in entries}
    except BadMotionError:
        raise
    except (
        pickle.UnpicklingError,
        ArithmeticError,
        AttributeError,
        EOFError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise BadMotionError(
            "It is cut short or is not a pickled dictionary of arrays. Download it again."
        ) from error


def _check_steps(data: bytes) -> None:
    """The unpickler believes the sizes and slot numbers in a file, so check them first."""
    for count, (step, argument, _) in enumerate(pickletools.genops(data)):
        if count > _MAX_STEPS or (step.name.endswith("PUT") and int(argument or 0) > _MAX_STEPS):
            raise ValueError("too many objects")


def _array(record: _Record) -> Array:
    if record.name == "_reconstruct":
        _, shape, dtype, fortran, data = record.state
        return _from_bytes(data, dtype, shape, fortran)
    if record.name == "_frombuffer":
        data, dtype, shape, order = record.arguments[:4]
        return _from_bytes(data, dtype, shape, order == "F")
    # Old pickles build an object through a helper that takes its class.
    name = record.arguments[0].name if record.name == "_reconstructor" else record.name
    if name.startswith(("csc_", "csr_")):
        return _dense(record.state, by_column=name.startswith("csc_"))
    return _array(record.state["x"])  # chumpy's wrapper


def _from_bytes(data: Any, dtype: _Record, shape: tuple[int, ...], fortran: bool) -> Array:
    if isinstance(data, _Record):  # bytes, as Python 3 writes them for Python 2
        data = data.arguments[0]
    code = dtype.arguments[0]
    if code not in ("f4", "f8", "i4", "i8", "u4", "u8"):
        raise TypeError("not an array of numbers")
    order = ">" if dtype.state[1] == ">" else "<"
    values = np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, order + code)
    return values.reshape(shape, order="F" if fortran else "C")


def _dense(state: dict[str, Any], by_column: bool) -> Array:
    rows, columns = map(int, state["_shape"] if "_shape" in state else state["shape"])
    limits.check_bytes(8 * math.prod((rows, columns)), limits.MAX_ARRAY_BYTES)
    data, inner, starts = (_array(state[name]) for name in ("data", "indices", "indptr"))
    outer = np.searchsorted(starts, np.arange(len(data)), side="right") - 1
    matrix = np.zeros((rows, columns))
    np.add.at(matrix, (inner, outer) if by_column else (outer, inner), data)
    return matrix
