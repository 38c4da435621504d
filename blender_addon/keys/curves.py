"""Replacing a range of frames in an object's action, and nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import ActionChannelbag, FCurve, Object
from numpy.typing import ArrayLike

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array
from bad_core.motion.spans import runs

from .actions import ensure_curve, find_current_channels, open_channels, to_action_time
from .cuts import AFTER, BEFORE, cut, evaluate_keys
from .decimation import choose_frames, convert_tolerance
from .keyframes import (
    CODES,
    SAME_FRAME,
    KeyTable,
    aim_handles,
    index_after,
    index_at,
    is_user_key,
    make_keys,
    read_keys,
    replace_keys,
)

_STEP = CODES["interpolation"]["CONSTANT"]


@dataclass(frozen=True, eq=False)
class Curve:
    data_path: str
    index: int
    group: str
    values: Array
    """One value a frame."""
    free: Array | None = None
    """For a finger, the frames on which it may replace what is there."""
    slack: float = 0.0
    """How far a finger's keys may stray from the values. Those with slack share a few keys."""


class PlaybackError(BadMotionError):
    """Keys in that place would not play as they were made, or would change other frames."""


def write_curves(
    obj: Object,
    frames: ArrayLike,
    curves: Sequence[Curve],
    *,
    channels: ActionChannelbag | None = None,
    joins: tuple[bool, bool] = (False, False),
    keeps: tuple[bool, bool] = (False, False),
    key_poses: Sequence[int] = (),
    tolerance: float = 0.0,
) -> None:
    """Key `curves` on the ascending scene `frames`.

    They go to the object's action, or to other `channels`. What plays before and after stays, on
    each side that it `keeps` or where these curves have keys. It ends half a frame away, or a whole
    frame on a side that the curves are said to join. On any other side the new pose holds. The
    user's keys on `key_poses` stay theirs. `tolerance` thins the keys, and is an angle in radians.
    """
    times, poses = _action_times(obj, frames), _action_times(obj, key_poses)
    if times[0] > times[-1]:
        raise BadMotionError("The tweaked strip plays backwards. Turn Reversed off to key it.")
    _check_values(curves, times)
    channels = channels or open_channels(obj)
    is_new = not channels.fcurves
    # Fingers keep whichever sides the body does, but their own keys don't speak for it.
    body = [curve for curve in curves if curve.free is None]
    sides = _kept_sides(obj, _existing(channels, body), times, joins, keeps)
    for path, components in _by_property(body).items():
        values = np.array([curve.values for curve in components], float)
        slack = tolerance and convert_tolerance(obj, path, tolerance)
        tables = _make_tables(times, values, poses, slack)
        _write_property(obj, channels, components, tables, sides, poses, is_new)

    keeps = (BEFORE in sides, AFTER in sides)
    for (slack, start, stop), group in _by_run(curves, whole=is_new).items():
        meets = (joins[0] or start > 0, joins[1] or stop < len(times))
        sides = _kept_sides(obj, _existing(channels, group), times[start:stop], meets, keeps)
        values = np.array([curve.values[start:stop] for curve in group], float)
        made = dict(zip(group, _make_tables(times[start:stop], values, poses, slack), strict=True))
        for components in _by_property(group).values():
            tables = [made[curve] for curve in components]
            _write_property(obj, channels, components, tables, sides, poses[:0], False)
    channels.id_data.update_tag()
    obj.update_tag(refresh={"TIME"})


def drop_locked(obj: Object, curves: Sequence[Curve]) -> tuple[list[Curve], list[str]]:
    """The curves of the properties that are not locked in the action, and a warning if any are."""
    locked = {
        fcurve.data_path
        for fcurve in _existing(find_current_channels(obj), curves)
        if fcurve.lock or (fcurve.group and fcurve.group.lock)
    }
    free = [curve for curve in curves if curve.data_path not in locked]
    if not any(curve.free is None for curve in free):
        raise BadMotionError("Every channel to be keyed is locked. Unlock them in the Dope Sheet.")
    groups = sorted({curve.group for curve in curves if curve.data_path in locked})
    return free, [f"Locked channels were left alone: {', '.join(groups)}."] if groups else []


def _action_times(obj: Object, frames: ArrayLike) -> Array:
    return np.array([to_action_time(obj, frame) for frame in np.asarray(frames, float).tolist()])


def _existing(channels: ActionChannelbag | None, curves: Sequence[Curve]) -> list[FCurve]:
    found = (channels and channels.fcurves.find(c.data_path, index=c.index) for c in curves)
    return [fcurve for fcurve in found if fcurve]


def _check_values(curves: Sequence[Curve], times: Array) -> None:
    for curve in curves:
        if np.shape(curve.values) != times.shape or not np.isfinite(curve.values).all():
            raise BadMotionError(f"{curve.data_path} needs one finite value on every frame.")


