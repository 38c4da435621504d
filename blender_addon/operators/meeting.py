"""Meet: two characters face to face with their hands joined, as ordinary waypoints and pins."""

from math import atan2, pi

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Object, Operator
from mathutils import Vector

from bad_core.errors import BadMotionError

from .. import rig
from ..properties.cast import find_cast
from ..properties.character import find_blocks, open_for_change
from .base import ArmatureOperator
from .constraints import SpanFields, add_marker, find_object

# Metres from the middle of the clasp, for a character of our own figure's size.
# Forearms cross the body to it, so each wrist stays to its own side for the palms to meet.
_HIPS_BACK, _WRIST_BACK, _WRIST_ASIDE, _WRIST_HEIGHT = 0.42, 0.055, 0.062, 1.04
_SHAKE = 0.04  # up, and down
_SHAKES_A_SECOND, _MOST_SHAKES = 2.2, 3


class BAD_MOTION_OT_meet(SpanFields, ArmatureOperator, Operator):
    bl_idname = "bad_motion.meet"
    bl_label = "Meet"
    bl_description = (
        "Have the two selected characters stand face to face with their hands joined, "
        "for two seconds from the current frame"
    )

    target: StringProperty(
        name="Target",
        description="The other character; otherwise the other selected one",
        options={"SKIP_SAVE"},
    )
    location: FloatVectorProperty(
        name="Location",
        description="The spot on the floor between them; otherwise halfway",
        subtype="XYZ",
        options={"SKIP_SAVE"},
    )
    hand: EnumProperty(
        name="Hand",
        description="The hand that each gives",
        items=(("RIGHT", "Right", ""), ("LEFT", "Left", "")),
        options={"SKIP_SAVE"},
    )
    shake: BoolProperty(
        name="Shake",
        description="Move the joined hands up and down",
        default=True,
        options={"SKIP_SAVE"},
    )

    def act(self, context: Context, obj: Object) -> None:
        from bad_core.retarget.transforms import scale_of

        pair = [obj, find_object(self.target)] if self.target else find_cast(context)
        if len(set(pair)) != 2 or pair[1].type != "ARMATURE":
            raise BadMotionError("Select the two characters that are to meet.")
        start, end = self.read_span(seconds=2)
        if end <= start:
            raise BadMotionError(f"The end frame ({end}) must come after the start ({start}).")
        stands = [rig.find_placement(each, [start]).matrix for each in pair]
        here, there = (Vector(matrix[:3, 3]) for matrix in stands)
        sizes = [float(scale_of(matrix)) for matrix in stands]
        characters = [open_for_change(each) for each in pair]

        placed = self.properties.is_property_set("location")
        spot = add_marker("Meeting", self.location if placed else (here + there) / 2)
        spot.empty_display_type = "ARROWS"
        spot.empty_display_size = 0.3 * sizes[0]
        spot.rotation_euler.z = atan2(*(here - there).yx) - pi / 2
        height, right = _WRIST_HEIGHT * sum(sizes) / 2, 1 if self.hand == "RIGHT" else -1
        # The first stands on the +Y side, facing along -Y, with its right hand toward -X.
        for each, character, size, side in zip(pair, characters, sizes, (1, -1), strict=True):
            stand = add_marker(f"{each.name} Stand", (0, side * _HIPS_BACK * size, 0), spot)
            stand.rotation_euler.z = pi * (side < 0)
            for frame in (start, end):
                waypoint = character.waypoints.add()
                waypoint.target, waypoint.frame, waypoint.face = stand, frame, True
            wrist = (-side * right * _WRIST_ASIDE * size, side * _WRIST_BACK * size, height)
            pin = character.pins.add()
            pin.limb, pin.frame_start, pin.frame_end = f"{self.hand.lower()}_wrist", start, end
            pin.target = add_marker(f"{each.name} Hand", wrist, spot)
            pin.target.empty_display_size = 0.03 * size
            if self.shake:
                _key_shake(pin.target, start, end, _SHAKE * min(sizes))
        for each, other in zip(pair, reversed(pair), strict=True):
            look = each.bad_motion.looks.add()
            look.target, look.frame_start, look.frame_end = other, start, end
            if not find_blocks(each, start, end, "ALL"):
                block = each.bad_motion.blocks.add()
                block.prompt, block.frame_start, block.frame_end = "shakes hands", start, end


def _key_shake(hand: Object, start: int, end: int, reach: float) -> None:
    """A few shakes in the middle of the span, keyed as a delta so that the empty can be moved."""
    import numpy as np

    from ..keys import Curve, write_curves

    frames, fps = np.arange(start, end + 1), rig.scene_fps(bpy.context.scene)
    turns = (frames - frames.mean()) / fps * _SHAKES_A_SECOND
    half = min(turns[-1], _MOST_SHAKES / 2 + 0.25)
    heights = reach * np.sin(2 * pi * turns) * np.cos(pi / 2 * (turns / half).clip(-1, 1))
    write_curves(hand, frames, [Curve("delta_location", 2, "Shake", heights * min(half, 1))])
