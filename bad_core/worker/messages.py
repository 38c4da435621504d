"""What passes between a parent and its child: a fixed header, then one pickled value."""

import io
import pickle
import struct
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import IntEnum
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..errors import BadMotionError

MAX_BYTES = 2**31
_MAGIC = b"\0BAD"
_HEADER = struct.Struct("<4sBQQ")

T = TypeVar("T")


class Call(Generic[T]):
    """The base of every dataclass that asks a child for work. `T` is the type of the answer."""


class Kind(IntEnum):
    # To the child.
    CALL = 1
    CANCEL = 2
    # From the child.
    PROGRESS = 3
    RESULT = 4
    ERROR = 5
    WARNING = 6
    PART = 7


class Message(NamedTuple):
    kind: int
    job: int
    """0 is the child's own start."""
    body: bytearray

    def value(self) -> Any:
        try:
            return _Unpickler(io.BytesIO(self.body)).load()
        except (pickle.UnpicklingError, EOFError, ValueError, TypeError) as error:
            raise BadMotionError(f"A message between the processes is damaged: {error}") from error


def encode(kind: Kind, job: int, value: object = None) -> list[bytes]:
    body = io.BytesIO()
    _Pickler(body, protocol=5).dump(value)
    if body.tell() > MAX_BYTES:
        raise BadMotionError("That is over 2 GB of motion at once. Use fewer or shorter clips.")
    return [_HEADER.pack(_MAGIC, kind, job, body.tell()), body.getvalue()]


class Decoder:
    """Turns bytes, in whatever pieces they arrive, into messages."""

    def __init__(self) -> None:
        self.unread = bytearray()

    def feed(self, data: bytes) -> Iterator[Message]:
        self.unread += data
        # Blender greets on the same pipe, before any script runs.
        while 0 <= (at := self.unread.find(_MAGIC)) <= len(self.unread) - _HEADER.size:
            _, kind, job, size = _HEADER.unpack_from(self.unread, at)
            if size > MAX_BYTES:
                raise BadMotionError(f"Expected a message, but got {bytes(self.unread[:60])!r}.")
            if len(self.unread) < (end := at + _HEADER.size + size):
                return
            # The body keeps the buffer, since it may be too large to copy without a stutter.
            body, self.unread = self.unread, self.unread[end:]
            del body[end:], body[: at + _HEADER.size]
            yield Message(kind, job, body)


def _array(data: bytes, dtype: str, shape: tuple[int, ...]) -> object:
    values = np.frombuffer(data, dtype)
    return values.reshape(shape).copy() if shape else values.item()


def _may_travel(item: object) -> bool:
    """Only these are ever called while a message is read."""
    is_record = isinstance(item, type) and is_dataclass(item)
    return item is _array or (is_record and item.__module__.startswith("bad_core."))


class _Pickler(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        # NumPy's own pickles name private modules, and the two sides may have different NumPys.
        if isinstance(item, np.ndarray | np.generic) and item.dtype.kind in "biuf":
            return _array, (item.tobytes(), item.dtype.str, item.shape)
        if _may_travel(type(item)):
            return type(item), tuple(getattr(item, field.name) for field in fields(item))
        if _may_travel(item):
            return NotImplemented
        raise BadMotionError(f"A {type(item).__name__} can't be sent. Use numbers or arrays.")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("bad_core.") and _may_travel(
            found := super().find_class(module, name)
        ):
            return found
        raise pickle.UnpicklingError(f"{module}.{name} may not travel")
