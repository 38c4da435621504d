"""Adding and removing what a generation must meet: key poses, waypoints, pins, seats, looks."""

from collections.abc import Sequence
from itertools import count

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Object, Operator, PropertyGroup
from mathutils import Vector

from bad_core.errors import BadMotionError

from .. import rig
from ..properties.cast import MARKER
from ..properties.character import open_for_change, remove_entry
from ..properties.entries import LIMBS
from .base import ArmatureOperator

# Metres, for a character of our own figure's size.
_SEAT_HEIGHT, _EYE_HEIGHT = 0.45, 1.55


def add_marker(name: str, place: Sequence[float], parent: Object | None = None) -> Object:
    """An empty, numbered as a person would if the name is taken."""
    names = (f"{name} {number}" if number > 1 else name for number in count(1))
    marker = bpy.data.objects.new(next(n for n in names if n not in bpy.data.objects), None)
    marker.location, marker.parent = place, parent
    marker.empty_display_type, marker.empty_display_size = "SPHERE", 0.08
    marker[MARKER], marker.show_name = True, parent is None
    bpy.context.scene.collection.objects.link(marker)
    return marker


def find_object(name: str) -> Object:
    if name not in bpy.context.scene.objects:
        raise BadMotionError(f"The scene has no object called '{name}'.")
    return bpy.context.scene.objects[name]


class SpanFields:
    frame_start: IntProperty(name="Start", description="First frame", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="Last frame", options={"SKIP_SAVE"})

    def read_span(self: Operator, seconds: float) -> tuple[int, int]:
        """By default, that long from the current frame."""
        scene, given = bpy.context.scene, self.properties.is_property_set
        start = self.frame_start if given("frame_start") else scene.frame_current
        usual = start + round(seconds * rig.scene_fps(scene)) - 1
        return start, self.frame_end if given("frame_end") else usual


class _BoneField:
    bone: StringProperty(
        name="Bone",
        description="A bone of the target, if that is another character",
        options={"SKIP_SAVE"},
    )

    def check_bone(self: Operator) -> None:
        if self.bone and not self.target:
            raise BadMotionError(f"Name the character whose bone '{self.bone}' is, as the target.")
        if self.bone and not ((pose := find_object(self.target).pose) and self.bone in pose.bones):
            raise BadMotionError(f"'{self.target}' has no bone called '{self.bone}'.")


class _TargetOperator(ArmatureOperator):
    target: StringProperty(
        name="Target",
        description="An existing object; otherwise an empty is added",
        options={"SKIP_SAVE"},
    )
    location: FloatVectorProperty(
        name="Location",
        description="Where the empty is added",
        subtype="XYZ",
        options={"SKIP_SAVE"},
    )
    properties: Operator

    def add_entry(
        self, obj: Object, kind: str, name: str, place: Sequence[float], selected: bool = False
    ) -> PropertyGroup:
        """Its target is the one named; else with `selected` another selected object; else new."""
        entries, placed = (
            getattr(open_for_change(obj), kind),
            self.properties.is_property_set("location"),
        )
        others = [
            other
            for other in bpy.context.view_layer.objects.selected
            if obj not in (other, other.parent, other.find_armature()) and not other.get(MARKER)
        ]
        if self.target:
            target = find_object(self.target)
        elif selected and others and not placed:
            target = others[0]
        else:
            target = add_marker(name, self.location if placed else place)
        entry = entries.add()
        entry.target = target
        return entry


class BAD_MOTION_OT_add_waypoint(_TargetOperator, Operator):
    bl_idname = "bad_motion.add_waypoint"
    bl_label = "Add Waypoint"
    bl_description = "Have the character be at the 3D cursor on the current frame"

    frame: IntProperty(name="Frame", description="When to be there", options={"SKIP_SAVE"})

    def act(self, context: Context, obj: Object) -> None:
        scene, given = context.scene, self.properties.is_property_set("frame")
        waypoint = self.add_entry(obj, "waypoints", "Waypoint", scene.cursor.location)
        waypoint.frame = self.frame if given else scene.frame_current


