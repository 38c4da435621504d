"""The worker's side: loads the generator and runs jobs until its parent goes."""

import faulthandler
import gc
import inspect
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

from ..errors import BadMotionError
from .job import Cancelled
from .messages import Decoder, Kind, Message, encode

_PROGRESS_SECONDS = 0.05


def load_generator(path: str | None, device: str) -> tuple[Any, dict[str, str]]:
    """The generator, and what to tell the client about it."""
    # By default torch's threads spin while they wait, which is many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        from ..generator import Generator
    except (ImportError, OSError) as error:
        raise BadMotionError(
            f"The generator's libraries don't load in {sys.executable}: {error}. It needs torch, "
            "safetensors and NumPy. Install them there, or choose another Python."
        ) from error
    generator = Generator.load(path, device=device)
    return generator, {"model": generator.model.name, "device": str(generator.model.device)}


def serve(load: Callable[..., tuple[Any, dict[str, str]]] = load_generator) -> None:
    faulthandler.enable()
    server = _Server(*_take_pipes())
    threading.Thread(target=server.listen, daemon=True).start()
    if sys.platform != "win32":
        threading.Thread(target=_leave_with_parent, args=[os.getppid()], daemon=True).start()
    server.run(load)


def _take_pipes() -> tuple[int, BinaryIO]:
    """Move the pipes off the standard streams, where any library might print or read.

    On Windows, loading a DLL also hangs while a thread waits on standard input.
    """
    requests, replies = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, os.fdopen(replies, "wb")


def _leave_with_parent(parent: int) -> None:
    # The end of the pipe usually says so first, but a fork of the parent can hold that open.
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


class _Server:
    def __init__(self, requests: int, replies: BinaryIO) -> None:
        self._requests = requests
        self._replies = replies
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._cancelled: set[int] = set()
        self._next_report = 0.0

    def listen(self) -> None:
        """Read requests, even in the middle of a job, and end the process when they end."""
        decoder = Decoder()
        try:
            while data := os.read(self._requests, 2**16):
                for message in decoder.feed(data):
                    if message.kind == Kind.CANCEL:
                        self._cancelled.add(message.job)
                    else:
                        self._inbox.put(message)
        except (BadMotionError, OSError) as error:
            print(error, file=sys.stderr, flush=True)
            os._exit(1)
        os._exit(0)

    def run(self, load: Callable[..., tuple[Any, dict[str, str]]]) -> None:
        gc.disable()  # Importing torch makes many objects and next to no garbage.
        try:
            generator, info = load(**self._inbox.get().value())
        except Exception as error:
            self._reply(Kind.ERROR, 0, _explain(error))
            return
        gc.freeze()
        gc.enable()
        self._reply(Kind.READY, 0, info)
        while True:
            message = self._inbox.get()
            try:
                self._reply(Kind.RESULT, message.job, self._call(generator, message))
            except Exception as error:
                self._reply(Kind.ERROR, message.job, _explain(error))
            self._cancelled.discard(message.job)

    def _call(self, generator: Any, message: Message) -> Any:
        def progress(fraction: float) -> None:
            if message.job in self._cancelled:
                raise Cancelled("Cancelled.")
            if time.monotonic() >= self._next_report:
                self._next_report = time.monotonic() + _PROGRESS_SECONDS
                self._reply(Kind.PROGRESS, message.job, float(fraction))

        progress(0)
        name, args, kwargs = message.value()
        if name.startswith("_") or not inspect.isfunction(getattr(type(generator), name, None)):
            raise BadMotionError(f"The generator has no method {name!r}.")
        method = getattr(generator, name)
        parameters = inspect.signature(method).parameters.values()
        if any(p.name == "progress" or p.kind is p.VAR_KEYWORD for p in parameters):
            kwargs["progress"] = progress
        return method(*args, **kwargs)

    def _reply(self, kind: Kind, job: int, value: Any) -> None:
        self._replies.writelines(encode(kind, job, value))
        self._replies.flush()


def _explain(error: Exception) -> str:
    if isinstance(error, BadMotionError):
        return str(error)
    traceback.print_exception(error)
    return f"The generator failed with {type(error).__name__}: {error}. Its log has the details."
