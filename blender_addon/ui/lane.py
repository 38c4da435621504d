"""The strip of the timeline in which the blocks lie, and picking and dragging them there."""

from dataclasses import dataclass

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event, KeyMap, KeyMapItem, Object, Operator, PropertyGroup, Region

from ..properties.character import CharacterProperties, find_armature

# In pixels at an interface scale of 1.
_HEIGHT, _SCROLL_BAR, _MARKERS, _GRIP = 22, 15, 42, 6
Span = tuple[int, int]
_GESTURES = {
    "DRAG": ("LEFTMOUSE", "PRESS"),
    "RETYPE": ("LEFTMOUSE", "DOUBLE_CLICK"),
    "MENU": ("RIGHTMOUSE", "PRESS"),
}
_bindings: list[tuple[KeyMap, KeyMapItem]] = []


@dataclass(frozen=True)
class Lane:
    obj: Object
    region: Region
    bottom: float
    top: float
    scale: float

    def x_of(self, frame: float) -> float:
        return float(self.region.view2d.view_to_region(frame, 0, clip=False)[0])

    def frame_at(self, x: float) -> float:
        return float(self.region.view2d.region_to_view(x, 0)[0])

    def edges(self, span: PropertyGroup) -> tuple[float, float]:
        return self.x_of(span.frame_start - 0.5), self.x_of(span.frame_end + 0.5)

    def hit(self, x: float, y: float) -> tuple[int, str] | None:
        """The index of the block at a point, and which part of it: "START", "END" or "BODY"."""
        for index, block in enumerate(self.obj.bad_motion.blocks):
            left, right = self.edges(block)
            if self.bottom <= y <= self.top and left <= x < right:
                grip = min(_GRIP * self.scale, (right - left) / 4)
                return index, "START" if x < left + grip else "END" if x > right - grip else "BODY"
        return None


def find_lane(context: Context) -> Lane | None:
    obj, space = find_armature(context), context.space_data
    shown = space.mode in ("TIMELINE", "DOPESHEET", "ACTION") and context.region.type == "WINDOW"
    if not (obj and shown and context.scene.bad_motion.show_overlays):
        return None
    scale = context.preferences.system.ui_scale
    markers = space.show_markers and context.scene.timeline_markers
    bottom = (_MARKERS if markers else _SCROLL_BAR) * scale
    return Lane(obj, context.region, bottom, bottom + _HEIGHT * scale, scale)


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


def _place(character: CharacterProperties, spans: list[Span]) -> None:
    for block, span in zip(character.blocks, spans, strict=True):
        if (block.frame_start, block.frame_end) != span:
            block.frame_start, block.frame_end = span


class BAD_MOTION_OT_drag_block(Operator):
    bl_idname = "bad_motion.drag_block"
    bl_label = "Move Block"
    bl_description = "Pick the block under the mouse, and drag it or one of its ends"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

    gesture: EnumProperty(items=[(name, name.title(), "") for name in _GESTURES])

    def invoke(self, context: Context, event: Event) -> set[str]:
        lane = find_lane(context)
        if lane is None or (hit := lane.hit(event.mouse_region_x, event.mouse_region_y)) is None:
            return {"PASS_THROUGH"}
        character = lane.obj.bad_motion
        character.active_block, self._part = hit
        if self.gesture == "MENU":
            bpy.ops.wm.call_menu(name="BAD_MOTION_MT_block")
        elif self.gesture == "RETYPE":
            bpy.ops.bad_motion.retype_block("INVOKE_DEFAULT", True)
        else:
            self._lane, self._grabbed = lane, lane.frame_at(event.mouse_region_x)
            self._spans = [(block.frame_start, block.frame_end) for block in character.blocks]
            self._now = self._spans
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}
        return {"CANCELLED"}

    def modal(self, _context: Context, event: Event) -> set[str]:
        character = self._lane.obj.bad_motion
        if event.type == "MOUSEMOVE":
            by = round(self._lane.frame_at(event.mouse_region_x) - self._grabbed)
            locked = [block.locked for block in character.blocks]
            self._now = drag_spans(self._spans, locked, character.active_block, self._part, by)
            _place(character, self._now)
        elif event.type in ("ESC", "RIGHTMOUSE"):
            _place(character, self._spans)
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
