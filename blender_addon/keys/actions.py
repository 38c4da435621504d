"""The action and slot that an object's keys go to, and the values that an action leaves behind."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Action, ActionChannelbag, ActionSlot, FCurve, Object

from bad_core.errors import BadMotionError


def find_channels(slot: ActionSlot | None) -> ActionChannelbag | None:
    layers = slot.id_data.layers if slot else None
    return layers[0].strips[0].channelbag(slot) if layers and layers[0].strips else None


def ensure_channels(slot: ActionSlot) -> ActionChannelbag:
    action = slot.id_data
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(slot, ensure=True)


def find_current_channels(obj: Object) -> ActionChannelbag | None:
    return find_channels(obj.animation_data and obj.animation_data.action_slot)


def list_curves(slot: ActionSlot | None) -> list[FCurve]:
    return list(channels.fcurves) if (channels := find_channels(slot)) else []


def list_current_curves(obj: Object) -> list[FCurve]:
    return list_curves(obj.animation_data and obj.animation_data.action_slot)


def ensure_curve(channels: ActionChannelbag, path: str, index: int, group: str) -> FCurve:
    fcurve = channels.fcurves.find(path, index=index)
    if fcurve is None:
        fcurve = channels.fcurves.new(path, index=index)
        if group:
            fcurve.group = channels.groups.get(group) or channels.groups.new(group)
    return fcurve


def add_slot(obj: Object, name: str) -> ActionSlot:
    """A slot for the object in a new action of that name."""
    return bpy.data.actions.new(name).slots.new("OBJECT", obj.name)


def copy_slot(slot: ActionSlot, name: str) -> ActionSlot:
    """The same slot in a copy of its action."""
    action = slot.id_data.copy()
    action.name, action.use_fake_user = name, False
    action.asset_clear()
    return action.slots[slot.identifier]


def to_action_time(obj: Object, frame: float) -> float:
    """The action's frame that plays on a scene frame. They differ while a strip is tweaked."""
    data = obj.animation_data
    if data and data.use_tweak_mode:
        return float(data.nla_tweak_strip_time_to_scene(frame, invert=True))
    return frame


def to_scene_time(obj: Object, frame: float) -> float:
    data = obj.animation_data
    if data and data.use_tweak_mode:
        return float(data.nla_tweak_strip_time_to_scene(frame))
    return frame


def check_writable(obj: Object) -> None:
    if not obj.is_editable or (obj.override_library and obj.override_library.is_system_override):
        raise BadMotionError(
            f"'{obj.name}' is linked from another file, so its keys would be lost. "
            "Use Object > Library Override > Make first."
        )
    data = obj.animation_data
    if data and data.use_tweak_mode and _belongs_to_others(obj):
        raise BadMotionError(
            f"The tweaked strip's action '{data.action.name}' is linked or shared. "
            "Leave tweak mode, or make the strip single-user."
        )


def open_channels(obj: Object) -> ActionChannelbag:
    """The object's curves, in a copy of the action where that is linked or others play it too."""
    check_writable(obj)
    data = obj.animation_data_create()
    if data.action is None:
        data.action = bpy.data.actions.new(f"{obj.name}Action")
    elif _belongs_to_others(obj):
        assign(obj, data.action.copy(), data.action_slot and data.action_slot.identifier)
    data.action_slot = data.action_slot or data.action.slots.new("OBJECT", obj.name)
    return ensure_channels(data.action_slot)


def assign(obj: Object, action: Action | None, slot: str | None) -> None:
    data = obj.animation_data_create()
    data.action = action
    if action:
        data.action_slot = action.slots.get(slot or "")


def is_shared(obj: Object, slot: ActionSlot) -> bool:
    """Whether the slot is linked, or another object plays it."""
    return not slot.id_data.is_editable or any(player != obj for player in slot.users())


def _belongs_to_others(obj: Object) -> bool:
    data = obj.animation_data
    return is_shared(obj, data.action_slot) if data.action_slot else not data.action.is_editable


def read_values(obj: Object, paths: Iterable[str]) -> dict[str, Any]:
    """The present value of each of these transform properties, as plain data."""
    return {path: list(obj.path_resolve(path)) for path in paths}


def restore_values(obj: Object, values: dict[str, Any]) -> None:
    for path, value in values.items():
        with suppress(ValueError):  # The bone has been renamed or deleted since.
            obj.path_resolve(path)[:] = value
    obj.update_tag(refresh={"OBJECT", "TIME"})
