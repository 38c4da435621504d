"""One call to the generator, as its caller sees it."""

from dataclasses import dataclass
from typing import Any, Protocol

from ..errors import BadMotionError
from .messages import Message


class Cancelled(BadMotionError):
    """The result of a job that was cancelled."""


class _Client(Protocol):
    def poll(self, wait: float = 0) -> None: ...
    def cancel(self, number: int) -> None: ...


@dataclass(eq=False)
class Job:
    _client: _Client
    number: int
    progress: float = 0.0
    """From 0 to 1, as of the last `poll`."""
    outcome: Message | BadMotionError | None = None

    def poll(self) -> bool:
        """Whether the job has ended, well or badly. Never waits for the worker."""
        if self.outcome is None:
            self._client.poll()
        return self.outcome is not None

    def result(self) -> Any:
        """Wait for the result. A failure raises BadMotionError."""
        try:
            while self.outcome is None:
                self._client.poll(wait=0.1)
        except KeyboardInterrupt:
            self.cancel()
            raise
        if isinstance(self.outcome, BadMotionError):
            raise self.outcome
        return self.outcome.value()

    def cancel(self) -> None:
        """End the job at once. The worker drops it at its next step, and keeps its model."""
        self._client.cancel(self.number)
