"""Filling in the panel: a prompt, a new seed, or a range from the timeline."""

import json
import random
from functools import lru_cache
from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from bad_core.errors import BadMotionError
from bad_core.model.config import OFFERED_KINDS
from bad_core.paths import MODEL_CONFIG, base_place, model_place

from .. import runtime
from ..properties.cast import find_armature
from ..properties.character import active_block, find_fields
from ..redraw import redraw
from .base import ArmatureOperator, TaskOperator

_SOURCES = (
    ("KEYS", "Selected Keys", "From the first selected key to the last"),
    ("PREVIEW", "Preview Range", "The timeline's preview range"),
    ("BLOCK", "Active Block", "The frames of the block that was picked last"),
    ("SCENE", "Scene Range", "The scene's start and end frames"),
)


def _range_from(source: str, context: Context, obj: Object) -> tuple[int, int] | None:
    from ..keys.coverage import find_selected_span

    scene, block = context.scene, active_block(obj)
    if source == "KEYS":
        return find_selected_span(obj)
    if source == "PREVIEW" and scene.use_preview_range:
        return scene.frame_preview_start, scene.frame_preview_end
    if source == "BLOCK" and block:
        return block.frame_start, block.frame_end
    return (scene.frame_start, scene.frame_end) if source == "SCENE" else None


class BAD_MOTION_OT_set_range(ArmatureOperator, Operator):
    bl_idname = "bad_motion.set_range"
    bl_label = "Take Range From"
    bl_description = "Set the start and end frames from the timeline"

    source: EnumProperty(name="Source", description="Where the range comes from", items=_SOURCES)

    def act(self, context: Context, obj: Object) -> None:
        if (found := _range_from(self.source, context, obj)) is None:
            missing = {"KEYS": "Select keys on two frames", "PREVIEW": "Set a preview range"}
            raise BadMotionError(f"{missing.get(self.source, 'Pick a block')} first.")
        fields = context.scene.bad_motion
        fields.frame_start, fields.frame_end = found


class BAD_MOTION_OT_inpaint_selection(ArmatureOperator, Operator):
    bl_idname = "bad_motion.inpaint_selection"
    bl_label = "Inpaint"
    bl_description = "Redo the preview range, or else the selected keys, or else the active block"
    bl_options: set[str] = set()

    plain: BoolProperty(name="In-between", description="Use no prompt", options={"SKIP_SAVE"})

    find_obstacle = TaskOperator.find_obstacle

    def invoke(self, context: Context, _event: Event) -> set[str]:
        obj, settings = find_armature(context), context.scene.bad_motion
        ranges = (_range_from(source, context, obj) for source in ("PREVIEW", "KEYS", "BLOCK"))
        if (found := next(filter(None, ranges), None)) is None:
            self.report({"ERROR"}, "Select keys, set a preview range or pick a block first.")
            return {"CANCELLED"}
        settings.frame_start, settings.frame_end = found
        manager, text = context.window_manager, "In-between" if self.plain else "Inpaint"
        return set(manager.invoke_props_dialog(self, width=360, title=text, confirm_text=text))

    def draw(self, context: Context) -> None:
        settings = context.scene.bad_motion
        if not self.plain:
            self.layout.prop(settings, "prompt", text="", placeholder="No prompt: an in-between")
        row = self.layout.row(align=True)
        row.prop(settings, "frame_start")
        row.prop(settings, "frame_end")
        self.layout.prop(settings, "keep_key_poses")

    def act(self, _context: Context, _obj: Object) -> None:
        bpy.ops.bad_motion.inpaint("INVOKE_DEFAULT", True, **({"prompt": ""} if self.plain else {}))


class BAD_MOTION_OT_set_prompt(Operator):
    bl_idname = "bad_motion.set_prompt"
    bl_label = "Use Example"
    bl_description = "Put this example in the prompt field"
    bl_options = {"INTERNAL"}

    prompt: StringProperty(name="Prompt")

    def execute(self, context: Context) -> set[str]:
        find_fields(context).prompt = self.prompt
        return {"FINISHED"}


def list_actions(_owner: object = None, _context: object = None) -> list[tuple[str, str, str]]:
    """What the chosen model knows, as enum items."""
    config = base_place(model_place(runtime.preferred_model())) / MODEL_CONFIG
    taught = tuple(name for entry in runtime.list_taught() for name in entry.names)
    try:
        return _read_actions(config, config.stat().st_mtime_ns, taught)
    except (OSError, ValueError, AttributeError):  # The worker says what is wrong with a model.
        return []


@lru_cache(maxsize=1)  # It also keeps the items alive, which Blender needs.
def _read_actions(
    config: Path, _changed: int, taught: tuple[str, ...]
) -> list[tuple[str, str, str]]:
    actions = json.loads(config.read_bytes()).get("actions", {}) | dict.fromkeys(taught, "once")
    return [(name, name, "") for name, kind in sorted(actions.items()) if kind in OFFERED_KINDS]


class BAD_MOTION_OT_search_actions(Operator):
    bl_idname = "bad_motion.search_actions"
    bl_label = "Search Actions"
    bl_description = "Search what the model knows, and put your choice in the prompt field"
    bl_options = {"INTERNAL"}
    bl_property = "action"

    action: EnumProperty(name="Action", items=list_actions, options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, _context: Context) -> bool:
        cls.poll_message_set("This model has no list of its actions.")
        return bool(list_actions())

    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        find_fields(context).prompt = self.action
        redraw("UI")
        return {"FINISHED"}


class BAD_MOTION_OT_new_seed(Operator):
    bl_idname = "bad_motion.new_seed"
    bl_label = "New Seed"
    bl_description = "Pick another seed at random"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        find_fields(context).seed = random.randrange(100_000)
        return {"FINISHED"}
