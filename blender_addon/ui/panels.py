"""The sidebar: a simple first screen, with everything else in closed subpanels."""

import bpy
from bpy.types import Context, Object, Panel, PropertyGroup, UILayout, UIList

from bad_core.errors import BadMotionError
from bad_core.model.config import ADJUSTABLE
from bad_core.retarget.slots import LABELS, BoneMap

from .. import rig, runtime
from ..jobs.runner import TaskRunner
from ..operators.base import draw_progress
from ..operators.teaching import offer_teaching
from ..properties.cast import find_armature, find_cast
from ..properties.character import active_block, find_fields
from ..properties.entries import FRAME_FIELDS, list_constraints, name_kind
from ..properties.settings import HAND_FIELDS
from . import key_cache


class _Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "BAD Motion"


class BAD_MOTION_PT_main(_Sidebar, Panel):
    bl_label = "BAD Motion"

    def draw(self, context: Context) -> None:
        runtime.warm_up()
        if obj := find_armature(context):
            _draw_request(self.layout, context, obj)
            _draw_buttons(self.layout, context, obj)
            for warning in TaskRunner.warnings.get(obj.session_uid, ()):
                box = self.layout.box()
                runtime.paragraph(box, warning, icon="ERROR")
                offer_teaching(box, warning)
        else:
            self.layout.label(text="Select an armature, or:", icon="ARMATURE_DATA")
            _add_tall_row(self.layout).operator(
                "bad_motion.add_mannequin", icon="OUTLINER_OB_ARMATURE"
            )
        # Last, so that the buttons don't jump from under the mouse when the model has loaded.
        if not TaskRunner.active:
            runtime.draw(self.layout)
        if obj:
            header, body = self.layout.panel_prop(context.window_manager, "bad_motion_blocks")
            header.label(text="Blocks")
            if body:
                _draw_blocks(body, obj)


def _draw_buttons(layout: UILayout, context: Context, obj: Object) -> None:
    if TaskRunner.active:
        draw_progress(_add_tall_row(layout))
    elif obj.bad_motion.takes.actions:
        _draw_takes(layout.box(), context, obj)
    elif (fields := find_fields(context)) == context.scene.bad_motion:
        column = layout.column(align=True)
        _add_tall_row(column).operator("bad_motion.generate", icon="PLAY")
        row = column.row(align=True)
        row.operator("bad_motion.inpaint", text="Inpaint" if fields.prompt else "In-between")
        row.operator("bad_motion.variations")
    else:
        count = sum(bool(each.bad_motion.blocks) for each in find_cast(context))
        text = f"Generate {count} Characters" if count > 1 else "Generate Blocks"
        column = layout.column(align=True)
        _add_tall_row(column).operator("bad_motion.generate_blocks", text=text, icon="PLAY")
        row = column.row(align=True)
        row.operator("bad_motion.redo_block")
        row.operator("bad_motion.redo_block", text="Variations").as_takes = True


def _add_tall_row(layout: UILayout) -> UILayout:
    row = layout.row(align=True)
    row.scale_y = 1.5
    return row


def _draw_request(layout: UILayout, context: Context, obj: Object) -> None:
    settings, fields = context.scene.bad_motion, find_fields(context)
    of_block = fields != settings
    if context.view_layer.objects.active != obj or len(find_cast(context)) > 1:
        layout.label(text=obj.name, icon="OUTLINER_OB_ARMATURE", translate=False)
    request = layout.column()
    request.enabled = not (of_block and fields.locked)
    row = request.row(align=True)
    row.scale_y = 1.2
    row.prop(fields, "prompt", text="", placeholder="What does the character do?")
    row.operator("bad_motion.search_actions", text="", icon="VIEWZOOM")
    row.menu("BAD_MOTION_MT_examples", text="", icon="DOWNARROW_HLT")
    request.separator(factor=0.5)
    column = request.column(align=True)
    row = column.row(align=True)
    row.prop(fields, "frame_start")
    end = row.row(align=True)
    end.active = of_block or not settings.fit_length
    end.prop(fields, "frame_end")
    if of_block:
        row.operator("bad_motion.retime_block", text="", icon="TIME")
    else:
        row.menu("BAD_MOTION_MT_range", text="", icon="DOWNARROW_HLT")
    row = column.row(align=True)
    row.prop(fields, "seed")
    row.operator("bad_motion.new_seed", text="", icon="FILE_REFRESH")
    if notes := _list_notes(layout, settings, of_block):
        runtime.paragraph(layout, ", ".join(notes), icon="INFO")


