"""Drawing blocks, key poses, waypoints and pins in the Timeline and the Dope Sheet."""

import blf
import bpy
from bpy.types import PropertyGroup

from . import insight, painting
from .lane import Lane, lane_of

_BLOCK, _LOCKED = (0.24, 0.42, 0.72), (0.33, 0.34, 0.37)
_WHITE = (1.0, 1.0, 1.0, 0.95)
_FONT = 0


def _draw() -> None:
    lane = lane_of(bpy.context)
    if lane is None:
        return
    staging, unit = lane.obj.bad_motion, lane.scale
    poses = insight.block_poses(lane.obj)
    for index, block in enumerate(staging.blocks):
        _draw_block(lane, block, index == staging.active_block, block.matches(poses[index]))
    for pin in staging.pins:
        left, right = lane.edges(pin)
        painting.box(left, lane.top + unit, right, lane.top + 4 * unit, painting.PIN)
    size, y = 5 * unit, lane.top
    for waypoint in staging.waypoints:
        x = lane.x_of(waypoint.frame)
        painting.fill(
            [(x, y - size), (x + size, y + size), (x - size, y + size)], painting.WAYPOINT
        )
    for frame in insight.key_poses(lane.obj) if bpy.context.scene.bad_motion.keep_key_poses else ():
        x = lane.x_of(frame)
        corners = [(x, y - size), (x + size, y), (x, y + size), (x - size, y)]
        painting.fill(corners, painting.KEY_POSE)


def _draw_block(lane: Lane, block: PropertyGroup, active: bool, up_to_date: bool) -> None:
    """Solid once generated; hollow while its recipe or constraints are ahead of its keys."""
    (left, right), unit = lane.edges(block), lane.scale
    if right < 0 or left > lane.region.width:
        return
    colour = _LOCKED if block.locked else _BLOCK
    painting.box(left, lane.bottom, right - unit, lane.top, _WHITE if active else (*colour, 1))
    inside = (*colour, 1.0) if up_to_date or block.locked else (0.13, 0.15, 0.19, 1.0)
    painting.box(left + unit, lane.bottom + unit, right - 2 * unit, lane.top - unit, inside)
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


register, unregister = painting.overlay(bpy.types.SpaceDopeSheetEditor, _draw, "POST_PIXEL")
