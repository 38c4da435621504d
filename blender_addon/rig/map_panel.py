"""The Bone Map panel and its operators."""

from contextlib import suppress
from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Object, Operator, Panel

from bad_core.errors import BadMotionError
from bad_core.slots import LABELS, BoneMap

from ..runtime.boxes import paragraph
from .stored_map import BadMotionBoneMap, attach, detach, store_map


def _current_map(obj: Object) -> BoneMap:
    from .binding import bone_map_of

    return bone_map_of(obj)


def _is_armature(obj: Object | None) -> bool:
    return obj is not None and obj.type == "ARMATURE"


class _MapOperator(Operator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select an armature that is local or has a library override")
        return _is_armature(context.object) and context.object.is_editable

    def execute(self, context: Context) -> set[str]:
        try:
            self.run(context.object)
        except BadMotionError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    def run(self, obj: Object) -> None:
        raise NotImplementedError


class BAD_MOTION_OT_edit_bone_map(_MapOperator):
    """Store the map with this armature, and correct it by hand"""

    bl_idname = "bad_motion.edit_bone_map"
    bl_label = "Correct"

    def run(self, obj: Object) -> None:
        bones: BoneMap = {}
        with suppress(BadMotionError):
            bones = _current_map(obj)
        store_map(obj, bones)


class BAD_MOTION_OT_find_bones(_MapOperator):
    """Forget the stored map, and find the bones automatically"""

    bl_idname = "bad_motion.find_bones"
    bl_label = "Find Again"

    def run(self, obj: Object) -> None:
        store_map(obj, None)


class _PresetFile:
    filepath: StringProperty(subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        folder = bpy.utils.user_resource("SCRIPTS", path="presets/bad_motion_bones", create=True)
        self.filepath = str(Path(folder, f"{bpy.path.clean_name(context.object.name)}.json"))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class BAD_MOTION_OT_save_bone_map(_PresetFile, _MapOperator):
    """Save this map as a preset for other rigs with the same bone names"""

    bl_idname = "bad_motion.save_bone_map"
    bl_label = "Save Preset"

    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})

    def run(self, obj: Object) -> None:
        from bad_core.retarget.bone_map import save_map

        save_map(_current_map(obj), bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".json"))


class BAD_MOTION_OT_load_bone_map(_PresetFile, _MapOperator):
    """Use a saved map for this armature"""

    bl_idname = "bad_motion.load_bone_map"
    bl_label = "Load Preset"

    def run(self, obj: Object) -> None:
        from bad_core.retarget.bone_map import check_map, load_map

        from .describing import describe

        bones = load_map(bpy.path.abspath(self.filepath))
        check_map(describe(obj), bones)
        store_map(obj, bones)


class BAD_MOTION_PT_bone_map(Panel):
    bl_label = "Bone Map"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "BAD Motion"
    bl_parent_id = "BAD_MOTION_PT_main"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _is_armature(context.object)

    def draw(self, context: Context) -> None:
        obj, layout = context.object, self.layout
        stored = bool(obj.bad_motion_bones.version)
        row = layout.row(align=True)
        row.operator("bad_motion.find_bones" if stored else "bad_motion.edit_bone_map")
        row.operator("bad_motion.load_bone_map", text="", icon="FILEBROWSER")
        row.operator("bad_motion.save_bone_map", text="", icon="FILE_TICK")
        bones: BoneMap = {}
        try:
            bones = _current_map(obj)
        except BadMotionError as error:
            paragraph(layout, str(error), icon="ERROR")

        column = layout.column(align=True)
        for slot, label in LABELS.items():
            if stored or slot in bones:
                split = column.split(factor=0.42)
                split.label(text=label.title())
                if stored:
                    split.prop_search(obj.bad_motion_bones, slot, obj.data, "bones", text="")
                else:
                    split.label(text=bones[slot], icon="BONE_DATA", translate=False)


_CLASSES = (
    BadMotionBoneMap,
    BAD_MOTION_OT_edit_bone_map,
    BAD_MOTION_OT_find_bones,
    BAD_MOTION_OT_save_bone_map,
    BAD_MOTION_OT_load_bone_map,
    BAD_MOTION_PT_bone_map,
)
_register_classes, _unregister_classes = bpy.utils.register_classes_factory(_CLASSES)


def register() -> None:
    _register_classes()
    attach()


def unregister() -> None:
    detach()
    _unregister_classes()
