"""An F-curve's keys as a NumPy table, and replacing a run of them at the cost of that run."""

from bisect import bisect_left
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve, Keyframe
from numpy.typing import NDArray

from bad_core.motion.rotations import Array

SAME_FRAME = 0.01
"""Blender takes keys that are closer than this for one."""

KEY = np.dtype(
    [
        ("handle_left_type", "i4"),
        ("handle_right_type", "i4"),
        ("co", "f4", 2),
        ("handle_left", "f4", 2),
        ("handle_right", "f4", 2),
        ("interpolation", "i4"),
        ("type", "i4"),
        ("period", "f4"),
        ("easing", "i4"),
        ("back", "f4"),
        ("amplitude", "f4"),
        ("select_control_point", "?"),
        ("select_left_handle", "?"),
        ("select_right_handle", "?"),
    ]
)
KeyTable = Array
_FIELDS: tuple[str, ...] = KEY.names or ()
_RNA: Any = bpy.types.Keyframe.bl_rna.properties
CODES: dict[str, dict[str, int]] = {
    field: {item.identifier: item.value for item in _RNA[field].enum_items}
    for field in _FIELDS
    if _RNA[field].type == "ENUM"
}
_NAMES = {field: {code: name for name, code in codes.items()} for field, codes in CODES.items()}
# What a new key needs; the rest matters only to easing, which new keys don't use.
_ESSENTIAL = _FIELDS[:8] + _FIELDS[11:12]

# Setting one key from Python costs as much as copying this many in bulk.
_BULK_ADVANTAGE = 12


def make_keys(frames: Array, values: Array, interpolation: str, handles: str) -> KeyTable:
    """Keys marked as ours, for one curve or rows of them. Handles are left to `aim_handles`."""
    keys = np.zeros(values.shape, KEY)
    keys["co"][..., 0], keys["co"][..., 1] = frames, values
    keys["interpolation"] = CODES["interpolation"][interpolation]
    keys["handle_left_type"] = keys["handle_right_type"] = CODES["handle_left_type"][handles]
    keys["type"] = CODES["type"]["GENERATED"]
    # Keying over a generated key leaves its type alone. So the value is stored a second time, in
    # a field that only elastic easing reads: where the two differ, the user has been at work.
    keys["period"] = values
    keys["back"], keys["amplitude"] = 1.70158, 0.8  # Blender's defaults
    return keys


def aim_handles(keys: KeyTable, slopes: Array, leaving: Array | None = None) -> None:
    """Point the handles a third of the way to each neighbour, the right ones along `leaving`."""
    frames = keys["co"][..., 0]
    gaps = np.diff(frames, prepend=frames[..., :1] - 1, append=frames[..., -1:] + 1)
    for handle, slope, reach in (
        ("handle_left", slopes, gaps[..., :-1] / -3),
        ("handle_right", slopes if leaving is None else leaving, gaps[..., 1:] / 3),
    ):
        keys[handle][..., 0] = frames + reach
        keys[handle][..., 1] = keys["co"][..., 1] + reach * slope


def mark_generated(key: Keyframe) -> None:
    key.type, key.period = "GENERATED", key.co.y


def is_user_key(keys: KeyTable) -> NDArray[np.bool_]:
    retyped = keys["type"] != CODES["type"]["GENERATED"]
    return np.asarray(retyped | (np.abs(keys["period"] - keys["co"][:, 1]) > 1e-6))


def are_ours(fcurve: FCurve, start: int, stop: int) -> bool:
    """The usual case, and for a few keys far quicker to tell than to read them."""
    points = fcurve.keyframe_points[start:stop]
    return all(key.type == "GENERATED" and key.period == key.co[1] for key in points)


def index_at(fcurve: FCurve, frame: float) -> int:
    """The index of the first key on or after `frame`."""
    return bisect_left(fcurve.keyframe_points, frame - SAME_FRAME, key=lambda key: key.co.x)


