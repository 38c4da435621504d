"""What animation an armature has: how far it reaches, and which keys are the user's poses."""

from collections.abc import Sequence

import numpy as np
from bpy.types import ActionChannelbag, FCurve, Object

from bad_core.motion.rotations import Array

from .actions import action_time, channels_of, current_channels, scene_time
from .points import CODES, Keys, index_after, index_at, made_by_user, read_keys
from .strips import PLAIN_STACK, is_endless, playing_strips, stack_of

# So many keys in a row, one on every frame, were baked or captured and not posed.
_BAKED_RUN = 12
# Importers write linear keys at the file's own rate, and exporters drop those of still moments.
_CAPTURE_SECONDS, _DROPPED_SECONDS = 0.051, 0.25
_FAR = 2e6  # beyond any frame of Blender's
_TRANSFORMS = ("location", "rotation_")
POSE_TYPE = "EXTREME"
"""A key of this type is a key pose even among baked keys."""


def body_curves(obj: Object, bones: Sequence[str]) -> list[FCurve]:
    """The curves that place and turn those bones."""
    return _body_curves(obj, current_channels(obj), bones)


def _body_curves(
    obj: Object, channels: ActionChannelbag | None, bones: Sequence[str]
) -> list[FCurve]:
    owners = {obj.pose.bones[name].path_from_id() for name in bones}
    return [
        fcurve
        for fcurve in (channels.fcurves if channels else ())
        if (path := fcurve.data_path.rpartition("."))[0] in owners
        and path[2].startswith(_TRANSFORMS)
        and (fcurve.keyframe_points or fcurve.sampled_points)
    ]


def animated_span(
    obj: Object, curves: Sequence[FCurve], endless: bool = True
) -> tuple[float, float] | None:
    """The first and last scene frames on which the body is keyed or a strip plays.

    With `endless`, curves that go on beyond their keys, as cycles do, cover every frame.
    """
    ends = [scene_time(obj, frame) for fcurve in curves for frame in fcurve.range()]
    if endless and any(map(is_endless, curves)):
        return -_FAR, _FAR
    ends += [end for s in playing_strips(obj) for end in (s.frame_start, s.frame_end)]
    return (min(ends), max(ends)) if ends else None


def has_keys(obj: Object, curves: Sequence[FCurve], start: int, end: int) -> bool:
    first, last = action_time(obj, start), action_time(obj, end)
    return any(index_at(fcurve, first) < index_after(fcurve, last) for fcurve in curves) or any(
        strip.frame_start <= end and strip.frame_end >= start for strip in playing_strips(obj)
    )


def is_generated(obj: Object, curves: Sequence[FCurve], start: int, end: int) -> bool:
    """Whether the curves have keys from start to end, and all of them are ours."""
    runs = _runs(curves, action_time(obj, start), action_time(obj, end))
    return bool(runs) and not made_by_user(np.concatenate(runs)).any()


def key_poses(obj: Object, curves: Sequence[FCurve], start: int, end: int, fps: float) -> list[int]:
    """The scene frames from start to end on which the user posed the body."""
    times = _posed_times(curves, action_time(obj, start), action_time(obj, end), fps)
    found = {round(scene_time(obj, time)) for time in times}
    return sorted(frame for frame in found if start <= frame <= end)


def poses_of(obj: Object, bones: Sequence[str], start: int, end: int, fps: float) -> list[int]:
    """The key poses of those bones, in the action and in the strips under it."""
    curves = body_curves(obj, bones)
    hidden = _covers(curves, bones) and stack_of(obj) == PLAIN_STACK
    below = [] if hidden else _strip_poses(obj, bones, start, end, fps)
    return sorted({*key_poses(obj, curves, start, end, fps), *below})


def posed_values(obj: Object, bones: Sequence[str], frames: Sequence[int]) -> list[float]:
    """The distinct values of the user's keys on those frames, in the action or a strip."""
    bags = [current_channels(obj), *(channels_of(s.action_slot) for s in playing_strips(obj))]
    curves = [fcurve for bag in bags for fcurve in _body_curves(obj, bag, bones)]
    times = np.round([action_time(obj, frame) for frame in frames])
    runs = _runs(curves, times[0] - 0.5, times[-1] + 0.5)
    keys = [run["co"][made_by_user(run) & np.isin(run["co"][:, 0].round(), times)] for run in runs]
    return sorted({float(value) for found in keys for value in found[:, 1]})


def _covers(curves: Sequence[FCurve], bones: Sequence[str]) -> bool:
    return 2 * len({fcurve.data_path.rpartition(".")[0] for fcurve in curves}) > len(bones)


def _strip_poses(obj: Object, bones: Sequence[str], start: int, end: int, fps: float) -> list[int]:
    """Those in the strips that play at their own time, as an action that was pushed down does.

    Other strips are clips that the user has laid out, and not poses set on those frames.
    """
    found: set[int] = set()
    tweaked = obj.animation_data and obj.animation_data.use_tweak_mode
    for strip in [] if tweaked else playing_strips(obj):
        first, last = max(start, strip.frame_start), min(end, strip.frame_end)
        shift = strip.frame_start - strip.action_frame_start
        if first > last or (shift, strip.scale, strip.repeat) != (0, 1, 1) or strip.use_reverse:
            continue
        curves = _body_curves(obj, channels_of(strip.action_slot), bones)
        if strip.blend_type == "REPLACE" and _covers(curves, bones):
            found -= set(range(int(first), int(last) + 1))
        times = _posed_times(curves, first, last, fps)
        found |= {round(time) for time in times if first <= round(time) <= last}
    return sorted(found)


def _runs(curves: Sequence[FCurve], first: float, last: float) -> list[Keys]:
    fields = ("co", "type", "period", "interpolation")
    runs = [read_keys(c, index_at(c, first), index_after(c, last), fields) for c in curves]
    return [run for run in runs if len(run)]


def _posed_times(curves: Sequence[FCurve], first: float, last: float, fps: float) -> list[float]:
    """When in doubt a key is a pose: only what no hand would key is taken for baked."""
    reach = _BAKED_RUN * max(_CAPTURE_SECONDS * fps, 1.01)
    runs = [run[made_by_user(run)] for run in _runs(curves, first - reach, last + reach)]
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
    baked = _baked(frames, linear, fps)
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
            sparse.append(own[~_in_long_run(np.diff(own, prepend=-np.inf) <= 1.01)])
    posed = np.unique(np.concatenate(sparse))
    posed = posed[~_in_long_run(np.diff(posed, prepend=-np.inf) <= 1.01)]
    marked = times[keys["type"] == CODES["type"][POSE_TYPE]]
    return [float(time) for time in (*frames[~baked], *posed, *marked)]


def _baked(frames: Array, linear: Array, fps: float) -> Array:
    gaps = np.diff(frames, prepend=-np.inf)
    imported = linear & np.roll(linear, 1)
    baked = _in_long_run((gaps <= 1.01) | (imported & (gaps <= _CAPTURE_SECONDS * fps)))
    clip = np.cumsum(~(imported & (gaps <= _DROPPED_SECONDS * fps)))
    # The clip numbers rise, so these say whether the same clip has baked keys on each side.
    before = np.maximum.accumulate(np.where(baked, clip, -1)) == clip
    after = np.minimum.accumulate(np.where(baked, clip, len(clip) + 1)[::-1])[::-1] == clip
    return np.asarray(baked | (before & after))


def _in_long_run(follows: Array) -> Array:
    """`follows` says of each key whether it continues the run of the one before."""
    run = np.cumsum(~follows)
    return np.asarray(np.bincount(run)[run] >= _BAKED_RUN)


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
