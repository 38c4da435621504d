"""Turning one version of a range into another, and leaving in it what the user has keyed since."""

from collections.abc import Sequence
from math import inf

import numpy as np
from bpy.types import ActionChannelbag, FCurve
from numpy.typing import NDArray

from .actions import ensure_curve
from .keyframes import KEY, KeyTable, index_after, index_at, is_user_key, read_keys, restore_keys


def merge(
    channels: ActionChannelbag,
    old: ActionChannelbag,
    new: ActionChannelbag,
    paths: dict[str, str],
    frames: Sequence[float],
) -> None:
    """Make in `channels` the changes from `old` to `new`, which differ on `frames` first to last.

    `paths` has the properties to merge: each one's path in those two, and in `channels`.
    """
    for path, present_path in paths.items():
        for index in range(4):
            was, wanted = (bag.fcurves.find(path, index=index) for bag in (old, new))
            if not (was or wanted):
                continue
            group = (wanted or was).group
            fcurve = ensure_curve(channels, present_path, index, group.name if group else "")
            _merge_curve(fcurve, was, wanted, frames)
            if not (fcurve.keyframe_points or fcurve.sampled_points or fcurve.modifiers):
                channels.fcurves.remove(fcurve)
    channels.id_data.update_tag()


def _merge_curve(
    fcurve: FCurve, was: FCurve | None, wanted: FCurve | None, frames: Sequence[float]
) -> None:
    first, last = frames[0] - 1, frames[-1] + 1
    reaches = [_reach(each, first, last) for each in (was, wanted)]
    low, high = min(low for low, _ in reaches), max(high for _, high in reaches)
    old, new = _keys_between(was, low, high), _keys_between(wanted, low, high)
    if np.array_equal(old, new):
        return
    now = _keys_between(fcurve, low, high)
    shared = old[match_keys(old, new, KEY.names or ())]
    # Handles are no sign of the user's hand: Blender moves them whenever a key is added.
    by_hand = ~match_keys(now, old, ("co", "type"))
    beyond = (now["co"][:, 0] < first) | (now["co"][:, 0] > last)
    by_hand |= beyond & is_user_key(now) & ~match_keys(now, new, ("co",))
    kept = now[by_hand | _on_frames(now, shared)]
    restore_keys(
        fcurve,
        index_at(fcurve, low),
        index_after(fcurve, high),
        sort_keys(kept, new[~_on_frames(new, kept) & ~_on_frames(new, shared)]),
    )


def _reach(fcurve: FCurve | None, first: float, last: float) -> tuple[float, float]:
    """How far cutting a curve on these frames may have touched it: two keys on each side."""
    if fcurve is None:
        return -inf, inf
    points, before, after = (
        fcurve.keyframe_points,
        index_at(fcurve, first),
        index_after(fcurve, last),
    )
    return (
        points[before - 2].co.x if before >= 2 else -inf,
        points[after + 1].co.x if after + 1 < len(points) else inf,
    )


def _keys_between(fcurve: FCurve | None, low: float, high: float) -> KeyTable:
    if fcurve is None:
        return np.zeros(0, KEY)
    return read_keys(fcurve, index_at(fcurve, low), index_after(fcurve, high))


def match_keys(keys: KeyTable, others: KeyTable, fields: Sequence[str]) -> NDArray[np.bool_]:
    """Which keys have one on the same frame in `others` that agrees in these fields."""
    if not len(others):
        return np.zeros(len(keys), bool)
    places = np.searchsorted(others["co"][:, 0], keys["co"][:, 0]).clip(max=len(others) - 1)
    return np.asarray(keys[list(fields)] == others[places][list(fields)])


def _on_frames(keys: KeyTable, others: KeyTable) -> NDArray[np.bool_]:
    return np.isin(keys["co"][:, 0].round(2), others["co"][:, 0].round(2))


def sort_keys(*tables: KeyTable) -> KeyTable:
    """One table by frame. Of two keys on a frame, that of the earlier table stays."""
    keys = np.concatenate(tables)
    return np.asarray(keys[np.unique(keys["co"][:, 0], return_index=True)[1]])
