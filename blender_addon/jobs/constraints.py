"""A character's path, waypoints, pins, seats and looks, turned into the generator's constraints."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Action, Object, PropertyGroup
from numpy.typing import ArrayLike

from bad_core.constraints import Constraint, LookAt, Path, Pin, Seat, Waypoint
from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT
from bad_core.request import chosen_joints
from bad_core.retarget import transforms

from .. import rig
from ..keys.coverage import find_animated_span, find_body_curves
from ..keys.strips import list_playing_strips
from ..properties.cast import find_carriers
from ..properties.entries import (
    find_constraints,
    list_constraints,
    name_kind,
    read_span,
    read_target,
)
from ..rig.evaluated_pose import sample, sample_target, visit
from .context_frames import ContextFrames
from .ground import check_on_floor
from .seats import find_seat_top

_GROUND = [0, 2]
_MET = 0.05  # metres


@dataclass
class SceneConstraints:
    """The character's constraints, as far as one request is concerned."""

    obj: Object
    window: ContextFrames
    placement: rig.Placement
    in_place: bool
    new_action: str | None
    """Its name, if the keys start an action afresh."""
    part: tuple[str, ...] | None = None
    layered: bool = False
    """It lies over blocks that have met the constraints, and meets only those of its own joints."""
    waiting: Collection[Object] = ()
    """Characters that are yet to be generated. Whatever targets them is left for later."""
    warnings: list[str] = field(default_factory=list)
    targets: dict[Constraint, Object] = field(default_factory=dict)
    """The object that each built constraint is on."""
    _used: list[tuple[str, int]] = field(default_factory=list)

    def build(self) -> list[Constraint]:
        """Those on the window's new frames. An entry whose target is gone is an error."""
        character, found = self.obj.bad_motion, []
        if character.path and character.path_end <= character.path_start:
            raise BadMotionError(
                f"The path '{character.path.name}' must end after its start frame, "
                f"{character.path_start}."
            )
        for kind, _, entry in list_constraints(self.obj):
            first, last = read_span(kind, entry)
            if last < first:
                raise BadMotionError(
                    f"The {name_kind(kind, entry)} {_when(kind, entry)} ends before it starts."
                )
        for kind, index, entry in find_constraints(self.obj, self.window.start, self.window.end):
            if self._belongs_elsewhere(entry.action):
                self.warnings.append(
                    f"The constraints of the action '{entry.action.name}' were left out. "
                    "Clear their Action field to use them here."
                )
            elif self._applies(kind, entry):
                self._used.append((kind, index))
                built = _BUILDERS[kind](self, entry, _name(kind, entry))
                self.targets |= dict.fromkeys(built, read_target(kind, entry))
                found += built
        return found + self._keep_start(found)

    def assign_to(self, action: Action) -> None:
        """Note which action the constraints were used in, so that they don't steer other clips."""
        for kind, index, entry in find_constraints(self.obj, self.window.start, self.window.end):
            if (kind, index) in self._used and entry.action not in _list_playing(self.obj):
                entry.action = action

    def _keep_start(self, found: list[Constraint]) -> list[Constraint]:
        """On a set, an opening that is redone starts where it did, and not inside the furniture."""
        obj, window = self.obj, self.window
        is_opening = window.joins == (False, True) and not (self.part or self.in_place)
        marks = (each for each in found if isinstance(each, Waypoint | Path | Pin | Seat))
        firsts = [each.frame if isinstance(each, Waypoint) else each.start for each in marks]
        if not (obj.bad_motion.ground and is_opening and all(firsts)):
            return []
        span = find_animated_span(obj, find_body_curves(obj, rig.find_keyed_bones(obj)))
        if not span or span[0] > window.first:
            return []
        x, _, z = self._joint("pelvis", window.first).tolist()
        return [Waypoint(0, x, z, name=f"the start at frame {window.first}")]

    def _applies(self, kind: str, entry: PropertyGroup) -> bool:
        if any(each in self.waiting for each in find_carriers(read_target(kind, entry))):
            return False
        joint = entry.limb if kind == "pins" else "head" if kind == "looks" else "pelvis"
        own_joints_only = self.layered or kind in ("seats", "looks")
        return bool(chosen_joints(self.part)[JOINT[joint]]) or not own_joints_only

    def _belongs_elsewhere(self, action: Action | None) -> bool:
        if action and self.new_action:  # The same prompt again is another try at the same clip.
            return re.sub(r"\.\d+$", "", action.name) != self.new_action[:63]
        return is_put_aside(self.obj, action)

    def _waypoint(self, waypoint: PropertyGroup, name: str) -> list[Constraint]:
        frame, window = waypoint.frame, self.window
        (matrix,) = self._matrices(waypoint.target, [frame])
        x, y, z = self.placement.to_motion(matrix[:3, 3]).tolist()
        if frame not in window.seams:
            heading = self.placement.heading_to_motion(-matrix[:3, 1]) if waypoint.face else None
            self.warnings += check_on_floor(self.obj, name, np.array([y]))
            return [Waypoint(frame - window.opening, x, z, heading, name, y=y)]
        miss = np.linalg.norm(self._joint("pelvis", frame)[_GROUND] - (x, z))
        if miss > _MET and not self.in_place:
            raise BadMotionError(_on_seam(name, frame))
        return []

    def _pin(self, pin: PropertyGroup, name: str) -> list[Constraint]:
        window = self.window
        for frame in window.seams:
            if max(pin.frame_start, window.start) <= frame <= min(pin.frame_end, window.end):
                (place,) = self._places(pin.target, pin.bone, [frame])
                if np.linalg.norm(self._joint(pin.limb, frame) - place) > _MET:
                    self.warnings.append(_on_seam(name, frame))
        if not (frames := _within(window, pin.frame_start, pin.frame_end)):
            return []
        start, stop = frames.start - window.opening, frames.stop - window.opening
        return [Pin(pin.limb, start, stop, self._places(pin.target, pin.bone, list(frames)), name)]

    def _seat(self, seat: PropertyGroup, name: str) -> list[Constraint]:
        window, placement, target = self.window, self.placement, seat.target
        if not (frames := _within(window, seat.frame_start, seat.frame_end)):
            return []
        comer = self._find_comer(seat.frame_start)
        size = float(transforms.scale_of(placement.matrix))
        (held,) = self._matrices(target, [frames.start])
        for _ in visit(self.obj, [frames.start], always=_is_animated(target)):
            world = np.array(target.matrix_world)
            top = find_seat_top(target, size, comer, -world[:3, 1] if seat.face else None)
        # They differ where the character rides on a parent.
        to_held = held @ np.linalg.pinv(world) if placement.space is not None else np.eye(4)
        point = placement.to_motion(transforms.apply(to_held, top.point))
        heading = None
        if top.facing is not None:
            heading = placement.heading_to_motion(to_held[:3, :3] @ top.facing)
        start, stop = frames.start - window.opening, frames.stop - window.opening
        return [Seat(start, stop, point, heading, name)]

    def _find_comer(self, frame: int) -> Array:
        """Where the character last had to be. It must not depend on which frames are redone."""
        character = self.obj.bad_motion
        passed = [(waypoint.frame, waypoint.target) for waypoint in character.waypoints]
        passed += [(seat.frame_end, seat.target) for seat in character.seats]
        if passed := [(last, target) for last, target in passed if target and last < frame]:
            return np.array(max(passed, key=lambda mark: mark[0])[1].matrix_world.translation)
        first = min([self.window.opening, *(b.frame_start for b in character.blocks)])
        return rig.find_placement(self.obj, [first]).matrix[:3, 3]

    def _look(self, look: PropertyGroup, name: str) -> list[Constraint]:
        window, target, bone = self.window, look.target, look.bone
        if not (frames := _within(window, look.frame_start, look.frame_end)):
            return []
        if character := (target if target.type == "ARMATURE" else target.find_armature()):
            if character == self.obj:
                raise BadMotionError(f"A character can't look at itself. Retarget {name}.")
            bone = bone if character == target else ""
            target, bone = character, bone or _find_head(character)
        middle = np.zeros(3) if bone else np.mean(target.bound_box, axis=0)
        places = self._places(target, bone, list(frames), middle)
        return [LookAt(frames.start - window.opening, frames.stop - window.opening, places, name)]

    def _path(self, character: PropertyGroup, name: str) -> list[Constraint]:
        """The stretch of the path that is covered during the window, at an even pace."""
        curve, start, end = character.path, character.path_start, character.path_end
        window = self.window
        frames = _within(window, start, end)
        if len(frames) < 2:
            return []
        (matrix,) = self._matrices(curve, [bpy.context.scene.frame_current])
        points = _curve_points(curve) @ matrix[:3, :3].T + matrix[:3, 3]
        points = self.placement.to_motion(points)
        self.warnings += check_on_floor(self.obj, name, points[:, 1])
        points = points[:, _GROUND]
        along = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1))
        near, far = np.interp([frames[0], frames[-1]], [start, end], [0, along[-1]])
        marks = [near, *along[(along > near) & (along < far)], far]
        stretch = np.column_stack([np.interp(marks, along, axis) for axis in points.T])
        return [Path(stretch, frames.start - window.opening, frames.stop - window.opening, name)]

    def _matrices(self, target: Object, frames: list[int]) -> Array:
        return sample_target(self.obj, target, frames, self.placement.space)

    def _places(
        self, target: Object, bone: str, frames: list[int], local: ArrayLike = (0, 0, 0)
    ) -> Array:
        matrices = self._matrices(target, frames)
        if bone and target.type == "ARMATURE":
            if bone not in target.pose.bones:
                raise BadMotionError(f"'{target.name}' has no bone called '{bone}'. Pick another.")
            matrices = matrices @ sample(target, frames, [bone])[1][:, 0]
        return self.placement.to_motion(matrices[:, :3, :3] @ local + matrices[:, :3, 3])

    def _joint(self, joint: str, frame: int) -> Array:
        return np.asarray(
            rig.read_motion(self.obj, [frame], self.placement).joints[0, JOINT[joint]]
        )


