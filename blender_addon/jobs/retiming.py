"""Changing when things happen and keeping the take: keys, blocks and constraints move together."""

from collections.abc import Iterator
from math import ceil, floor

import bpy
import numpy as np
from bpy.types import Object, PropertyGroup

from bad_core.errors import BadMotionError

from .. import rig
from ..keys.actions import check_writable
from ..keys.coverage import find_animated_span, find_body_curves
from ..keys.key_poses import find_key_poses
from ..keys.retiming import TimeMap, retime_keys
from ..properties.cast import MARKER, find_carriers, list_targets
from ..properties.character import (
    BlockProperties,
    find_blocks,
    open_for_change,
)
from ..properties.entries import FRAME_FIELDS, list_constraints, read_span, read_target
from .constraints import is_put_aside
from .context_frames import check_range
from .output import refresh_pose
from .sequences import list_row

Knots = list[tuple[int, int]]
"""Old and new frames. Time runs evenly between them, and at its old pace outside them."""


def plan_block(obj: Object, block: BlockProperties, start: int, end: int) -> Knots:
    """What follows the block ripples. What comes before stays, or is squeezed to make room."""
    check_range(start, end)
    if block.locked:
        raise BadMotionError(f"The block '{block.prompt}' is locked. Unlock it to retime it.")
    row = list_row(obj, block.part)
    knots = [(block.frame_start, start), (block.frame_end, end)]
    if start == block.frame_start:
        return knots
    if previous := next((b for b in reversed(row) if b.frame_end < block.frame_start), None):
        first, last = previous.frame_start, previous.frame_end
    else:
        # Waypoints and the user's own keys may come before the first block.
        span = find_animated_span(obj, find_body_curves(obj, rig.find_keyed_bones(obj)))
        earlier = [getattr(*field) for field in list_frame_fields(obj)]
        first = min([*earlier, floor(span[0]) if span else block.frame_start])
        if first >= block.frame_start:
            return knots
        last = block.frame_start - 1
    if start > last:
        return [(last, last), *knots]
    if previous and previous.locked:
        raise BadMotionError(f"The block '{previous.prompt}' is in the way, and is locked.")
    if start < first + 2:
        raise BadMotionError(
            f"Starting on frame {start} leaves no room for what starts on frame {first}. "
            "Retime that first."
        )
    return [(first, first), (last, start - 1), *knots]


def plan_key_pose(obj: Object, frame: int, to: int) -> Knots:
    """The pose moves as far toward `to` as it can, between the nearest things that are timed."""
    bones, fps = rig.find_keyed_bones(obj), rig.scene_fps(bpy.context.scene)
    span = find_animated_span(obj, find_body_curves(obj, bones)) or (frame, frame)
    first, last = floor(span[0]), ceil(span[1])
    if locked := next((b for b in find_blocks(obj, frame, frame) if b.locked), None):
        raise BadMotionError(f"The block '{locked.prompt}' is locked. Unlock it to retime it.")
    fixed = {first, last, *find_key_poses(obj, bones, first, last, fps)}
    fixed |= {getattr(*field) for field in list_frame_fields(obj)}
    before = max((each for each in fixed if each < frame), default=min(frame, to) - 1)
    after = min((each for each in fixed if each > frame), default=max(frame, to) + 1)
    return [(before, before), (frame, min(max(to, before + 1), after - 1)), (after, after)]


def list_frame_fields(obj: Object) -> Iterator[tuple[PropertyGroup, str]]:
    """The owner and name of each frame number of the character's blocks and constraints."""
    for block in obj.bad_motion.blocks:
        yield from ((block, "frame_start"), (block, "frame_end"))
    for kind, _, entry in list_constraints(obj):
        if not is_put_aside(obj, entry.action):
            yield from ((entry, name) for name in FRAME_FIELDS[kind])


def move_frames(obj: Object, knots: Knots) -> None:
    """Only the numbers, which is also how a drag is shown."""
    time = TimeMap(*np.array(knots, float).T)
    for owner, name in list_frame_fields(obj):
        if (new := time.move(old := getattr(owner, name))) != old:
            setattr(owner, name, new)


def retime(obj: Object, knots: Knots) -> list[str]:
    """Returns warnings."""
    check_writable(obj)
    current = [block for block in open_for_change(obj).blocks if block.up_to_date]
    time = retime_keys(obj, knots)
    others = [o for o in bpy.context.scene.objects if o.type == "ARMATURE" and o != obj]
    for target in set(list_targets(obj)).difference(*map(list_targets, others)):
        if target.get(MARKER) and target.animation_data:
            retime_keys(target, knots)
    parted = [
        other for other in others if _parts_from(obj, other, time) or _parts_from(other, obj, time)
    ]
    move_frames(obj, knots)
    for block in current:
        block.mark_generated()
    refresh_pose()
    return [
        f"'{other.name}' keeps its timing, and is staged with '{obj.name}'. Retime it to match."
        for other in parted
    ]


def _parts_from(obj: Object, other: Object, time: TimeMap) -> bool:
    """Whether time moves under a constraint that ties the one character to the other."""
    ties = {other, *(target for target in list_targets(other) if target.get(MARKER))}
    return any(
        ties.intersection(find_carriers(read_target(kind, entry)))
        and any(time.move(frame) != frame for frame in read_span(kind, entry))
        for kind, _, entry in list_constraints(obj)
    )
