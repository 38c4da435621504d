"""Which curves animate an armature's body, and which frames they cover."""

from collections.abc import Sequence

import numpy as np
from bpy.types import FCurve, Object

from .actions import list_current_curves, to_action_time, to_scene_time
from .keyframes import index_after, index_at, read_keys
from .strips import is_endless, list_playing_strips

_FAR = 2e6  # beyond any frame of Blender's
_TRANSFORMS = ("location", "rotation_")


def find_body_curves(obj: Object, bones: Sequence[str]) -> list[FCurve]:
    """The curves that place and turn those bones."""
    return filter_body_curves(obj, list_current_curves(obj), bones)


def filter_body_curves(obj: Object, curves: Sequence[FCurve], bones: Sequence[str]) -> list[FCurve]:
    owners = {obj.pose.bones[name].path_from_id() for name in bones}
    return [
        fcurve
        for fcurve in curves
        if (path := fcurve.data_path.rpartition("."))[0] in owners
        and path[2].startswith(_TRANSFORMS)
        and (fcurve.keyframe_points or fcurve.sampled_points)
    ]


def find_animated_span(
    obj: Object, curves: Sequence[FCurve], endless: bool = True
) -> tuple[float, float] | None:
    """The first and last scene frames on which the body is keyed or a strip plays.

    With `endless`, curves that go on beyond their keys, as cycles do, cover every frame.
    """
    ends = [to_scene_time(obj, frame) for fcurve in curves for frame in fcurve.range()]
    if endless and any(map(is_endless, curves)):
        return -_FAR, _FAR
    ends += [end for s in list_playing_strips(obj) for end in (s.frame_start, s.frame_end)]
    return (min(ends), max(ends)) if ends else None


def has_keys(obj: Object, curves: Sequence[FCurve], start: int, end: int) -> bool:
    first, last = to_action_time(obj, start), to_action_time(obj, end)
    return any(index_at(fcurve, first) < index_after(fcurve, last) for fcurve in curves) or any(
        strip.frame_start <= end and strip.frame_end >= start for strip in list_playing_strips(obj)
    )


def list_keyed_frames(obj: Object, curves: Sequence[FCurve], start: int, end: int) -> list[int]:
    first, last = to_action_time(obj, start), to_action_time(obj, end)
    runs = [read_keys(c, index_at(c, first), index_after(c, last), ("co",)) for c in curves]
    times = {time for run in runs for time in run["co"][:, 0].tolist()}
    return sorted({round(to_scene_time(obj, time)) for time in times})


def find_selected_span(obj: Object) -> tuple[int, int] | None:
    """The scene frames of the first and last selected keys."""
    ends = []
    for fcurve in list_current_curves(obj):
        keys = read_keys(fcurve, 0, len(fcurve.keyframe_points), ("select_control_point",))
        chosen = np.flatnonzero(keys["select_control_point"]).tolist()
        ends += [fcurve.keyframe_points[index].co.x for index in chosen[:1] + chosen[-1:]]
    if not ends or max(ends) - min(ends) < 1:
        return None
    return round(to_scene_time(obj, min(ends))), round(to_scene_time(obj, max(ends)))