_BUILDERS = {
    "waypoints": SceneConstraints._waypoint,
    "pins": SceneConstraints._pin,
    "seats": SceneConstraints._seat,
    "looks": SceneConstraints._look,
    "path": SceneConstraints._path,
}


def is_put_aside(obj: Object, action: Action | None) -> bool:
    """Whether it is another clip. An action that was unlinked with no fake user was thrown away."""
    return bool(action and action.use_fake_user) and action not in _list_playing(obj)


def _list_playing(obj: Object) -> list[Action]:
    data = obj.animation_data
    found = [data and data.action, *(strip.action for strip in list_playing_strips(obj))]
    return [action for action in found if action]


def _is_animated(target: Object) -> bool:
    return any(each.animation_data for each in find_carriers(target))


def _find_head(character: Object) -> str:
    """Nothing for an armature that is no body."""
    try:
        return rig.find_bone_map(character).get("head", "")
    except BadMotionError:
        return ""


def _on_seam(name: str, frame: int) -> str:
    return (
        f"Frame {frame} joins the animation around the range and keeps its pose, which does not "
        f"meet {name}. Widen the range past that frame."
    )


def _when(kind: str, entry: PropertyGroup) -> str:
    first, last = read_span(kind, entry)
    return f"at frame {first}" if kind == "waypoints" else f"from frame {first} to {last}"