class BAD_MOTION_OT_add_pin(SpanFields, _BoneField, _TargetOperator, Operator):
    bl_idname = "bad_motion.add_pin"
    bl_label = "Add Pin"
    bl_description = "Hold a hand or foot where it is now, for a second from the current frame"

    limb: EnumProperty(name="Limb", description="The hand or foot to hold", items=LIMBS)

    def act(self, context: Context, obj: Object) -> None:
        from bad_core.motion.skeleton import JOINT

        self.check_bone()
        now = context.scene.frame_current
        placement = rig.find_placement(obj, [now])
        joints = rig.read_motion(obj, [now], placement).joints
        place = placement.to_world(joints[0, JOINT[self.limb]])
        limb = next(label for joint, label, _ in LIMBS if joint == self.limb)
        pin = self.add_entry(obj, "pins", f"{limb} Pin", place.tolist())
        pin.limb, pin.bone = self.limb, self.bone
        pin.frame_start, pin.frame_end = self.read_span(seconds=1)


class BAD_MOTION_OT_add_seat(SpanFields, _TargetOperator, Operator):
    bl_idname = "bad_motion.add_seat"
    bl_label = "Add Seat"
    bl_description = (
        "Be seated from the current frame on the other selected object, or over the 3D cursor"
    )

    def act(self, context: Context, obj: Object) -> None:
        place = _raise_off_floor(obj, context.scene.cursor.location, _SEAT_HEIGHT)
        seat = self.add_entry(obj, "seats", "Seat", place, selected=True)
        seat.frame_start, seat.frame_end = self.read_span(seconds=3)


class BAD_MOTION_OT_add_look_at(SpanFields, _BoneField, _TargetOperator, Operator):
    bl_idname = "bad_motion.add_look_at"
    bl_label = "Add Look At"
    bl_description = (
        "Look from the current frame at the other selected object or character, "
        "or over the 3D cursor"
    )

    def act(self, context: Context, obj: Object) -> None:
        self.check_bone()
        place = _raise_off_floor(obj, context.scene.cursor.location, _EYE_HEIGHT)
        look = self.add_entry(obj, "looks", "Look", place, selected=True)
        look.bone = self.bone
        look.frame_start, look.frame_end = self.read_span(seconds=2)


def _raise_off_floor(obj: Object, point: Vector, height: float) -> Sequence[float]:
    """A point that is off the character's floor was put there on purpose."""
    placement = rig.find_placement(obj, [bpy.context.scene.frame_current])
    x, y, z = placement.to_motion(point)
    return list(placement.to_world((x, height if abs(y) < 0.1 else y, z)))


class BAD_MOTION_OT_remove_constraint(ArmatureOperator, Operator):
    bl_idname = "bad_motion.remove_constraint"
    bl_label = "Remove"
    bl_description = "Remove this, with the empty that was added for it"

    kind: EnumProperty(
        items=[(kind, kind.title(), "") for kind in ("waypoints", "pins", "seats", "looks")]
    )
    index: IntProperty(min=0)

    def act(self, _context: Context, obj: Object) -> None:
        entries = getattr(open_for_change(obj), self.kind)
        if self.index >= len(entries):
            raise BadMotionError(f"'{obj.name}' has only {len(entries)} {self.kind}.")
        target = entries[self.index].target
        remove_entry(obj, self.kind, self.index)
        # Its one remaining user is the collection that it is in.
        while target and target.get(MARKER) and target.users <= 1 and not target.children:
            target, spent = target.parent, target
            bpy.data.objects.remove(spent)


class BAD_MOTION_OT_mark_key_pose(ArmatureOperator, Operator):
    bl_idname = "bad_motion.mark_key_pose"
    bl_label = "Mark Key Pose"

    release: BoolProperty(name="Release", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: Context, properties: Operator) -> str:
        if properties.release:
            return "Let the next generation replace your keys on the current frame"
        return "Keep the animation's pose on the current frame through later generations"

    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        keyed = obj.animation_data and obj.animation_data.action
        return None if keyed else "Pose the character and insert keys, or generate, first."

    def act(self, context: Context, obj: Object) -> None:
        from ..keys.key_poses import mark_key_pose, release_key_pose

        change = release_key_pose if self.release else mark_key_pose
        change(obj, rig.find_keyed_bones(obj), context.scene.frame_current)
