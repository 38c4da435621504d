"""Drawing blocks and constraints in the timeline, and the hips' trail in the viewport."""

from collections.abc import Sequence

import blf
import bpy
import gpu
from bpy.types import PropertyGroup, Space
from gpu_extras.batch import batch_for_shader

from ..properties.character import find_armature
from . import key_cache
from .lane import Lane, find_lane

_BLOCK, _LOCKED = (0.24, 0.42, 0.72), (0.33, 0.34, 0.37)
_WHITE = (1.0, 1.0, 1.0, 0.95)
_FONT = 0
_TRAIL = (0.35, 0.62, 1.0, 0.9)
_handlers: dict[type[Space], object] = {}
Colour = tuple[float, float, float, float]
Points = Sequence[Sequence[float]]

_KEY_POSE: Colour = (1.0, 0.75, 0.2, 1.0)
_WAYPOINT: Colour = (0.4, 0.9, 0.5, 1.0)
_PIN: Colour = (1.0, 0.4, 0.45, 1.0)


def _draw_timeline() -> None:
    lane = find_lane(bpy.context)
    if lane is None:
        return
    character, unit = lane.obj.bad_motion, lane.scale
    poses = key_cache.block_poses(lane.obj) or [""] * len(character.blocks)
    for index, block in enumerate(character.blocks):
        _draw_block(lane, block, index == character.active_block, block.matches(poses[index]))
    for pin in character.pins:
        left, right = lane.edges(pin)
        _draw_box(left, lane.top + unit, right, lane.top + 4 * unit, _PIN)
    size, y = 5 * unit, lane.top
    for waypoint in character.waypoints:
        x = lane.x_of(waypoint.frame)
        _draw_polygon([(x, y - size), (x + size, y + size), (x - size, y + size)], _WAYPOINT)
    for frame in (
        key_cache.key_poses(lane.obj) if bpy.context.scene.bad_motion.keep_key_poses else ()
    ):
        x = lane.x_of(frame)
        corners = [(x, y - size), (x + size, y), (x, y + size), (x - size, y)]
        _draw_polygon(corners, _KEY_POSE)


def _draw_block(lane: Lane, block: PropertyGroup, active: bool, up_to_date: bool) -> None:
    """Solid once generated; hollow before that, and after any change to it."""
    (left, right), unit = lane.edges(block), lane.scale
    if right < 0 or left > lane.region.width:
        return
    colour = _LOCKED if block.locked else _BLOCK
    _draw_box(left, lane.bottom, right - unit, lane.top, _WHITE if active else (*colour, 1))
    inside = (*colour, 1.0) if up_to_date or block.locked else (0.13, 0.15, 0.19, 1.0)
    _draw_box(left + unit, lane.bottom + unit, right - 2 * unit, lane.top - unit, inside)
    text = (block.prompt or "Transition") + " (locked)" * block.locked
    blf.size(_FONT, 11 * unit)
    blf.color(_FONT, *_WHITE)
    x = max(left, 0) + 6 * unit
    shown = text
    while text and blf.dimensions(_FONT, shown)[0] > right - x - 4 * unit:
        text = text[: len(text) * 9 // 10]
        shown = text and f"{text}\N{HORIZONTAL ELLIPSIS}"
    blf.position(_FONT, x, lane.bottom + 7 * unit, 0)
    blf.draw(_FONT, shown)


def _draw_viewport() -> None:
    context = bpy.context
    obj = find_armature(context)
    shown = context.scene.bad_motion.show_overlays and context.space_data.overlay.show_overlays
    # Only characters that the add-on has been used on.
    if obj and shown and obj.bad_motion.version and len(trail := key_cache.root_trail(obj)) > 1:
        gpu.state.depth_test_set("NONE")
        _draw_line(trail, _TRAIL, 2.5 * context.preferences.system.ui_scale)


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


def _draw_box(left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
    _draw_polygon([(left, bottom), (right, bottom), (right, top), (left, top)], colour)


def _draw_line(points: Points, colour: Colour, width: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width)
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "LINE_STRIP", {"pos": points}).draw(shader)
    gpu.state.blend_set("NONE")