def _list_notes(layout: UILayout, settings: PropertyGroup, of_block: bool) -> list[str]:
    """These change what the buttons do, so they must not lie forgotten in a closed subpanel."""
    notes = [
        layout.enum_item_name(settings, name, getattr(settings, name))
        for name, usual in (("root_motion", "AUTO"), ("part", "ALL"), ("destination", "CURRENT"))
        if getattr(settings, name) != usual
    ]
    if of_block:
        return notes
    notes += ["Loop"] * settings.loop + ["One-Off"] * settings.once + ["Mirror"] * settings.mirror
    notes += [f"Speed {settings.speed:.3g}"] * bool(settings.speed)
    notes += [f"Direction {settings.direction:.0f}\N{DEGREE SIGN}"] * bool(settings.direction)
    return notes + [
        f"{field['name']}: {layout.enum_item_name(settings, name, getattr(settings, name))}"
        for name, field in HAND_FIELDS.items()
        if getattr(settings, name) != "AUTO"
    ]


def _draw_takes(layout: UILayout, context: Context, obj: Object) -> None:
    takes = obj.bad_motion.takes
    column = layout.column(align=True)
    grid = column.grid_flow(row_major=True, columns=4, even_columns=True, align=True)
    for number in [*range(1, len(takes.actions) + 1), 0]:
        place, text = (grid, str(number)) if number else (column, "Before")
        button = place.operator("bad_motion.show_take", text=text, depress=number == takes.shown)
        button.number = number
    row = _add_tall_row(layout)
    playing = context.screen.is_animation_playing
    row.operator("screen.animation_play", text="", icon="PAUSE" if playing else "PLAY")
    row.operator("bad_motion.keep_take")
    row.operator("bad_motion.discard_takes")


class _Subpanel(_Sidebar):
    bl_parent_id = "BAD_MOTION_PT_main"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return find_armature(context) is not None


class BAD_MOTION_UL_blocks(UIList):
    def draw_item(
        self,
        _context: Context,
        layout: UILayout,
        _data: object,
        block: PropertyGroup,
        _icon: int,
        _active_data: object,
        _active_name: str,
    ) -> None:
        layout.prop(block, "prompt", text="", emboss=False, placeholder="In-between")
        if block.joints:
            layout.label(icon="RENDERLAYERS")
        layout.prop(block, "locked", text="", emboss=False, icon=_lock_icon(block))

    def filter_items(
        self, _context: Context, data: object, name: str
    ) -> tuple[list[int], list[int]]:
        starts = [(index, block.frame_start) for index, block in enumerate(getattr(data, name))]
        return [], bpy.types.UI_UL_list.sort_items_helper(starts, lambda entry: entry[1])


def _lock_icon(block: PropertyGroup) -> str:
    return "LOCKED" if block.locked else "UNLOCKED"


def _draw_blocks(layout: UILayout, obj: Object) -> None:
    character, row = obj.bad_motion, layout.row()
    row.template_list(
        "BAD_MOTION_UL_blocks", "", character, "blocks", character, "active_block", rows=3
    )
    column = row.column(align=True)
    column.operator("bad_motion.add_block", text="", icon="ADD")
    column.operator("bad_motion.remove_block", text="", icon="REMOVE")
    if block := active_block(obj):
        column = _add_settings_column(layout.column())
        column.enabled = not block.locked
        column.prop(block, "part")
        _draw_hands(column, block)
        if block.model:
            runtime.paragraph(layout, f"Made by {block.model}")


def _draw_hands(layout: UILayout, owner: PropertyGroup) -> None:
    for name in HAND_FIELDS:
        layout.prop(owner, name)


