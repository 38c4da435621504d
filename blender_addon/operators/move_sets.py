"""Making a game's move set from a shot list, and exporting it."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from ..jobs.runner import Outcome, Steps
from .base import TaskOperator

ENGINES = {"GODOT": ("Godot", ".glb"), "UNITY": ("Unity", ".fbx"), "UNREAL": ("Unreal", ".fbx")}


class _FileTask(TaskOperator):
    """From a button with no file set, asks for one and then runs in the background."""

    browsing: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        if self.properties.is_property_set("filepath", ghost=False):
            return super().invoke(context, event)
        self.browsing = True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        if not self.browsing:
            return super().execute(context)
        given = self.as_keywords(ignore=("browsing",))  # type: ignore[attr-defined]
        operator = getattr(bpy.ops.bad_motion, self.bl_idname.rpartition("_OT_")[2])  # type: ignore[attr-defined]
        try:
            operator("INVOKE_DEFAULT", True, **given)
        except RuntimeError as error:
            self.report({"ERROR"}, str(error).strip().removeprefix("Error: "))
        return {"CANCELLED"}  # The task makes its own undo step when it ends.


class BAD_MOTION_OT_make_move_set(_FileTask, Operator):
    bl_idname = "bad_motion.make_move_set"
    bl_label = "Make Move Set"
    bl_description = "Generate a named action for each row of a shot list"

    filepath: StringProperty(name="List", description="The shot list", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt;*.json", options={"HIDDEN"})
    seed: IntProperty(
        name="Seed",
        description="For rows that give none",
        min=0,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    in_place: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def task(self, context: Context, obj: Object) -> Steps[Outcome]:
        from ..jobs.move_set import make_move_set

        in_place = context.scene.bad_motion.root_motion == "IN_PLACE"
        if self.properties.is_property_set("in_place"):
            in_place = self.in_place
        path = Path(bpy.path.abspath(self.filepath))
        return make_move_set(obj, path, self.option("seed"), in_place)


class BAD_MOTION_OT_export_move_set(_FileTask, Operator):
    bl_idname = "bad_motion.export_move_set"
    bl_label = "Export Move Set"
    bl_description = "Write the character and its clips to one file for a game engine"
    bl_options: set[str] = set()

    filepath: StringProperty(name="File", description="A .glb or .fbx file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.glb;*.fbx", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    engine: EnumProperty(
        name="Engine",
        items=[
            (key, name, f"Names, scale and axes for {name}") for key, (name, _) in ENGINES.items()
        ],
    )
    all_actions: BoolProperty(
        name="All Actions", description="Every action that fits the bones, not just the move set"
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        if self.properties.is_property_set("filepath", ghost=False):
            return super().invoke(context, event)
        last = Path(self.filepath or bpy.data.filepath or "character")
        self.filepath, self.browsing = str(last.with_suffix(ENGINES[self.engine][1])), True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: Context) -> bool:
        """The file browser can only warn of overwriting if it knows the whole name."""
        if Path(self.filepath).suffix in (".glb", ".fbx"):
            return False
        self.filepath += ENGINES[self.engine][1]
        return True

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        from ..jobs.move_set import export_move_set

        path = Path(bpy.path.abspath(self.filepath))
        return export_move_set(obj, path, self.engine.lower(), self.all_actions)
