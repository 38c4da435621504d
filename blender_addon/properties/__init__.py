"""What a .blend stores: `Scene.bad_motion`, the panel's settings, and `Object.bad_motion`."""

import bpy
from bpy.app.handlers import persistent
from bpy.props import PointerProperty

from .character import (
    BlockProperties,
    CharacterProperties,
    PinProperties,
    TakeProperties,
    TakesProperties,
    WaypointProperties,
    migrate_blocks,
)
from .settings import SceneProperties

_register, _unregister = bpy.utils.register_classes_factory(
    (
        SceneProperties,
        BlockProperties,
        WaypointProperties,
        PinProperties,
        TakeProperties,
        TakesProperties,
        CharacterProperties,
    )
)


@persistent
def _migrate(*_args: object) -> None:
    for obj in bpy.data.objects:
        if obj.type == "ARMATURE" and obj.is_property_set("bad_motion"):
            migrate_blocks(obj)


def register() -> None:
    _register()
    bpy.app.handlers.load_post.append(_migrate)
    bpy.types.Scene.bad_motion = PointerProperty(type=SceneProperties)
    bpy.types.Object.bad_motion = PointerProperty(
        type=CharacterProperties, override={"LIBRARY_OVERRIDABLE"}
    )


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_migrate)
    del bpy.types.Object.bad_motion, bpy.types.Scene.bad_motion
    _unregister()
