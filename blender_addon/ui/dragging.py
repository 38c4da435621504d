"""Picking and dragging blocks, constraints and key poses in the timeline."""

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event, KeyMap, KeyMapItem, Operator

from bad_core.errors import BadMotionError

from ..operators.base import TaskOperator
from ..properties.cast import find_armature
from ..properties.entries import FRAME_FIELDS
from ..redraw import redraw
from .lane import Lane, find_lane

Span = tuple[int, int]
_GESTURES = {
    "DRAG": ("LEFTMOUSE", "PRESS"),
    "RETYPE": ("LEFTMOUSE", "DOUBLE_CLICK"),
    "MENU": ("RIGHTMOUSE", "PRESS"),
}
_bindings: list[tuple[KeyMap, KeyMapItem]] = []


def drag_spans(spans: list[Span], locked: list[bool], index: int, part: str, by: int) -> list[Span]:
    """The spans after dragging one as far towards `by` frames as there is room.

    Unlocked neighbours give way, down to two frames.
    """
    for distance in range(by, 0, -1 if by > 0 else 1):
        start = spans[index][0] + distance * (part != "END")
        end = spans[index][1] + distance * (part != "START")
        moved = [_trim(span, start, end) for span in spans]
        moved[index] = start, end
        changes = zip(spans, moved, locked, strict=True)
        if all(new == old or (new[0] < new[1] and not fixed) for old, new, fixed in changes):
            return moved
    return spans


def _trim(span: Span, start: int, end: int) -> Span:
    if span[1] < start or span[0] > end:
        return span
    return (span[0], start - 1) if span[0] < start else (end + 1, span[1])


class BAD_MOTION_OT_drag_block(Operator):
    """While the mouse is down only frame numbers change. Keys move once, on release."""

    bl_idname = "bad_motion.drag_block"
    bl_label = "Retime"
    bl_description = "Pick what is under the mouse, and drag it or one of its ends"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

    gesture: EnumProperty(items=[(name, name.title(), "") for name in _GESTURES])

    def invoke(self, context: Context, event: Event) -> set[str]:
        from ..jobs.retiming import list_frame_fields

        lane = find_lane(context)
        if lane is None or (hit := lane.hit(event.mouse_region_x, event.mouse_region_y)) is None:
            return {"PASS_THROUGH"}
        item, self._grip = hit
        if item.kind == "blocks":
            item.obj.bad_motion.active_block = item.index
            if find_armature(context) != item.obj:
                context.view_layer.objects.active = item.obj
        elif self.gesture != "DRAG":
            return {"PASS_THROUGH"}
        if self.gesture == "MENU":
            bpy.ops.wm.call_menu(name="BAD_MOTION_MT_block")
        elif self.gesture == "RETYPE":
            bpy.ops.bad_motion.retype_block("INVOKE_DEFAULT", True)
        else:
            self._lane, self._item = lane, item
            self._grabbed, self._moved = lane.frame_at(event.mouse_region_x), (0, False)
            self._before = [(*field, getattr(*field)) for field in list_frame_fields(item.obj)]
            self._knots: list[Span] = []
            self._refusal = ""
            hint = "Hold Ctrl to move the block without its keys" * (item.kind == "blocks")
            context.workspace.status_text_set(hint or None)
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}
        return {"CANCELLED"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        moved = round(self._lane.frame_at(event.mouse_region_x) - self._grabbed), event.ctrl
        if moved != self._moved:
            self._moved = moved
            self._show(*moved)
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            return self._release(context)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        self._put_back()
        context.workspace.status_text_set(None)

    def _put_back(self) -> None:
        for owner, name, value in self._before:
            if getattr(owner, name) != value:
                setattr(owner, name, value)
        Lane.dragged_pose = None
        redraw("DOPESHEET_EDITOR")

    def _show(self, by: int, without_keys: bool) -> None:
        from ..jobs.retiming import move_frames, plan_key_pose

        self._put_back()
        item, self._knots, self._refusal = self._item, [], ""
        if item.kind == "pose":
            try:
                self._knots = plan_key_pose(item.obj, item.start, item.start + by)
                Lane.dragged_pose = (item.obj.session_uid, *self._knots[1])
            except BadMotionError as error:
                self._refusal = str(error)
        elif item.kind != "blocks":
            start, end = self._shift(by)
            span = (
                (min(start, item.end), end) if self._grip == "START" else (start, max(start, end))
            )
            for name, value in zip(FRAME_FIELDS[item.kind], span, strict=False):
                setattr(item.entry, name, value)
        elif without_keys or item.entry.joints or not item.entry.made_with:
            self._move_block_alone(by)
        else:
            self._plan_block(by)
        if self._knots:
            move_frames(item.obj, self._knots)

    def _shift(self, by: int) -> Span:
        item, grip = self._item, self._grip
        return item.start + by * (grip != "END"), item.end + by * (grip != "START")

    def _plan_block(self, by: int) -> None:
        """As far toward the mouse as there is room."""
        from ..jobs.retiming import plan_block

        reached, step = 0, by
        while step and reached != by:
            try:
                span = self._shift(reached + step)
                self._knots = plan_block(self._item.obj, self._item.entry, *span)
                reached += step
            except BadMotionError as error:
                self._refusal, step = str(error), int(step / 2)

    def _move_block_alone(self, by: int) -> None:
        block = self._item.entry
        row = [other for other in self._item.obj.bad_motion.blocks if other.part == block.part]
        spans = [(other.frame_start, other.frame_end) for other in row]
        locked = [other.locked for other in row]
        moved = drag_spans(spans, locked, row.index(block), self._grip, by)
        for other, span in zip(row, moved, strict=True):
            other.frame_start, other.frame_end = span

    def _release(self, context: Context) -> set[str]:
        from ..jobs.retiming import retime

        context.workspace.status_text_set(None)
        if any(old != new for old, new in self._knots):
            self._put_back()
            try:
                if obstacle := TaskOperator.find_obstacle(self._item.obj):
                    raise BadMotionError(obstacle)
                for warning in retime(self._item.obj, self._knots):
                    self.report({"WARNING"}, warning)
                return {"FINISHED"}
            except BadMotionError as error:
                self._refusal = str(error)
        if self._refusal:
            self.report({"WARNING"}, self._refusal)
        changed = any(getattr(owner, name) != value for owner, name, value in self._before)
        return {"FINISHED"} if changed else {"CANCELLED"}


def register() -> None:
    bpy.utils.register_class(BAD_MOTION_OT_drag_block)
    if config := bpy.context.window_manager.keyconfigs.addon:
        keymap = config.keymaps.new(name="Dopesheet", space_type="DOPESHEET_EDITOR")
        for gesture, (button, press) in _GESTURES.items():
            item = keymap.keymap_items.new(BAD_MOTION_OT_drag_block.bl_idname, button, press)
            item.properties.gesture = gesture
            _bindings.append((keymap, item))


def unregister() -> None:
    while _bindings:
        keymap, item = _bindings.pop()
        keymap.keymap_items.remove(item)
    bpy.utils.unregister_class(BAD_MOTION_OT_drag_block)
