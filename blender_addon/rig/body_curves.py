"""From the body's moves to curves on its own bones, or on a rig's controls."""

from collections.abc import Sequence

import numpy as np

from bad_core.motion.rotations import Array
from bad_core.retarget import transforms
from bad_core.retarget.figure import LEGS

from .binding import Binding
from .channel_solver import ChannelSolver
from .control_solver import ControlSolver, find_location_axes, to_channels, to_offsets
from .controls import Role
from .evaluated_pose import sample
from .fcurves import CurveSet, pick_transform_curves
from .limb_planes import list_limbs

_CALM_SECONDS = 0.12


def add_body_curves(
    curves: CurveSet,
    binding: Binding,
    moves: Array,
    root_poses: Array | None,
    part: Sequence[str] | None,
    space: Array | None,
) -> ControlSolver | None:
    """`moves` is (frames, links, 4, 4). The root holds still unless it has `root_poses`."""
    solver, keys_hips = None, 0 in binding.choose_joints(part)
    if binding.has_controls:
        solver = _add_controls(curves, binding, moves, root_poses, part, space)
        held = [*binding.controls.held, *filter(None, [binding.root] * (root_poses is None))]
    else:
        held = _add_bones(curves, binding, moves, root_poses, part)
    # The body was posed on the understanding that whatever carries it holds still.
    bones, present = curves.obj.pose.bones, curves.shots[curves.timing.start]
    for name in held if keys_hips else ():
        if name == binding.root or pick_transform_curves(curves.existing, bones[name]):
            curves.add_still(bones[name], present.bases[bones.find(name)], name == binding.root)
    return solver


def _add_bones(
    curves: CurveSet,
    binding: Binding,
    moves: Array,
    root_poses: Array | None,
    part: Sequence[str] | None,
) -> list[str]:
    obj = curves.obj
    known = {
        each.name: moves[:, each.link] @ binding.rest(obj, each.name)
        for each in binding.controls.keyed
    }
    if root_poses is not None:
        known[str(binding.root)] = root_poses
    solver = ChannelSolver(obj, curves.shots[curves.timing.start], known)
    if root_poses is not None and 0 in binding.choose_joints(part):
        curves.add(obj.pose.bones[binding.root], *solver.basis(str(binding.root)), travels=True)
    for control in binding.choose_controls(part):
        bone = obj.pose.bones[control.name]
        curves.add_unstretched(bone, bears_weight=control.joint in LEGS)
        curves.add(bone, *solver.basis(bone.name), travels=control.link == 0)
    return solver.held


def _add_controls(
    curves: CurveSet,
    binding: Binding,
    moves: Array,
    root_poses: Array | None,
    part: Sequence[str] | None,
    space: Array | None,
) -> ControlSolver:
    obj, controls, bones = curves.obj, binding.controls, curves.obj.pose.bones
    present, joints = curves.shots[curves.timing.start], binding.choose_joints(part)
    carrying = [*controls.held, *filter(None, [controls.root])]
    unkeyed = {name: present.poses[bones.find(name)] for name in carrying}
    if 0 not in joints:
        # What the edit leaves alone goes on carrying what it keys.
        carrying += [c.name for c in controls.keyed if c.joint not in joints and c.slot]
        seen = sample(obj, curves.timing.frames, carrying, space)[1]
        unkeyed = dict(zip(carrying, np.moveaxis(seen, 1, 0), strict=True))
    elif root_poses is not None:
        root, place = bones[controls.root], bones.find(controls.root)
        parent = present.poses[place] @ np.linalg.inv(to_offsets(root.bone, present.bases[place]))
        curves.add(root, *to_channels(root.bone, parent, root_poses), travels=True)
        unkeyed[root.name] = root_poses

    # Smoothing would part a loop's ends.
    calm = 0 if curves.timing.loop else _CALM_SECONDS * curves.timing.fps
    solver = ControlSolver(obj, controls, list_limbs(binding.figure), moves, unkeyed, calm)
    chosen = binding.choose_controls(part)
    sized = {control.name for control in chosen if control.role is Role.SIZE}
    for control in chosen:
        bone = bones[control.name]
        if control.role is Role.SIZE:
            curves.add_scale(bone, solver.look_up(control))
            continue
        if bone.name not in sized:
            curves.add_unstretched(bone, bears_weight=control.joint in LEGS)
        location, rotation = solver.solve(control)
        if control.primes:
            rotation = curves.fade_into_seams(bone, rotation)
        if control.role is Role.SWIVEL and control.shifts:
            # The animator's pole may lie anywhere in the limb's plane, and must not leave it.
            location = curves.join_along(bone, location, find_location_axes(bone.bone).T @ rotation)
        travels = control.shifts and (control.slot == "pelvis" or bool(control.moves))
        curves.add(
            bone, location if control.shifts else None, rotation if control.turns else None, travels
        )
    for bone in (bones[name] for name, joint in controls.resting.items() if joint in joints):
        basis = present.bases[bones.find(bone.name)]
        posed = transforms.compose(transforms.rotation_of(basis), basis[:3, 3])
        if pick_transform_curves(curves.existing, bone) or not np.allclose(
            posed, np.eye(4), atol=1e-5
        ):
            curves.add(bone, None, None)
        if bone.name not in sized:
            curves.add_unstretched(bone, bears_weight=False)
    return solver
