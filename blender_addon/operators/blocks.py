"""Adding, retyping, retiming and removing prompt blocks."""

from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from bad_core.errors import BadMotionError

from .. import rig
from ..properties.cast import find_armature
from ..properties.character import (
    PARTS,
    active_block,
    find_blocks,
    open_for_change,
    remove_entry,
)
from .base import ArmatureOperator, TaskOperator

_NEW_BLOCK_SECONDS = 3


class _OnActiveBlock(ArmatureOperator):
    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        return None if active_block(obj) else "Pick a block first."


class _PromptDialog:
    prompt: StringProperty(
        name="Prompt", description="What the character does in the block", options={"SKIP_SAVE"}
    )

    def ask(self, context: Context) -> set[str]:
        return set(context.window_manager.invoke_props_dialog(self, width=360))

    def draw(self: Operator, _context: Context) -> None:
        self.layout.activate_init = True
        self.layout.prop(self, "prompt", text="", placeholder="What does the character do?")


class BAD_MOTION_OT_add_block(_PromptDialog, ArmatureOperator, Operator):
    bl_idname = "bad_motion.add_block"
    bl_label = "Add Block"
    bl_description = "Add a prompt block in the first free frames from the playhead on"

    frame_start: IntProperty(name="Start", description="First frame", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="Last frame", options={"SKIP_SAVE"})
    part: EnumProperty(
        name="Body Part", description="What the block animates", items=PARTS, options={"SKIP_SAVE"}
    )

    def draw(self, context: Context) -> None:
        super().draw(context)
        self.layout.prop(self, "part", text="")

    def invoke(self, context: Context, _event: Event) -> set[str]:
        return self.ask(context)

    def act(self, context: Context, obj: Object) -> None:
        scene, given, part = context.scene, self.properties.is_property_set, self.part
        start = self.frame_start if given("frame_start") else scene.frame_current
        while not given("frame_start") and (taken := find_blocks(obj, start, start + 1, part)):
            start = max(block.frame_end for block in taken) + 1
        end = start + round(_NEW_BLOCK_SECONDS * rig.scene_fps(scene)) - 1
        end = min([end, *(block.frame_start - 1 for block in find_blocks(obj, start, end, part))])
        end = self.frame_end if given("frame_end") else end
        if end <= start or find_blocks(obj, start, end, part):
            raise BadMotionError(f"A block needs two or more free frames from frame {start} on.")
        character = open_for_change(obj)
        block = character.blocks.add()
        block.prompt, block.seed, block.part = self.prompt, scene.bad_motion.seed, part
        block.frame_start, block.frame_end = start, end
        character.active_block = len(character.blocks) - 1


class BAD_MOTION_OT_retype_block(_PromptDialog, _OnActiveBlock, Operator):
    bl_idname = "bad_motion.retype_block"
    bl_label = "Retype Block"
    bl_description = "Change the active block's prompt"

    def invoke(self, context: Context, _event: Event) -> set[str]:
        obj: Object = find_armature(context)
        self.prompt = obj.bad_motion.blocks[obj.bad_motion.active_block].prompt
        return self.ask(context)

    def act(self, _context: Context, obj: Object) -> None:
        character = open_for_change(obj)
        character.blocks[character.active_block].prompt = self.prompt


class BAD_MOTION_OT_retime_block(_OnActiveBlock, Operator):
    bl_idname = "bad_motion.retime_block"
    bl_label = "Retime Block"
    bl_description = "Move or stretch the active block with its keys. What follows it ripples"

    frame_start: IntProperty(name="Start", description="New first frame", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="New last frame", options={"SKIP_SAVE"})

    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        if (block := active_block(obj)) and block.joints:
            return "A block for a part has no keys of its own. Set its frames, and generate."
        return super().find_obstacle(obj) or TaskOperator.find_obstacle(obj)

    def invoke(self, context: Context, _event: Event) -> set[str]:
        obj: Object = find_armature(context)
        block = obj.bad_motion.blocks[obj.bad_motion.active_block]
        self.frame_start, self.frame_end = block.frame_start, block.frame_end
        return set(context.window_manager.invoke_props_dialog(self, confirm_text="Retime"))

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.retiming import plan_block, retime

        block = obj.bad_motion.blocks[obj.bad_motion.active_block]
        start, end = (
            getattr(self if self.properties.is_property_set(name) else block, name)
            for name in ("frame_start", "frame_end")
        )
        for warning in retime(obj, plan_block(obj, block, start, end)):
            self.report({"WARNING"}, warning)


class BAD_MOTION_OT_remove_block(_OnActiveBlock, Operator):
    bl_idname = "bad_motion.remove_block"
    bl_label = "Remove Block"
    bl_description = "Remove the active block. Its keys stay"

    def act(self, _context: Context, obj: Object) -> None:
        character = open_for_change(obj)
        remove_entry(obj, "blocks", character.active_block)
        character.active_block = max(character.active_block - 1, 0)
