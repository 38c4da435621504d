"""What a .blend stores: `Scene.bad_motion`, the panel's settings, and `Object.bad_motion`."""

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, PointerProperty

from . import character, settings

# In the order of their definitions, so that each comes after the groups that it holds.
_register, _unregister = bpy.utils.register_classes_factory(
    [
        group
        for name, group in (vars(settings) | vars(character)).items()
        if name.endswith("Properties")
    ]
)


@persistent
def _migrate(*_args: object) -> None:
    for obj in bpy.data.objects:
        if obj.type == "ARMATURE" and obj.is_property_set("bad_motion"):
            character.migrate_blocks(obj)


def register() -> None:
    _register()
    bpy.app.handlers.load_post.append(_migrate)
    bpy.types.Scene.bad_motion = PointerProperty(type=settings.SceneProperties)
    # Not on the scene, where undo would open and close the section.
    bpy.types.WindowManager.bad_motion_blocks = BoolProperty(
        name="Blocks",
        description="Lay prompts along the timeline. The fields above then edit the active block",
    )
    bpy.types.Object.bad_motion = PointerProperty(
        type=character.CharacterProperties, override={"LIBRARY_OVERRIDABLE"}
    )


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_migrate)
    del bpy.types.Object.bad_motion, bpy.types.Scene.bad_motion
    del bpy.types.WindowManager.bad_motion_blocks
    _unregister()
