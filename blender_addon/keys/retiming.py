"""Moving or stretching the keys of a range, and rippling the later ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import FCurve, NlaStrip, Object
from numpy.typing import ArrayLike

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array

from .actions import check_writable, is_shared, list_current_curves, list_curves, open_channels
from .cuts import evaluate_keys, split
from .key_poses import POSE_TYPE, in_long_run
from .keyframes import (
    CODES,
    SAME_FRAME,
    KeyTable,
    aim_handles,
    index_after,
    index_at,
    is_user_key,
    read_keys,
    restore_keys,
)
from .merge import sort_keys
from .strips import list_playing_strips

_LINEAR = CODES["interpolation"]["LINEAR"]
_NEXT_FRAME = 1 + SAME_FRAME


@dataclass(frozen=True, eq=False)
class TimeMap:
    """Where each frame goes: evenly between these, and beyond them as far as the nearest."""

    old: Array
    new: Array

    def __call__(self, frames: ArrayLike) -> Array:
        times = np.asarray(frames, float)
        return np.asarray(times + np.interp(times, self.old, self.new - self.old))

    def move(self, frame: float) -> int:
        return round(float(self(frame)))


def retime_keys(obj: Object, knots: Sequence[tuple[int, int]]) -> TimeMap:
    """Make each old frame play on its new one, in the object's action and in its strips.

    Time stretches evenly between the `knots`, and beyond them moves with the nearest. A refusal
    changes nothing.
    """
    time = TimeMap(*np.array(sorted(set(knots)), float).T)
    if (np.diff(time.old) <= 0).any() or (np.diff(time.new) <= 0).any():
        raise BadMotionError("That would put frames out of order. Leave room for those between.")
    check_writable(obj)
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise BadMotionError("Leave tweak mode to retime the keys.")
    strips = list_playing_strips(obj)
    in_place = [strip for strip in strips if _plays_in_place(obj, strip)]
    laid_out = [strip for strip in strips if strip not in in_place]
    below = [fcurve for strip in in_place for fcurve in list_curves(strip.action_slot)]
    curves = list_current_curves(obj) + below
    if np.array_equal(time.old, time.new):
        return time
    _check_movable(curves, laid_out, time)
    if list_current_curves(obj):
        curves = [*open_channels(obj).fcurves, *below]
    curves = [fcurve for fcurve in curves if fcurve.keyframe_points]
    paces = np.r_[1, np.diff(time.new) / np.diff(time.old), 1]
    for fcurve in curves:
        first, last = fcurve.range()
        for frame in time.old[(np.diff(paces) != 0) & (time.old > first) & (time.old < last)]:
            split(fcurve, frame)
    time = _land_key_poses(curves, time)
    for fcurve in curves:
        _retime_curve(fcurve, time)
    # Blender pushes a strip's neighbours aside, so those that make room go first.
    later = [strip for strip in strips if time(strip.frame_end) > strip.frame_end]
    for strip in [*(s for s in strips if s not in later), *reversed(later)]:
        _retime_strip(strip, time, strip in in_place)
    for action in {fcurve.id_data for fcurve in curves}:
        if action.use_frame_range:
            action.frame_range = time(action.frame_range)
        action.update_tag()
    obj.update_tag(refresh={"OBJECT", "TIME"})
    return time


def _plays_in_place(obj: Object, strip: NlaStrip) -> bool:
    """Whether its keys are on the scene's own frames, and are nobody else's."""
    own = (strip.action_frame_start, strip.action_frame_end) == (strip.frame_start, strip.frame_end)
    if not (own and strip.action_slot) or strip.use_reverse or is_shared(obj, strip.action_slot):
        return False
    data = obj.animation_data
    players = [data, *(each for track in data.nla_tracks for each in track.strips)]
    return sum(player.action_slot == strip.action_slot for player in players) == 1


def _check_movable(curves: list[FCurve], laid_out: list[NlaStrip], time: TimeMap) -> None:
    for fcurve in curves:
        if fcurve.range()[1] <= time.old[0] == time.new[0]:
            continue
        if fcurve.sampled_points:
            raise BadMotionError("The action holds samples. Use Channel > Samples to Keys first.")
        if fcurve.lock or (fcurve.group and fcurve.group.lock):
            name = fcurve.group.name if fcurve.group else fcurve.data_path
            raise BadMotionError(f"'{name}' is locked, and would be left behind. Unlock it first.")
    for strip in laid_out:
        frames = np.clip([strip.frame_start, *time.old, strip.frame_end], *_ends(strip))
        even = np.interp(frames, _ends(strip), time(_ends(strip)))
        moves = (time(frames) != frames).any()
        if np.abs(even - time(frames)).max() > SAME_FRAME or (moves and strip.strips):
            raise BadMotionError(
                f"The strip '{strip.name}' can't be retimed in part. Split it, or bake it."
            )


def _ends(strip: NlaStrip) -> tuple[float, float]:
    return strip.frame_start, strip.frame_end


def _retime_strip(strip: NlaStrip, time: TimeMap, in_place: bool) -> None:
    length = strip.frame_end - strip.frame_start
    first, last = time(_ends(strip))
    strip.frame_start_raw = first
    if in_place:
        strip.action_frame_start = min(first, strip.action_frame_start)
        strip.action_frame_end, strip.action_frame_start = last, first
    else:
        strip.scale *= (last - first) / length
    strip.frame_start_raw, strip.frame_end_raw = first, last
    for fcurve in strip.fcurves:
        _retime_curve(fcurve, time)


def _find_samples(keys: KeyTable) -> Array:
    """The keys that are only there because every frame has one."""
    follows = np.diff(keys["co"][:, 0], prepend=-np.inf) <= _NEXT_FRAME
    theirs = is_user_key(keys)
    ours = ~theirs & (keys["interpolation"] <= _LINEAR) & (follows | np.roll(follows, -1))
    baked = in_long_run(follows & theirs & np.roll(theirs, 1))
    return np.asarray(ours | (baked & (keys["type"] != CODES["type"][POSE_TYPE])))


def _land_key_poses(curves: list[FCurve], time: TimeMap) -> TimeMap:
    """Bend time a little, so that poses among samples reach whole frames along with the rest."""
    first, last = time.old[[0, -1]]
    poses = set()
    for fcurve in curves:
        fields = ("co", "type", "period", "interpolation")
        keys = read_keys(fcurve, index_at(fcurve, first), index_after(fcurve, last), fields)
        samples = _find_samples(keys)
        among = is_user_key(keys) & ~samples & (np.roll(samples, 1) | np.roll(samples, -1))
        poses |= set(keys["co"][among, 0].tolist())
    old = np.array([*time.old, *sorted(poses)])
    new, kept = np.unique(time(old).round(), return_index=True)
    return TimeMap(old[kept], new)


def _retime_curve(fcurve: FCurve, time: TimeMap) -> None:
    count = len(fcurve.keyframe_points)
    keys = read_keys(fcurve, 0, count)
    frames = keys["co"][:, 0].astype(float)
    shifts = time.new - time.old
    uneven = np.flatnonzero(np.diff(shifts))
    inside = np.zeros(count, bool)
    for piece in uneven:
        inside |= (frames > time.old[piece]) & (frames < time.old[piece + 1])
    samples = _find_samples(keys)
    fresh = _resample(fcurve, keys, samples, time, uneven)
    keys = sort_keys(_move_keys(keys[~(inside & samples)], time), fresh)
    restore_keys(fcurve, 0, count, keys)
    for modifier in fcurve.modifiers:
        if modifier.use_restricted_range:
            first, last = time([modifier.frame_start, modifier.frame_end])
            modifier.frame_start, modifier.frame_end = first, last


def _move_keys(keys: KeyTable, time: TimeMap) -> KeyTable:
    """Keys on whole frames stay on whole frames, unless two would meet."""
    frames = keys["co"][:, 0].astype(float)
    exact = time(frames)
    meets = np.diff(exact.round(), prepend=-np.inf) == 0
    moved = np.where((frames % 1 == 0) & ~meets & ~np.roll(meets, -1), exact.round(), exact)
    for handle, side in (("handle_left", -1), ("handle_right", 1)):
        reach = keys[handle] - keys["co"]
        pace = np.abs(time(frames + side * SAME_FRAME) - exact) / SAME_FRAME
        # Rounding changes a handle's length and not its slope, so smooth curves stay smooth.
        rounding = np.r_[1, np.diff(moved) / np.maximum(np.diff(exact), 1e-9), 1]
        reach *= (rounding[:-1] if side < 0 else rounding[1:])[: len(keys), None]
        keys[handle][:, 0] = moved + reach[:, 0] * pace
        keys[handle][:, 1] = keys["co"][:, 1] + reach[:, 1]
    keys["co"][:, 0] = moved
    return keys


def _resample(
    fcurve: FCurve, keys: KeyTable, samples: Array, time: TimeMap, uneven: Array
) -> KeyTable:
    """New samples, on the whole frames of the `uneven` pieces of time."""
    if not (len(uneven) and samples.any()):
        return keys[:0]
    frames, values = keys["co"].T.astype(float)
    wanted = np.concatenate([np.arange(time.new[i] + 1, time.new[i + 1]) for i in uneven])
    source = TimeMap(time.new, time.old)(wanted)
    left = (np.searchsorted(frames, source + 1e-6) - 1).clip(0, len(keys) - 2)
    # The last sample of a run leaves a key on the frames next to where it went.
    near = np.where(samples[left], left, left + 1)
    covered = samples[near] & (np.abs(time(frames[near]) - wanted) < 1)
    spanned = (frames[left] <= source) & (source <= frames[left + 1])
    covered |= samples[near] & spanned & (np.diff(frames)[left] <= _NEXT_FRAME)
    wanted, source, left, near = (each[covered] for each in (wanted, source, left, near))
    # Straight lines between the old samples would show as jerks in slow motion.
    straight = (np.diff(frames) == 1) & (keys["interpolation"][:-1] == _LINEAR)
    bends = np.pad(np.diff(values, 2) * (straight[1:] & straight[:-1]), 1)
    share = (source - frames[left]).clip(0, 1)
    bulge = share * (1 - share) / 2 * ((1 - share) * bends[left] + share * bends[left + 1])
    fresh = keys[near]
    fresh["co"][:, 0], fresh["co"][:, 1] = wanted, evaluate_keys(fcurve, source.tolist()) - bulge
    fresh["period"] = np.where(is_user_key(keys[near]), fresh["period"], fresh["co"][:, 1])
    if len(fresh) > 1:
        aim_handles(fresh, np.gradient(fresh["co"][:, 1], wanted))
    return np.asarray(fresh)
