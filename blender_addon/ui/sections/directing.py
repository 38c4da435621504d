"""The Direct section: bending the take to its marks, and which ghosts are shown."""

from bpy.types import Context, Panel

from ..panels import _Subpanel as Subpanel


class BAD_MOTION_PT_direct(Subpanel, Panel):
    bl_label = "Direct"
    bl_order = 10

    def draw(self, context: Context) -> None:
        settings, layout = context.scene.bad_motion, self.layout
        row = layout.row()
        row.prop(settings, "live")
        row.operator("bad_motion.bend")
        layout.label(text="Ghosts of:")
        row = layout.row(align=True)
        row.prop(settings, "ghost_key_poses", toggle=True)
        row.prop(settings, "ghost_takes", toggle=True)
