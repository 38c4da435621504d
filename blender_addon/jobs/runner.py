"""Driving a task: to its end for a script, or a step at a time for the interface."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

import bpy
from bpy.app.handlers import persistent
from bpy.types import Object

from bad_core.errors import BadMotionError

from .. import runtime

if TYPE_CHECKING:
    from bad_core.worker import Job

_TURN_SECONDS = 0.03


@dataclass(frozen=True)
class Outcome:
    message: str
    warnings: tuple[str, ...] = ()


T = TypeVar("T")
Steps: TypeAlias = Generator["Job[Any] | None", None, T]
"""Yields None to let the interface breathe, or a job to wait for. Closing undoes it."""


class TaskRunner:
    active: ClassVar["TaskRunner | None"] = None
    """The run that the interface is waiting for."""
    warnings: ClassVar[dict[int, tuple[str, ...]]] = {}
    """Those of the last run, for the panel, by the `session_uid` of each of its armatures."""

    def __init__(self, cast: list[Object], task: Steps[Outcome]) -> None:
        # References to Blender's data go stale, so armatures are looked up before each step.
        self._cast, self._scene = {obj.session_uid for obj in cast}, bpy.context.scene.session_uid
        self._task = task
        self._job: Job[Any] | None = None
        self.cancelled, TaskRunner.warnings = False, {}

    @property
    def progress(self) -> float:
        return self._job.progress if self._job else 0.0

    @property
    def loading(self) -> bool:
        return self._job is not None and runtime.client().state == "loading"

    def finish(self) -> Outcome:
        with _out_of_edit_mode():
            while (outcome := self._step()) is None:
                pass
        return outcome

    def advance(self) -> Outcome | None:
        """Take steps for a moment, or until the worker is busy."""
        outcome, deadline = None, perf_counter() + _TURN_SECONDS
        while not outcome and perf_counter() < deadline and (not self._job or self._job.poll()):
            outcome = self._step()
        return outcome

    def cancel(self) -> None:
        self.cancelled = True
        if self._job and not self._job.poll():
            self._job.cancel()
        with suppress(ReferenceError):  # There is nothing to put back on a deleted armature.
            self._task.close()

    def _step(self) -> Outcome | None:
        if bpy.context.scene.session_uid != self._scene:
            raise BadMotionError("The scene was switched during generation, so nothing was keyed.")
        if not self._cast <= {obj.session_uid for obj in bpy.context.scene.objects}:
            raise BadMotionError("The armature was deleted during generation.")
        try:
            self._job = next(self._task) or self._job
        except StopIteration as stop:
            outcome: Outcome = stop.value
            TaskRunner.warnings = dict.fromkeys(self._cast, outcome.warnings)
            return outcome
        return None


@contextmanager
def _out_of_edit_mode() -> Iterator[None]:
    """An armature has no pose in edit mode, and its bones are out of date."""
    editing = bpy.context.mode == "EDIT_ARMATURE"
    if editing:
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        if editing:
            bpy.ops.object.mode_set(mode="EDIT")


def cancel_active() -> None:
    if TaskRunner.active:
        TaskRunner.active.cancel()
        TaskRunner.active = None


@persistent
def _forget_run(*_args: object) -> None:
    cancel_active()
    TaskRunner.warnings = {}


_DATA_IS_REPLACED = ("load_pre", "undo_pre", "redo_pre")


def register() -> None:
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).append(_forget_run)


def unregister() -> None:
    cancel_active()
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).remove(_forget_run)
