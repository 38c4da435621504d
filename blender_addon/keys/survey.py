"""What animation an armature has: how far it reaches, and which keys are the user's poses."""

from collections.abc import Sequence

import numpy as np
from bpy.types import FCurve, NlaStrip, Object

from bad_core.motion.rotations import Array

from .actions import action_time, current_channels, scene_time
from .points import CODES, index_after, index_at, made_by_user, read_keys

# Keys this close together, several in a row, were baked or captured and not posed.
_BAKED_SECONDS = 0.075
_BAKED_RUN = 4
_TRANSFORMS = ("location", "rotation_")
POSE_TYPE = "EXTREME"
"""A key of this type is a key pose even among baked keys."""


def body_curves(obj: Object, bones: Sequence[str]) -> list[FCurve]:
    """The curves that place and turn those bones."""
    channels = current_channels(obj)
    owners = {obj.pose.bones[name].path_from_id() for name in bones}
    return [
        fcurve
        for fcurve in (channels.fcurves if channels else ())
        if (path := fcurve.data_path.rpartition("."))[0] in owners
        and path[2].startswith(_TRANSFORMS)
        and fcurve.keyframe_points
    ]


def playing_strips(obj: Object) -> list[NlaStrip]:
    data = obj.animation_data
    if not data or not data.use_nla:
        return []
    tracks = [track for track in data.nla_tracks if track.is_solo] or data.nla_tracks
    return [strip for track in tracks if not track.mute for strip in track.strips if not strip.mute]


def animated_span(obj: Object, curves: Sequence[FCurve]) -> tuple[float, float] | None:
    """The first and last scene frames on which the body is keyed or a strip plays."""
    ends = [scene_time(obj, frame) for fcurve in curves for frame in fcurve.range()]
    if not (obj.animation_data and obj.animation_data.use_tweak_mode):
        ends += [end for s in playing_strips(obj) for end in (s.frame_start, s.frame_end)]
    return (min(ends), max(ends)) if ends else None


def has_keys(obj: Object, curves: Sequence[FCurve], start: int, end: int) -> bool:
    first, last = action_time(obj, start), action_time(obj, end)
    return any(index_at(fcurve, first) < index_after(fcurve, last) for fcurve in curves) or any(
        strip.frame_start <= end and strip.frame_end >= start for strip in playing_strips(obj)
    )


def key_poses(obj: Object, curves: Sequence[FCurve], start: int, end: int, fps: float) -> list[int]:
    """The scene frames from start to end on which the user posed the body."""
    reach = max(_BAKED_SECONDS * fps, 1.01)
    first = action_time(obj, start - _BAKED_RUN * reach)
    last = action_time(obj, end + _BAKED_RUN * reach)
    fields = ("co", "type", "period", "interpolation")
    runs = [read_keys(c, index_at(c, first), index_after(c, last), fields) for c in curves]
    if not runs:
        return []
    keys = np.concatenate(runs)
    keys = keys[made_by_user(keys)]
    times = keys["co"][:, 0].round(2)
    marked = times[keys["type"] == CODES["type"][POSE_TYPE]]
    # Importers write plain linear or stepped keys; anything else was touched by hand.
    plain = keys["type"] == CODES["type"]["KEYFRAME"]
    plain &= keys["interpolation"] <= CODES["interpolation"]["LINEAR"]
    frames = np.unique(times)
    posed = frames[~_baked(frames, ~np.isin(frames, times[~plain]), reach)]
    found = {round(scene_time(obj, float(time))) for time in (*posed, *marked)}
    return sorted(frame for frame in found if start <= frame <= end)


def _baked(frames: Array, plain: Array, reach: float) -> Array:
    run = np.cumsum(np.diff(frames, prepend=-np.inf) > reach)
    length = np.bincount(run)[run]
    baked = (length >= _BAKED_RUN) | (plain & (length > 1))
    # Exporters drop the keys of still stretches, which leaves lone ones among the baked.
    among = np.maximum.accumulate(baked) & np.maximum.accumulate(baked[::-1])[::-1]
    return np.asarray(baked | (plain & among))


def selected_span(obj: Object) -> tuple[int, int] | None:
    """The scene frames of the first and last selected keys."""
    channels = current_channels(obj)
    ends = []
    for fcurve in channels.fcurves if channels else ():
        keys = read_keys(fcurve, 0, len(fcurve.keyframe_points), ("select_control_point",))
        chosen = np.flatnonzero(keys["select_control_point"]).tolist()
        ends += [fcurve.keyframe_points[index].co.x for index in chosen[:1] + chosen[-1:]]
    if not ends or max(ends) - min(ends) < 1:
        return None
    return round(scene_time(obj, min(ends))), round(scene_time(obj, max(ends)))
