"""Which frames give way when a mark moves: those out to the nearest things that must stay."""

from collections.abc import Sequence
from math import ceil, floor

import bpy
import numpy as np
from bpy.types import FCurve, Object, PropertyGroup

from bad_core.errors import BadMotionError

from .. import rig
from ..keys.actions import to_action_time, to_scene_time
from ..keys.coverage import find_animated_span, find_body_curves
from ..keys.key_poses import find_key_poses
from ..keys.keyframes import index_after, index_at, is_user_key, read_keys
from ..properties.entries import list_constraints, read_span
from .context_frames import ContextFrames, check_editable

Mark = tuple[str, PropertyGroup]
"""A constraint's kind and entry."""

# In seconds. How far a change spreads at most, and how long a limb or a head needs to get there.
_REACH = {"waypoints": 20, "seats": 20, "path": 20, "pins": 3, "looks": 1, "hips": 2}
_LEAD = 1
_CONTEXT = 1


def find_bend_range(
    obj: Object, moved: Sequence[Mark], hips: int | None = None
) -> tuple[ContextFrames, list[int]] | None:
    """The frames for those marks, or for the `hips` on a frame, and the key poses among them.

    None if the action has no generated take there.
    """
    fps, bones = rig.scene_fps(bpy.context.scene), rig.find_keyed_bones(obj)
    curves = find_body_curves(obj, bones)
    if not curves or obj.animation_data.action.use_cyclic:
        return None
    span = find_animated_span(obj, curves, endless=False) or (0, 0)
    opening, closing = ceil(span[0]), floor(span[1])
    spans = [(kind, *read_span(kind, entry)) for kind, entry in moved]
    spans += [] if hips is None else [("hips", hips, hips)]
    if not (spans := [each for each in spans if each[1] <= closing and each[2] >= opening]):
        return None
    kinds, starts, ends = zip(*spans, strict=True)
    start, end = max(min(starts), opening), min(max(ends), closing)
    check_editable(obj, start, end)

    reach = round(max(_REACH[kind] for kind in kinds) * fps)
    theirs = _list_user_frames(obj, curves, start - reach, end + reach)
    poses = [frame for frame in theirs if start <= frame <= end]
    may_pass = poses and set(kinds) <= {"pins", "looks", "path"}
    if held := set(poses) - set(find_key_poses(obj, bones, start, end, fps) if may_pass else ()):
        raise BadMotionError(
            f"Your own keys hold '{obj.name}' on frame {min(held)}. Release them, or generate."
        )
    lead = round(_LEAD * fps)
    margin = lead * bool({"pins", "looks"} & set(kinds))
    stops = [opening, start - reach, end + reach, *theirs]
    for block in obj.bad_motion.blocks:
        stops += [block.frame_start, block.frame_end] * block.locked
    for kind, _, entry in list_constraints(obj):
        if entry.action and kind != "looks" and (kind, entry) not in moved:
            first, last = read_span(kind, entry)
            room = lead if kind == "pins" else margin
            stops += [last] * (last < start - room) + [first] * (first > end + room)
    first = max(opening, max(stop for stop in stops if stop < start) + 1)
    last = min(closing, min(stop for stop in stops if stop > end) - 1)
    context = round(_CONTEXT * fps)
    around = max(first - context, opening), first, last, min(last + context, closing)
    return ContextFrames(first, last, *around), poses


def _list_user_frames(obj: Object, curves: Sequence[FCurve], start: int, end: int) -> list[int]:
    """The whole frames on or beside which the user has a key."""
    first, last = to_action_time(obj, start), to_action_time(obj, end)
    fields = ("co", "type", "period")
    keys = np.concatenate(
        [read_keys(c, index_at(c, first), index_after(c, last), fields) for c in curves]
    )
    times = np.unique(keys["co"][is_user_key(keys), 0]).tolist()
    frames = [round(to_scene_time(obj, time), 2) for time in times]
    return sorted({whole(frame) for frame in frames for whole in (floor, ceil)})
