"""Which keys are the user's poses, and marking or releasing one."""

from collections.abc import Sequence

import numpy as np
from bpy.types import FCurve, Object

from bad_core.motion.rotations import Array

from .actions import (
    list_curves,
    open_channels,
    to_action_time,
    to_scene_time,
)
from .coverage import filter_body_curves, find_body_curves
from .cuts import split
from .keyframes import (
    CODES,
    KeyTable,
    are_ours,
    index_after,
    index_at,
    is_user_key,
    mark_generated,
    read_keys,
)
from .strips import PLAIN_STACK, list_playing_curves, list_playing_strips, read_stack

# So many keys in a row, one on every frame, were baked or captured and not posed.
_BAKED_RUN = 12
# Importers write linear keys at the file's own rate, and exporters drop those of still moments.
_CAPTURE_SECONDS, _DROPPED_SECONDS = 0.051, 0.25
_LONG_CURVE = 12
POSE_TYPE = "EXTREME"
"""A key of this type is a key pose even among baked keys."""


def is_generated(obj: Object, curves: Sequence[FCurve], start: int, end: int) -> bool:
    """Whether the curves have keys from start to end, and all of them are ours."""
    runs = _runs(curves, to_action_time(obj, start), to_action_time(obj, end))
    return bool(runs) and not is_user_key(np.concatenate(runs)).any()


def find_posed_frames(
    obj: Object, curves: Sequence[FCurve], start: int, end: int, fps: float
) -> list[int]:
    """The scene frames from start to end on which the user posed the body."""
    times = _posed_times(curves, to_action_time(obj, start), to_action_time(obj, end), fps)
    found = {round(to_scene_time(obj, time)) for time in times}
    return sorted(frame for frame in found if start <= frame <= end)


def find_key_poses(
    obj: Object, bones: Sequence[str], start: int, end: int, fps: float
) -> list[int]:
    """The key poses of those bones, in the action and in the strips under it."""
    curves = find_body_curves(obj, bones)
    hidden = _covers(curves, bones) and read_stack(obj) == PLAIN_STACK
    below = [] if hidden else _strip_poses(obj, bones, start, end, fps)
    return sorted({*find_posed_frames(obj, curves, start, end, fps), *below})


def read_posed_values(obj: Object, bones: Sequence[str], frames: Sequence[int]) -> list[float]:
    """The distinct values of the user's keys on those frames, in the action or a strip."""
    curves = filter_body_curves(obj, list_playing_curves(obj), bones)
    times = np.round([to_action_time(obj, frame) for frame in frames])
    runs = _runs(curves, times[0] - 0.5, times[-1] + 0.5)
    keys = [run["co"][is_user_key(run) & np.isin(run["co"][:, 0].round(), times)] for run in runs]
    return sorted({float(value) for found in keys for value in found[:, 1]})


def _covers(curves: Sequence[FCurve], bones: Sequence[str]) -> bool:
    return 2 * len({fcurve.data_path.rpartition(".")[0] for fcurve in curves}) > len(bones)


def _strip_poses(obj: Object, bones: Sequence[str], start: int, end: int, fps: float) -> list[int]:
    """Those in the strips that play at their own time, as an action that was pushed down does.

    Other strips are clips that the user has laid out, and not poses set on those frames.
    """
    found: set[int] = set()
    tweaked = obj.animation_data and obj.animation_data.use_tweak_mode
    for strip in [] if tweaked else list_playing_strips(obj):
        first, last = max(start, strip.frame_start), min(end, strip.frame_end)
        shift = strip.frame_start - strip.action_frame_start
        if first > last or (shift, strip.scale, strip.repeat) != (0, 1, 1) or strip.use_reverse:
            continue
        curves = filter_body_curves(obj, list_curves(strip.action_slot), bones)
        if strip.blend_type == "REPLACE" and _covers(curves, bones):
            found -= set(range(int(first), int(last) + 1))
        times = _posed_times(curves, first, last, fps)
        found |= {round(time) for time in times if first <= round(time) <= last}
    return sorted(found)


def _runs(curves: Sequence[FCurve], first: float, last: float) -> list[KeyTable]:
    fields = ("co", "type", "period", "interpolation")
    runs = [read_keys(c, index_at(c, first), index_after(c, last), fields) for c in curves]
    return [run for run in runs if len(run)]


