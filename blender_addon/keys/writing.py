"""Replacing a range of frames in an object's action, and nothing else."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from bpy.types import ActionChannelbag, FCurve, Object
from numpy.typing import ArrayLike

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array

from .actions import action_time, current_channels, writable_channels
from .curve import Curve
from .cutting import AFTER, BEFORE, cut, keyed_values
from .points import (
    CODES,
    SAME_FRAME,
    Keys,
    aim_handles,
    generated_keys,
    index_after,
    index_at,
    made_by_user,
    read_keys,
    replace_keys,
)
from .thinning import needed_frames, tolerance_of

_STEP = CODES["interpolation"]["CONSTANT"]


def write_curves(
    obj: Object,
    frames: ArrayLike,
    curves: Sequence[Curve],
    *,
    joins: tuple[bool, bool] = (False, False),
    key_poses: Sequence[int] = (),
    tolerance: float = 0.0,
) -> list[str]:
    """Key `curves` on the ascending scene `frames`, and return warnings for the user.

    What plays before and after stays, on each side where these curves have keys. It ends half a
    frame away, or a whole frame on a side that the curves are said to join. On a side with no keys
    the new pose holds. The user's keys on `key_poses` stay theirs. `tolerance` thins the keys, and
    is an angle in radians.
    """
    times, properties, locked, sides = plan_writing(obj, frames, curves, joins)
    poses = _action_times(obj, key_poses)

    channels = writable_channels(obj)
    for path, components in properties.items():
        fcurves = [_fcurve(channels, curve) for curve in components]
        tables = _keys_of(
            times, components, poses, tolerance and tolerance_of(obj, path, tolerance)
        )
        for fcurve in fcurves:
            if sides and not fcurve.keyframe_points:
                _key_still_value(obj, fcurve, times[0])
        if AFTER in sides and _turns_over(fcurves, tables, sides[AFTER]):
            for keys in tables:
                keys["interpolation"][-1] = _STEP
        for fcurve, keys in zip(fcurves, tables, strict=True):
            _credit_user(fcurve, keys, poses)
            _splice(fcurve, keys, sides)
    obj.animation_data.action.update_tag()
    obj.update_tag(refresh={"TIME"})
    return [f"Locked channels were left alone: {', '.join(locked)}."] if locked else []


def plan_writing(
    obj: Object, frames: ArrayLike, curves: Sequence[Curve], joins: tuple[bool, bool]
) -> tuple[Array, dict[str, list[Curve]], list[str], dict[int, float]]:
    """All that `write_curves` settles first. It changes nothing, and raises what writing would."""
    times = _action_times(obj, frames)
    properties, locked = _by_property(obj, curves, times)
    if times[0] > times[-1]:
        raise BadMotionError("The tweaked strip plays backwards. Turn Reversed off to key it.")
    return times, properties, locked, _kept_sides(obj, curves, times, joins)


def _action_times(obj: Object, frames: ArrayLike) -> Array:
    return np.array([action_time(obj, frame) for frame in np.asarray(frames, float).tolist()])


def _existing(obj: Object, curve: Curve) -> FCurve | None:
    channels = current_channels(obj)
    return channels.fcurves.find(curve.data_path, index=curve.index) if channels else None


def _by_property(
    obj: Object, curves: Sequence[Curve], times: Array
) -> tuple[dict[str, list[Curve]], list[str]]:
    """The curves of each property that may be keyed, and the groups of those that are locked."""
    properties, locked = defaultdict(list), {}
    for curve in curves:
        if np.shape(curve.values) != times.shape or not np.isfinite(curve.values).all():
            raise BadMotionError(f"{curve.data_path} needs one finite value on every frame.")
        properties[curve.data_path].append(curve)
        fcurve = _existing(obj, curve)
        if fcurve and (fcurve.lock or (fcurve.group and fcurve.group.lock)):
            locked[curve.data_path] = curve.group
    if len(locked) == len(properties):
        raise BadMotionError("Every channel to be keyed is locked. Unlock them in the Dope Sheet.")
    free = {path: found for path, found in properties.items() if path not in locked}
    return free, sorted(set(locked.values()))


def _kept_sides(
    obj: Object, curves: Sequence[Curve], times: Array, joins: tuple[bool, bool]
) -> dict[int, float]:
    """Where the old curves are cut, for each side that is kept."""
    fcurves = [fcurve for curve in curves if (fcurve := _existing(obj, curve))]
    spans = {fcurve: fcurve.range() for fcurve in fcurves if fcurve.keyframe_points}
    frame = action_time(obj, 1) - action_time(obj, 0)
    sides = {}
    if joins[0] or any(span[0] < times[0] - SAME_FRAME for span in spans.values()):
        sides[BEFORE] = times[0] - frame * (1 if joins[0] else 0.5)
    if joins[1] or any(span[1] > times[-1] + SAME_FRAME for span in spans.values()):
        sides[AFTER] = times[-1] + frame * (1 if joins[1] else 0.5)
    for fcurve, (first, last) in spans.items() if sides else ():
        repeats = any(m.type == "CYCLES" and not m.mute for m in fcurve.modifiers)
        if repeats and first < last and not first <= times[0] <= times[-1] <= last:
            raise BadMotionError(
                f"The action repeats its frames {first:g} to {last:g}, and keys beyond them would "
                "change every repeat. Stay within them, or send the keys to an NLA strip."
            )
    return sides


def _fcurve(channels: ActionChannelbag, curve: Curve) -> FCurve:
    fcurve = channels.fcurves.find(curve.data_path, index=curve.index)
    if fcurve is None:
        fcurve = channels.fcurves.new(curve.data_path, index=curve.index)
        fcurve.group = channels.groups.get(curve.group) or channels.groups.new(curve.group)
    return fcurve


def _key_still_value(obj: Object, fcurve: FCurve, frame: float) -> None:
    value = np.ravel(obj.path_resolve(fcurve.data_path))[[fcurve.array_index]]
    keys = generated_keys(np.array([frame]), value, "LINEAR", "AUTO_CLAMPED")
    aim_handles(keys, np.zeros(1))
    replace_keys(fcurve, 0, 0, keys)


def _keys_of(times: Array, components: list[Curve], poses: Array, tolerance: float) -> list[Keys]:
    """One table a component, all on the same frames."""
    values = np.array([curve.values for curve in components], float)
    slopes = np.gradient(values, times, axis=1) if len(times) > 1 else np.zeros_like(values)
    interpolation, handles = components[0].interpolation, "AUTO_CLAMPED"
    chosen = np.isin(times, [*poses, times[0], times[-1]])
    if interpolation == "CONSTANT":
        chosen[1:] |= np.diff(values).any(axis=0)
    elif tolerance:
        chosen = needed_frames(times, values, slopes, chosen, tolerance)
        interpolation, handles = "BEZIER", "ALIGNED"
    else:
        chosen[:] = True
    tables = [generated_keys(times[chosen], row[chosen], interpolation, handles) for row in values]
    for keys, row in zip(tables, slopes, strict=True):
        aim_handles(keys, row[chosen])
    return tables


def _turns_over(fcurves: list[FCurve], tables: list[Keys], frame: float) -> bool:
    """Whether the old curves go on with the same rotation written another way, as after a spin.

    Interpolating from one to the other would take the long way round.
    """
    new = np.array([keys["co"][-1, 1] for keys in tables])
    old = np.array([keyed_values(fcurve, [frame])[0] for fcurve in fcurves])
    if fcurves[0].data_path.endswith("rotation_quaternion"):
        return bool(new @ old < 0)
    return "rotation" in fcurves[0].data_path.rpartition(".")[2] and np.abs(new - old).max() > 3


def _credit_user(fcurve: FCurve, keys: Keys, poses: Array) -> None:
    """Hand the new keys that stand in for the user's back to the user."""
    for frame in poses:
        old = read_keys(fcurve, index_at(fcurve, frame - 0.5), index_at(fcurve, frame + 0.5))
        index = np.abs(keys["co"][:, 0] - frame).argmin()
        for theirs in old[made_by_user(old)] if abs(keys["co"][index, 0] - frame) < 0.5 else ():
            key = keys[index]
            # The pose is the same, but a rotation's sign or turn may have had to follow the rest.
            if abs(theirs["co"][1] - key["co"][1]) < 1e-3:
                key["co"][1] = theirs["co"][1]
            generated = theirs["type"] == CODES["type"]["GENERATED"]
            key["type"] = CODES["type"]["KEYFRAME"] if generated else theirs["type"]
            if key["interpolation"] == CODES["interpolation"]["LINEAR"]:
                key["interpolation"] = theirs["interpolation"]


def _splice(fcurve: FCurve, keys: Keys, sides: dict[int, float]) -> None:
    cut(fcurve, sides)
    start = index_after(fcurve, sides[BEFORE]) if BEFORE in sides else 0
    stop = index_at(fcurve, sides[AFTER]) if AFTER in sides else len(fcurve.keyframe_points)
    if AFTER in sides and keys["interpolation"][-1] != _STEP:
        keys["interpolation"][-1] = CODES["interpolation"]["LINEAR"]
    replace_keys(fcurve, start, stop, keys)
    if BEFORE in sides:
        stepped = keys["interpolation"][0] == _STEP
        fcurve.keyframe_points[start - 1].interpolation = "CONSTANT" if stepped else "LINEAR"
