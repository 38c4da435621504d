"""The caller's side: starts the worker, sends it jobs and notices when it dies."""

import itertools
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import BadMotionError
from .child import Child
from .job import Cancelled, Job
from .messages import Decoder, Kind, Message, encode

LAUNCHER = Path(__file__).with_name("launch.py")
PYTHON_VARIABLE = "BAD_MOTION_PYTHON"
STUCK_SECONDS = 10.0
"""A worker that has ignored a cancel for this long is replaced at the next job."""
_POLL_SECONDS = 0.01
"""How long one poll may spend on a message that is under way."""

StrPath = str | os.PathLike[str]


class Client:
    """A `Generator` in a child process, for use from one thread.

    `python` is an interpreter or environment that has torch; by default BAD_MOTION_PYTHON, or else
    this one. `libraries` is a folder to take torch from, whatever else is installed.
    """

    def __init__(
        self,
        model: StrPath | None = None,
        device: str = "auto",
        python: StrPath | None = None,
        libraries: StrPath | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.error = ""
        """Why the worker failed, if it has."""
        self.info: dict[str, str] = {}
        """The loaded `model` and its `device`."""
        self._load = {"path": os.fspath(model) if model else None, "device": device}
        self._command = _command(python or os.environ.get(PYTHON_VARIABLE), libraries)
        self._environment = environment or {}
        self._child: Child | None = None
        self._last_log = ""
        self._decoder = Decoder()
        self._numbers = itertools.count(1)
        self._jobs: dict[int, Job] = {}
        self._cancelled_at: dict[int, float] = {}

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> str:
        """As of the last poll: stopped, loading, ready, busy or failed."""
        if self._child is None:
            return "failed" if self.error else "stopped"
        if not self.info:
            return "loading"
        return "busy" if self._jobs else "ready"

    @property
    def log(self) -> str:
        """The end of what the worker printed."""
        return self._child.log if self._child else self._last_log

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    def start(self) -> None:
        """Start the worker unless it is running. It loads the model in the background."""
        self.poll()
        if self._child is None:
            self.error = ""
            try:
                self._child = Child(self._command, self._environment)
            except BadMotionError as error:
                self.error = str(error)
            self._send(encode(Kind.LOAD, value=self._load))

    def submit(self, method: str, /, *args: Any, **kwargs: Any) -> Job:
        """Queue a call of a public method of `Generator`. Jobs run in order."""
        job = Job(self, next(self._numbers))
        call = encode(Kind.CALL, job.number, [method, args, kwargs])
        self.poll()
        oldest_cancel = min(self._cancelled_at.values(), default=time.monotonic())
        if self.state == "ready" and time.monotonic() - oldest_cancel > STUCK_SECONDS:
            self.close()
        self.start()
        if self._child is None:
            job.outcome = BadMotionError(self.error)
        else:
            self._jobs[job.number] = job
            self._send(call)
        return job

    def cancel(self, number: int) -> None:
        if job := self._jobs.pop(number, None):
            job.outcome = Cancelled("Cancelled.")
            self._cancelled_at[number] = time.monotonic()
            self._send(encode(Kind.CANCEL, number))

    def poll(self, wait: float = 0) -> None:
        """Send and receive what is ready, after waiting up to `wait` seconds for something."""
        if self._child and wait:
            self._child.wait(wait)
        deadline = time.monotonic() + _POLL_SECONDS
        while (child := self._child) and (left := deadline - time.monotonic()) > 0:
            # Asked first, so that the last words of a dead worker are still read.
            status = child.process.poll()
            if data := child.exchange():
                self._receive(data)
            elif status is not None:
                child.close()
                self._fail(_obituary(status, child.log))
            elif child.sending or self._decoder.mid_message:
                child.wait(left)
            else:
                return

    def close(self) -> None:
        """End the worker and cancel its jobs. A later job starts a new one."""
        self.error = ""
        self._stop(Cancelled("The generator was stopped."))

    def _send(self, pieces: list[bytes]) -> None:
        if self._child:
            self._child.send(pieces)
            self.poll()

    def _receive(self, data: bytes) -> None:
        try:
            for message in self._decoder.feed(data):
                self._handle(message)
        except BadMotionError as error:
            self._fail(f"The generator's process can't be understood. {error} Check its Python.")

    def _handle(self, message: Message) -> None:
        kind, number, _ = message
        if kind == Kind.READY:
            self.info = message.value()
            self._cancelled_at = dict.fromkeys(self._cancelled_at, time.monotonic())
        elif kind == Kind.ERROR and number == 0:
            self._fail(message.value())
        elif kind == Kind.PROGRESS:
            if number in self._jobs:
                self._jobs[number].progress = message.value()
        elif kind in (Kind.RESULT, Kind.ERROR):
            self._cancelled_at.pop(number, None)
            if job := self._jobs.pop(number, None):
                job.progress = 1.0
                job.outcome = message if kind == Kind.RESULT else BadMotionError(message.value())
        else:
            raise BadMotionError(f"There is no message of kind {kind}.")

    def _fail(self, reason: str) -> None:
        self.error = reason
        self._stop(BadMotionError(reason))

    def _stop(self, outcome: BadMotionError) -> None:
        if self._child:
            self._child.close()
            self._last_log = self._child.log
        for job in self._jobs.values():
            job.outcome = outcome
        self._child, self._decoder = None, Decoder()
        self.info, self._jobs, self._cancelled_at = {}, {}, {}


def _command(python: StrPath | None, libraries: StrPath | None) -> list[str]:
    program = Path(python).expanduser() if python else Path(sys.executable)
    if program.is_dir():
        layouts = [program / name for name in ("Scripts/python.exe", "python.exe", "bin/python")]
        program = next(filter(Path.exists, layouts), layouts[-1])
    start = ["-X", "utf8", str(LAUNCHER)]
    if python:  # This process's PYTHONPATH and PYTHONHOME are not meant for another Python.
        return [str(program), "-E", *start]
    if libraries:
        return [str(program), "-I", *start, os.fspath(libraries)]
    return [str(program), *start]


def _obituary(status: int, log: str) -> str:
    cause = f"exit status {status}"
    if status == -9:
        cause = "it was killed, perhaps for lack of memory"
    elif status == 1 and log.strip():
        cause = log.strip().splitlines()[-1]
    return f"The generator stopped unexpectedly ({cause}). Try again: it restarts by itself."
