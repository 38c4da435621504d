"""Pipes that never block, with no helper thread: Blender does not support those."""

import os
import sys
from collections.abc import Sequence

_CHUNK = 2**16

if sys.platform == "win32":
    import _winapi
    import msvcrt
    import time

    _PIPE_NOWAIT = 1
    _BUFFER = 2**20

    def open_pipe() -> tuple[int, int]:
        # os.pipe's buffer is 4 KB here, which would take a hundred waits for one clip.
        reading, writing = _winapi.CreatePipe(None, _BUFFER)
        return (
            msvcrt.open_osfhandle(reading, os.O_RDONLY | os.O_NOINHERIT),
            msvcrt.open_osfhandle(writing, os.O_WRONLY | os.O_NOINHERIT),
        )

    def never_block_writes(fd: int) -> None:
        # os.set_blocking does this only from Python 3.12.
        _winapi.SetNamedPipeHandleState(msvcrt.get_osfhandle(fd), _PIPE_NOWAIT, None, None)

    def _readable(fd: int) -> bool:
        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(fd))[0])
        except BrokenPipeError:
            return False

    def _write(fd: int, data: memoryview) -> int:
        return _winapi.WriteFile(msvcrt.get_osfhandle(fd), data)[0]

    def wait(readers: Sequence[int], writers: Sequence[int], seconds: float) -> None:
        time.sleep(min(seconds, 0.001))  # Windows can't wait on anonymous pipes.

else:
    import selectors

    open_pipe = os.pipe

    def never_block_writes(fd: int) -> None:
        os.set_blocking(fd, False)

    def _readable(fd: int) -> bool:
        return _ready([fd], [], 0)

    def _write(fd: int, data: memoryview) -> int:
        return os.write(fd, data)

    def wait(readers: Sequence[int], writers: Sequence[int], seconds: float) -> None:
        _ready(readers, writers, seconds)

    def _ready(readers: Sequence[int], writers: Sequence[int], seconds: float) -> bool:
        # select() itself fails once a process has over 1,024 files open.
        with selectors.DefaultSelector() as selector:
            for fd in readers:
                selector.register(fd, selectors.EVENT_READ)
            for fd in writers:
                selector.register(fd, selectors.EVENT_WRITE)
            return bool(selector.select(seconds))


def read_some(fd: int) -> bytes:
    """What has arrived, which may be nothing."""
    return os.read(fd, _CHUNK) if _readable(fd) else b""


def write_some(fd: int, data: memoryview) -> int:
    """Write what fits and return its size. A full or broken pipe takes nothing."""
    try:
        return _write(fd, data[:_CHUNK])
    except OSError:
        return 0
