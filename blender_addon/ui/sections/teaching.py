"""Teach: the user's own moves, and the files that hold them."""

from bpy.types import Context, Panel, UILayout

from ... import runtime
from ...runtime import library

_MOVES_SHOWN = 12


class BAD_MOTION_PT_teaching(Panel):
    bl_label = "Teach"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_parent_id = "BAD_MOTION_PT_main"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 47

    def draw(self, _context: Context) -> None:
        column = self.layout.column(align=True)
        column.enabled = runtime.teacher.state.job is None
        column.operator("bad_motion.teach", text="Actions or a Range...", icon="ACTION")
        column.operator("bad_motion.teach_folder", text="A Folder...", icon="FILE_FOLDER")
        column.operator("bad_motion.add_taught", text="A Shared File...", icon="IMPORT")
        for entry in library.list_entries(runtime.preferred_model()):
            _draw_entry(self.layout.box(), entry)


def _draw_entry(layout: UILayout, entry: library.Entry) -> None:
    name, row = entry.file.stem, layout.row(align=True)
    tick = "CHECKBOX_HLT" if entry.is_on else "CHECKBOX_DEHLT"
    row.operator("bad_motion.switch_taught", text="", icon=tick, emboss=False).name = name
    row.label(text=name, translate=False)
    row.operator("bad_motion.share_taught", text="", icon="EXPORT", emboss=False).name = name
    row.operator("bad_motion.remove_taught", text="", icon="TRASH", emboss=False).name = name
    if entry.error:
        runtime.paragraph(layout, entry.error, "ERROR")
    elif entry.is_stale:
        layout.operator("bad_motion.teach_again", icon="FILE_REFRESH").name = name
    elif entry.is_on:
        column = layout.column(align=True)
        for words in entry.names[:_MOVES_SHOWN]:
            column.operator("bad_motion.set_prompt", text=words, translate=False).prompt = words
        if more := entry.names[_MOVES_SHOWN:]:
            column.label(text=f"and {len(more)} more")
