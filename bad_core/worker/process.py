"""The parent's side of every child that answers calls: start it, send jobs, notice its death."""

import itertools
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, cast

from ..errors import BadMotionError
from .child import Child
from .messages import Call, Decoder, Kind, Message, T, encode

STUCK_SECONDS = 10.0
"""A child that has ignored a cancel for this long is replaced at the next job."""
_POLL_SECONDS = 0.01
"""How long one poll may spend on a message that is under way."""


class Cancelled(BadMotionError):
    """The job was cancelled."""


class Crashed(BadMotionError):
    """The child ended without an answer."""


class StartFailed(BadMotionError):
    """The child never got ready, so no other job would fare better."""


@dataclass(eq=False)
class Job(Generic[T]):
    process: "Process"
    number: int
    progress: float = 0.0
    """From 0 to 1, as of the last `poll`."""
    warnings: list[str] = field(default_factory=list)
    outcome: Message | BadMotionError | None = None
    parts: list[Message] = field(default_factory=list)
    _awaited: int | None = None

    def poll(self) -> bool:
        """Whether the job has ended, well or badly, or sent what `part` awaits. Never waits."""
        if not self._has(self._awaited):
            self.process.poll()
        return self._has(self._awaited)

    def wait(self, part: int | None = None) -> None:
        """Wait for the end, or for that part. A failure raises BadMotionError."""
        try:
            while not self._has(part):
                self.process.poll(wait=0.1)
        except KeyboardInterrupt:
            self.cancel()
            raise
        if isinstance(self.outcome, BadMotionError):
            raise self.outcome

    def result(self) -> T:
        self.wait()
        parts = [part.value() for part in self.parts]
        return cast(T, parts or cast(Message, self.outcome).value())

    def part(self, number: int) -> Generator[Self, None, Any]:
        """One item of a list that comes in parts. Yields the job first, to be polled meanwhile."""
        self._awaited = number
        yield self
        self.wait(number)
        return self.parts[number].value()

    def _has(self, part: int | None) -> bool:
        return self.outcome is not None or (part is not None and part < len(self.parts))

    def cancel(self) -> None:
        """End the job at once. The child drops it at its next step, and keeps what it loaded."""
        self.process.cancel(self.number)


class Process:
    """A `command` that runs `server.serve`, for use from one thread. Messages call it `name`."""

    def __init__(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.error = ""
        """Why the child failed, if it has."""
        self.info: dict[str, str] | None = None
        """What the child said of itself when it was ready."""
        self._name, self._command, self._environment = name, command, environment
        self._child: Child | None = None
        self._last_log = ""
        self._decoder = Decoder()
        self._numbers = itertools.count(1)
        self._jobs: dict[int, Job[object]] = {}
        self._cancelled_at: dict[int, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> str:
        """As of the last poll: stopped, loading, ready, busy or failed."""
        if self._child is None:
            return "failed" if self.error else "stopped"
        if self.info is None:
            return "loading"
        return "busy" if self._jobs else "ready"

    @property
    def pending(self) -> bool:
        return bool(self._jobs)

    @property
    def log(self) -> str:
        """The end of what the child printed."""
        return self._child.log if self._child else self._last_log

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    def start(self) -> None:
        """Start the child unless it is running. It gets ready in the background."""
        self.poll()
        if self._child is None:
            try:
                self.error, self._child = "", Child(self._command, self._environment)
            except BadMotionError as error:
                self.error = str(error)

    def submit(self, call: Call[T]) -> Job[T]:
        """Queue a call. Jobs run in order."""
        job = Job[T](self, next(self._numbers))
        message = encode(Kind.CALL, job.number, call)
        self.poll()
        oldest_cancel = min(self._cancelled_at.values(), default=time.monotonic())
        if self.state == "ready" and time.monotonic() - oldest_cancel > STUCK_SECONDS:
            self.close()
        self.start()
        if self._child is None:
            job.outcome = StartFailed(self.error)
        else:
            self._jobs[job.number] = cast(Job[object], job)
            self._child.send(message)
            self.poll()
        return job

    def cancel(self, number: int) -> None:
        if self._child and (job := self._jobs.pop(number, None)):
            job.outcome = Cancelled("Cancelled.")
            self._cancelled_at[number] = time.monotonic()
            self._child.send(encode(Kind.CANCEL, number))
            self.poll()

    def poll(self, wait: float = 0) -> None:
        """Send and receive what is ready, after waiting up to `wait` seconds for something."""
        if self._child and wait:
            self._child.wait(wait)
        deadline = time.monotonic() + _POLL_SECONDS
        while (child := self._child) and (left := deadline - time.monotonic()) > 0:
            # Asked first, so that the last words of a dead child are still read.
            status = child.process.poll()
            if data := child.exchange():
                try:
                    for message in self._decoder.feed(data):
                        self._handle(message)
                except BadMotionError as error:
                    self._fail(str(error))
            elif status is not None:
                child.close()
                self._fail(self._explain_exit(status, child.log))
            elif child.sending or (self._decoder.unread and self.info is not None):
                child.wait(left)
            else:
                return

    def close(self) -> None:
        """End the child and cancel its jobs. A later job starts a new one."""
        self.error = ""
        self._stop(Cancelled(f"{self._name} was stopped."))

    def _handle(self, message: Message) -> None:
        kind, number, _ = message
        if number == 0 and kind == Kind.ERROR:
            self._fail(message.value())
        elif number == 0:
            self.info = message.value()
            self._cancelled_at = dict.fromkeys(self._cancelled_at, time.monotonic())
        elif kind in (Kind.RESULT, Kind.ERROR):
            self._cancelled_at.pop(number, None)
            if job := self._jobs.pop(number, None):
                job.progress = 1.0
                job.outcome = message if kind == Kind.RESULT else BadMotionError(message.value())
        elif number in self._jobs and kind == Kind.PART:
            self._jobs[number].parts.append(message)
        elif number in self._jobs and kind == Kind.WARNING:
            self._jobs[number].warnings.append(message.value())
        elif number in self._jobs:
            self._jobs[number].progress = message.value()

    def _explain_exit(self, status: int, log: str) -> str:
        said = (self._decoder.unread[:300].decode(errors="replace") + log).strip().splitlines()
        cause = ": ".join([f"exit status {status}", *(line[-300:] for line in said[-1:])])
        cause = "it was killed, perhaps for lack of memory" if status == -9 else cause
        return f"{self._name} stopped unexpectedly ({cause}). Try again: it restarts by itself."

    def _fail(self, reason: str) -> None:
        self.error = reason
        self._stop(StartFailed(reason) if self.info is None else Crashed(reason))

    def _stop(self, outcome: BadMotionError) -> None:
        if self._child:
            self._child.close()
            self._last_log = self._child.log
        for job in self._jobs.values():
            job.outcome = outcome
        self._child, self._decoder = None, Decoder()
        self.info, self._jobs, self._cancelled_at = None, {}, {}
