"""Taking a pose that was keyed on one frame back out of its curves, so that it can be spread."""

from collections.abc import Collection
from contextlib import ExitStack

import numpy as np
from bpy.types import FCurve, Object

from .actions import list_current_curves, open_channels, to_action_time
from .cuts import split
from .keyframes import (
    CODES,
    SAME_FRAME,
    KeyTable,
    index_after,
    index_at,
    is_user_key,
    read_keys,
    restore_keys,
)

_REACH = 4  # keys on each side
_BLENDERS_PERIODS = np.array([0, 4.1], np.float32)


def undo_tweaked_keys(obj: Object, frame: int, resting: Collection[str], undo: ExitStack) -> None:
    """Give the user's keys on `frame` the values that played before, where that can be told.

    They stay the user's. The `resting` paths were at zero if they have no other key.
    """
    time = to_action_time(obj, frame)
    if not any(_has_user_key(fcurve, time) for fcurve in list_current_curves(obj)):
        return
    channels = open_channels(obj)
    undo.callback(channels.id_data.update_tag)
    for fcurve in (fcurve for fcurve in channels.fcurves if _has_user_key(fcurve, time)):
        at, count = index_at(fcurve, time), len(fcurve.keyframe_points)
        start, stop = max(at - _REACH, 0), min(at + _REACH + 1, count)
        keys = read_keys(fcurve, start, stop)
        undo.callback(restore_keys, fcurve, start, stop, keys.copy())
        value = 0.0 if count == 1 and fcurve.data_path in resting else _recall(keys, at - start)
        if value is not None:
            key = keys[at - start]
            shift = value - key["co"][1]
            for field in ("co", "handle_left", "handle_right"):
                key[field][1] += shift
            key["period"] = value
            if key["type"] == CODES["type"]["GENERATED"]:
                key["type"] = CODES["type"]["KEYFRAME"]
            restore_keys(fcurve, start, stop, keys)
        elif 0 < at < count - 1 and _has_record(keys[[at - start - 1, at - start + 1]]).all():
            _lay_on_curve(fcurve, at)
    channels.id_data.update_tag()


def _has_user_key(fcurve: FCurve, time: float) -> bool:
    posing = fcurve.data_path.rpartition(".")[2].startswith(("location", "rotation_", "scale"))
    if not (posing and fcurve.data_path.startswith("pose.")):
        return False
    return bool(
        is_user_key(read_keys(fcurve, index_at(fcurve, time), index_after(fcurve, time))).any()
    )


def _has_record(keys: KeyTable) -> KeyTable:
    """Whether each was once ours, and so still holds the value that we gave it."""
    marked = ~np.isin(keys["period"], _BLENDERS_PERIODS)
    marked &= keys["interpolation"] != CODES["interpolation"]["ELASTIC"]
    return np.asarray(marked | (keys["type"] == CODES["type"]["GENERATED"]))


def _recall(keys: KeyTable, at: int) -> float | None:
    """A key's former value: from its record, or if it is a spike in a capture from those beside."""
    if _has_record(keys)[at]:
        return float(keys["period"][at])
    frames, values = keys["co"].T.astype(float)
    if len(keys) <= 2 * _REACH or np.diff(frames).max() > 1.25 + SAME_FRAME:
        return None
    beside = [at - 2, at - 1, at + 1, at + 2]
    value = np.polyfit(frames[beside] - frames[at], values[beside], 3)[-1]
    roughness = np.abs(np.diff([values[:at], values[at + 1 :]], 2)).max()
    return float(value) if abs(values[at] - value) > 2 * roughness else None


def _lay_on_curve(fcurve: FCurve, at: int) -> None:
    """Put a key that was inserted between two of ours where their segment ran."""
    points = fcurve.keyframe_points
    frame, kind = points[at].co.x, points[at].type
    points.remove(points[at], fast=True)
    # Inserting it shortened their handles, and kept their slopes.
    third = (points[at].co.x - points[at - 1].co.x) / 3
    for key, side in ((points[at - 1], "handle_right"), (points[at], "handle_left")):
        handle = getattr(key, side) - key.co
        setattr(key, side, key.co + handle * third / max(abs(handle.x), 1e-6))
    split(fcurve, frame)
    points[at].type = kind
