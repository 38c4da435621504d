"""What a .blend stores: `Scene.bad_motion`, the panel's settings, and `Object.bad_motion`."""

import bpy
from bpy.props import PointerProperty

from .settings import Settings
from .staging import Block, Pin, Staging, Take, Takes, Waypoint

_register, _unregister = bpy.utils.register_classes_factory(
    (Settings, Block, Waypoint, Pin, Take, Takes, Staging)
)


def register() -> None:
    _register()
    bpy.types.Scene.bad_motion = PointerProperty(type=Settings)
    bpy.types.Object.bad_motion = PointerProperty(type=Staging, override={"LIBRARY_OVERRIDABLE"})


def unregister() -> None:
    del bpy.types.Object.bad_motion, bpy.types.Scene.bad_motion
    _unregister()
