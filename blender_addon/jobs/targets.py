"""A character's path, waypoints and pins, turned into the generator's constraints."""

import bpy
import numpy as np
from bpy.types import Object

from bad_core.constraints import Constraint, Path, Pin, Waypoint
from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array

from .. import rig
from ..properties.staging import LIMBS
from .surroundings import Window

_GROUND = [0, 2]


def constraints_of(obj: Object, window: Window, placement: rig.Placement) -> list[Constraint]:
    """Those that fall on the window's new frames. An entry whose target is gone is an error."""
    staging = obj.bad_motion
    found: list[Constraint] = []
    for waypoint in staging.waypoints:
        if window.first <= waypoint.frame <= window.last:
            name = _name("waypoint", waypoint.target, f"at frame {waypoint.frame}")
            matrix = _world_matrices(waypoint.target, range(waypoint.frame, waypoint.frame + 1))[0]
            x, z = placement.to_motion(matrix[:3, 3])[_GROUND].tolist()
            heading = float(placement.heading_to_motion(-matrix[:3, 1])) if waypoint.face else None
            found.append(Waypoint(waypoint.frame - window.opening, x, z, heading, name))
    for pin in staging.pins:
        limb = next(label for joint, label, _ in LIMBS if joint == pin.limb).lower()
        when = f"from frame {pin.frame_start} to {pin.frame_end}"
        if pin.frame_end < pin.frame_start:
            raise BadMotionError(f"The {limb} pin {when} ends before it starts.")
        if frames := _within(window, pin.frame_start, pin.frame_end):
            name = _name(f"{limb} pin", pin.target, when)
            places = placement.to_motion(_world_matrices(pin.target, frames)[:, :3, 3])
            start, stop = frames.start - window.opening, frames.stop - window.opening
            found.append(Pin(pin.limb, start, stop, places, name))
    if staging.path:
        found += _path(obj, window, placement)
    return found


def _path(obj: Object, window: Window, placement: rig.Placement) -> list[Path]:
    """The stretch of the path that is covered during the window, at an even pace."""
    curve, start, end = obj.bad_motion.path, obj.bad_motion.path_start, obj.bad_motion.path_end
    if end <= start:
        raise BadMotionError(f"The path '{curve.name}' must end after its start frame, {start}.")
    frames = _within(window, start, end)
    if len(frames) < 2:
        return []
    name = _name("path", curve, f"from frame {start} to {end}")
    points = placement.to_motion(_curve_points(curve))[:, _GROUND]
    along = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1))
    near, far = np.interp([frames[0], frames[-1]], [start, end], [0, along[-1]])
    marks = [near, *along[(along > near) & (along < far)], far]
    stretch = np.column_stack([np.interp(marks, along, axis) for axis in points.T])
    return [Path(stretch, frames.start - window.opening, frames.stop - window.opening, name)]


def _within(window: Window, start: int, end: int) -> range:
    return range(max(start, window.first), min(end, window.last) + 1)


def _name(kind: str, target: Object | None, when: str) -> str:
    if target is None or not (target.users_scene or target.library):
        raise BadMotionError(f"The {kind} {when} has no target in the scene. Set or remove it.")
    return f"the {kind} '{target.name}' {when}"


def _world_matrices(target: Object, frames: range) -> Array:
    scene = bpy.context.scene
    if not (target.animation_data or target.constraints or target.parent or target.rigid_body):
        return np.tile(np.array(target.matrix_basis), (len(frames), 1, 1))
    now, matrices = (scene.frame_current, scene.frame_subframe), []
    for frame in frames:
        scene.frame_set(frame)
        matrices.append(np.array(target.matrix_world))
    scene.frame_set(now[0], subframe=now[1])
    return np.array(matrices)


def _curve_points(curve: Object) -> Array:
    """World points along the curve's centre line, whatever its bevel or fill."""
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
    now = bpy.context.scene.frame_current
    matrix = _world_matrices(curve, range(now, now + 1))[0]
    return np.asarray(np.array(points) @ matrix[:3, :3].T + matrix[:3, 3])
