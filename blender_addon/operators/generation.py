"""Generate, Inpaint and Variations, over a range or over prompt blocks, and choosing a take."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty
from bpy.types import Context, Object, Operator

from bad_core.errors import BadMotionError
from bad_core.model.config import ADJUSTABLE

from .. import rig
from ..jobs.runner import Outcome, Steps
from ..properties.cast import find_cast
from ..properties.character import active_block
from ..properties.settings import HAND_FIELDS, MAX_SEED, GenerateFields, Options
from .base import ArmatureOperator, TaskOperator

_WHOLE_BODY_ONLY = {
    "loop": "A loop",
    "once": "A one-off move",
    "mirror": "Mirroring",
    "speed": "A speed",
    "direction": "A direction",
}


class _GenerateOperator(TaskOperator, GenerateFields):
    def read_options(self, obj: Object, **changes: Any) -> Options:
        custom, given = self.option("custom_sampling"), self.properties.is_property_set
        sampling = {name: self.option(name) for name in ADJUSTABLE if custom or given(name)}
        if "sampler" in sampling:
            sampling["sampler"] = sampling["sampler"].lower()
        part = changes.pop("part", None) or read_part(obj, self.option("part"))
        keep = self.option("keep_key_poses")
        for name, noun in _WHOLE_BODY_ONLY.items() if part else ():
            if changes.get(name):
                label = self.properties.bl_rna.properties[name].name
                raise BadMotionError(
                    f"{noun} needs the whole body. Turn {label} off, or choose Whole Body."
                )
        changes.setdefault("hands", tuple(self.option(name).lower() for name in HAND_FIELDS))
        if self.option("part") == "SELECTED":  # A selected wrist does not bring its fingers.
            changes["hands"] = tuple("keep" if c == "auto" else c for c in changes["hands"])
        return replace(
            self.read_keying(), part=part, keep_key_poses=keep, sampling=sampling, **changes
        )

    def read_clip(self) -> dict[str, Any]:
        """The options that only a new motion has. A zero in the panel leaves it to the prompt."""
        clip = {name: self.option(name) for name in _WHOLE_BODY_ONLY}
        aimed = clip["direction"] or self.properties.is_property_set("direction")
        return clip | {"speed": clip["speed"] or None} | ({} if aimed else {"direction": None})

    def read_end(self) -> int | None:
        """None where the length is to suit the prompt."""
        fit, given = self.option("fit_length"), self.properties.is_property_set
        if not given("fit_length"):
            fit = (fit or given("frame_start")) and not given("frame_end")
        return None if fit else self.option("frame_end")

    def generate(self, obj: Object, end: int | None, **changes: Any) -> Steps[Outcome]:
        prompt, start, seed = map(self.option, ("prompt", "frame_start", "seed"))
        return _generate(obj, prompt, start, end, seed, self.read_options(obj, **changes))


def _generate(
    obj: Object, prompt: str, start: int, end: int | None, seed: int, options: Options
) -> Steps[Outcome]:
    from ..jobs.generation import generate_range

    seed = min(seed, MAX_SEED - options.takes + 1)  # Each take's seed must fit its property.
    return generate_range(obj, prompt, start, end, seed, options)


def read_part(obj: Object, part: str) -> tuple[str, ...] | None:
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

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        return self.generate(obj, self.read_end(), **self.read_clip())


class BAD_MOTION_OT_inpaint(_GenerateOperator, Operator):
    bl_idname = "bad_motion.inpaint"
    bl_label = "Inpaint"
    bl_description = (
        "Redo the range so that it flows out of and into the animation around it. "
        "With no prompt, make a plain in-between"
    )

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        return self.generate(obj, self.option("frame_end"), edit=True)


class BAD_MOTION_OT_variations(_GenerateOperator, Operator):
    bl_idname = "bad_motion.variations"
    bl_label = "Variations"
    bl_description = (
        "Make several takes of the range at once, joined to the animation around it, "
        "and choose among them while they play"
    )

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        clip, takes = self.read_clip(), self.option("take_count")
        new_clip = any(clip.values()) or self.option("destination") == "NEW"
        return self.generate(obj, self.read_end(), edit=not new_clip, takes=takes, **clip)


class BAD_MOTION_OT_generate_blocks(_GenerateOperator, Operator):
    bl_idname = "bad_motion.generate_blocks"
    bl_label = "Generate Blocks"
    bl_description = "Generate every unlocked block of the selected characters, each as a sequence"

    @classmethod
    def find_obstacle(cls, _obj: Object) -> str | None:
        cast = cls.list_cast(bpy.context)
        obstacles = map(super().find_obstacle, cast)
        return next(filter(None, obstacles), None) if cast else "Add a block first."

    @classmethod
    def list_cast(cls, context: Context) -> list[Object]:
        return [obj for obj in find_cast(context) if obj.bad_motion.blocks]

    def task(self, context: Context, obj: Object) -> Steps[Outcome]:
        from ..jobs.generation import generate_blocks

        return generate_blocks(self.list_cast(context), self.read_options(obj))


class BAD_MOTION_OT_redo_block(_GenerateOperator, Operator):
    bl_idname = "bad_motion.redo_block"
    bl_label = "Redo Block"

    as_takes: BoolProperty(name="As Takes", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: Context, properties: Operator) -> str:
        action = "Make several takes of" if properties.as_takes else "Generate"
        return f"{action} the active block alone. Its neighbours stay as they are"

    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        if (block := active_block(obj)) is None:
            return "Pick a block first."
        return "The block is locked." if block.locked else super().find_obstacle(obj)

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        block = obj.bad_motion.blocks[obj.bad_motion.active_block]
        # With nothing changed, the same seed would only give the same motion again.
        seed = (block.seed + block.up_to_date) % MAX_SEED
        if self.properties.is_property_set("seed"):
            seed = self.seed
        takes = self.option("take_count") if self.as_takes else 1
        options = self.read_options(
            obj,
            edit=True,
            takes=takes,
            hands=block.hands,
            part=block.joints,
            layered=bool(block.joints),
        )
        return _generate(obj, block.prompt, block.frame_start, block.frame_end, seed, options)


class _TakeOperator(ArmatureOperator):
    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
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
    def find_obstacle(cls, obj: Object) -> str | None:
        chosen = obj.bad_motion.takes.shown
        return super().find_obstacle(obj) or (None if chosen else "Show the take to keep first.")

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
