"""Move Set: a shot list in, a game engine's file out."""

from bpy.types import Context, Panel

from bad_core.batch.options import ready_lists

from ...operators.move_sets import ENGINES
from ...properties.cast import find_armature


class BAD_MOTION_PT_move_set(Panel):
    bl_label = "Move Set"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_parent_id = "BAD_MOTION_PT_main"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 45

    @classmethod
    def poll(cls, context: Context) -> bool:
        return find_armature(context) is not None

    def draw(self, _context: Context) -> None:
        column = self.layout.column(align=True)
        column.label(text="Make actions from:")
        for name, path in ready_lists().items():
            button = column.operator("bad_motion.make_move_set", text=name.title(), icon="ACTION")
            button.filepath = str(path)
        column.operator("bad_motion.make_move_set", text="Your List...", icon="FILE_TEXT")
        column = self.layout.column(align=True)
        column.label(text="Export them for:")
        row = column.row(align=True)
        for engine, (name, _) in ENGINES.items():
            row.operator("bad_motion.export_move_set", text=name).engine = engine
