"""Replacing a range of frames in an object's action, and nothing else."""

from collections.abc import Sequence

import numpy as np
from bpy.types import ActionChannelbag, FCurve, Object
from numpy.typing import ArrayLike

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array

from .actions import action_time, writable_channels
from .curve import Curve
from .cutting import AFTER, BEFORE, cut, keyed_values
from .points import (
    SAME_FRAME,
    Keys,
    aim_handles,
    generated_keys,
    index_after,
    index_at,
    replace_keys,
)


def write_curves(obj: Object, frames: ArrayLike, curves: Sequence[Curve]) -> None:
    """Key `curves` on the ascending scene `frames`."""
    times = np.array([action_time(obj, frame) for frame in np.asarray(frames, float).tolist()])
    for curve in curves:
        if np.shape(curve.values) != times.shape or not np.isfinite(curve.values).all():
            raise BadMotionError(f"{curve.data_path} needs one finite value on every frame.")
    channels = writable_channels(obj)
    fcurves = [_fcurve(channels, curve) for curve in curves]
    spans = [fcurve.range() for fcurve in fcurves if fcurve.keyframe_points]
    before = any(span[0] < times[0] - SAME_FRAME for span in spans)
    after = any(span[1] > times[-1] + SAME_FRAME for span in spans)
    for curve, fcurve in zip(curves, fcurves, strict=True):
        if not fcurve.keyframe_points and (before or after):
            _key_still_value(obj, fcurve, times[0])
        _splice(fcurve, _keys_of(times, curve), before, after)
    obj.animation_data.action.update_tag()
    obj.update_tag(refresh={"TIME"})


def _fcurve(channels: ActionChannelbag, curve: Curve) -> FCurve:
    fcurve = channels.fcurves.find(curve.data_path, index=curve.index)
    if fcurve is None:
        fcurve = channels.fcurves.new(curve.data_path, index=curve.index)
        fcurve.group = channels.groups.get(curve.group) or channels.groups.new(curve.group)
    return fcurve


def _key_still_value(obj: Object, fcurve: FCurve, frame: float) -> None:
    value = obj.path_resolve(fcurve.data_path)
    value = value[fcurve.array_index] if hasattr(value, "__len__") else value
    replace_keys(fcurve, 0, 0, _keys_of(np.array([frame]), Curve("", 0, "", np.array([value]))))


def _keys_of(times: Array, curve: Curve) -> Keys:
    values = np.asarray(curve.values, float)
    if curve.interpolation == "CONSTANT":
        changes = np.diff(values, prepend=np.inf) != 0
        changes[-1] = True
        times, values = times[changes], values[changes]
    keys = generated_keys(times, values, curve.interpolation, "AUTO_CLAMPED")
    aim_handles(keys, np.gradient(values, times) if len(times) > 1 else np.zeros(1))
    return keys


def _splice(fcurve: FCurve, keys: Keys, before: bool, after: bool) -> None:
    """Put `keys` in, keeping what plays `before` and `after` them."""
    (first, opening), (last, closing) = keys["co"][[0, -1]].tolist()
    old = keyed_values(fcurve, (first, last))
    # An end that continues the old curve is the cut itself. A jump needs a cut beside it.
    joins_before = before and abs(old[0] - opening) < 1e-6 and len(keys) > 1
    joins_after = after and abs(old[1] - closing) < 1e-6 and len(keys) > 1
    low = first if joins_before else first - 0.5
    high = last if joins_after else last + 0.5
    cut(fcurve, ({BEFORE: low} if before else {}) | ({AFTER: high} if after else {}))
    start = index_after(fcurve, low) if before else 0
    stop = index_at(fcurve, high) if after else len(fcurve.keyframe_points)
    replace_keys(fcurve, start, stop, keys[int(joins_before) : len(keys) - joins_after])
    if before:
        stepped = keys["interpolation"][0] == 0
        fcurve.keyframe_points[start - 1].interpolation = "CONSTANT" if stepped else "LINEAR"