def _within(window: ContextFrames, start: int, end: int) -> range:
    return range(max(start, window.first), min(end, window.last) + 1)


def _name(kind: str, entry: PropertyGroup) -> str:
    noun, target, when = name_kind(kind, entry), read_target(kind, entry), _when(kind, entry)
    if target is None or not (target.users_scene or target.library):
        raise BadMotionError(f"The {noun} {when} has no target in the scene. Set or remove it.")
    return f"the {noun} '{target.name}' {when}"


def _curve_points(curve: Object) -> Array:
    """Points along the curve's centre line, in its own space, whatever its bevel or fill."""
    if curve.type != "CURVE" or len(curve.data.splines) != 1:
        raise BadMotionError(f"The path '{curve.name}' must be a curve with exactly one spline.")
    line = curve.data.copy()
    line.dimensions, line.bevel_mode, line.bevel_object = "3D", "ROUND", None
    line.bevel_depth = line.extrude = line.offset = 0
    line.splines[0].resolution_u = 24
    holder = bpy.data.objects.new("Path", line)
    points = [vertex.co[:] for vertex in holder.to_mesh().vertices]
    bpy.data.objects.remove(holder)
    bpy.data.curves.remove(line)
    if len(points) < 2:
        raise BadMotionError(f"The path '{curve.name}' needs at least two points.")
    if curve.data.splines[0].use_cyclic_u:
        points.append(points[0])
    return np.array(points)
