"""Mirror and Smooth: a range is read back, changed, and keyed to join the frames around it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil, floor

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.clip import Motion
from bad_core.motion.contacts import foot_contacts
from bad_core.motion.ik import reach
from bad_core.motion.planting import plant_feet
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT
from bad_core.motion.smoothing import smooth_path
from bad_core.motion.spans import distance_to, smoothstep
from bad_core.motion.travel import find_root_motion
from bad_core.request import chosen_joints

from .. import rig
from ..keys.coverage import find_animated_span, find_body_curves
from ..keys.key_poses import find_key_poses
from ..properties.character import check_version
from ..properties.settings import Options
from ..rig.evaluated_pose import find_scene
from .context_frames import check_editable, check_range, find_context_frames
from .output import Segment, write_segments
from .runner import Outcome

_BLEND_SECONDS, _JOIN_BLUR = 0.5, 0.08
_MOST_SIDEWAYS = 0.25  # metres a second on our own figure


def mirror_range(obj: Object, start: int, end: int, options: Options) -> Outcome:
    """Key poses are mirrored with the rest."""
    change = partial(_mirror, moves_hips=bool(chosen_joints(options.part)[0]))
    return _rework(obj, start, end, options, change, "Mirrored", keeps_poses=False)


def smooth_range(obj: Object, start: int, end: int, width: float, options: Options) -> Outcome:
    change = partial(_smooth, sigma=width / 3)
    return _rework(obj, start, end, options, change, "Smoothed", keeps_poses=True)


def _rework(
    obj: Object,
    start: int,
    end: int,
    options: Options,
    change: Callable[[Motion, Array], Motion],
    verb: str,
    keeps_poses: bool,
) -> Outcome:
    """`change` gets the motion with some context, and a mask of the frames that must stay."""
    check_version(obj)
    rig.check(obj)
    check_range(start, end)
    fps, part = rig.scene_fps(find_scene(obj)), options.part
    span = find_animated_span(obj, find_body_curves(obj, rig.find_keyed_bones(obj)))
    if not span or min(end, span[1]) - max(start, span[0]) < 2:
        raise BadMotionError(f"'{obj.name}' has no animation on frames {start} to {end}.")
    start, end = max(start, floor(span[0])), min(end, ceil(span[1]))
    check_editable(obj, start, end)
    window = find_context_frames(start, end, replace(options, edit=True), span, fps)
    bones = rig.find_keyed_bones(obj, part) if options.keep_key_poses else []
    poses = find_key_poses(obj, bones, window.first, window.last, fps)
    kept = window.seams + (poses if keeps_poses else [])
    frames = np.arange(window.opening, window.closing + 1)
    placement = rig.find_placement(obj, [window.first - window.joins[0]])
    old = rig.read_motion(obj, frames, placement)
    fixed = (frames < window.first) | (frames > window.last) | np.isin(frames, kept)
    ramp = min(_BLEND_SECONDS * fps, (end - start) / 2)
    away = distance_to(fixed)
    motion = _blend(old, change(old, fixed), smoothstep(away / ramp), part)
    if not keeps_poses and options.plant_feet and chosen_joints(part)[0]:
        # A mirrored gait is out of step with the old one. The steps that join them need rounding.
        motion = plant_feet(motion, weight=1.0 - fixed)
        joining = smoothstep(away / 2) * (1 - smoothstep(away / ramp - 1))
        motion = _blend(motion, _blur(motion, _JOIN_BLUR * fps), joining, part)
    keys = rig.compute_keys(
        obj,
        motion,
        window.first,
        window.last,
        root_motion="PRESENT",
        plant_feet=options.plant_feet,
        placement=placement,
        part=part,
        motion_start=window.opening,
        keep=kept,
    )
    segment = Segment(keys, window.joins, poses)
    warnings = write_segments(obj, [segment], options, verb, builds_on_old=True)[1]
    return Outcome(f"{verb} frames {start} to {end}", tuple(warnings))


def _blend(old: Motion, new: Motion, weights: Array, part: tuple[str, ...] | None) -> Motion:
    shares = weights[:, None] * chosen_joints(part)
    hands = new.hands
    if hands is not None and old.hands is not None:
        hands = old.hands + weights[:, None, None, None] * (hands - old.hands)
    root = old.root + shares[:, :1] * (new.root - old.root)
    rotations = rot.slerp(old.rotations, new.rotations, shares)
    return replace(old, root=root, rotations=rotations, hands=hands)


def _mirror(motion: Motion, fixed: Array, moves_hips: bool) -> Motion:
    """About the way it faces at first or, if it must arrive somewhere, about its own path."""
    path, heading = find_root_motion(motion.root, motion.heading, motion.fps, False)
    if not fixed[-1]:
        first = max(int(fixed.argmin()) - 1, 0)
        # The motion's space faces the way that the character does on that frame.
        path, heading = path * 0 + motion.root[first] * (1, 0, 1), heading * 0
    facing, flipped = rot.yaw(heading), motion.mirrored()
    sideways = (np.gradient(path, axis=0) * facing[..., 0]).sum(axis=1)[~fixed]
    if moves_hips and np.abs(sideways).mean() * motion.fps > _MOST_SIDEWAYS:
        raise BadMotionError(
            "Mirrored, these sideways steps would not arrive where the animation goes on. "
            "Mirror up to its last frame, or only the Upper Body."
        )
    twice, rotations = facing @ facing, flipped.rotations.copy()
    rotations[:, 0] = twice @ rotations[:, 0]
    root = path + rot.rotate(twice, flipped.root - path * (-1, 1, 1))
    return replace(motion, root=root, rotations=rotations, hands=flipped.hands)


def _blur(motion: Motion, sigma: float) -> Motion:
    rotations = rot.from_6d(smooth_path(rot.to_6d(motion.rotations), sigma))
    return replace(motion, root=smooth_path(motion.root, sigma), rotations=rotations)


def _smooth(motion: Motion, _fixed: Array, sigma: float) -> Motion:
    """Feet keep their own places while they are down."""
    smooth = replace(_blur(motion, sigma), hands=None)
    down = foot_contacts(motion).reshape(-1, 2, 2).any(axis=2)
    for name, held in zip(("left_ankle", "right_ankle"), down.T, strict=True):
        joint, share = JOINT[name], 1 - smoothstep(distance_to(held) / (3 * sigma))
        places = smooth_path(motion.joints[:, joint], sigma)
        places += share[:, None] * (motion.joints[:, joint] - places)
        turns = rot.slerp(smooth.world_rotations[:, joint], motion.world_rotations[:, joint], share)
        smooth = reach(smooth, name, places, end_rotations=turns)
    return smooth
