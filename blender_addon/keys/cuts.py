"""Cutting an F-curve at a frame, so that one side can be rewritten while the other stays."""

from collections.abc import Iterable

import numpy as np
from bpy.types import FCurve, Keyframe

from .keyframes import (
    SAME_FRAME,
    aim_handles,
    index_at,
    make_keys,
    mark_generated,
    replace_keys,
)

BEFORE, AFTER = -1, 1


def evaluate_keys(fcurve: FCurve, frames: Iterable[float]) -> list[float]:
    """What the keys alone give: modifiers would otherwise count twice."""
    active = [modifier for modifier in fcurve.modifiers if not modifier.mute]
    for modifier in active:
        modifier.mute = True
    values = [fcurve.evaluate(frame) for frame in frames]
    for modifier in active:
        modifier.mute = False
    return values


def cut(fcurve: FCurve, cuts: dict[int, float]) -> None:
    """Leave a key on each frame, such that the side it is given for needs nothing on the other."""
    if fcurve.extrapolation == "LINEAR":
        _secure_slopes(fcurve, cuts)
    for frame in cuts.values():
        split(fcurve, frame)


def _secure_slopes(fcurve: FCurve, cuts: dict[int, float]) -> None:
    """The slope past an end comes from the last two keys, so two must lie on the kept side."""
    points, pairs = fcurve.keyframe_points, []
    for kept, frame in cuts.items():
        end, inner = (0, 1) if kept == BEFORE else (-1, -2)
        if len(points) < 2 or (points[inner].co.x - frame) * kept < SAME_FRAME:
            outermost = kept * max(kept * frame, kept * points[end].co.x)
            frames = sorted([outermost + kept, outermost + 2 * kept])
            pairs.append((kept, frames, evaluate_keys(fcurve, frames)))
    for kept, frames, values in pairs:
        _extend(fcurve, kept, frames, values)


def _extend(fcurve: FCurve, side: int, frames: list[float], values: list[float]) -> None:
    points = fcurve.keyframe_points
    _freeze(points[0 if side == BEFORE else -1])
    if side == AFTER:
        points[-1].interpolation = "LINEAR"
    _insert(fcurve, 0 if side == BEFORE else len(points), frames, values, "LINEAR")


def split(fcurve: FCurve, frame: float) -> None:
    """Leave a key on `frame` without changing what plays."""
    points = fcurve.keyframe_points
    index = index_at(fcurve, frame)
    if index < len(points) and points[index].co.x < frame + SAME_FRAME:
        _freeze(points[index])
        return
    values = evaluate_keys(fcurve, [frame])
    if index in (0, len(points)):
        _extend(fcurve, AFTER if index else BEFORE, [frame], values)
        return
    _freeze(points[index - 1])
    _freeze(points[index])
    mode = points[index - 1].interpolation
    if mode == "BEZIER":
        # Between free handles, Blender's own insertion splits the segment exactly.
        key = points.insert(frame, values[0], options={"FAST"})
        key.interpolation = mode
        key.select_control_point = key.select_left_handle = key.select_right_handle = False
        _freeze(key)
        mark_generated(key)
    elif mode in ("LINEAR", "CONSTANT"):
        _insert(fcurve, index, [frame], values, mode)
    else:
        _bake_easing(fcurve, index, frame)


def _bake_easing(fcurve: FCurve, index: int, frame: float) -> None:
    """Part of an easing is no easing, so the segment before key `index` is keyed on half frames."""
    points = fcurve.keyframe_points
    first, last = points[index - 1].co.x + SAME_FRAME, points[index].co.x - SAME_FRAME
    halves = np.arange(np.ceil(2 * first), 2 * last) / 2
    frames = sorted([frame, *halves[np.abs(halves - frame) > SAME_FRAME]])
    _insert(fcurve, index, frames, evaluate_keys(fcurve, frames), "LINEAR")
    points[index - 1].interpolation = "LINEAR"


def _insert(
    fcurve: FCurve, index: int, frames: list[float], values: list[float], interpolation: str
) -> None:
    keys = make_keys(np.array(frames), np.array(values), interpolation, "AUTO_CLAMPED")
    aim_handles(keys, np.zeros(len(keys)))
    replace_keys(fcurve, index, index, keys)


def _freeze(key: Keyframe) -> None:
    """Automatic handles would pass a change on from key to key."""
    key.handle_left_type = key.handle_right_type = "FREE"
