"""The panel's settings. Operators take the same names, and use the panel's for those not given."""

from dataclasses import dataclass, field
from functools import partial
from math import radians
from typing import Any

from bpy import props
from bpy.types import PropertyGroup

from bad_core.model.config import ADJUSTABLE

MAX_SEED = 2**31 - 1
# Not animatable, and not remembered from one call of an operator to the next.
_Bool, _Enum, _Float, _Int, _String = (
    partial(getattr(props, f"{kind}Property"), options={"SKIP_SAVE"})
    for kind in ("Bool", "Enum", "Float", "Int", "String")
)


@dataclass(frozen=True)
class Options:
    """The settings that one task runs with, apart from its prompts."""

    destination: str
    root_motion: str
    plant_feet: bool
    tolerance: float
    """How far a bone may turn from the motion in editable curves, in radians; 0 sets no limit."""
    precision: float = 0.0
    """How far a joint may stray in editable curves, in metres; 0 keys every frame."""
    edit: bool = False
    """Arrive where the existing animation resumes. Otherwise the motion ends wherever it leads."""
    loop: bool = False
    once: bool = False
    mirror: bool = False
    speed: float | None = None
    """Of this character, in the scene's units a second."""
    direction: float | None = None
    part: tuple[str, ...] | None = None
    layered: bool = False
    """The part is that of a block, which lies over other blocks."""
    hands: tuple[str, str] = ("auto", "auto")
    keep_key_poses: bool = True
    takes: int = 1
    sampling: dict[str, Any] = field(default_factory=dict)

    @property
    def stands_alone(self) -> bool:
        """Whether the motion has a start of its own, and does not flow out of what is there."""
        return self.loop or self.once or self.mirror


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
        name="Editable Curves",
        description="Key the whole body on the same few frames, with Bezier curves, "
        "in place of a key on every frame",
    )
    precision: _Float(
        name="Within (cm)",
        description="How far a joint may stray from the motion, in centimetres. "
        "Planted feet stray a third as far",
        default=1.5,
        min=0.1,
        max=20,
        precision=1,
        step=10,
    )
    tolerance: _Float(
        name="Tolerance",
        description="How far a bone may turn from the motion in editable curves",
        subtype="ANGLE",
        default=radians(0.5),
        min=radians(0.01),
        max=radians(20),
        step=10,
    )


_SAMPLERS = (
    ("CBS", "Confidence", "Settle the surest moments first (CBS)"),
    ("OAAS", "Random Order", "Settle the moments in a random order (OAAS)"),
)
# A .blend stores only the values that were changed, so these defaults are part of its format.
_SAMPLING_FIELDS: dict[str, dict[str, Any]] = {
    "sampler": {"default": "OAAS", "items": _SAMPLERS},
    "guidance": {"default": 4, "min": 1, "max": 10},
    "temperature": {"default": 0.8, "min": 0, "max": 2},
    "passes": {"default": 16, "min": 1, "max": 49},
}


class SamplingFields:
    __annotations__ = {
        name: {str: _Enum, float: _Float, int: _Int}[kind](
            name=name.title(), description=effect.capitalize(), **_SAMPLING_FIELDS[name]
        )
        for name, (kind, effect) in ADJUSTABLE.items()
    }


_HANDS = (
    ("AUTO", "Automatic", "Follow the prompt. Fingers that you have keyed there are left alone"),
    ("RELAXED", "Relaxed", "Loosely curled fingers"),
    ("FIST", "Fist", "A closed hand"),
    ("OPEN", "Open", "A flat hand"),
    ("POINT", "Point", "A fist with the index finger out"),
    ("GRIP", "Grip", "Fingers around a handle"),
    ("KEEP", "Leave Alone", "Give the fingers no keys"),
)
HAND_FIELDS: dict[str, dict[str, Any]] = {
    f"{side}_hand": {
        "name": f"{side.title()} Hand",
        "description": f"What the fingers of the {side} hand do",
        "items": _HANDS,
    }
    for side in ("left", "right")
}


class GenerateFields(KeyingFields, SamplingFields):
    prompt: _String(
        name="Prompt",
        description="What the character does, in plain English. "
        "With none, Inpaint makes a plain in-between",
    )
    frame_end: _Int(name="End", description="Last frame to animate", default=96)
    fit_length: _Bool(
        name="Fit Length",
        description="When generating, choose an end frame that suits the prompt. "
        "A loop is then one cycle",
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
    once: _Bool(
        name="One-Off",
        description="Leave the idle pose, do the action once, and return to that pose",
    )
    mirror: _Bool(name="Mirror", description="Swap left and right")
    speed: _Float(
        name="Speed",
        description="How fast the character travels. 0 is the prompt's own pace",
        unit="VELOCITY",
        min=0,
        soft_max=8,
        step=10,
    )
    direction: _Float(
        name="Direction",
        description="Which way the character travels, in degrees from straight ahead: "
        "90 is to its left, -90 to its right. 0 is the prompt's own way",
        min=-180,
        max=180,
        step=1500,
        precision=0,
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
    left_hand: _Enum(**HAND_FIELDS["left_hand"])
    right_hand: _Enum(**HAND_FIELDS["right_hand"])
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


class PolishFields:
    falloff: _Int(
        name="Falloff",
        description="Frames over which a tweak fades on each side. "
        "With 0, as many as the motion needs to stay smooth",
        min=0,
        max=1000,
    )
    smoothing: _Float(
        name="Smoothing",
        description="Wobbles shorter than about this many frames are removed",
        default=4,
        min=1,
        max=60,
        precision=1,
    )


class SceneProperties(GenerateFields, PolishFields, PropertyGroup):
    version: _Int()
    live: _Bool(
        name="Live",
        description="Bend the take while you drag a waypoint, a pin, a seat or the hips' trail",
        default=True,
    )
    ghost_key_poses: _Bool(name="Key Poses", description="Draw a ghost in each of your key poses")
    ghost_takes: _Bool(
        name="Other Takes", description="While you choose a variation, draw the others as ghosts"
    )
    show_overlays: _Bool(
        name="Show Overlays",
        description="Draw blocks and constraints in the timeline, and the trail in the viewport",
        default=True,
    )