class BAD_MOTION_PT_constraints(_Subpanel, Panel):
    bl_label = "Constraints"

    def draw(self, context: Context) -> None:
        obj: Object = find_armature(context)
        layout, character, settings = self.layout, obj.bad_motion, context.scene.bad_motion
        column = _add_settings_column(layout.column())
        column.prop(settings, "part")
        _draw_hands(column, settings)
        poses = key_cache.key_poses(obj)
        layout.prop(settings, "keep_key_poses")
        row = layout.row(align=True)
        row.label(text=", ".join(map(str, poses)) or "None keyed", icon="KEYTYPE_KEYFRAME_VEC")
        row.operator("bad_motion.mark_key_pose", text="", icon="KEY_HLT")
        row.operator("bad_motion.mark_key_pose", text="", icon="KEY_DEHLT").release = True

        column = layout.column(align=True)
        column.prop(character, "ground")
        column.prop(character, "path")
        if character.path:
            row = column.row(align=True)
            row.prop(character, "path_start")
            row.prop(character, "path_end")
            _draw_action(column, character)
        layout.menu("BAD_MOTION_MT_constraint", icon="ADD")
        for kind, index, entry in list_constraints(obj):
            if kind != "path":
                _draw_entry(layout.column(align=True), entry, kind, index)


def _draw_entry(column: UILayout, entry: PropertyGroup, kind: str, index: int) -> None:
    row = column.row(align=True)
    if kind == "pins":
        row.prop(entry, "limb", text="", icon="PINNED")
    else:
        row.label(text=name_kind(kind, entry).title())
    row.prop(entry, "target", text="")
    remove = row.operator("bad_motion.remove_constraint", text="", icon="X")
    remove.kind, remove.index = kind, index
    if kind in ("pins", "looks") and entry.target and entry.target.type == "ARMATURE":
        column.prop_search(entry, "bone", entry.target.data, "bones", text="")
    row = column.row(align=True)
    for name in FRAME_FIELDS[kind]:
        row.prop(entry, name)
    if kind in ("waypoints", "seats"):
        row.prop(entry, "face", text="", icon="FORWARD")
    _draw_action(column, entry)


def _draw_action(layout: UILayout, entry: PropertyGroup) -> None:
    if entry.action:
        layout.prop(entry, "action")


def _add_settings_column(layout: UILayout) -> UILayout:
    layout.use_property_split, layout.use_property_decorate = True, False
    return layout.column()


class BAD_MOTION_PT_output(_Subpanel, Panel):
    bl_label = "Output"

    def draw(self, context: Context) -> None:
        settings, column = context.scene.bad_motion, _add_settings_column(self.layout)
        for name in ("destination", "root_motion", "speed", "direction", "loop", "once", "mirror"):
            column.prop(settings, name)
        column.prop(settings, "fit_length", text="Natural Length")
        column.separator()
        for name in ("plant_feet", "thin"):
            column.prop(settings, name)
        if settings.thin:
            column.prop(settings, "precision")
        if settings.thin and settings.is_property_set("tolerance"):
            column.prop(settings, "tolerance")
        column.prop(settings, "show_overlays", text="Overlays")
        self.layout.operator("bad_motion.apply_motion", text="Apply Motion File...", icon="IMPORT")


class BAD_MOTION_PT_bone_map(_Subpanel, Panel):
    bl_label = "Bone Map"

    def draw(self, context: Context) -> None:
        obj: Object = find_armature(context)
        layout = self.layout
        stored = bool(obj.bad_motion_bones.version)
        row = layout.row(align=True)
        row.operator("bad_motion.find_bones" if stored else "bad_motion.edit_bone_map")
        row.operator("bad_motion.load_bone_map", text="", icon="FILEBROWSER")
        row.operator("bad_motion.save_bone_map", text="", icon="FILE_TICK")
        bones: BoneMap = {}
        try:
            bones = rig.find_bone_map(obj)
        except BadMotionError as error:
            runtime.paragraph(layout, str(error), icon="ERROR")

        column = layout.column(align=True)
        for slot, label in LABELS.items():
            if stored or slot in bones:
                split = column.split(factor=0.42)
                split.label(text=label.title())
                if stored:
                    split.prop_search(obj.bad_motion_bones, slot, obj.data, "bones", text="")
                else:
                    split.label(text=bones[slot], icon="BONE_DATA", translate=False)


class BAD_MOTION_PT_sampling(_Subpanel, Panel):
    bl_label = "Sampling"

    def draw(self, context: Context) -> None:
        settings, column = context.scene.bad_motion, _add_settings_column(self.layout)
        column.prop(settings, "take_count")
        column.prop(settings, "custom_sampling", text="Custom")
        column = column.column()
        column.active = settings.custom_sampling
        for name in ADJUSTABLE:
            column.prop(settings, name)


register, unregister = bpy.utils.register_classes_factory(
    [kind for name, kind in globals().items() if name.startswith("BAD_MOTION_")]
)
