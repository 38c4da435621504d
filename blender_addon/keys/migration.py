"""Undecided takes as version 1 stored them: whole actions, of which one was assigned."""

import json

import numpy as np
from bpy.types import ActionChannelbag, FCurve, Object

from . import destinations
from .actions import assign, ensure_channels, ensure_curve, find_current_channels, restore_values
from .keyframes import KEY, KeyTable, is_user_key, read_keys, restore_keys
from .merge import match_keys, sort_keys
from .strips import is_stacked, set_stack
from .takes import show_take, store_takes


def migrate_takes(obj: Object) -> None:
    """Put the user's action back, and offer the same takes again. Others are left as they are."""
    takes, data = obj.bad_motion.takes, obj.animation_data_create()
    if not takes.before:
        return
    before, shown, destination = json.loads(takes.before), takes.shown, takes.destination
    slots = {take.seed: take.action.slots[take.slot] for take in takes.actions if take.action}
    shown, held_ends = min(shown, len(slots)), not is_stacked(obj)
    if data.action not in (None, takes.original, *(slot.id_data for slot in slots.values())):
        data.action.use_fake_user = True
    if track := data.nla_tracks.get(before.get("track") or ""):
        data.nla_tracks.remove(track)
    assign(obj, takes.original, before["slot"])
    set_stack(obj, before["stack"])
    restore_values(obj, before["values"])
    takes.actions.clear()
    takes.before = ""
    if not slots:
        return

    paths = [path for path in before["values"] if _resolves(obj, path)]
    bags = [ensure_channels(slot) for slot in slots.values()]
    source = None if destination == "CURRENT" else list(slots.values())[max(shown, 1) - 1]
    others = [*bags[1:], find_current_channels(obj)] if destination == "CURRENT" else []
    frames = _new_frames(bags[0], [bag for bag in others if bag])
    if destination == "STRIP":  # The whole action played, with any keys set by hand on it.
        ends = [end for slot in slots.values() for end in slot.id_data.frame_range]
        frames = [min(ends), max(ends)]
    edit = destinations.begin(obj, destination, takes.title, paths, frames, source)
    edit.state["animated"] = before["animated"]
    if destination == "STRIP" and held_ends:
        data.nla_tracks[-1].strips[0].extrapolation = "HOLD"
    if destination == "CURRENT":
        _gather_hand_keys(bags, edit.channels, frames)
    for number, slot in enumerate(slots.values(), 1):
        slot.id_data.name = f".Take {number}"
    store_takes(obj, edit, slots, max(shown, 1) if source else 0)
    show_take(obj, shown)


def _resolves(obj: Object, path: str) -> bool:
    try:
        obj.path_resolve(path)
    except ValueError:
        return False
    return True


def _keys(fcurve: FCurve | None) -> KeyTable:
    return read_keys(fcurve, 0, len(fcurve.keyframe_points)) if fcurve else np.zeros(0, KEY)


def _find_counterpart(channels: ActionChannelbag, fcurve: FCurve) -> FCurve | None:
    return channels.fcurves.find(fcurve.data_path, index=fcurve.array_index)


def _new_frames(take: ActionChannelbag, others: list[ActionChannelbag]) -> list[float]:
    """The first and last frames that were generated, which version 1 did not always store."""
    frames = []
    for fcurve in take.fcurves:
        keys = _keys(fcurve)
        old = [
            match_keys(keys, _keys(_find_counterpart(other, fcurve)), ("co",)) for other in others
        ]
        frames += keys["co"][~np.any([is_user_key(keys), *old], axis=0), 0].tolist()
    return [min(frames, default=0), max(frames, default=1)]


def _gather_hand_keys(
    bags: list[ActionChannelbag], channels: ActionChannelbag, frames: list[float]
) -> None:
    """Keys that were set by hand on one take, away from its new keys, belong to no take."""
    for bag in bags:
        for fcurve in bag.fcurves:
            keys = _keys(fcurve)
            others = [
                _keys(_find_counterpart(other, fcurve))
                for other in (channels, *bags)
                if other != bag
            ]
            alone = is_user_key(keys) & ~np.any(
                [match_keys(keys, o, ("co",)) for o in others], axis=0
            )
            if any(len(other) for other in others[1:]):
                alone &= (keys["co"][:, 0] < frames[0]) | (keys["co"][:, 0] > frames[1])
            if alone.any():
                group = fcurve.group.name if fcurve.group else ""
                target = ensure_curve(channels, fcurve.data_path, fcurve.array_index, group)
                restore_keys(target, 0, len(others[0]), sort_keys(keys[alone], others[0]))
