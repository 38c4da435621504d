"""What the operators share: finding the armature, reporting, and waiting without freezing."""

from typing import Any, ClassVar

import bpy
from bpy.types import Context, Event, Header, Object, Operator, Timer, UILayout

from bad_core.errors import BadMotionError

from ..jobs.runner import Outcome, Steps, TaskRunner, cancel_active
from ..properties.cast import find_armature
from ..properties.settings import Options
from ..redraw import redraw

_POLL_SECONDS = 0.015
# In the other modes Blender's undo records only the thing being edited, and would miss our keys.
_KEYABLE_MODES = ("OBJECT", "POSE", "PAINT_WEIGHT")


class ArmatureOperator:
    """Runs `act` on the active armature, and turns a BadMotionError into a report."""

    bl_options = {"UNDO"}
    properties: Any
    report: Any
    poll_message_set: Any

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = find_armature(context)
        obstacle = cls.find_obstacle(obj) if obj else "Select an armature, or add the mannequin."
        if obstacle:
            cls.poll_message_set(obstacle)
        return not obstacle

    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        """Why the operator can't run on `obj` just now."""
        return None

    def act(self, context: Context, obj: Object) -> None:
        raise NotImplementedError

    def option(self, name: str) -> Any:
        """The argument of that name, or where none was given the panel's setting."""
        given = self.properties.is_property_set(name)
        return getattr(self if given else bpy.context.scene.bad_motion, name)

    def read_keying(self) -> Options:
        given = self.properties.is_property_set
        thin = self.option("thin") or given("tolerance") or given("precision")
        limited = given("tolerance") or bpy.context.scene.bad_motion.is_property_set("tolerance")
        return Options(
            self.option("destination"),
            self.option("root_motion"),
            self.option("plant_feet"),
            tolerance=self.option("tolerance") if thin and limited else 0.0,
            precision=self.option("precision") / 100 if thin else 0.0,
        )

    def execute(self, context: Context) -> set[str]:
        try:
            self.act(context, find_armature(context))
        except BadMotionError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        redraw()
        return {"FINISHED"}


class TaskOperator(ArmatureOperator):
    """Runs `task`: to its end when called from a script, and in the background from a button."""

    timer: ClassVar[Timer | None] = None

    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        if TaskRunner.active:
            return "A generation is running. Press Esc to cancel it."
        return "Keep or discard the takes first." if obj.bad_motion.takes.actions else None

    def task(self, context: Context, obj: Object) -> Steps[Outcome]:
        raise NotImplementedError

    @classmethod
    def list_cast(cls, context: Context) -> list[Object]:
        """The characters that the task writes to."""
        return [find_armature(context)]

    def act(self, context: Context, obj: Object) -> None:
        self._announce(TaskRunner(self.list_cast(context), self.task(context, obj)).finish())

    def invoke(self, context: Context, _event: Event) -> set[str]:
        obj = find_armature(context)
        try:
            self._run = TaskRunner(self.list_cast(context), self.task(context, obj))
        except BadMotionError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if context.mode not in _KEYABLE_MODES:
            bpy.ops.object.mode_set(mode="POSE" if context.mode == "EDIT_ARMATURE" else "OBJECT")
        stop_waiting()
        TaskRunner.active = self._run
        manager = context.window_manager
        TaskOperator.timer = manager.event_timer_add(_POLL_SECONDS, window=context.window)
        manager.modal_handler_add(self)
        self._shown: tuple[str, int] | None = None
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        escaped = event.type == "ESC" and event.value == "PRESS"
        if escaped or self._run.cancelled:
            self.cancel(context)
            self.report({"INFO"}, "Cancelled. Nothing was changed")
            return {"CANCELLED"} if escaped else {"CANCELLED", "PASS_THROUGH"}
        if event.type != "TIMER" or _user_is_busy(context):
            return {"PASS_THROUGH"}
        try:
            outcome = self._run.advance()
        except Exception as error:
            self.cancel(context)
            if not isinstance(error, BadMotionError):
                raise
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if outcome is None:
            self._show_progress(context)
            return {"PASS_THROUGH"}
        stop_waiting()
        self._announce(outcome)
        return {"FINISHED"}

    def cancel(self, _context: Context) -> None:
        if TaskRunner.active in (self._run, None):
            stop_waiting()

    def _show_progress(self, context: Context) -> None:
        shown = (_activity(), round(20 * self._run.progress))
        if shown != self._shown:
            self._shown = shown
            context.workspace.status_text_set(_draw_status)
            redraw("UI")

    def _announce(self, outcome: Outcome) -> None:
        # The status bar shows the last report.
        self.report({"INFO"}, outcome.message)
        for warning in outcome.warnings:
            self.report({"WARNING"}, warning)


class BAD_MOTION_OT_cancel(Operator):
    bl_idname = "bad_motion.cancel"
    bl_label = "Cancel"
    bl_description = "Stop generating, and leave the animation as it is"

    def execute(self, _context: Context) -> set[str]:
        cancel_active()
        return {"FINISHED"}


def stop_waiting() -> None:
    cancel_active()
    if TaskOperator.timer:
        manager = bpy.context.window_manager
        manager.event_timer_remove(TaskOperator.timer)
        TaskOperator.timer = None
        for window in manager.windows:
            window.workspace.status_text_set(None)
        redraw()


def draw_progress(layout: UILayout) -> None:
    if TaskRunner.active:
        row = layout.row(align=True)
        row.progress(text=_activity(), factor=TaskRunner.active.progress)
        row.operator("bad_motion.cancel", text="", icon="X")


def _activity() -> str:
    return "Loading the model" if TaskRunner.active and TaskRunner.active.loading else "Generating"


def _draw_status(header: Header, _context: Context) -> None:
    header.layout.label(text="Cancel", icon="EVENT_ESC")
    header.layout.separator_spacer()
    bar = header.layout.row()
    bar.ui_units_x = 12
    draw_progress(bar)
    header.layout.separator_spacer()


def _user_is_busy(context: Context) -> bool:
    """Keying now would land in the middle of the user's own unfinished step."""
    running = (operator.bl_idname for operator in context.window.modal_operators if operator)
    return (
        context.mode not in _KEYABLE_MODES
        or any(name.startswith(("TRANSFORM_OT", "BAD_MOTION_OT_drag")) for name in running)
        or bpy.app.is_job_running("RENDER")
    )
