"""From a `Motion` to keys on an armature."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from bad_core.constraints import Pin
from bad_core.motion.clip import Motion
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT
from bad_core.request import Block, chosen_joints
from bad_core.retarget import transforms
from bad_core.terrain.mesh import Ground

from ..keys import Curve
from .binding import Binding, bind, bind_on_frame, has_keyed_switches
from .body_check import BodyCheck
from .body_curves import add_body_curves
from .evaluated_pose import Snapshot, find_scene, read_parent_space, scene_fps, take_snapshots
from .fcurves import CurveSet, group_curves
from .figure_poses import keep_in_place, pose_figure
from .finger_curves import compute_finger_curves
from .overrides import check_overrides
from .placement import Placement, compute_body_frames, compute_placement, list_read_bones
from .root_motion import RootMotion
from .switching import follow_switches
from .timing import Timing

_LEAST_MOVE = 2e-5  # metres on our own figure


@dataclass(frozen=True, eq=False)
class Keys:
    frames: Array
    curves: list[Curve]
    warnings: list[str]
    size: float
    """A metre on our own figure, in the armature's units."""
    body: BodyCheck | None
    """Where the curves are meant to put the body."""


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
    # A new action has no keys on switches, which therefore stay as they stand.
    binding = bind(obj) if new_action else bind_on_frame(obj, frame_start)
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
    moves = (np.linalg.inv(worlds) @ stage.matrix)[:, None] @ poses.moves(figure) @ from_rig
    root_poses = root.root_poses(track, worlds) if mode == "ROOT" else None

    size = float(transforms.scale_of(figure.to_rig))
    curves = CurveSet(obj, timing, shots, existing, root.seams(mode), _LEAST_MOVE * size)
    if keys_hips and keys_object:
        curves.add_object(root.object_bases(worlds))
    switched = not new_action and has_keyed_switches(obj, binding)
    with follow_switches(curves, binding) if switched else nullcontext():
        solver = add_body_curves(curves, binding, moves, root_poses, part, space)
    # In place between travelling seams, the hips are eased far from where they were posed.
    placed = keys_hips and not (mode == "IN_PLACE" and timing.keep)
    body = BodyCheck(
        binding, (solver.moves if solver else moves)[timing.written], chosen_joints(part), placed
    )
    warnings += body.try_curves(obj, curves.curves, frame_start if switched else None)
    if motion.hands is not None and figure.hands:
        wrists = chosen_joints(part)[[JOINT["left_wrist"], JOINT["right_wrist"]]]
        sides = np.flatnonzero(wrists).tolist()
        blocks = blocks or [Block("", timing.start, timing.end + 1)]
        curves.curves += compute_finger_curves(
            curves, binding, solver, motion.hands, blocks, sides, new_action
        )
    # On a control rig the locks only guide the animator's hand, and the body has been checked.
    warnings += unreached + curves.warnings(locks_matter=not binding.has_controls)
    return Keys(timing.frames[timing.written], curves.curves, warnings, size, body)


def _stack_snapshots(obj: Object, binding: Binding, shots: list[Snapshot]) -> tuple[Array, Array]:
    picked = [obj.pose.bones.find(name) for name in list_read_bones(binding)]
    return np.array([s.world for s in shots]), np.array([s.poses[picked] for s in shots])