def _by_property(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    properties = defaultdict(list)
    for curve in curves:
        properties[curve.data_path].append(curve)
    return properties


def _by_run(curves: Sequence[Curve], whole: bool) -> dict[tuple[float, int, int], list[Curve]]:
    """Those that have free frames, by their slack and each run of such frames, or the `whole`."""
    groups = defaultdict(list)
    for curve in curves:
        if (free := curve.free) is not None:
            for start, stop in [(0, len(free))] if whole or free.all() else runs(free):
                groups[curve.slack, start, stop].append(curve)
    return groups


def _write_property(
    obj: Object,
    channels: ActionChannelbag,
    components: list[Curve],
    tables: list[KeyTable],
    sides: dict[int, float],
    poses: Array,
    is_new: bool,
) -> None:
    fcurves = [ensure_curve(channels, c.data_path, c.index, c.group) for c in components]
    for fcurve in fcurves:
        if sides and not fcurve.keyframe_points:
            _key_still_value(obj, fcurve, tables[0]["co"][0, 0])
    if AFTER in sides and _turns_over(fcurves, tables, sides[AFTER]):
        for keys in tables:
            keys["interpolation"][-1] = _STEP
    for fcurve, keys in zip(fcurves, tables, strict=True):
        _restore_ownership(fcurve, keys, poses)
        if is_new and len(poses):  # A strip that covers the user's poses carries them on.
            keys["type"][np.isin(keys["co"][:, 0], poses)] = CODES["type"]["KEYFRAME"]
        _splice(fcurve, keys, sides)


def _kept_sides(
    obj: Object,
    fcurves: list[FCurve],
    times: Array,
    joins: tuple[bool, bool],
    keeps: tuple[bool, bool],
) -> dict[int, float]:
    """Where the old curves are cut, for each side that is kept."""
    if any(fcurve.sampled_points for fcurve in fcurves):
        raise PlaybackError("The action holds samples. Use Channel > Samples to Keys first.")
    spans = [fcurve.range() for fcurve in fcurves if fcurve.keyframe_points]
    frame = to_action_time(obj, 1) - to_action_time(obj, 0)
    sides = {}
    if joins[0] or keeps[0] or any(span[0] < times[0] - SAME_FRAME for span in spans):
        sides[BEFORE] = times[0] - frame * (1 if joins[0] else 0.5)
    if joins[1] or keeps[1] or any(span[1] > times[-1] + SAME_FRAME for span in spans):
        sides[AFTER] = times[-1] + frame * (1 if joins[1] else 0.5)
    return sides


def _key_still_value(obj: Object, fcurve: FCurve, frame: float) -> None:
    value = np.ravel(obj.path_resolve(fcurve.data_path))[[fcurve.array_index]]
    keys = make_keys(np.array([frame]), value, "LINEAR", "AUTO_CLAMPED")
    aim_handles(keys, np.zeros(1))
    replace_keys(fcurve, 0, 0, keys)


def _make_tables(times: Array, values: Array, poses: Array, tolerance: float) -> list[KeyTable]:
    """One table for each row of values, all on the same frames."""
    slopes = np.gradient(values, times, axis=1) if len(times) > 1 else np.zeros_like(values)
    chosen, interpolation, handles = np.ones(len(times), bool), "LINEAR", "AUTO_CLAMPED"
    if tolerance:
        required = np.isin(times, [*poses, times[0], times[-1]])
        chosen = choose_frames(times, values, slopes, required, tolerance)
        interpolation, handles = "BEZIER", "ALIGNED"
    tables = make_keys(times[chosen], values[:, chosen], interpolation, handles)
    aim_handles(tables, slopes[:, chosen])
    return list(tables)


def _turns_over(fcurves: list[FCurve], tables: list[KeyTable], frame: float) -> bool:
    """Whether the old curves go on with the same rotation written another way, as after a spin.

    Interpolating from one to the other would take the long way round.
    """
    new = np.array([keys["co"][-1, 1] for keys in tables])
    old = np.array([evaluate_keys(fcurve, [frame])[0] for fcurve in fcurves])
    if fcurves[0].data_path.endswith("rotation_quaternion"):
        return bool(new @ old < 0)
    return "rotation" in fcurves[0].data_path.rpartition(".")[2] and np.abs(new - old).max() > 3


def _restore_ownership(fcurve: FCurve, keys: KeyTable, poses: Array) -> None:
    """Hand the new keys that stand in for the user's back to the user."""
    for frame in poses:
        old = read_keys(fcurve, index_at(fcurve, frame - 0.5), index_at(fcurve, frame + 0.5))
        index = np.abs(keys["co"][:, 0] - frame).argmin()
        for theirs in old[is_user_key(old)] if abs(keys["co"][index, 0] - frame) < 0.5 else ():
            key = keys[index]
            # The pose is the same, but a rotation's sign or turn may have had to follow the rest.
            if abs(theirs["co"][1] - key["co"][1]) < 1e-3:
                key["co"][1] = theirs["co"][1]
            generated = theirs["type"] == CODES["type"]["GENERATED"]
            key["type"] = CODES["type"]["KEYFRAME"] if generated else theirs["type"]
            if key["interpolation"] == CODES["interpolation"]["LINEAR"]:
                key["interpolation"] = theirs["interpolation"]


def _splice(fcurve: FCurve, keys: KeyTable, sides: dict[int, float]) -> None:
    cut(fcurve, sides)
    start = index_after(fcurve, sides[BEFORE]) if BEFORE in sides else 0
    stop = index_at(fcurve, sides[AFTER]) if AFTER in sides else len(fcurve.keyframe_points)
    if AFTER in sides and keys["interpolation"][-1] != _STEP:
        keys["interpolation"][-1] = CODES["interpolation"]["LINEAR"]
    replace_keys(fcurve, start, stop, keys)
    if BEFORE in sides:
        stepped = keys["interpolation"][0] == _STEP
        fcurve.keyframe_points[start - 1].interpolation = "CONSTANT" if stepped else "LINEAR"
