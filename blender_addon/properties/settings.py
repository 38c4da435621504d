"""The panel's settings. Operators take the same names, and use the panel's for those not given."""

from functools import partial
from math import radians

from bpy import props
from bpy.types import PropertyGroup

MAX_SEED = 2**31 - 1
# Not animatable, and not remembered from one call of an operator to the next.
_Bool, _Enum, _Float, _Int, _String = (
    partial(getattr(props, f"{kind}Property"), options={"SKIP_SAVE"})
    for kind in ("Bool", "Enum", "Float", "Int", "String")
)


class KeyingFields:
    frame_start: _Int(name="Start", description="First frame to animate", default=1)
    destination: _Enum(
        name="Keys Go To",
        description="Where the new keys are put",
        items=(
            ("CURRENT", "Current Action", "Replace the range in the action that is playing"),
            ("NEW", "New Action", "Make an action named after the prompt, and keep the old one"),
            ("STRIP", "NLA Strip", "Put a strip over the range, above the existing animation"),
        ),
    )
    root_motion: _Enum(
        name="Root Motion",
        description="What carries the character across the floor",
        items=(
            (
                "AUTO",
                "Automatic",
                "The root bone if there is one, else the hips. "
                "An edit keeps what the animation uses",
            ),
            ("ROOT", "Root Bone", "The root bone stays level and carries travel and heading"),
            ("HIPS", "Hips", "The hips travel; the root bone and the object stay"),
            ("OBJECT", "Object", "The armature object carries travel and heading"),
            ("IN_PLACE", "In Place", "No travel; the hips still bob and sway"),
        ),
    )
    plant_feet: _Bool(
        name="Plant Feet",
        description="Hold planted feet still on this character's own legs",
        default=True,
    )
    thin: _Bool(
        name="Thin Keys",
        description="Write a few Bezier keys that are easy to edit, in place of one on every frame",
    )
    tolerance: _Float(
        name="Tolerance",
        description="How far a bone may stray from the motion when keys are thinned",
        subtype="ANGLE",
        default=radians(0.5),
        min=radians(0.01),
        max=radians(20),
        step=10,
    )


class GenerateFields(KeyingFields):
    prompt: _String(
        name="Prompt",
        description="What the character does, in plain English. "
        "With none, Inpaint makes a plain in-between",
    )
    frame_end: _Int(name="End", description="Last frame to animate", default=96)
    fit_length: _Bool(
        name="Fit Length",
        description="When generating, choose an end frame that suits the prompt",
    )
    seed: _Int(
        name="Seed",
        description="The same seed repeats a result; another gives another take",
        min=0,
        max=MAX_SEED,
    )
    loop: _Bool(
        name="Loop",
        description="Generate a seamless cycle, whose last frame repeats its first",
    )
    take_count: _Int(
        name="Takes", description="How many variations to make at once", default=4, min=2, max=16
    )
    part: _Enum(
        name="Bones",
        description="Which bones get new keys. The others keep theirs",
        items=(
            ("ALL", "Whole Body", "Animate every body bone"),
            ("SELECTED", "Selected", "Redo only the bones that are selected in Pose Mode"),
            ("UPPER_BODY", "Upper Body", "Redo the spine, head and arms, and keep the legs"),
            ("LOWER_BODY", "Lower Body", "Redo the hips and legs, and keep the upper body"),
        ),
    )
    keep_key_poses: _Bool(
        name="Keep Key Poses",
        description="Pass through the poses that you keyed inside the range. "
        "When off, those keys are replaced",
        default=True,
    )
    custom_sampling: _Bool(
        name="Custom Sampling",
        description="Use the settings below in place of the model's own",
    )
    sampler: _Enum(
        name="Sampler",
        description="The order in which the model fills in the motion",
        items=(
            ("CBS", "Confidence", "Settle the surest moments first (CBS)"),
            ("OAAS", "Random Order", "Settle the moments in a random order (OAAS)"),
        ),
        default="OAAS",
    )
    guidance: _Float(
        name="Guidance",
        description="Higher follows the prompt more strictly, with less variety; 1 is off",
        default=4,
        min=1,
        max=10,
    )
    temperature: _Float(
        name="Temperature",
        description="Higher gives more surprising motion; 0 always takes the likeliest",
        default=0.8,
        min=0,
        max=2,
    )
    passes: _Int(
        name="Passes",
        description="How many times the model refines the motion. More takes longer",
        default=16,
        min=1,
        max=49,
    )


class SceneProperties(GenerateFields, PropertyGroup):
    version: _Int()
    show_overlays: _Bool(
        name="Show Overlays",
        description="Draw blocks, key poses and pins in the timeline, and the path in the viewport",
        default=True,
    )