def index_after(fcurve: FCurve, frame: float) -> int:
    return index_at(fcurve, frame + 2 * SAME_FRAME)


def read_keys(fcurve: FCurve, start: int, stop: int, fields: tuple[str, ...] = _FIELDS) -> KeyTable:
    """Keys start to stop; fields that were not asked for are zero."""
    points = fcurve.keyframe_points
    if len(points) > _BULK_ADVANTAGE * (stop - start):
        keys, run = np.zeros(stop - start, KEY), points[start:stop]
        for field in fields if run else ():
            values = [getattr(key, field) for key in run]
            if field in CODES:
                values = [CODES[field][name] for name in values]
            keys[field] = [value[:] for value in values] if KEY[field].shape else values
        return keys
    keys = np.zeros(len(points), KEY)
    for field in fields:
        column = np.ascontiguousarray(keys[field])
        points.foreach_get(field, column.ravel())
        keys[field] = column
    return keys[start:stop]


def replace_keys(fcurve: FCurve, start: int, stop: int, keys: KeyTable) -> None:
    """Put `keys`, which must fit there in time, in the place of keys start to stop.

    `FCurve.update` is never called: it would recompute handles all along the curve.
    """
    count = len(fcurve.keyframe_points)
    # Each key that is inserted or removed also moves the whole curve in memory.
    moves = abs(len(keys) - (stop - start)) * count / 1000
    if count > _BULK_ADVANTAGE * len(keys) + moves:
        _replace_singly(fcurve, start, stop, keys, _ESSENTIAL)
    else:
        _replace_in_bulk(fcurve, start, stop, keys, _ESSENTIAL)


def restore_keys(fcurve: FCurve, start: int, stop: int, keys: KeyTable) -> None:
    """`replace_keys` for keys that were read from a curve: every field comes back exactly."""
    if len(keys) == stop - start and len(fcurve.keyframe_points) > _BULK_ADVANTAGE * len(keys):
        _replace_singly(fcurve, start, stop, keys, _FIELDS)
    else:
        _replace_in_bulk(fcurve, start, stop, keys, _FIELDS)


def _replace_in_bulk(
    fcurve: FCurve, start: int, stop: int, keys: KeyTable, fields: tuple[str, ...]
) -> None:
    points = fcurve.keyframe_points
    if len(keys) == stop - start:  # No key moves up, so only what differs is written.
        for field in fields:
            column = np.empty(len(points), KEY[field])
            points.foreach_get(field, column.ravel())
            if column[start:stop].tobytes() != keys[field].tobytes():
                column[start:stop] = keys[field]
                points.foreach_set(field, column.ravel())
        return
    if stop - start < len(points):
        old = read_keys(fcurve, 0, len(points))
        keys = np.concatenate([old[:start], keys, old[stop:]])
    if len(keys) < len(points):
        points.clear()
    points.add(len(keys) - len(points))
    for field in _FIELDS:
        points.foreach_set(field, np.ascontiguousarray(keys[field]).ravel())


def _replace_singly(
    fcurve: FCurve, start: int, stop: int, keys: KeyTable, fields: tuple[str, ...]
) -> None:
    points = fcurve.keyframe_points
    for index in reversed(range(start + len(keys), stop)):
        points.remove(points[index], fast=True)
    run, reused = keys["co"].tolist(), min(stop - start, len(keys))
    for key, place in zip(points[start : start + reused], run, strict=False):
        key.co = place
    for frame, value in run[reused:]:
        points.insert(frame, value, options={"FAST"})
    targets = points[start : start + len(keys)]
    for field in fields:
        values, is_setting = keys[field].tolist(), KEY[field].kind in "ib"
        if field in _NAMES:
            values = [_NAMES[field][code] for code in values]
        for key, value in zip(targets, values, strict=True) if field != "co" else ():
            # Reading is far quicker than writing, and most settings are as they should be.
            if not is_setting or getattr(key, field) != value:
                setattr(key, field, value)
