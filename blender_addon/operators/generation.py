"""Generate, Inpaint and Variations, over a range or over prompt blocks, and choosing a take."""

from dataclasses import replace

from bpy.props import BoolProperty, IntProperty
from bpy.types import Context, Object, Operator

from bad_core.errors import BadMotionError

from .. import rig
from ..jobs.options import Request, Step
from ..jobs.runner import Outcome, Steps
from ..properties.character import active_block
from ..properties.settings import MAX_SEED, GenerateFields
from .base import ArmatureOperator, TaskOperator


class _GenerateOperator(TaskOperator, GenerateFields):
    def requests(self, obj: Object) -> list[Request]:
        raise NotImplementedError

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        from ..jobs.generation import animate

        return animate(obj, self.requests(obj))

    def request(self, obj: Object) -> Request:
        """What the options ask for, apart from those that only Generate heeds."""
        prompt, start, end, seed = map(self.option, ("prompt", "frame_start", "frame_end", "seed"))
        sampling = {
            name: self.option(name)
            for name in ("sampler", "guidance", "temperature", "passes")
            if self.option("custom_sampling") or self.properties.is_property_set(name)
        }
        if "sampler" in sampling:
            sampling["sampler"] = sampling["sampler"].lower()
        return Request(
            (Step(prompt.strip(), start, end, seed),),
            self.keying(),
            joints=_joints(obj, self.option("part")),
            keep_key_poses=self.option("keep_key_poses"),
            sampling=sampling,
        )

    def fresh_request(self, obj: Object) -> Request:
        request, given = self.request(obj), self.properties.is_property_set
        if request.joints and self.option("loop"):
            raise BadMotionError(
                "A loop needs the whole body. Turn Loop off, or choose Whole Body."
            )
        fit = self.option("fit_length") or given("frame_start")
        fit = self.option("fit_length") if given("fit_length") else fit and not given("frame_end")
        return replace(request, loop=self.option("loop"), fit_length=fit)

    def with_takes(self, request: Request) -> Request:
        count, (step,) = self.option("take_count"), request.steps
        step = step._replace(seed=min(step.seed, MAX_SEED - count + 1))
        return replace(request, steps=(step,), takes=count)


def _joints(obj: Object, part: str) -> tuple[str, ...] | None:
    if part != "SELECTED":
        return None if part == "ALL" else (part.lower(),)
    # Blender 5 moved the selection from the bone to the pose bone.
    bones = [pose if hasattr(pose, "select") else pose.bone for pose in obj.pose.bones]
    joints = rig.find_moved_joints(obj, [bone.name for bone in bones if bone.select])
    if not joints:
        raise BadMotionError("No body bones are selected. Select the ones to redo in Pose Mode.")
    return tuple(joints)


class BAD_MOTION_OT_generate(_GenerateOperator, Operator):
    bl_idname = "bad_motion.generate"
    bl_label = "Generate"
    bl_description = (
        "Animate the range from the prompt, starting where the character is "
        "and passing through your key poses"
    )

    def requests(self, obj: Object) -> list[Request]:
        return [self.fresh_request(obj)]


class BAD_MOTION_OT_inpaint(_GenerateOperator, Operator):
    bl_idname = "bad_motion.inpaint"
    bl_label = "Inpaint"
    bl_description = (
        "Redo the range so that it flows out of and into the animation around it. "
        "With no prompt, make a plain in-between"
    )

    def requests(self, obj: Object) -> list[Request]:
        return [replace(self.request(obj), edit=True)]


class BAD_MOTION_OT_variations(_GenerateOperator, Operator):
    bl_idname = "bad_motion.variations"
    bl_label = "Variations"
    bl_description = (
        "Make several takes of the range at once, joined to the animation around it, "
        "and choose among them while they play"
    )

    def requests(self, obj: Object) -> list[Request]:
        request = self.fresh_request(obj)
        new_clip = request.loop or request.keying.destination == "NEW"
        return [self.with_takes(replace(request, edit=not new_clip))]


class BAD_MOTION_OT_generate_blocks(_GenerateOperator, Operator):
    bl_idname = "bad_motion.generate_blocks"
    bl_label = "Generate Blocks"
    bl_description = "Generate every unlocked block, as one sequence with transitions"

    @classmethod
    def obstacle(cls, obj: Object) -> str | None:
        return super().obstacle(obj) if obj.bad_motion.blocks else "Add a block first."

    def requests(self, obj: Object) -> list[Request]:
        from ..jobs.generation import requests_for_blocks

        return requests_for_blocks(obj, self.request(obj))


class BAD_MOTION_OT_redo_block(_GenerateOperator, Operator):
    bl_idname = "bad_motion.redo_block"
    bl_label = "Redo Block"

    as_takes: BoolProperty(name="As Takes", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: Context, properties: Operator) -> str:
        action = "Make several takes of" if properties.as_takes else "Generate"
        return f"{action} the active block alone. Its neighbours stay as they are"

    @classmethod
    def obstacle(cls, obj: Object) -> str | None:
        if (block := active_block(obj)) is None:
            return "Pick a block first."
        return "The block is locked." if block.locked else super().obstacle(obj)

    def requests(self, obj: Object) -> list[Request]:
        block = obj.bad_motion.blocks[obj.bad_motion.active_block]
        # With nothing changed, the same seed would only give the same motion again.
        seed = (block.seed + block.up_to_date) % MAX_SEED
        if self.properties.is_property_set("seed"):
            seed = self.seed
        step = Step(block.prompt.strip(), block.frame_start, block.frame_end, seed)
        request = replace(self.request(obj), steps=(step,), edit=True)
        return [self.with_takes(request) if self.as_takes else request]


class _TakeOperator(ArmatureOperator):
    @classmethod
    def obstacle(cls, obj: Object) -> str | None:
        if obj.animation_data and obj.animation_data.use_tweak_mode:
            return "Leave tweak mode first."
        return None if obj.bad_motion.takes.actions else "Make some variations first."


class BAD_MOTION_OT_show_take(_TakeOperator, Operator):
    bl_idname = "bad_motion.show_take"
    bl_label = "Show Take"
    # Looking is no edit: one undo takes all the variations back.
    bl_options: set[str] = set()

    number: IntProperty(name="Take", description="From 1; 0 is what was there before", min=0)

    @classmethod
    def description(cls, _context: Context, properties: Operator) -> str:
        return f"Play take {properties.number}" if properties.number else "Play the old animation"

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.output import show_take

        if self.number > (count := len(obj.bad_motion.takes.actions)):
            raise BadMotionError(f"There is no take {self.number}: there are {count}.")
        show_take(obj, self.number)


class BAD_MOTION_OT_keep_take(_TakeOperator, Operator):
    bl_idname = "bad_motion.keep_take"
    bl_label = "Keep"
    bl_description = "Keep the take that is playing, and delete the others"

    @classmethod
    def obstacle(cls, obj: Object) -> str | None:
        chosen = obj.bad_motion.takes.shown
        return super().obstacle(obj) or (None if chosen else "Show the take to keep first.")

    def act(self, context: Context, obj: Object) -> None:
        from ..jobs.output import keep_shown_take

        context.scene.bad_motion.seed = keep_shown_take(obj)


class BAD_MOTION_OT_discard_takes(_TakeOperator, Operator):
    bl_idname = "bad_motion.discard_takes"
    bl_label = "Discard"
    bl_description = "Delete all the takes, and go back to what was there. Keys that you set stay"

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.output import discard_takes

        for warning in discard_takes(obj):
            self.report({"WARNING"}, warning)
