"""The panel's menus, and our entries in Blender's own."""

import bpy
from bpy.types import Context, Header, Menu

from ..properties.cast import find_armature
from ..properties.character import active_block

EXAMPLES = (
    "a person walks forward",
    "a person walks backward",
    "a person walks and turns left",
    "a person runs",
    "a person stands still and looks around",
    "a person jumps forward",
    "a person sits down",
    "a person crouches",
    "a person picks something up",
    "a person waves",
    "a person kicks",
    "a person throws punches",
    "a person dances",
    "a person sneaks forward",
)


class BAD_MOTION_MT_examples(Menu):
    bl_label = "Examples"
    bl_description = "Prompts that show what the bundled model knows"

    def draw(self, _context: Context) -> None:
        for prompt in EXAMPLES:
            self.layout.operator("bad_motion.set_prompt", text=prompt).prompt = prompt


class BAD_MOTION_MT_range(Menu):
    bl_label = "Range"
    bl_description = "Take the range from the timeline, or fit its length to the prompt"

    def draw(self, context: Context) -> None:
        self.layout.operator_enum("bad_motion.set_range", "source")
        self.layout.separator()
        self.layout.prop(context.scene.bad_motion, "fit_length", text="Fit Length to Prompt")


class BAD_MOTION_MT_block(Menu):
    bl_label = "Prompt Block"
    bl_description = "Add, change and generate prompt blocks"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        if block := active_block(find_armature(context)):
            layout.operator("bad_motion.redo_block", icon="FILE_REFRESH")
            layout.operator("bad_motion.redo_block", text="Variations").as_takes = True
            layout.operator("bad_motion.retype_block", text="Retype...")
            layout.operator("bad_motion.retime_block", text="Retime...")
            layout.prop_menu_enum(block, "part")
            layout.prop(block, "locked")
            layout.operator("bad_motion.remove_block", icon="X")
            layout.separator()
        layout.operator("bad_motion.add_block", text="Add Block...", icon="ADD")
        layout.operator("bad_motion.generate_blocks", icon="PLAY")


class BAD_MOTION_MT_constraint(Menu):
    bl_label = "Add"
    bl_description = "Add something that the motion must meet, from the current frame"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.operator("bad_motion.add_waypoint", text="Waypoint", icon="TRACKER")
        layout.operator_menu_enum("bad_motion.add_pin", "limb", text="Pin", icon="PINNED")
        layout.operator("bad_motion.add_seat", text="Seat", icon="IMPORT")
        layout.operator("bad_motion.add_look_at", text="Look At", icon="HIDE_OFF")
        layout.operator("bad_motion.meet", icon="COMMUNITY")


def _draw_header(header: Header, context: Context) -> None:
    if find_armature(context):
        row = header.layout.row(align=True)
        row.operator("bad_motion.inpaint_selection")
        row.menu("BAD_MOTION_MT_block", text="", icon="DOWNARROW_HLT")


def _draw_context_menu(menu: Menu, context: Context) -> None:
    if find_armature(context):
        menu.layout.separator()
        menu.layout.operator_context = "INVOKE_DEFAULT"
        menu.layout.operator("bad_motion.inpaint_selection", text="Inpaint...")
        menu.layout.operator("bad_motion.inpaint_selection", text="In-between...").plain = True
        menu.layout.menu("BAD_MOTION_MT_block")


def _draw_add_menu(menu: Menu, _context: Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator("bad_motion.add_mannequin", text="Mannequin", icon="ARMATURE_DATA")
    menu.layout.operator("bad_motion.add_smpl_body", text="SMPL Body...", icon="USER")


_ENTRIES = {
    "DOPESHEET_HT_header": _draw_header,
    "DOPESHEET_MT_context_menu": _draw_context_menu,
    "VIEW3D_MT_add": _draw_add_menu,
}
_register, _unregister = bpy.utils.register_classes_factory(
    (BAD_MOTION_MT_examples, BAD_MOTION_MT_range, BAD_MOTION_MT_block, BAD_MOTION_MT_constraint)
)


def register() -> None:
    _register()
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).append(draw)


def unregister() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).remove(draw)
    _unregister()
