"""Undecided takes.

The character goes on playing the action that the keys were sent to, so that is where keys set by
hand land. Each take is a hidden copy that nothing plays, and showing one merges its range in. All
of it is stored on the object, so takes survive undo and saving.
"""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher

import bpy
from bpy.types import ActionSlot, NlaStrip, Object

from bad_core.errors import BadMotionError

from . import destinations
from .actions import assign, copy_slot, find_channels, is_shared
from .destinations import ActionEdit, remove_unused
from .keyframes import read_keys
from .merge import match_keys


def store_takes(obj: Object, edit: ActionEdit, slots: dict[int, ActionSlot], shown: int) -> None:
    """`slots` has the takes by seed, and `shown` is the one that the edit's action now holds."""
    takes = obj.bad_motion.takes
    for seed, slot in slots.items():
        take = takes.actions.add()
        take.seed, take.action, take.slot = seed, slot.id_data, slot.identifier
    edit.state |= {"bones": obj.data.bones.keys(), "held": shown}
    takes.shown = shown
    _store(obj, edit)


def show_take(obj: Object, number: int) -> None:
    """Play a take, counting from 1, or with 0 what was there before."""
    edit = _load_edit(obj)
    if edit is None:
        raise BadMotionError("The action that held the takes was deleted. Discard them.")
    if number or edit.destination == "CURRENT":
        _merge_take(obj, edit, number)
    if edit.destination == "STRIP":
        for strip in _strips(obj, edit):
            strip.mute = not number
    elif edit.destination == "NEW" and (number or obj.animation_data.action == edit.action):
        _protect_assigned(obj, edit)
        shown = (edit.action, edit.slot.identifier)
        assign(obj, *(shown if number else (edit.original, edit.state["slot"])))
    edit.restore_values(obj)
    obj.bad_motion.takes.shown = number
    _store(obj, edit)


def keep_take(obj: Object) -> None:
    """The take that is shown is in place already, so only the copies go."""
    edit = _load_edit(obj)
    _forget(obj, edit)
    if edit:
        destinations.finish(edit)
        _protect_unplayed(edit)


def discard_takes(obj: Object) -> list[str]:
    """Go back to what was there, with any keys set by hand since. Returns warnings."""
    edit = _load_edit(obj)
    if edit is None:
        _forget(obj, edit)
        return []
    by_hand = _was_keyed_by_hand(obj, edit)
    if edit.destination == "CURRENT":
        _merge_take(obj, edit, 0)
    _forget(obj, edit)
    in_place = edit.action == edit.original
    destinations.revert(obj, edit, keep_action=by_hand)
    if by_hand or in_place:
        _protect_unplayed(edit)
    if by_hand and edit.destination != "CURRENT":
        return [f"The action '{edit.action.name}' was kept, because you have keyed it."]
    return []


def _version(obj: Object, edit: ActionEdit, number: int) -> ActionSlot:
    if not number:
        return edit.backup_slot
    take = obj.bad_motion.takes.actions[number - 1]
    if take.action is None:
        raise BadMotionError(f"The action of take {number} was deleted.")
    return take.action.slots[take.slot]


def _merge_take(obj: Object, edit: ActionEdit, number: int) -> None:
    """Merge that version of the range into the edit's action."""
    held = edit.state["held"]
    if number == held:
        return
    old, new = _version(obj, edit, held), _version(obj, edit, number)
    if is_shared(obj, edit.slot):
        slot, strips = copy_slot(edit.slot, edit.action.name), _strips(obj, edit)
        if obj.animation_data.action == edit.action:
            assign(obj, slot.id_data, slot.identifier)
        for strip in strips:
            strip.action, strip.action_slot = slot.id_data, slot
        edit.original = slot.id_data if edit.original == edit.action else edit.original
        edit.action = slot.id_data
    edit.merge(old, new)
    edit.state["held"] = number


def _was_keyed_by_hand(obj: Object, edit: ActionEdit) -> bool:
    held = find_channels(_version(obj, edit, edit.state["held"]))
    former = {present: path for path, present in edit.state["paths"].items()}
    for fcurve in edit.channels.fcurves:
        path = former.get(fcurve.data_path, fcurve.data_path)
        ours = held and held.fcurves.find(path, index=fcurve.array_index)
        if not ours:
            return True
        now, then = (read_keys(c, 0, len(c.keyframe_points), ("co",)) for c in (fcurve, ours))
        if not match_keys(now, then, ("co",)).all():
            return True
    return False


def _strips(obj: Object, edit: ActionEdit) -> list[NlaStrip]:
    tracks = obj.animation_data_create().nla_tracks
    return [strip for track in tracks for strip in track.strips if strip.action == edit.action]


def _protect_assigned(obj: Object, edit: ActionEdit) -> None:
    """An action that the user has assigned in the meantime is about to be replaced."""
    action = obj.animation_data.action
    if action not in (None, edit.action, edit.original):
        action.use_fake_user = True
        if edit.original is None:
            edit.original, edit.state["slot"] = action, obj.animation_data.last_slot_identifier


def _protect_unplayed(edit: ActionEdit) -> None:
    if not any(slot.users() for slot in edit.action.slots):
        edit.action.use_fake_user = True


def _store(obj: Object, edit: ActionEdit) -> None:
    takes = obj.bad_motion.takes
    takes.destination, takes.state = edit.destination, json.dumps(edit.state)
    takes.edited, takes.backup, takes.original = edit.action, edit.backup, edit.original


def _load_edit(obj: Object) -> ActionEdit | None:
    """None if the user has deleted what the takes were in."""
    takes = obj.bad_motion.takes
    obj.animation_data_create()
    state = json.loads(takes.state or "{}")
    edit = ActionEdit(takes.destination, takes.edited, takes.backup, takes.original, state)
    if not (edit.action and edit.backup and edit.slot):
        return None
    _follow_renames(obj, edit)
    return edit


def _forget(obj: Object, edit: ActionEdit | None) -> None:
    takes = obj.bad_motion.takes
    copies = [take.action for take in takes.actions] + ([] if edit else [takes.backup])
    takes.actions.clear()
    takes.edited = takes.backup = takes.original = None
    takes.state, takes.shown = "", 0
    for action in copies:
        remove_unused(action)


def _follow_renames(obj: Object, edit: ActionEdit) -> None:
    """Blender renames a bone's curves only in the actions that are playing at the time."""
    names = obj.data.bones.keys()
    renames = _renames(edit.state["bones"], names)
    edit.state["bones"] = names
    if not renames:
        return

    def renamed(path: str) -> str:
        old = next((old for old in renames if path.startswith(_bone_path(old))), None)
        return path.replace(_bone_path(old), _bone_path(renames[old]), 1) if old else path

    edit.state["paths"] = {old: renamed(path) for old, path in edit.state["paths"].items()}
    aside = edit.original and edit.original.slots.get(edit.state["slot"] or "")
    for slot in (edit.slot, aside):
        if slot and not is_shared(obj, slot) and (channels := find_channels(slot)):
            for fcurve in channels.fcurves:
                fcurve.data_path = renamed(fcurve.data_path)
            for group in channels.groups:
                group.name = renames.get(group.name, group.name)


def _renames(before: Sequence[str], now: Sequence[str]) -> dict[str, str]:
    """A bone that is renamed keeps its place in the list."""
    changes = SequenceMatcher(None, before, now, autojunk=False).get_opcodes()
    return {
        old: new
        for kind, start, stop, new_start, new_stop in changes
        if kind == "replace"
        for old, new in zip(before[start:stop], now[new_start:new_stop], strict=False)
        if old not in now and new not in before
    }


def _bone_path(name: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"]'
