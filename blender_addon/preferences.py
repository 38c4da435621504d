"""The add-on's preferences: where and on what the model runs."""

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import AddonPreferences, Context

from . import runtime


class Preferences(AddonPreferences):
    bl_idname = __package__

    device: EnumProperty(
        name="Device",
        description="What the model runs on",
        items=(
            ("AUTO", "Automatic", "The processor, unless a check finds the graphics card faster"),
            ("CPU", "CPU", "The processor"),
            ("CUDA", "CUDA", "An NVIDIA graphics card"),
            ("MPS", "Metal", "The graphics of an Apple silicon Mac"),
        ),
    )
    model_path: StringProperty(
        name="Model Folder",
        description="A model that you trained, or the BAD authors' checkpoints. "
        "Empty uses the bundled model",
        subtype="DIR_PATH",
    )
    python_path: StringProperty(
        name="Python",
        description="A Python with torch to run the model in. Empty uses Blender's own",
        subtype="FILE_PATH",
    )
    package_source: StringProperty(
        name="Package Source",
        description="Package index address or folder of wheels to install torch from. "
        "Empty uses pip's own settings",
    )

    def draw(self, _context: Context) -> None:
        self.layout.use_property_split = True
        for name in ("device", "model_path", "python_path"):
            self.layout.prop(self, name)
        runtime.draw_preferences(self.layout)


register, unregister = bpy.utils.register_classes_factory((Preferences,))
