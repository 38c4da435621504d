"""A child process whose input, output and log are all handled without blocking."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from ..errors import BadMotionError
from . import pipes

_LOG_BYTES = 2**15

if sys.platform == "win32":
    NO_WINDOW = subprocess.CREATE_NO_WINDOW
else:
    NO_WINDOW = 0


class Child:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        (stdin, self._input), (self._output, stdout), (self._errors, stderr) = (
            pipes.open_pipe() for _ in range(3)
        )
        self._open = [self._input, self._output, self._errors]
        self._outbox: deque[memoryview] = deque()
        self._log = b""
        pipes.never_block_writes(self._input)
        try:
            # Its own session, so that Ctrl-C in Blender's terminal does not reach it.
            self.process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env={**os.environ, **environment},
                creationflags=NO_WINDOW,
                start_new_session=True,
            )
        except OSError as error:
            self._close_pipes()
            raise BadMotionError(
                f"Could not start {command[0]}: {error.strerror}. Correct the path of that "
                "program, or leave it out."
            ) from error
        finally:
            for fd in (stdin, stdout, stderr):
                os.close(fd)

    @property
    def log(self) -> str:
        """The end of its error stream, as of the last `exchange`."""
        return self._log.decode(errors="replace")

    @property
    def sending(self) -> bool:
        return bool(self._outbox)

    def send(self, pieces: Iterable[bytes]) -> None:
        self._outbox.extend(memoryview(piece) for piece in pieces if piece)

    def exchange(self) -> bytes:
        """Write a little and read a little. Returns the output that arrived."""
        if self._outbox:
            written = pipes.write_some(self._input, self._outbox[0])
            if rest := self._outbox.popleft()[written:]:
                self._outbox.appendleft(rest)
        self._read_log()
        return pipes.read_some(self._output)

    def wait(self, seconds: float) -> None:
        """Sleep until `exchange` has something to do, for at most that long."""
        pipes.wait([self._output, self._errors], [self._input] if self._outbox else [], seconds)

    def close(self) -> None:
        """End the process now. Waiting for that releases its files, which Windows locks."""
        if self._open:
            self.process.kill()
            self.process.wait()
            while self._read_log():
                pass
            self._close_pipes()

    def _read_log(self) -> bool:
        text = pipes.read_some(self._errors)
        self._log = (self._log + text)[-_LOG_BYTES:]
        return bool(text)

    def _close_pipes(self) -> None:
        while self._open:
            os.close(self._open.pop())
