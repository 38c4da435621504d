"""The user's bone map and controls, stored on the object so that overrides can have them too."""

import bpy
from bpy.props import IntProperty, PointerProperty, StringProperty
from bpy.types import Object, PropertyGroup

from bad_core.errors import BadMotionError
from bad_core.retarget.slots import LABELS, MAP_VERSION, BoneMap

_OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}


def name_control_field(slot: str) -> str:
    return f"{slot}_control"


class BoneMapProperties(PropertyGroup):
    __annotations__ = {
        # Zero while no map is stored.
        "version": IntProperty(override=_OVERRIDABLE),
        **{
            slot: StringProperty(name=label.title(), override=_OVERRIDABLE)
            for slot, label in LABELS.items()
        },
        # What trying the rig showed, as JSON with a version of its own; and the user's choices.
        "learned": StringProperty(override=_OVERRIDABLE),
        **{
            name_control_field(slot): StringProperty(
                name=label.title(),
                description="The control to key for this. Leave it empty to have it found",
                override=_OVERRIDABLE,
            )
            for slot, label in LABELS.items()
        },
    }


def read_stored_map(obj: Object) -> BoneMap | None:
    stored = getattr(obj, "bad_motion_bones", None)
    if stored is None or not stored.version:
        return None
    if stored.version > MAP_VERSION:
        raise BadMotionError(
            f"The bone map of '{obj.name}' is from a newer BAD Motion. Update the add-on."
        )
    return {slot: name for slot in LABELS if (name := getattr(stored, slot))}


def read_chosen_controls(obj: Object) -> dict[str, str]:
    stored = getattr(obj, "bad_motion_bones", None)
    return {
        slot: name for slot in LABELS if (name := getattr(stored, name_control_field(slot), ""))
    }


def store_map(obj: Object, bones: BoneMap | None) -> None:
    """Store a map, or with None go back to finding the bones."""
    obj.bad_motion_bones.version = 0 if bones is None else MAP_VERSION
    for slot in LABELS:
        setattr(obj.bad_motion_bones, slot, (bones or {}).get(slot, ""))


def register() -> None:
    bpy.utils.register_class(BoneMapProperties)
    Object.bad_motion_bones = PointerProperty(type=BoneMapProperties, override=_OVERRIDABLE)


def unregister() -> None:
    del Object.bad_motion_bones
    bpy.utils.unregister_class(BoneMapProperties)
