"""How messages are laid on a pipe: a fixed header, then a packed value."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from ..errors import BadMotionError
from .values import pack, unpack

MAX_BYTES = 2**31
_MAGIC = b"BAD1"
_HEADER = struct.Struct("<4sBQQ")


class Kind(IntEnum):
    # To the worker.
    LOAD = 1
    CALL = 2
    CANCEL = 3
    # From the worker.
    READY = 4
    PROGRESS = 5
    RESULT = 6
    ERROR = 7


class Message(NamedTuple):
    kind: int
    job: int
    """0 for messages about the worker itself."""
    body: bytearray

    def value(self) -> Any:
        return unpack(self.body)


def encode(kind: Kind, job: int = 0, value: Any = None) -> list[bytes]:
    pieces = pack(value)
    size = sum(map(len, pieces))
    if size > MAX_BYTES:
        raise BadMotionError("That is over 2 GB of motion at once. Use fewer or shorter clips.")
    return [_HEADER.pack(_MAGIC, kind, job, size), *pieces]


class Decoder:
    """Turns bytes, in whatever pieces they arrive, into messages."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    @property
    def mid_message(self) -> bool:
        return bool(self._buffer)

    def feed(self, data: bytes) -> Iterator[Message]:
        self._buffer += data
        while len(self._buffer) >= _HEADER.size:
            magic, kind, job, size = _HEADER.unpack_from(self._buffer)
            if magic != _MAGIC or size > MAX_BYTES:
                raise BadMotionError(f"Expected a message, but got {bytes(self._buffer[:60])!r}.")
            end = _HEADER.size + size
            if len(self._buffer) < end:
                return
            # The body keeps the buffer, since it may be too large to copy without a stutter.
            body, self._buffer = self._buffer, self._buffer[end:]
            del body[end:], body[: _HEADER.size]
            yield Message(kind, job, body)
