"""Arguments and results as JSON beside raw arrays. Reading them can run no foreign code."""

import dataclasses
import json
import math
from typing import Any

import numpy as np

from .. import constraints
from ..errors import BadMotionError
from ..model.config import Sampling
from ..motion.clip import Motion

_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Motion, Sampling, *vars(constraints).values())
    if isinstance(kind, type) and dataclasses.is_dataclass(kind)
}
_NUMERIC = "biuf"


def pack(value: Any) -> list[bytes]:
    """The value as pieces that, joined, `unpack` reads: a line of JSON, then the arrays."""
    arrays: list[bytes] = []

    def plain(item: Any) -> Any:
        if isinstance(item, np.generic):
            item = item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if isinstance(item, list | range):
            return [plain(member) for member in item]
        if isinstance(item, tuple):
            return {"tuple": plain(list(item))}
        if isinstance(item, dict) and all(isinstance(key, str) for key in item):
            return {"dict": {key: plain(member) for key, member in item.items()}}
        if isinstance(item, np.ndarray) and item.dtype.kind in _NUMERIC:
            arrays.append(item.tobytes())
            return {"array": item.dtype.str, "shape": item.shape}
        if type(item) in _RECORDS.values():
            fields = {f.name: plain(getattr(item, f.name)) for f in dataclasses.fields(item)}
            return {"record": type(item).__name__, "fields": fields}
        raise BadMotionError(
            f"A {type(item).__name__} can't be sent to the generator. "
            "Use numbers, text, lists, numeric arrays, motions and constraints."
        )

    return [json.dumps(plain(value)).encode() + b"\n", *arrays]


def unpack(data: bytearray) -> Any:
    offset = data.find(b"\n") + 1

    def rich(item: Any) -> Any:
        nonlocal offset
        match item:
            case list():
                return [rich(member) for member in item]
            case {"tuple": list(members)}:
                return tuple(rich(members))
            case {"dict": dict(members)}:
                return {key: rich(member) for key, member in members.items()}
            case {"array": str(dtype), "shape": list(shape)} if np.dtype(dtype).kind in _NUMERIC:
                array = np.frombuffer(data, dtype, math.prod(shape), offset)
                offset += array.nbytes
                return array.reshape(shape).copy()
            case {"record": str(name), "fields": dict(fields)} if name in _RECORDS:
                return _RECORDS[name](**rich({"dict": fields}))
            case dict():
                raise ValueError("unknown kind of value")
        return item

    try:
        return rich(json.loads(data[:offset]))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise BadMotionError(f"A message between the processes is damaged: {error}") from error
