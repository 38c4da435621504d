"""Teaching, in a process of its own, so that the user can go on working and generating."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from bad_core.errors import BadMotionError

from ..redraw import redraw
from . import session

if TYPE_CHECKING:
    from bad_core.formats.taught_file import Lesson
    from bad_core.worker import Job

_TICK_SECONDS = 0.2


class _State:
    job: Job[None] | None = None
    error = ""
    """Why the last run failed."""


state = _State()


def start(clips: Sequence[Lesson] | Path, file: Path) -> None:
    if state.job:
        raise BadMotionError("Teaching is under way. Wait for it, or cancel it.")
    state.error, state.job = "", session.new_client(device="cpu").teach(clips, file)
    if not bpy.app.background:
        bpy.app.timers.register(_tick, persistent=True)


def finish() -> None:
    """Wait for the run, and raise if it failed."""
    try:
        if state.job:
            state.job.result()
    finally:
        stop()


def stop() -> None:
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    _close()


def _close() -> None:
    if state.job:
        state.job.process.close()
        state.job = None


def _tick() -> float | None:
    if state.job and state.job.poll():
        try:
            state.job.result()
        except BadMotionError as error:
            state.error = str(error)
        _close()
    redraw("UI")
    return _TICK_SECONDS if state.job else None
