"""A character's path, waypoints and pins, turned into the generator's constraints."""

import re
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Action, Object, PropertyGroup

from bad_core.constraints import Constraint, Path, Pin, Waypoint
from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT

from .. import rig
from ..keys.strips import list_playing_strips
from ..properties.character import LIMBS, find_constraints
from ..rig.evaluated_pose import sample_target
from .context_frames import ContextFrames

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
    warnings: list[str] = field(default_factory=list)
    _used: list[tuple[str, int]] = field(default_factory=list)

    def build(self) -> list[Constraint]:
        """Those on the window's new frames. An entry whose target is gone is an error."""
        for pin in self.obj.bad_motion.pins:
            if pin.frame_end < pin.frame_start:
                raise BadMotionError(
                    f"The {_pin_words(pin)[0]} {_pin_words(pin)[1]} ends before it starts."
                )
        character, found = self.obj.bad_motion, []
        if character.path and character.path_end <= character.path_start:
            raise BadMotionError(
                f"The path '{character.path.name}' must end after its start frame, "
                f"{character.path_start}."
            )
        builders = {"waypoints": self._waypoint, "pins": self._pin, "path": self._path}
        for kind, index, entry in find_constraints(self.obj, self.window.start, self.window.end):
            if self._belongs_elsewhere(entry.action):
                self.warnings.append(
                    f"The constraints of the action '{entry.action.name}' were left out. "
                    "Clear their Action field to use them here."
                )
            else:
                self._used.append((kind, index))
                found += builders[kind](entry)
        return found

    def assign_to(self, action: Action) -> None:
        """Note which action the constraints were used in, so that they don't steer other clips."""
        for kind, index, entry in find_constraints(self.obj, self.window.start, self.window.end):
            if (kind, index) in self._used and entry.action not in self._playing():
                entry.action = action

    def _playing(self) -> list[Action]:
        data = self.obj.animation_data
        found = [data and data.action, *(strip.action for strip in list_playing_strips(self.obj))]
        return [action for action in found if action]

    def _belongs_elsewhere(self, action: Action | None) -> bool:
        if action is None:
            return False
        if self.new_action:  # The same prompt again is another try at the same clip.
            return re.sub(r"\.\d+$", "", action.name) != self.new_action[:63]
        # An action that was unlinked with no fake user has been thrown away.
        return bool(action.use_fake_user) and action not in self._playing()

    def _waypoint(self, waypoint: PropertyGroup) -> list[Constraint]:
        frame, window = waypoint.frame, self.window
        name = _name("waypoint", waypoint.target, f"at frame {frame}")
        (matrix,) = self._matrices(waypoint.target, [frame])
        x, z = self.placement.to_motion(matrix[:3, 3])[_GROUND].tolist()
        if frame not in window.seams:
            heading = self.placement.heading_to_motion(-matrix[:3, 1]) if waypoint.face else None
            return [Waypoint(frame - window.opening, x, z, heading, name)]
        miss = np.linalg.norm(self._joint("pelvis", frame)[_GROUND] - (x, z))
        if miss > _MET and not self.in_place:
            raise BadMotionError(_on_seam(name, frame))
        return []

    def _pin(self, pin: PropertyGroup) -> list[Constraint]:
        kind, when = _pin_words(pin)
        name, window = _name(kind, pin.target, when), self.window
        for frame in window.seams:
            if max(pin.frame_start, window.start) <= frame <= min(pin.frame_end, window.end):
                (place,) = self._places(pin.target, [frame])
                if np.linalg.norm(self._joint(pin.limb, frame) - place) > _MET:
                    self.warnings.append(_on_seam(name, frame))
        if not (frames := _within(window, pin.frame_start, pin.frame_end)):
            return []
        start, stop = frames.start - window.opening, frames.stop - window.opening
        return [Pin(pin.limb, start, stop, self._places(pin.target, list(frames)), name)]

    def _path(self, character: PropertyGroup) -> list[Constraint]:
        """The stretch of the path that is covered during the window, at an even pace."""
        curve, start, end = character.path, character.path_start, character.path_end
        window = self.window
        frames = _within(window, start, end)
        if len(frames) < 2:
            return []
        name = _name("path", curve, f"from frame {start} to {end}")
        (matrix,) = self._matrices(curve, [bpy.context.scene.frame_current])
        points = _curve_points(curve) @ matrix[:3, :3].T + matrix[:3, 3]
        points = self.placement.to_motion(points)[:, _GROUND]
        along = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1))
        near, far = np.interp([frames[0], frames[-1]], [start, end], [0, along[-1]])
        marks = [near, *along[(along > near) & (along < far)], far]
        stretch = np.column_stack([np.interp(marks, along, axis) for axis in points.T])
        return [Path(stretch, frames.start - window.opening, frames.stop - window.opening, name)]

    def _matrices(self, target: Object, frames: list[int]) -> Array:
        return sample_target(self.obj, target, frames, self.placement.space)

    def _places(self, target: Object, frames: list[int]) -> Array:
        return self.placement.to_motion(self._matrices(target, frames)[:, :3, 3])

    def _joint(self, joint: str, frame: int) -> Array:
        return np.asarray(
            rig.read_motion(self.obj, [frame], self.placement).joints[0, JOINT[joint]]
        )


def _on_seam(name: str, frame: int) -> str:
    return (
        f"Frame {frame} joins the animation around the range and keeps its pose, which does not "
        f"meet {name}. Widen the range past that frame."
    )


def _pin_words(pin: PropertyGroup) -> tuple[str, str]:
    limb = next(label for joint, label, _ in LIMBS if joint == pin.limb).lower()
    return f"{limb} pin", f"from frame {pin.frame_start} to {pin.frame_end}"


def _within(window: ContextFrames, start: int, end: int) -> range:
    return range(max(start, window.first), min(end, window.last) + 1)


def _name(kind: str, target: Object | None, when: str) -> str:
    if target is None or not (target.users_scene or target.library):
        raise BadMotionError(f"The {kind} {when} has no target in the scene. Set or remove it.")
    return f"the {kind} '{target.name}' {when}"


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
