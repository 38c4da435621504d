"""The mouse on the timeline's blocks: pick, drag, resize, retype, and the context menu."""

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event, KeyMap, KeyMapItem, Operator

from ..properties.staging import Staging
from .lane import lane_of

Span = tuple[int, int]
_GESTURES = {
    "DRAG": ("LEFTMOUSE", "PRESS"),
    "RETYPE": ("LEFTMOUSE", "DOUBLE_CLICK"),
    "MENU": ("RIGHTMOUSE", "PRESS"),
}
_bindings: list[tuple[KeyMap, KeyMapItem]] = []


def dragged(spans: list[Span], locked: list[bool], index: int, part: str, by: int) -> list[Span]:
    """The spans after dragging one as far towards `by` frames as there is room.

    Unlocked neighbours give way, down to two frames.
    """
    for distance in range(by, 0, -1 if by > 0 else 1):
        start = spans[index][0] + distance * (part != "END")
        end = spans[index][1] + distance * (part != "START")
        moved = [_trimmed(span, start, end) for span in spans]
        moved[index] = start, end
        changes = zip(spans, moved, locked, strict=True)
        if all(new == old or (new[0] < new[1] and not fixed) for old, new, fixed in changes):
            return moved
    return spans


def _trimmed(span: Span, start: int, end: int) -> Span:
    if span[1] < start or span[0] > end:
        return span
    return (span[0], start - 1) if span[0] < start else (end + 1, span[1])


def _place(staging: Staging, spans: list[Span]) -> None:
    for block, span in zip(staging.blocks, spans, strict=True):
        if (block.frame_start, block.frame_end) != span:
            block.frame_start, block.frame_end = span


class BAD_MOTION_OT_drag_block(Operator):
    bl_idname = "bad_motion.drag_block"
    bl_label = "Move Block"
    bl_description = "Pick the block under the mouse, and drag it or one of its ends"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

    gesture: EnumProperty(items=[(name, name.title(), "") for name in _GESTURES])

    def invoke(self, context: Context, event: Event) -> set[str]:
        lane = lane_of(context)
        if lane is None or (hit := lane.hit(event.mouse_region_x, event.mouse_region_y)) is None:
            return {"PASS_THROUGH"}
        staging = lane.obj.bad_motion
        staging.active_block, self._part = hit
        if self.gesture == "MENU":
            bpy.ops.wm.call_menu(name="BAD_MOTION_MT_block")
        elif self.gesture == "RETYPE":
            bpy.ops.bad_motion.retype_block("INVOKE_DEFAULT", True)
        else:
            self._lane, self._grabbed = lane, lane.frame_at(event.mouse_region_x)
            self._spans = [(block.frame_start, block.frame_end) for block in staging.blocks]
            self._now = self._spans
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}
        return {"CANCELLED"}

    def modal(self, _context: Context, event: Event) -> set[str]:
        staging = self._lane.obj.bad_motion
        if event.type == "MOUSEMOVE":
            by = round(self._lane.frame_at(event.mouse_region_x) - self._grabbed)
            locked = [block.locked for block in staging.blocks]
            self._now = dragged(self._spans, locked, staging.active_block, self._part, by)
            _place(staging, self._now)
        elif event.type in ("ESC", "RIGHTMOUSE"):
            _place(staging, self._spans)
            return {"CANCELLED"}
        elif event.type == "LEFTMOUSE" and event.value == "RELEASE":
            return {"CANCELLED"} if self._now == self._spans else {"FINISHED"}
        return {"RUNNING_MODAL"}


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
