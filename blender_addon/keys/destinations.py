"""Where new keys go: the current action, a new one or an NLA strip. Each can be taken back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, ActionChannelbag, ActionSlot, FCurve, Object

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array

from .actions import (
    add_slot,
    assign,
    copy_slot,
    ensure_channels,
    find_channels,
    open_channels,
    read_values,
    restore_values,
)
from .curves import Curve, write_curves
from .merge import merge
from .strips import add_strip, list_playing_curves, push_down, read_stack, set_stack


@dataclass
class ActionEdit:
    """An action that is getting keys, and all that is needed to go back."""

    destination: str
    action: Action
    backup: Action
    """A copy of `action` without the new keys."""
    original: Action | None
    """The action that was assigned. With CURRENT it is nearly always `action` itself."""
    state: dict[str, Any]
    """The rest, as plain data, so that it can be stored with undecided takes."""

    @property
    def slot(self) -> ActionSlot:
        """Found by handle, as the user may rename it. None if it was deleted."""
        return next((s for s in self.action.slots if s.handle == self.state["handle"]), None)

    @property
    def channels(self) -> ActionChannelbag:
        return ensure_channels(self.slot)

    @property
    def backup_slot(self) -> ActionSlot:
        return self.backup.slots[self.state["backup_slot"]]

    def merge(self, old: ActionSlot, new: ActionSlot) -> None:
        bags = (self.channels, ensure_channels(old), ensure_channels(new))
        merge(*bags, self.state["paths"], self.state["frames"])

    def restore_values(self, obj: Object) -> None:
        paths = self.state["paths"]
        restore_values(obj, {paths[path]: value for path, value in self.state["values"].items()})


def begin(
    obj: Object,
    destination: str,
    name: str,
    paths: Sequence[str],
    frames: Sequence[float] | Array,
    source: ActionSlot | None = None,
) -> ActionEdit:
    """Make ready for keys on `paths`. A new action starts empty, or as a copy of `source`."""
    state: dict[str, Any] = {"animated": obj.animation_data is not None}
    data = obj.animation_data_create()
    if data.use_tweak_mode and destination != "CURRENT":
        raise BadMotionError("Leave tweak mode to make a new action or a new strip.")
    original = data.action
    state |= {
        "slot": data.action_slot and data.action_slot.identifier,
        "stack": read_stack(obj),
        "values": read_values(obj, paths),
        "paths": {path: path for path in paths},
        "frames": [float(frames[0]), float(frames[-1])],
    }
    if destination == "CURRENT":
        slot = open_channels(obj).slot
    else:
        slot = copy_slot(source, name) if source else add_slot(obj, name)
    state["sampled"] = _samples_to_keys(ensure_channels(slot), paths)
    if destination == "NEW":
        assign(obj, slot.id_data, slot.identifier)
    elif destination == "STRIP":
        _make_room_for_strip(obj, state)
        add_strip(obj, slot, *state["frames"])
    state |= {"handle": slot.handle, "backup_slot": slot.identifier}
    return ActionEdit(
        destination, slot.id_data, copy_slot(slot, ".Before").id_data, original, state
    )


def _samples_to_keys(channels: ActionChannelbag, paths: Sequence[str]) -> list[tuple[str, int]]:
    """Returns the curves that were converted. Converting back would bake modifiers in."""
    found = [c for c in channels.fcurves if c.sampled_points and c.data_path in paths]
    found = [fcurve for fcurve in found if not (fcurve.modifiers or fcurve.lock)]
    for fcurve in found:
        fcurve.convert_to_keyframes(*_sampled_frames(fcurve))
    return [(fcurve.data_path, fcurve.array_index) for fcurve in found]


def _sampled_frames(fcurve: FCurve) -> tuple[int, int]:
    first, last = fcurve.range()
    return round(first), round(last) + 1  # Both conversions leave out the end frame.


def _make_room_for_strip(obj: Object, state: dict[str, Any]) -> None:
    data = obj.animation_data
    if not data.use_nla:
        silent = [track for track in data.nla_tracks if not track.mute]
        state["muted"], data.use_nla = [track.name for track in silent], True
        for track in silent:
            track.mute = True
    stills = _posed_channels(obj, state["values"])
    if find_channels(data.action_slot):
        state["pushed"] = push_down(obj, state["frames"]).name
    if stills:
        # Where no strip plays, Blender puts every channel that a strip animates to rest.
        slot, first = add_slot(obj, f"{obj.name} Pose"), state["frames"][0]
        write_curves(obj, [first], stills, channels=ensure_channels(slot))
        track = add_strip(obj, slot, first, first + 1)
        track.strips[0].extrapolation, state["pose"] = "HOLD", track.name


def _posed_channels(obj: Object, values: dict[str, Any]) -> list[Curve]:
    """Those that are away from rest and that nothing animates."""
    animated = {
        (fcurve.data_path, fcurve.array_index)
        for fcurve in list_playing_curves(obj)
        if not (fcurve.mute or (fcurve.group and fcurve.group.mute))
    }
    stills = []
    for path, value in values.items():
        owner = obj.path_resolve(path.rpartition(".")[0]) if "." in path else obj
        rest = owner.bl_rna.properties[path.rpartition(".")[2]].default_array
        stills += [
            Curve(path, index, owner.name, np.array([part]))
            for index, part in enumerate(value)
            if abs(part - rest[index]) > 1e-6 and (path, index) not in animated
        ]
    return stills


def finish(edit: ActionEdit) -> None:
    """Let the new keys stand."""
    if edit.destination == "NEW":
        # Blender drops an action that nothing plays when the file is saved.
        for action in (edit.action, edit.original):
            if action and action.is_editable:
                action.use_fake_user = True
    remove_unused(edit.backup)


def revert(obj: Object, edit: ActionEdit, keep_action: bool = False) -> None:
    """Put the object back as it was. An action made for the edit goes, unless `keep_action`.

    An action that was edited in place must have had its keys merged back first.
    """
    data, state = obj.animation_data_create(), edit.state
    if edit.destination == "STRIP":
        _remove_strip(obj, edit)
    elif data.action == edit.action and not (keep_action and edit.destination == "CURRENT"):
        if edit.action != edit.original:
            assign(obj, edit.original, state["slot"])
        elif not state["slot"]:
            edit.action.slots.remove(edit.slot)
    for path, index in state["sampled"] if edit.action == edit.original and not keep_action else ():
        if fcurve := edit.channels.fcurves.find(state["paths"][path], index=index):
            fcurve.convert_to_samples(*_sampled_frames(fcurve))
    if keep_action and edit.destination != "CURRENT":
        edit.action.use_fake_user = True
    elif not (keep_action or edit.action == edit.original or _is_wanted(edit.action)):
        bpy.data.actions.remove(edit.action)
    remove_unused(edit.backup)
    edit.restore_values(obj)
    if not (state["animated"] or data.action or data.drivers or data.nla_tracks):
        obj.animation_data_clear()


def _remove_strip(obj: Object, edit: ActionEdit) -> None:
    data, state = obj.animation_data, edit.state
    tracks = data.nla_tracks
    for track in list(tracks):
        ours = [strip for strip in track.strips if strip.action == edit.action]
        for strip in ours:
            strip.action = None  # Removing a strip leaves the object among its slot's users.
            track.strips.remove(strip)
        if ours and not track.strips:
            tracks.remove(track)
    # Whatever the user has put on top since was made to play over these strips.
    for role in ("pose", "pushed"):
        if role not in state:
            continue
        top = tracks[-1] if tracks else None
        if not top or top.name != state[role] or len(top.strips) != 1:
            return
        if role == "pushed" and data.action:
            return
        action, slot = top.strips[0].action, top.strips[0].action_slot
        tracks.remove(top)
        if role == "pose":
            remove_unused(action)
        else:
            assign(obj, action, slot and slot.identifier)
            set_stack(obj, state["stack"])
    if "muted" in state:
        data.use_nla = False
        for track in tracks:
            track.mute &= track.name not in state["muted"]


def _is_wanted(action: Action) -> bool:
    """A duplicate of the character may be playing it, or choosing among the same takes."""
    armatures = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    chosen = any(obj.bad_motion.takes.edited == action for obj in armatures)
    return chosen or action.use_fake_user or any(slot.users() for slot in action.slots)


def remove_unused(action: Action | None) -> None:
    if action and not action.users:
        bpy.data.actions.remove(action)
