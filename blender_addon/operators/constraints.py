"""Adding and removing what a generation must meet: key poses, waypoints and pins."""

from collections.abc import Sequence

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Object, Operator

from bad_core.errors import BadMotionError

from .. import rig
from ..properties.character import LIMBS, open_for_change, remove_entry
from .base import ArmatureOperator

_MARKER = "bad_motion_marker"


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

    def given(self, name: str, otherwise: int) -> int:
        return getattr(self, name) if self.properties.is_property_set(name) else otherwise

    def target_object(self, context: Context, name: str, place: Sequence[float]) -> Object:
        if self.target:
            if self.target not in context.scene.objects:
                raise BadMotionError(f"The scene has no object called '{self.target}'.")
            return context.scene.objects[self.target]
        marker = bpy.data.objects.new(name, None)
        marker.location = self.location if self.properties.is_property_set("location") else place
        marker.empty_display_type, marker.empty_display_size = "SPHERE", 0.08
        marker.show_name = marker[_MARKER] = True
        context.scene.collection.objects.link(marker)
        return marker


class BAD_MOTION_OT_add_waypoint(_TargetOperator, Operator):
    bl_idname = "bad_motion.add_waypoint"
    bl_label = "Add Waypoint"
    bl_description = "Have the character be at the 3D cursor on the current frame"

    frame: IntProperty(name="Frame", description="When to be there", options={"SKIP_SAVE"})

    def act(self, context: Context, obj: Object) -> None:
        character = open_for_change(obj)
        target = self.target_object(context, "Waypoint", context.scene.cursor.location)
        waypoint = character.waypoints.add()
        waypoint.target, waypoint.frame = target, self.given("frame", context.scene.frame_current)


class BAD_MOTION_OT_add_pin(_TargetOperator, Operator):
    bl_idname = "bad_motion.add_pin"
    bl_label = "Add Pin"
    bl_description = "Hold a hand or foot where it is now, for a second from the current frame"

    limb: EnumProperty(name="Limb", description="The hand or foot to hold", items=LIMBS)
    frame_start: IntProperty(name="Start", description="First frame", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="Last frame", options={"SKIP_SAVE"})

    def act(self, context: Context, obj: Object) -> None:
        from bad_core.motion.skeleton import JOINT

        character, now = open_for_change(obj), context.scene.frame_current
        placement = rig.find_placement(obj, [now])
        joints = rig.read_motion(obj, [now], placement).joints
        place = placement.to_world(joints[0, JOINT[self.limb]])
        target = self.target_object(context, "Pin", place.tolist())
        pin = character.pins.add()
        pin.limb, pin.target, pin.frame_start = self.limb, target, self.given("frame_start", now)
        second = round(rig.scene_fps(context.scene))
        pin.frame_end = self.given("frame_end", pin.frame_start + second - 1)


class BAD_MOTION_OT_remove_constraint(ArmatureOperator, Operator):
    bl_idname = "bad_motion.remove_constraint"
    bl_label = "Remove"
    bl_description = "Remove this, with the empty that was added for it"

    kind: EnumProperty(items=(("waypoints", "Waypoint", ""), ("pins", "Pin", "")))
    index: IntProperty(min=0)

    def act(self, _context: Context, obj: Object) -> None:
        entries = getattr(open_for_change(obj), self.kind)
        if self.index >= len(entries):
            raise BadMotionError(f"'{obj.name}' has only {len(entries)} {self.kind}.")
        target = entries[self.index].target
        remove_entry(obj, self.kind, self.index)
        # Its one remaining user is the collection that it is in.
        if target and target.get(_MARKER) and target.users <= 1 and not target.children:
            bpy.data.objects.remove(target)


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
