"""Drawing blocks and constraints in the timeline, and the hips' trail in the viewport."""

from collections.abc import Sequence
from math import cos, sin, tau

import blf
import bpy
import gpu
from bpy.types import Space
from gpu_extras.batch import batch_for_shader

from ..properties.cast import MARKER, find_armature, find_cast
from ..properties.character import PARTS
from ..properties.entries import name_kind, read_target
from . import key_cache
from .lane import Item, Lane, find_lane

# One for each character in the timeline.
_BLOCKS = ((0.24, 0.42, 0.72), (0.62, 0.38, 0.16), (0.2, 0.5, 0.45), (0.52, 0.3, 0.58))
_LOCKED = (0.33, 0.34, 0.37)
_WHITE = (1.0, 1.0, 1.0, 0.95)
_FONT = 0
_TRAIL = (0.35, 0.62, 1.0, 0.9)
_handlers: dict[type[Space], object] = {}
Colour = tuple[float, float, float, float]
Points = Sequence[Sequence[float]]

_MARKS: dict[str, Colour] = {
    "pose": (1.0, 0.75, 0.2, 1.0),
    "waypoints": (0.4, 0.9, 0.5, 1.0),
    "path": (0.2, 0.48, 0.28, 1.0),
    "pins": (0.72, 0.25, 0.3, 1.0),
    "seats": (0.5, 0.4, 0.22, 1.0),
    "looks": (0.45, 0.36, 0.7, 1.0),
}


def _draw_timeline() -> None:
    lane = find_lane(bpy.context)
    if lane is None:
        return
    for item in lane.items:
        left, right = lane.edges(item)
        if right < 0 or left > lane.region.width:
            continue
        if item.kind == "blocks":
            _draw_block(lane, item)
        elif item.is_point:
            x, y, size = (left + right) / 2, (item.bottom + item.top) / 2, 5 * lane.scale
            diamond = [(x, y - size), (x + size, y), (x, y + size), (x - size, y)]
            arrow = [(x, y - size), (x + size, y + size), (x - size, y + size)]
            _draw_polygon(diamond if item.kind == "pose" else arrow, _MARKS[item.kind])
        else:
            _draw_box(left, item.bottom, right - lane.scale, item.top, _MARKS[item.kind])
            text, target = name_kind(item.kind, item.entry), read_target(item.kind, item.entry)
            text += f": {target.name}" if target and not target.get(MARKER) else ""
            _draw_label(lane, item, text[0].upper() + text[1:])


def _draw_block(lane: Lane, item: Item) -> None:
    """Solid once generated; hollow before that, and after any change to it."""
    (left, right), unit, block, obj = lane.edges(item), lane.scale, item.entry, item.obj
    active = obj == find_armature(bpy.context) and item.index == obj.bad_motion.active_block
    poses = key_cache.block_poses(obj)
    solid = block.locked or block.matches(poses[item.index] if poses else "")
    colour = _LOCKED if block.locked else _BLOCKS[lane.cast.index(obj) % len(_BLOCKS)]
    _draw_box(left, item.bottom, right - unit, item.top, _WHITE if active else (*colour, 1))
    inside = (*colour, 1.0) if solid else (0.13, 0.15, 0.19, 1.0)
    _draw_box(left + unit, item.bottom + unit, right - 2 * unit, item.top - unit, inside)
    notes = [label.lower() for part, label, _ in PARTS[1:] if part == block.part]
    notes += ["locked"] * block.locked
    text = (block.prompt or "In-between") + f" ({', '.join(notes)})" * bool(notes)
    _draw_label(lane, item, f"{obj.name}: {text}" if len(lane.cast) > 1 else text)


def _draw_label(lane: Lane, item: Item, text: str) -> None:
    (left, right), unit, height = lane.edges(item), lane.scale, item.top - item.bottom
    if (size := min(11 * unit, height - 2 * unit)) < 7 * unit:
        return
    blf.size(_FONT, size)
    blf.color(_FONT, *_WHITE)
    x = max(left, 0) + 7 * unit
    shown = text
    while text and blf.dimensions(_FONT, shown)[0] > right - x - 4 * unit:
        text = text[: len(text) * 9 // 10]
        shown = text and f"{text}\N{HORIZONTAL ELLIPSIS}"
    blf.position(_FONT, x, round(item.bottom + height / 2 - 0.36 * size), 0)
    blf.draw(_FONT, shown)


def _draw_viewport() -> None:
    context = bpy.context
    shown = context.scene.bad_motion.show_overlays and context.space_data.overlay.show_overlays
    for obj in find_cast(context) if shown else ():
        # Only characters that the add-on has been used on.
        if obj.bad_motion.version and len(trail := key_cache.root_trail(obj)) > 1:
            gpu.state.depth_test_set("NONE")
            draw_line(
                [place for _, place in trail], _TRAIL, 2.5 * context.preferences.system.ui_scale
            )


def register() -> None:
    for space, draw, stage in (
        (bpy.types.SpaceDopeSheetEditor, _draw_timeline, "POST_PIXEL"),
        (bpy.types.SpaceView3D, _draw_viewport, "POST_VIEW"),
    ):
        _handlers[space] = space.draw_handler_add(draw, (), "WINDOW", stage)


def unregister() -> None:
    while _handlers:
        space, handler = _handlers.popitem()
        space.draw_handler_remove(handler, "WINDOW")


def _draw_polygon(corners: Points, colour: Colour) -> None:
    """A convex shape."""
    triangles = [(0, index, index + 1) for index in range(1, len(corners) - 1)]
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "TRIS", {"pos": corners}, indices=triangles).draw(shader)
    gpu.state.blend_set("NONE")


def draw_dot(place: Sequence[float], radius: float, is_hot: bool) -> None:
    turns = [tau * step / 12 for step in range(12)]
    for size, colour in ((radius + 1, _WHITE), (radius, _WHITE if is_hot else _TRAIL)):
        _draw_polygon([(place[0] + size * cos(t), place[1] + size * sin(t)) for t in turns], colour)


def _draw_box(left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
    _draw_polygon([(left, bottom), (right, bottom), (right, top), (left, top)], colour)


def draw_line(points: Points, colour: Colour, width: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width)
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "LINE_STRIP", {"pos": points}).draw(shader)
    gpu.state.blend_set("NONE")
