"""Declaring the pose on a frame a key pose, or handing it back to the generator."""

from collections.abc import Sequence

from bpy.types import FCurve, Object

from .actions import action_time, writable_channels
from .cutting import split
from .points import index_after, index_at, mark_generated
from .survey import POSE_TYPE, body_curves


def mark_key_pose(obj: Object, bones: Sequence[str], frame: int) -> None:
    time = action_time(obj, frame)
    for fcurve in _curves(obj, bones):
        split(fcurve, time)
        fcurve.keyframe_points[index_at(fcurve, time)].type = POSE_TYPE


def release_key_pose(obj: Object, bones: Sequence[str], frame: int) -> None:
    time = action_time(obj, frame)
    for fcurve in _curves(obj, bones):
        for index in range(index_at(fcurve, time - 0.5), index_after(fcurve, time + 0.48)):
            mark_generated(fcurve.keyframe_points[index])


def _curves(obj: Object, bones: Sequence[str]) -> list[FCurve]:
    writable_channels(obj)
    obj.animation_data.action.update_tag()
    return [fcurve for fcurve in body_curves(obj, bones) if fcurve.keyframe_points]
