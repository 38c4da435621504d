"""What is stored with each character: its prompt blocks, constraints and undecided takes."""

from collections.abc import Sequence
from functools import partial

import bpy
from bpy import props
from bpy.types import Action, Collection, Context, Object, PropertyGroup

from bad_core.errors import BadMotionError

from ..redraw import redraw
from .cast import find_armature
from .entries import LIMBS, find_constraints
from .fingerprint import fingerprint, fingerprint_poses
from .settings import HAND_FIELDS, MAX_SEED

VERSION = 2
# Without these flags a library override forgets the values when the file is reopened.
_Bool, _Enum, _Int, _Pointer, _String = (
    partial(getattr(props, f"{kind}Property"), options=set(), override={"LIBRARY_OVERRIDABLE"})
    for kind in ("Bool", "Enum", "Int", "Pointer", "String")
)
_Collection = partial(props.CollectionProperty, override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"})

# The widest first, which is the order in which they lie over each other.
PARTS = (
    ("ALL", "Whole Body", "Animate every body bone"),
    ("LOWER_BODY", "Lower Body", "The hips and legs, over what the other blocks do"),
    ("UPPER_BODY", "Upper Body", "The spine, head and arms, over what the other blocks do"),
    ("LEFT_ARM", "Left Arm", "The left arm, over what the other blocks do"),
    ("RIGHT_ARM", "Right Arm", "The right arm, over what the other blocks do"),
    ("HEAD_AND_NECK", "Head", "The head and neck, over what the other blocks do"),
)


def _redraw(_owner: PropertyGroup, _context: Context) -> None:
    redraw()


class FrameFields:
    frame_start: _Int(name="Start", description="First frame", default=1, update=_redraw)
    frame_end: _Int(name="End", description="Last frame", default=48, update=_redraw)


class BlockProperties(FrameFields, PropertyGroup):
    prompt: _String(
        name="Prompt",
        description="What the character does in this block. With none, it is an in-between",
        update=_redraw,
    )
    seed: _Int(
        name="Seed", description="The seed that this block is generated with", min=0, max=MAX_SEED
    )
    part: _Enum(
        name="Body Part", description="What this block animates", items=PARTS, update=_redraw
    )
    left_hand: _Enum(**HAND_FIELDS["left_hand"], update=_redraw)
    right_hand: _Enum(**HAND_FIELDS["right_hand"], update=_redraw)
    locked: _Bool(
        name="Lock",
        description="Keep this block's animation: nothing is generated over it",
        update=_redraw,
    )
    model: _String(name="Model", description="The model that generated this block")
    made_with: _String()
    made_through: _String()
    """The fingerprint of its constraints at the time. Version 1 stored none."""
    made_through_poses: _String()

    @property
    def hands(self) -> tuple[str, str]:
        return self.left_hand.lower(), self.right_hand.lower()

    @property
    def joints(self) -> tuple[str, ...] | None:
        return None if self.part == "ALL" else (self.part.lower(),)

    @property
    def inputs(self) -> str:
        """Automatic hands and the whole body go unsaid, as in the blocks that version 1 stored."""
        words = "" if self.hands == ("auto", "auto") else f"{self.left_hand} {self.right_hand} "
        words += f"{self.part} " if self.joints else ""
        return f"{words}{self.frame_start} {self.frame_end} {self.seed} {self.prompt.strip()}"

    def mark_generated(self, posed: bool = True) -> None:
        """With `posed` off it is known to hold no key poses, which saves looking."""
        self.made_with, self.made_through = self.inputs, self.constraints
        self.made_through_poses = self.poses if posed else ""

    @property
    def up_to_date(self) -> bool:
        return self.matches(self.poses)

    def matches(self, poses: str) -> bool:
        """`up_to_date` for drawing code, which remembers the slow `poses`."""
        same = (self.made_through, self.made_through_poses) == (self.constraints, poses)
        return bool(self.made_with == self.inputs and (same or not self.made_through))

    @property
    def poses(self) -> str:
        return fingerprint_poses(self.id_data, self.frame_start, self.frame_end)

    @property
    def constraints(self) -> str:
        found = find_constraints(self.id_data, self.frame_start, self.frame_end)
        return fingerprint(self.id_data, ((kind, entry) for kind, _, entry in found))


class ActionField:
    action: _Pointer(
        type=Action,
        name="Action",
        description="The action that this was used in. It does not steer others",
    )


class WaypointProperties(ActionField, PropertyGroup):
    target: _Pointer(type=Object, name="Target", description="The object that the hips pass over")
    frame: _Int(name="Frame", description="When the character is there", update=_redraw)
    face: _Bool(
        name="Face",
        description="Face along the target's -Y axis there, not the way that the character goes",
    )


class BoneField:
    bone: _String(name="Bone", description="A bone of the target, if that is another character")


class PinProperties(ActionField, BoneField, FrameFields, PropertyGroup):
    limb: _Enum(name="Limb", description="The hand or foot to hold", items=LIMBS, update=_redraw)
    target: _Pointer(
        type=Object, name="Target", description="The object that is held. It may be animated"
    )


class SeatProperties(ActionField, FrameFields, PropertyGroup):
    target: _Pointer(type=Object, name="Target", description="The object that is sat on")
    face: _Bool(
        name="Face",
        description="Face along the target's -Y axis, not the way that its shape suggests",
    )


class LookProperties(ActionField, BoneField, FrameFields, PropertyGroup):
    target: _Pointer(
        type=Object,
        name="Target",
        description="The object or character that is looked at. It may be animated",
    )


class TakeProperties(PropertyGroup):
    action: _Pointer(type=Action)
    slot: _String()
    seed: _Int()


class TakesProperties(PropertyGroup):
    actions: _Collection(type=TakeProperties)
    shown: _Int()
    edited: _Pointer(type=Action)
    backup: _Pointer(type=Action)
    original: _Pointer(type=Action)
    destination: _String()
    state: _String()
    """JSON. With the four above, it is a `keys.destinations.ActionEdit`."""
    title: _String()
    before: _String()
    """Only version 1 set this and `title`. `keys.migration` reads them."""
    model: _String()
    request: _String()
    """JSON: the range, prompt and hands, for the block that keeping a take records."""


def _is_curve(_character: PropertyGroup, obj: Object) -> bool:
    return bool(obj.type == "CURVE")


def _time_path(character: PropertyGroup, context: Context) -> None:
    character.action = None
    if character.path_start == character.path_end:
        settings = context.scene.bad_motion
        character.path_start, character.path_end = settings.frame_start, settings.frame_end


class CharacterProperties(ActionField, PropertyGroup):
    """Its own `action` is that of the path."""

    version: _Int()
    blocks: _Collection(type=BlockProperties)
    active_block: _Int(name="Block", description="The block being edited", update=_redraw)
    waypoints: _Collection(type=WaypointProperties)
    pins: _Collection(type=PinProperties)
    seats: _Collection(type=SeatProperties)
    looks: _Collection(type=LookProperties)
    ground: _Pointer(
        type=Collection,
        name="Ground",
        description="What the character walks on and goes round: floors, stairs and furniture",
        update=_redraw,
    )
    path: _Pointer(
        type=Object,
        name="Path",
        description="A curve for the character to follow, facing the way that it goes",
        poll=_is_curve,
        update=_time_path,
    )
    path_start: _Int(name="Start", description="When the character is at the start of the path")
    path_end: _Int(name="End", description="When the character reaches the end of the path")
    takes: props.PointerProperty(type=TakesProperties, override={"LIBRARY_OVERRIDABLE"})


def check_version(obj: Object) -> None:
    if max(obj.bad_motion.version, bpy.context.scene.bad_motion.version) > VERSION:
        raise BadMotionError(
            f"The settings for '{obj.name}' were saved by a newer BAD Motion. Update the add-on."
        )


def open_for_change(obj: Object) -> CharacterProperties:
    check_version(obj)
    migrate_blocks(obj)
    for stored in (obj, bpy.context.scene):
        if stored.is_editable:
            stored.bad_motion.version = VERSION
    character: CharacterProperties = obj.bad_motion
    return character


def migrate_blocks(obj: Object) -> None:
    """Version 1 did not note a block's constraints, so they are taken to be the present ones."""
    character, data = obj.bad_motion, obj.animation_data
    action = character.takes.original if character.takes.before else data and data.action
    for block in character.blocks if character.version == 1 and obj.is_editable else ():
        if block.made_with and not block.made_through:
            block.made_through, block.made_through_poses = block.constraints, block.poses
            for _, _, entry in find_constraints(obj, block.frame_start, block.frame_end):
                entry.action = action


def remove_entry(obj: Object, kind: str, index: int) -> None:
    try:
        getattr(open_for_change(obj), kind).remove(index)
    except TypeError:
        raise BadMotionError(
            f"'{obj.name}' has this from its library file, and an override can't remove it. "
            "Remove it there."
        ) from None


def active_block(obj: Object) -> BlockProperties | None:
    blocks, index = obj.bad_motion.blocks, obj.bad_motion.active_block
    return blocks[index] if 0 <= index < len(blocks) else None


def find_fields(context: Context) -> PropertyGroup:
    """What the panel's prompt, range and seed belong to: with Blocks open, the active block."""
    obj = context.window_manager.bad_motion_blocks and find_armature(context)
    return (obj and active_block(obj)) or context.scene.bad_motion


def find_blocks(obj: Object, start: int, end: int, part: str = "") -> list[BlockProperties]:
    """Those on these frames, for one of `PARTS` or for any."""
    blocks = (block for block in obj.bad_motion.blocks if part in ("", block.part))
    return [block for block in blocks if block.frame_start <= end and block.frame_end >= start]


def record_block(
    obj: Object,
    start: int,
    end: int,
    prompt: str,
    seed: int,
    model: str,
    hands: Sequence[str],
    posed: bool = True,
    joints: tuple[str, ...] | None = None,
) -> None:
    """Note how a range was made, unless that would break up or unlock the blocks that are there.

    Only the whole body leaves a new block behind.
    """
    character, covered = open_for_change(obj), find_blocks(obj, start, end)
    found = [block for block in covered if block.joints == joints]
    for block in covered if joints is None else ():
        if block.joints:  # Its keys have been written over.
            block.made_with = ""
    # A block takes in a gap of one frame before it, which is too short to be an in-between.
    same = [b for b in found if b.frame_start - start in (0, 1) and b.frame_end == end]
    if not found and joints is None:
        block = character.blocks.add()
        block.frame_start, block.frame_end = start, end
        character.active_block = len(character.blocks) - 1
    elif found and found == same and not found[0].locked:
        block = found[0]
    else:
        return
    block.prompt, block.seed, block.model = prompt, seed, model
    block.left_hand, block.right_hand = (choice.upper() for choice in hands)
    block.mark_generated(posed)
