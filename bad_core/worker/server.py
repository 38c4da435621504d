"""The child's side: get ready, then answer calls until the parent goes."""

import faulthandler
import gc
import os
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO, NamedTuple

from ..errors import BadMotionError, BadMotionWarning
from ..request import Progress
from .messages import Decoder, Kind, Message, encode
from .process import Cancelled

_PROGRESS_SECONDS = 0.05


class Service(NamedTuple):
    answer: Callable[[Any, Progress], object]
    """Gives each `Call[T]` its `T`. A list may come as an iterator, to be sent in parts."""
    info: dict[str, str]


def serve(load: Callable[[], Service], tidy: Callable[[], object] = lambda: None) -> None:
    """`tidy` is called if the parent ends first."""
    faulthandler.enable()
    calls, replies = _take_pipes()
    inbox, cancelled, next_report = SimpleQueue[Message](), set[int](), 0.0

    def listen() -> None:
        decoder = Decoder()
        while data := calls.read(2**16):
            for message in decoder.feed(data):
                cancelled.add(message.job) if message.kind == Kind.CANCEL else inbox.put(message)

    def leave_after(wait: Callable[[], None]) -> None:
        with suppress(BadMotionError, OSError):
            wait()
        tidy()
        os._exit(0)

    def reply(kind: Kind, job: int, value: object) -> None:
        replies.writelines(encode(kind, job, value))
        replies.flush()

    def report(job: int, share: float) -> None:
        nonlocal next_report
        if job in cancelled:
            raise Cancelled("Cancelled.")
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + _PROGRESS_SECONDS
            reply(Kind.PROGRESS, job, share)

    Thread(target=leave_after, args=[listen], daemon=True).start()
    if sys.platform != "win32":
        Thread(target=leave_after, args=[partial(_outlive, os.getppid())], daemon=True).start()
    gc.disable()  # Importing torch makes many objects and next to no garbage.
    try:
        service = load()
    except Exception as error:
        return reply(Kind.ERROR, 0, _explain(error))
    gc.freeze()
    gc.enable()
    reply(Kind.RESULT, 0, service.info)
    while message := inbox.get():
        try:
            report(message.job, 0)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", BadMotionWarning)
                answer = service.answer(message.value(), partial(report, message.job))
                if isinstance(answer, Iterator):
                    for part in answer:
                        reply(Kind.PART, message.job, part)
                    answer = []
            for warning in (each for each in caught if each.category is BadMotionWarning):
                reply(Kind.WARNING, message.job, str(warning.message))
            reply(Kind.RESULT, message.job, answer)
        except Exception as error:
            reply(Kind.ERROR, message.job, _explain(error))
        cancelled.discard(message.job)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes off the standard streams, where any library might print or read.

    On Windows, loading a DLL also hangs while a thread waits on standard input.
    """
    calls, replies = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return os.fdopen(calls, "rb", buffering=0), os.fdopen(replies, "wb")


def _outlive(parent: int) -> None:
    # The end of the pipe usually says so first, but a fork of the parent can hold that open.
    while os.getppid() == parent:
        time.sleep(1)


def _explain(error: Exception) -> str:
    if isinstance(error, BadMotionError):
        return str(error)
    traceback.print_exception(error)
    return f"It failed with {type(error).__name__}: {error}."
