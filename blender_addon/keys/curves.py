"""Replacing a range of frames in an object's action, and nothing else."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import ActionChannelbag, FCurve, Object
from numpy.typing import ArrayLike

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array
from bad_core.motion.spans import runs

from .actions import (
    ensure_channels,
    ensure_curve,
    find_current_channels,
    list_current_curves,
    open_channels,
    to_action_time,
)
from .cuts import AFTER, BEFORE, cut, evaluate_keys
from .decimation import choose_frames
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
_Run = tuple[float, bool, int, int]
"""Slack, whether it is unfitted, and the start and stop."""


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
    knots: Array | None = None
    """For a fitted curve, which of the values are its keys."""
    slopes: Array | None = None
    """(knots, 2) the slopes with which it arrives at them and leaves, by the frame."""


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
) -> None:
    """Key `curves` on the ascending scene `frames`.

    They go to the object's action, or to other `channels`. What plays before and after stays, on
    each side that it `keeps` or where these curves have keys. It ends half a frame away, or a whole
    frame on a side that the curves are said to join. On any other side the new pose holds. The
    user's keys on `key_poses` stay theirs.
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
    sides |= _find_flush_ends(channels, body, times, sides)
    made = _make_tables(times, body, slice(None), poses) if body else {}
    for components in _by_property(body).values():
        tables = [made[curve] for curve in components]
        _write_property(obj, channels, components, tables, sides, poses, is_new)

    keeps = (BEFORE in sides, AFTER in sides)
    for (*_, start, stop), group in _by_run(curves, whole=is_new).items():
        meets = (joins[0] or start > 0, joins[1] or stop < len(times))
        sides = _kept_sides(obj, _existing(channels, group), times[start:stop], meets, keeps)
        made = _make_tables(times, group, slice(start, stop), poses)
        for components in _by_property(group).values():
            tables = [made[curve] for curve in components]
            _write_property(obj, channels, components, tables, sides, poses[:0], False)
    channels.id_data.update_tag()
    obj.update_tag(refresh={"TIME"})


def play_only(
    copy: Object, obj: Object, frames: Array, curves: Sequence[Curve]
) -> Callable[[Array], None]:
    """Give a copy of `obj` those frames of its action, and a way to try values for `curves`."""
    channels, times = ensure_channels(copy.animation_data.action_slot), _action_times(obj, frames)

    def key(path: str, index: int, values: ArrayLike) -> None:
        points = ensure_curve(channels, path, index, "").keyframe_points
        points.add(len(frames) - len(points))
        points.foreach_set("co", np.column_stack([frames, values]).astype("f").ravel())

    def show(values: Array) -> None:
        for curve, column in zip(curves, values.T, strict=True):
            key(curve.data_path, curve.index, column)
        channels.id_data.update_tag()

    tried = {(curve.data_path, curve.index) for curve in curves}
    for old in list_current_curves(obj):
        if (old.data_path, old.array_index) not in tried and not (old.mute or old.is_empty):
            key(old.data_path, old.array_index, list(map(old.evaluate, times.tolist())))
    return show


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


def _by_run(curves: Sequence[Curve], whole: bool) -> dict[_Run, list[Curve]]:
    """Those that have free frames, by each run of such frames, or the `whole`."""
    groups = defaultdict(list)
    for curve in curves:
        if (free := curve.free) is not None:
            for start, stop in [(0, len(free))] if whole or free.all() else runs(free):
                groups[curve.slack, curve.knots is None, start, stop].append(curve)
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


def _find_flush_ends(
    channels: ActionChannelbag, curves: Sequence[Curve], times: Array, sides: dict[int, float]
) -> dict[int, float]:
    """Fitted curves that end on the old ones are cut right there, which saves a key."""
    if any(c.knots is None for c in curves) or len(old := _existing(channels, curves)) < len(
        curves
    ):
        return {}
    ends = {side: 0 if side == BEFORE else -1 for side in sides}
    return {
        side: times[end]
        for side, end in ends.items()
        if all(
            abs(evaluate_keys(fcurve, [times[end]])[0] - curve.values[end]) < 1e-5
            for fcurve, curve in zip(old, curves, strict=True)
        )
    }


def _key_still_value(obj: Object, fcurve: FCurve, frame: float) -> None:
    value = np.ravel(obj.path_resolve(fcurve.data_path))[[fcurve.array_index]]
    keys = make_keys(np.array([frame]), value, "LINEAR", "AUTO_CLAMPED")
    aim_handles(keys, np.zeros(1))
    replace_keys(fcurve, 0, 0, keys)


def _make_tables(
    times: Array, curves: list[Curve], run: slice, poses: Array
) -> dict[Curve, KeyTable]:
    """One table for each curve, all on the same frames."""
    times, values = times[run], np.array([curve.values[run] for curve in curves], float)
    if (knots := curves[0].knots) is not None:
        pace = times[1] - times[0]
        arriving, leaving = np.array([c.slopes for c in curves]).transpose(2, 0, 1) / pace
        tables = make_keys(times[knots], values[:, knots], "BEZIER", "ALIGNED")
        aim_handles(tables, arriving, leaving)
        for side in ("handle_left_type", "handle_right_type"):
            tables[side][arriving != leaving] = CODES[side]["FREE"]
        return dict(zip(curves, tables, strict=True))
    slopes = np.gradient(values, times, axis=1) if len(times) > 1 else np.zeros_like(values)
    chosen, interpolation, handles = np.ones(len(times), bool), "LINEAR", "AUTO_CLAMPED"
    if slack := curves[0].slack:
        required = np.isin(times, [*poses, times[0], times[-1]])
        chosen = choose_frames(times, values, slopes, required, slack)
        interpolation, handles = "BEZIER", "ALIGNED"
    tables = make_keys(times[chosen], values[:, chosen], interpolation, handles)
    aim_handles(tables, slopes[:, chosen])
    return dict(zip(curves, tables, strict=True))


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
    flush = {side for side, frame in sides.items() if frame in keys["co"][[0, -1], 0]}
    if AFTER in flush:
        stop += 1
        _share_key(keys[-1], read_keys(fcurve, stop - 1, stop)[0], "handle_right", "interpolation")
    elif AFTER in sides and keys["interpolation"][-1] != _STEP:
        keys["interpolation"][-1] = CODES["interpolation"]["LINEAR"]
    if BEFORE in flush:
        start -= 1
        _share_key(keys[0], read_keys(fcurve, start, start + 1)[0], "handle_left")
    replace_keys(fcurve, start, stop, keys)
    if BEFORE in sides.keys() - flush:
        stepped = keys["interpolation"][0] == _STEP
        fcurve.keyframe_points[start - 1].interpolation = "CONSTANT" if stepped else "LINEAR"


def _share_key(new: KeyTable, old: KeyTable, *outer: str) -> None:
    for field in ("co", "type", "period", "handle_left_type", "handle_right_type", *outer):
        new[field] = old[field]
