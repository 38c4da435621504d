"""The Polish section: Tweak on the present frame, and Mirror and Smooth on the range."""

from bpy.types import Context, Panel

from ..panels import _Subpanel as Subpanel


class BAD_MOTION_PT_polish(Subpanel, Panel):
    bl_label = "Polish"
    bl_order = 20

    def draw(self, context: Context) -> None:
        settings, layout = context.scene.bad_motion, self.layout
        layout.label(text="Pose a control, then:")
        row = layout.row(align=True)
        row.operator("bad_motion.tweak")
        row.prop(settings, "falloff", text="Falloff" if settings.falloff else "Auto")
        layout.label(text=f"Frames {settings.frame_start} to {settings.frame_end}:")
        row = layout.row(align=True)
        row.operator("bad_motion.smooth")
        row.prop(settings, "smoothing", text="Frames")
        layout.operator("bad_motion.mirror")