def _may_be_posed(fcurve: FCurve, first: float, last: float) -> bool:
    """A quick look at a short part of a long curve, which is too long to read in bulk."""
    if len(fcurve.keyframe_points) < _LONG_CURVE * (last - first):
        return True
    return not are_ours(fcurve, index_at(fcurve, first), index_after(fcurve, last))


def _posed_times(curves: Sequence[FCurve], first: float, last: float, fps: float) -> list[float]:
    """When in doubt a key is a pose: only what no hand would key is taken for baked."""
    reach = _BAKED_RUN * max(_CAPTURE_SECONDS * fps, 1.01)
    keyed = [c for c in curves if _may_be_posed(c, first - reach, last + reach)]
    runs = [run[is_user_key(run)] for run in _runs(keyed, first - reach, last + reach)]
    if not any(len(run) for run in runs):
        return []
    keys = np.concatenate(runs)
    times, modes = keys["co"][:, 0].round(2), CODES["interpolation"]
    frames = np.unique(times)
    # Importers write plain linear keys, and steps for channels that hold still.
    touched = (keys["type"] != CODES["type"]["KEYFRAME"]) | (
        keys["interpolation"] > modes["LINEAR"]
    )
    linear = np.isin(frames, times[keys["interpolation"] == modes["LINEAR"]])
    linear &= ~np.isin(frames, times[touched])
    baked = _find_baked(frames, linear, fps)
    if (
        linear.all()
        and np.ptp([c.range() for c in curves]) <= len(frames) - 0.99
        and len(frames) > 1
    ):
        baked[:] = True  # a whole clip of a few frames, as files with one still pose have
    # One baked bone does not make the poses on the others baked.
    sparse = [np.zeros(0, np.float32)]
    for run in runs:
        if len(run) and np.ptp(run["co"][:, 1]) > 1e-4:
            own = run["co"][run["interpolation"] != modes["LINEAR"], 0].round(2)
            sparse.append(own[~in_long_run(np.diff(own, prepend=-np.inf) <= 1.01)])
    posed = np.unique(np.concatenate(sparse))
    posed = posed[~in_long_run(np.diff(posed, prepend=-np.inf) <= 1.01)]
    marked = times[keys["type"] == CODES["type"][POSE_TYPE]]
    return [float(time) for time in (*frames[~baked], *posed, *marked)]


def _find_baked(frames: Array, linear: Array, fps: float) -> Array:
    gaps = np.diff(frames, prepend=-np.inf)
    imported = linear & np.roll(linear, 1)
    baked = in_long_run((gaps <= 1.01) | (imported & (gaps <= _CAPTURE_SECONDS * fps)))
    clip = np.cumsum(~(imported & (gaps <= _DROPPED_SECONDS * fps)))
    # The clip numbers rise, so these say whether the same clip has baked keys on each side.
    before = np.maximum.accumulate(np.where(baked, clip, -1)) == clip
    after = np.minimum.accumulate(np.where(baked, clip, len(clip) + 1)[::-1])[::-1] == clip
    return np.asarray(baked | (before & after))


def in_long_run(follows: Array) -> Array:
    """`follows` says of each key whether it continues the run of the one before."""
    run = np.cumsum(~follows)
    return np.asarray(np.bincount(run)[run] >= _BAKED_RUN)


def mark_key_pose(obj: Object, bones: Sequence[str], frame: int) -> None:
    time = to_action_time(obj, frame)
    for fcurve in _curves(obj, bones):
        split(fcurve, time)
        fcurve.keyframe_points[index_at(fcurve, time)].type = POSE_TYPE


def release_key_pose(obj: Object, bones: Sequence[str], frame: int) -> None:
    time = to_action_time(obj, frame)
    for fcurve in _curves(obj, bones):
        for index in range(index_at(fcurve, time - 0.5), index_after(fcurve, time + 0.48)):
            mark_generated(fcurve.keyframe_points[index])


def _curves(obj: Object, bones: Sequence[str]) -> list[FCurve]:
    open_channels(obj)
    obj.animation_data.action.update_tag()
    return [fcurve for fcurve in find_body_curves(obj, bones) if fcurve.keyframe_points]
