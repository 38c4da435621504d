"""Correcting an armature's bone map, and its presets."""

from contextlib import suppress
from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Object, Operator

from bad_core.errors import BadMotionError
from bad_core.retarget.slots import BoneMap

from .. import rig
from ..properties.cast import find_armature
from ..rig.stored_map import store_map
from .base import ArmatureOperator


class _MapOperator(ArmatureOperator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        return None if obj.is_editable else "Make a library override of the armature first."


class BAD_MOTION_OT_edit_bone_map(_MapOperator, Operator):
    """Store the map with this armature, and correct it by hand"""

    bl_idname = "bad_motion.edit_bone_map"
    bl_label = "Correct"

    def act(self, _context: Context, obj: Object) -> None:
        bones: BoneMap = {}
        with suppress(BadMotionError):
            bones = rig.find_bone_map(obj)
        store_map(obj, bones)


class BAD_MOTION_OT_find_bones(_MapOperator, Operator):
    """Forget the stored map, and find the bones automatically"""

    bl_idname = "bad_motion.find_bones"
    bl_label = "Find Again"

    def act(self, _context: Context, obj: Object) -> None:
        store_map(obj, None)


class _PresetFile:
    filepath: StringProperty(subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        folder = bpy.utils.user_resource("SCRIPTS", path="presets/bad_motion_bones", create=True)
        obj: Object = find_armature(context)
        self.filepath = str(Path(folder, f"{bpy.path.clean_name(obj.name)}.json"))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class BAD_MOTION_OT_save_bone_map(_PresetFile, _MapOperator, Operator):
    """Save this map as a preset for other rigs with the same bone names"""

    bl_idname = "bad_motion.save_bone_map"
    bl_label = "Save Preset"

    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})

    def act(self, _context: Context, obj: Object) -> None:
        from bad_core.formats.bone_map_file import save_map

        save_map(
            rig.find_bone_map(obj), bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".json")
        )


class BAD_MOTION_OT_load_bone_map(_PresetFile, _MapOperator, Operator):
    """Use a saved map for this armature"""

    bl_idname = "bad_motion.load_bone_map"
    bl_label = "Load Preset"

    def act(self, _context: Context, obj: Object) -> None:
        from bad_core.formats.bone_map_file import load_map
        from bad_core.retarget.bone_map import check_map

        from ..rig.skin import describe

        bones = load_map(bpy.path.abspath(self.filepath))
        check_map(describe(obj), bones)
        store_map(obj, bones)
