"""Finding, and where needed making, the action and slot that an object's keys go to."""

import bpy
from bpy.types import Action, ActionChannelbag, Object

from bad_core.errors import BadMotionError


def current_channels(obj: Object) -> ActionChannelbag | None:
    data = obj.animation_data
    if not (data and data.action_slot and data.action.layers and data.action.layers[0].strips):
        return None
    return data.action.layers[0].strips[0].channelbag(data.action_slot)


def action_time(obj: Object, frame: float) -> float:
    """The action's frame that plays on a scene frame. They differ while a strip is tweaked."""
    data = obj.animation_data
    if data and data.use_tweak_mode:
        return float(data.nla_tweak_strip_time_to_scene(frame, invert=True))
    return frame


def scene_time(obj: Object, frame: float) -> float:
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


def writable_channels(obj: Object) -> ActionChannelbag:
    """The object's curves, in a copy of the action where that is linked or others play it too."""
    check_writable(obj)
    data = obj.animation_data_create()
    if data.action is None:
        data.action = bpy.data.actions.new(f"{obj.name}Action")
    elif _belongs_to_others(obj):
        assign(obj, data.action.copy(), data.action_slot and data.action_slot.identifier)
    action = data.action
    data.action_slot = data.action_slot or action.slots.new("OBJECT", obj.name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(data.action_slot, ensure=True)


def assign(obj: Object, action: Action | None, slot: str | None) -> None:
    data = obj.animation_data_create()
    data.action = action
    if action:
        data.action_slot = action.slots.get(slot or "")


def _belongs_to_others(obj: Object) -> bool:
    data = obj.animation_data
    players = data.action_slot.users() if data.action_slot else []
    return not data.action.is_editable or any(player != obj for player in players)
