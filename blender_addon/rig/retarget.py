"""From a `Motion` to keys on an armature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from bad_core.constraints import Pin
from bad_core.motion.clip import Motion
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT
from bad_core.request import Block, chosen_joints
from bad_core.retarget import transforms
from bad_core.retarget.bends import bend_angles, bend_moves, convert_to_roll
from bad_core.retarget.figure import LEGS
from bad_core.retarget.posing import Poses
from bad_core.terrain.mesh import Ground

from ..keys import Curve
from .binding import Binding, bind
from .channel_solver import ChannelSolver
from .controls import Follow
from .evaluated_pose import Snapshot, find_scene, read_parent_space, scene_fps, take_snapshots
from .fcurves import CurveSet, group_curves, pick_transform_curves
from .figure_poses import keep_in_place, pose_figure
from .finger_curves import compute_finger_curves
from .overrides import check_limbs_follow, check_overrides
from .placement import Placement, compute_body_frames, compute_placement, list_read_bones
from .rigify import compute_ik_scale
from .root_motion import RootMotion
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


def compute_keys(
    obj: Object,
    motion: Motion,
    frame_start: int,
    frame_end: int | None = None,
    *,
    root_motion: str = "AUTO",
    plant_feet: bool = True,
    placement: Placement | None = None,
    part: Sequence[str] | None = None,
    motion_start: float | None = None,
    keep: Iterable[int] = (),
    pins: Sequence[Pin] = (),
    loop: bool = False,
    new_action: bool = False,
    blocks: Sequence[Block] = (),
    ground: Ground | None = None,
) -> Keys:
    """The curves that play `motion` on scene frames, both ends included. Nothing is written.

    Without a `placement` the motion starts where the character stands and faces. Its first frame
    plays at `motion_start`. `part` names the joints to key. On the `keep` frames, inside the range
    or beside it, the present pose is met exactly. With `loop` the motion's last frame, which
    repeats its first, falls on `frame_end`. Keys for a `new_action` make no allowance for the
    object's own animation in the present one. `blocks`, on scene frames, say where fingers are left
    alone; without them, that is wherever the user has keyed them.
    """
    binding = bind(obj)
    warnings = check_overrides(obj, binding, part)
    figure, fps = binding.figure, scene_fps(find_scene(obj))
    timing = Timing.of(motion, fps, frame_start, frame_end, motion_start, keep, loop)
    looked_at = sorted({frame_start, *timing.keep})
    space = placement.space if placement else read_parent_space(obj, frame_start)
    shots = dict(zip(looked_at, take_snapshots(obj, looked_at, space), strict=True))
    existing = group_curves(obj)
    root = RootMotion(obj, binding, timing, shots, existing, space)
    mode = root.mode(root_motion)
    if root_motion == "ROOT" and mode != "ROOT":
        warnings.append(f"'{obj.name}' has no root bone, so the hips carry the travel.")
    keys_hips = bool(chosen_joints(part)[0])

    stage = placement or compute_placement(
        obj, binding, *_stack_snapshots(obj, binding, [shots[frame_start]])
    )
    kept = None
    if timing.keep:
        seen = _stack_snapshots(obj, binding, [shots[frame] for frame in timing.keep])
        kept = stage.poses(figure, compute_body_frames(obj, binding, *seen))
    plant = plant_feet and keys_hips
    poses, track, unreached = pose_figure(
        figure,
        motion,
        timing,
        stage,
        place=placement is None,
        plant=plant,
        kept=kept,
        pins=pins,
        ground=ground,
    )
    if mode == "IN_PLACE" and not root.rides(mode):
        poses = keep_in_place(figure, poses, timing)

    from_rig = np.linalg.inv(figure.to_rig)
    track = stage.matrix @ track @ from_rig
    worlds, keys_object = root.worlds(mode, track, new_action)
    known = _compute_poses(obj, binding, poses, np.linalg.inv(worlds) @ stage.matrix)
    if mode == "ROOT":
        known[str(binding.root)] = root.root_poses(track, worlds)
    resting = {control.name for control in binding.controls if control.follow is Follow.REST}
    solver = ChannelSolver(obj, shots[frame_start], known, resting)

    size = float(transforms.scale_of(figure.to_rig))
    curves = CurveSet(obj, timing, shots, existing, root.seams(mode), _LEAST_MOVE * size)
    pose_bones = obj.pose.bones
    if keys_hips and keys_object:
        curves.add_object(root.object_bases(worlds))
    if keys_hips and mode == "ROOT":
        curves.add(pose_bones[binding.root], *solver.basis(str(binding.root)), travels=True)
    for control in binding.choose_controls(part):
        bone = pose_bones[control.name]
        if control.follow is Follow.REST:
            curves.add_still(bone, np.eye(4))
            continue
        location, rotation = solver.basis(bone.name)
        if control.follow is Follow.ROLL:
            rotation = convert_to_roll(
                figure, control.joint, binding.rest(obj, bone.name), rotation
            )
            bends = bend_angles(figure, poses, control.joint)
            curves.add_scale(bone, compute_ik_scale(bone, *bends))
        else:
            curves.add_unstretched(bone, bears_weight=control.joint in LEGS)
        curves.add(bone, location, rotation, travels=bone.name == figure.rig.names[figure.bones[0]])
    # The body was posed on the understanding that whatever carries it holds still.
    for name in solver.held if keys_hips else ():
        if name == binding.root or pick_transform_curves(existing, pose_bones[name]):
            basis = shots[frame_start].bases[pose_bones.find(name)]
            curves.add_still(pose_bones[name], basis, travels=name == binding.root)
    if part is None:
        warnings += check_limbs_follow(obj, binding, known, curves.curves, timing.written)
    if motion.hands is not None and figure.hands:
        wrists = chosen_joints(part)[[JOINT["left_wrist"], JOINT["right_wrist"]]]
        sides = np.flatnonzero(wrists).tolist()
        blocks = blocks or [Block("", timing.start, timing.end + 1)]
        curves.curves += compute_finger_curves(
            curves, binding, solver, motion.hands, blocks, sides, new_action
        )
    warnings += unreached + curves.warnings()
    name = figure.rig.names[figure.bones[0]]
    # In place between travelling seams, the hips are eased far from where they were posed.
    decided = keys_hips and not (mode == "IN_PLACE" and timing.keep)
    hips = (name, known[name][timing.written]) if decided else None
    return Keys(timing.frames[timing.written], curves.curves, warnings, size, hips)


def _stack_snapshots(obj: Object, binding: Binding, shots: list[Snapshot]) -> tuple[Array, Array]:
    picked = [obj.pose.bones.find(name) for name in list_read_bones(binding)]
    return np.array([s.world for s in shots]), np.array([s.poses[picked] for s in shots])


def _compute_poses(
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
