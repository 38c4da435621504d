"""A Blender in a child process, so that a crash costs one shot and not the night.

Requests go to its input as lines of JSON. Answers come back marked, amid Blender's own talk.
"""

import json
from collections.abc import Sequence
from typing import Any

from ..errors import BadMotionError
from ..worker.child import Child

ANSWER_MARK = b"\nbad-motion answer "
SERVE = "--serve"


class Crashed(BadMotionError):
    """Blender ended without an answer."""


class Studio:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._child: Child | None = None
        self._heard = b""

    def send(self, request: dict[str, Any]) -> None:
        """Start a task, and Blender too if it is not running."""
        # The FBX exporter numbers its records with Python's hash().
        self._child = self._child or Child([*self._command, SERVE], {"PYTHONHASHSEED": "0"})
        self._child.send([json.dumps(request).encode() + b"\n"])
        self._heard = self._child.exchange()

    def poll(self, wait: float = 0) -> dict[str, Any] | None:
        """The answer, if it has come. A failure raises BadMotionError."""
        assert self._child
        self._child.wait(wait)
        status = self._child.process.poll()
        while data := self._child.exchange():
            self._heard += data
        line, ended, _ = self._heard.partition(ANSWER_MARK)[2].partition(b"\n")
        if ended:
            answer: dict[str, Any] = json.loads(line)
            if "error" in answer:
                raise BadMotionError(answer["error"])
            return answer
        if status is not None:
            child = self._child
            self.close()
            last_words = " ".join(child.log.strip().splitlines()[-1:])[-300:]
            raise Crashed(f"Blender stopped (exit status {status}). {last_words}".strip())
        return None

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        self.send(request)
        while (answer := self.poll(wait=0.5)) is None:
            pass
        return answer

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None
