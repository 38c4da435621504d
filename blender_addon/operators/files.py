"""Bringing things into the scene: a motion file, the mannequin, an SMPL body."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from bad_core.errors import BadMotionError

from ..jobs.runner import Outcome, Steps
from ..properties.settings import KeyingFields
from .base import TaskOperator


class BAD_MOTION_OT_apply_motion(TaskOperator, KeyingFields, Operator):
    bl_idname = "bad_motion.apply_motion"
    bl_label = "Apply Motion File"
    bl_description = "Put the motion of a .bvh, .npz or .npy file on the armature"

    filepath: StringProperty(name="File", description="The motion file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.bvh;*.npz;*.npy", options={"HIDDEN"})
    up_axis: EnumProperty(
        name="Up Axis",
        items=[
            ("AUTO", "Automatic", "As the motion shows"),
            *(
                (axis, axis, f"The file has {axis} up")
                for axis in ("Y", "Z", "X", "-Y", "-Z", "-X")
            ),
        ],
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, _event: Event) -> set[str]:
        # The file browser shows the options, so it must start from the panel's.
        for name in KeyingFields.__annotations__.keys() - {"tolerance"}:
            if name != "precision" or self.option("thin"):
                setattr(self, name, self.option(name))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: Context) -> None:
        hidden = {"tolerance"} if self.thin else {"tolerance", "precision"}
        self.layout.use_property_split = True
        for name in ("up_axis", *KeyingFields.__annotations__):
            if name not in hidden:
                self.layout.prop(self, name)

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        from ..jobs.motion_file import apply_file

        path = Path(bpy.path.abspath(self.filepath))
        up = None if self.up_axis == "AUTO" else self.up_axis
        return apply_file(obj, path, self.option("frame_start"), self.read_keying(), up)


class BAD_MOTION_OT_add_mannequin(Operator):
    bl_idname = "bad_motion.add_mannequin"
    bl_label = "Add Mannequin"
    bl_description = "Add a simple character that is ready to animate"
    bl_options = {"REGISTER", "UNDO"}

    def execute(self, context: Context) -> set[str]:
        from ..rig.mannequin import add_mannequin

        add_mannequin(context.scene).location = context.scene.cursor.location
        context.view_layer.update()
        return {"FINISHED"}


class BAD_MOTION_OT_add_smpl_body(Operator):
    bl_idname = "bad_motion.add_smpl_body"
    bl_label = "Add SMPL Body"
    bl_description = "Add a skinned body from your own SMPL or SMPL-X model file"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File", description="The body model", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.pkl;*.npz", options={"HIDDEN"})
    betas: FloatVectorProperty(
        name="Shape", description="The model's shape coefficients", size=10, soft_min=-3, soft_max=3
    )
    pose_correctives: BoolProperty(
        name="Pose Correctives", description="Add the model's shape keys for bent joints"
    )

    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        from ..smpl_body import add_smpl_body

        path, betas = bpy.path.abspath(self.filepath), list(self.betas)
        try:
            add_smpl_body(context.scene, path, betas, pose_correctives=self.pose_correctives)
        except BadMotionError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}
