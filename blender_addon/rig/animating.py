"""From a `Motion` to keys on an armature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object

from bad_core.constraints import Pin
from bad_core.motion.clip import Motion
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms
from bad_core.retarget.bends import bend_angles, bend_moves, convert_to_roll
from bad_core.retarget.figure import LEGS
from bad_core.retarget.posing import Poses

from ..keys import Curve, write_curves
from .binding import Binding, bind
from .carrying import Carriers
from .checking import foreseen, observed
from .controls import Follow
from .curves import CurveSet, transform_curves
from .existing import curves_by_path
from .performing import perform
from .placement import Placement
from .reading import body_in_world, placement_of, watched
from .rigify import ik_scale
from .sampling import Snapshot, scene_fps, scene_of, snapshots, space_on
from .solving import Solver
from .timing import Timing

_LEAST_MOVE = 2e-5  # metres on our own figure


@dataclass(frozen=True, eq=False)
class Keys:
    frames: Array
    curves: list[Curve]
    warnings: list[str]
    size: float
    """A metre on our own figure, in the armature's units."""
    hips: tuple[str, Array] | None
    """The hips' bone and the (frames, 4, 4) poses that the curves give it, if they decide that."""


def animate(
    obj: Object, motion: Motion, frame_start: int, frame_end: int | None = None, **options: Any
) -> Keys:
    """`compute_keys`, and write them."""
    keys = compute_keys(obj, motion, frame_start, frame_end, **options)
    keys.warnings.extend(write_curves(obj, keys.frames, keys.curves))
    return keys


def compute_keys(
    obj: Object,
    motion: Motion,
    frame_start: int,
    frame_end: int | None = None,
    *,
    root_motion: str = "AUTO",
    plant_feet: bool = True,
    placement: Placement | None = None,
    bones: Iterable[str] | None = None,
    motion_start: float | None = None,
    keep: Iterable[int] = (),
    pins: Sequence[Pin] = (),
    loop: bool = False,
    new_action: bool = False,
) -> Keys:
    """The curves that play `motion` on scene frames, both ends included. Nothing is written.

    Without a `placement` the motion starts where the character stands and faces. Its first frame
    plays at `motion_start`. `bones` names the joints to key. On the `keep` frames, inside the range
    or beside it, the present pose is met exactly. With `loop` the motion's last frame, which
    repeats its first, falls on `frame_end`. Keys for a `new_action` make no allowance for the
    object's own animation in the present one.
    """
    binding, joints = bind(obj), None if bones is None else list(bones)
    warnings = foreseen(obj, binding, joints)
    figure, fps = binding.figure, scene_fps(scene_of(obj))
    timing = Timing.of(motion, fps, frame_start, frame_end, motion_start, keep, loop)
    looked_at = sorted({frame_start, *timing.keep})
    space = placement.space if placement else space_on(obj, frame_start)
    shots = dict(zip(looked_at, snapshots(obj, looked_at, space), strict=True))
    existing = curves_by_path(obj)
    carriers = Carriers(obj, binding, timing, shots, existing, space)
    mode = carriers.mode(root_motion)
    if root_motion == "ROOT" and mode != "ROOT":
        warnings.append(f"'{obj.name}' has no root bone, so the hips carry the travel.")
    keys_hips = joints is None or "pelvis" in joints

    stage = placement or placement_of(obj, binding, *_watched(obj, binding, [shots[frame_start]]))
    kept = None
    if timing.keep:
        seen = _watched(obj, binding, [shots[frame] for frame in timing.keep])
        kept = stage.poses(figure, body_in_world(obj, binding, *seen))
    plant = plant_feet and keys_hips
    performance = perform(
        figure, motion, timing, stage, place=placement is None, plant=plant, kept=kept, pins=pins
    )
    if mode == "IN_PLACE" and not carriers.rides(mode):
        performance = performance.in_place()

    from_rig = np.linalg.inv(figure.to_rig)
    track = stage.matrix @ performance.track @ from_rig
    worlds, keys_object = carriers.worlds(mode, track, new_action)
    known = _wanted_poses(obj, binding, performance.poses, np.linalg.inv(worlds) @ stage.matrix)
    if mode == "ROOT":
        known[str(binding.root)] = carriers.root_poses(track, worlds)
    resting = {control.name for control in binding.controls if control.follow is Follow.REST}
    solver = Solver(obj, shots[frame_start], known, resting)

    size = float(transforms.scale_of(figure.to_rig))
    curves = CurveSet(obj, timing, shots, existing, carriers.seams(mode), _LEAST_MOVE * size)
    pose_bones = obj.pose.bones
    if keys_hips and keys_object:
        curves.add_object(carriers.object_bases(worlds))
    if keys_hips and mode == "ROOT":
        curves.add(pose_bones[binding.root], *solver.basis(str(binding.root)), travels=True)
    for control in binding.chosen(joints):
        bone = pose_bones[control.name]
        if control.follow is Follow.REST:
            curves.add_still(bone, np.eye(4))
            continue
        location, rotation = solver.basis(bone.name)
        if control.follow is Follow.ROLL:
            rotation = convert_to_roll(
                figure, control.joint, binding.rest(obj, bone.name), rotation
            )
            bends = bend_angles(figure, performance.poses, control.joint)
            curves.add_scale(bone, ik_scale(bone, *bends))
        else:
            curves.add_unstretched(bone, bears_weight=control.joint in LEGS)
        curves.add(bone, location, rotation, travels=bone.name == figure.rig.names[figure.bones[0]])
    # The body was posed on the understanding that whatever carries it holds still.
    for name in solver.held if keys_hips else ():
        if name == binding.root or transform_curves(existing, pose_bones[name]):
            basis = shots[frame_start].bases[pose_bones.find(name)]
            curves.add_still(pose_bones[name], basis, travels=name == binding.root)
    if joints is None:
        warnings += observed(obj, binding, known, curves.curves, timing.written)
    warnings += performance.warnings + curves.warnings()
    name = figure.rig.names[figure.bones[0]]
    # In place between travelling seams, the hips are eased far from where they were posed.
    decided = keys_hips and not (mode == "IN_PLACE" and timing.keep)
    hips = (name, known[name][timing.written]) if decided else None
    return Keys(timing.frames[timing.written], curves.curves, warnings, size, hips)


def _watched(obj: Object, binding: Binding, shots: list[Snapshot]) -> tuple[Array, Array]:
    picked = [obj.pose.bones.find(name) for name in watched(binding)]
    return np.array([s.world for s in shots]), np.array([s.poses[picked] for s in shots])


def _wanted_poses(
    obj: Object, binding: Binding, poses: Poses, to_armature: Array
) -> dict[str, Array]:
    """By name, the (frames, 4, 4) poses of the body's bones and of their controls."""
    figure = binding.figure
    moves, from_rig = poses.moves(figure), np.linalg.inv(figure.to_rig)
    by_bone = dict(zip(figure.linked, np.moveaxis(moves, 1, 0), strict=True))
    wanted = {figure.rig.names[bone]: move for bone, move in by_bone.items()}
    for control in binding.controls:
        if control.follow is Follow.BONE:
            wanted[control.name] = by_bone[control.leader]
        elif control.follow in (Follow.BEND, Follow.ROLL):
            wanted[control.name] = bend_moves(figure, poses, moves, control.joint)
    return {
        name: to_armature @ move @ (from_rig @ binding.rest(obj, name))
        for name, move in wanted.items()
    }
