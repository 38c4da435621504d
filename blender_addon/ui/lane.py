"""Where each selected character's blocks, constraints and key poses lie in the timeline."""

from dataclasses import dataclass, replace
from typing import ClassVar

from bpy.types import Context, Object, PropertyGroup, Region

from ..properties.cast import find_cast
from ..properties.character import PARTS
from ..properties.entries import list_constraints, read_span
from . import key_cache

# In pixels at an interface scale of 1.
_BLOCK_ROW, _MARK_ROW, _FRAME_NUMBERS, _SCROLL_BAR, _MARKERS, _GRIP = 23, 15, 24, 15, 42, 6
_LEAST_SQUEEZE, _UNDER_NUMBERS = 0.55, 6


@dataclass(frozen=True)
class Item:
    obj: Object
    kind: str
    """A kind of constraint, or "blocks", or "pose" for a key pose."""
    index: int
    start: int
    end: int
    bottom: float = 0
    top: float = 0

    @property
    def is_point(self) -> bool:
        return self.kind in ("pose", "waypoints")

    @property
    def entry(self) -> PropertyGroup:
        character = self.obj.bad_motion
        return character if self.kind == "path" else getattr(character, self.kind)[self.index]


@dataclass(frozen=True)
class Lane:
    cast: list[Object]
    region: Region
    scale: float
    items: list[Item]
    """In the order of drawing."""
    dragged_pose: ClassVar[tuple[int, int, int] | None] = None
    """The character's `session_uid`, the frame of its keys, and the frame that it is shown on."""

    def x_of(self, frame: float) -> float:
        return float(self.region.view2d.view_to_region(frame, 0, clip=False)[0])

    def frame_at(self, x: float) -> float:
        return float(self.region.view2d.region_to_view(x, 0)[0])

    def edges(self, item: Item) -> tuple[float, float]:
        if item.is_point:
            x = self.x_of(item.start)
            return x - _GRIP * self.scale, x + _GRIP * self.scale
        return self.x_of(item.start - 0.5), self.x_of(item.end + 0.5)

    def hit(self, x: float, y: float) -> tuple[Item, str] | None:
        """What is at a point, and which part of it: "START", "END" or "BODY"."""
        for item in reversed(self.items):
            left, right = self.edges(item)
            if item.bottom <= y <= item.top and left <= x < right:
                grip = 0 if item.is_point else min(_GRIP * self.scale, (right - left) / 4)
                return item, "START" if x < left + grip else "END" if x > right - grip else "BODY"
        return None


def find_lane(context: Context) -> Lane | None:
    space, region, settings = context.space_data, context.region, context.scene.bad_motion
    shown = space.mode in ("TIMELINE", "DOPESHEET", "ACTION") and region.type == "WINDOW"
    if not (shown and settings.show_overlays and (cast := find_cast(context))):
        return None
    scale = context.preferences.system.ui_scale
    markers = space.show_markers and context.scene.timeline_markers
    # By name, so that rows stay where they are when another character is picked.
    cast, shown_first = sorted(cast, key=lambda obj: obj.name), cast[0]
    rows = [row for obj in reversed(cast) for row in _list_rows(obj, settings.keep_key_poses)]
    room, floor = region.height / scale - _FRAME_NUMBERS, _MARKERS if markers else _SCROLL_BAR
    items = [
        replace(item, bottom=item.bottom * scale, top=item.top * scale)
        for item in stack_rows(rows, shown_first, floor, max(room, _UNDER_NUMBERS))
    ]
    return Lane(cast, region, scale, items)


def stack_rows(rows: list[list[Item]], obj: Object, floor: float, ceiling: float) -> list[Item]:
    """From the floor up, and never over the ceiling.

    Where room is short they go lower, then thinner, and then only `obj`'s first rows are kept.
    """

    def measure(row: list[Item]) -> int:
        return _BLOCK_ROW if row[0].kind == "blocks" else _MARK_ROW

    rows = list(rows)
    while len(rows) > 1 and _LEAST_SQUEEZE * sum(map(measure, rows)) > ceiling:
        rows.remove(
            max(reversed(rows), key=lambda row: (row[0].kind != "blocks", row[0].obj != obj))
        )
    height = sum(map(measure, rows))
    bottom, squeeze = max(min(floor, ceiling - height), 0), min(ceiling / max(height, 1), 1)
    items = []
    for row in rows:
        top = bottom + measure(row) * squeeze
        items += [replace(item, bottom=round(bottom), top=round(top) - 1) for item in row]
        bottom = top
    return items


def _list_rows(obj: Object, with_poses: bool) -> list[list[Item]]:
    """From the bottom: a row for each body part, then as many as keep the constraints apart."""
    blocks = list(enumerate(obj.bad_motion.blocks))
    rows = [
        [Item(obj, "blocks", i, b.frame_start, b.frame_end) for i, b in blocks if b.part == part]
        for part, _, _ in PARTS
    ]
    marks = [Item(obj, kind, i, *read_span(kind, e)) for kind, i, e in list_constraints(obj)]
    for frame in key_cache.key_poses(obj) if with_poses else ():
        if Lane.dragged_pose and Lane.dragged_pose[:2] == (obj.session_uid, frame):
            frame = Lane.dragged_pose[2]
        marks.append(Item(obj, "pose", 0, frame, frame))
    bars: list[list[Item]] = [[mark for mark in marks if mark.is_point]]
    for mark in (mark for mark in marks if not mark.is_point):
        free = (row for row in bars if all(o.end < mark.start or o.start > mark.end for o in row))
        if (row := next(free, None)) is None:
            bars.append(row := [])
        row.append(mark)
    return [row for row in rows + bars if row]
