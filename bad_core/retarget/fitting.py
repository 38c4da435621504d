"""Putting a motion on a figure's own proportions: strides, planted feet and pins."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import ik
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import FEET, JOINT, JOINT_NAMES, OFFSETS, PARENTS
from ..motion.spans import fill_gaps
from .figure import HIP_CENTRE, LEGS, Figure
from .posing import SEGMENT_ENDS, SEGMENTS, joints_of, pose

_PIN_EASE_SECONDS = 0.4
_LEANS = 4
_MOST_LEAN = 0.1  # metres at the shoulder, each time


@dataclass(frozen=True, eq=False)
class PinTargets:
    """A hand or foot that must be at (frames, 3) `targets` on the `held` frames."""

    joint: str
    held: Array
    targets: Array


def fit_to_figure(figure: Figure, motion: Motion, keep_path: bool = False) -> Motion:
    """The same limb directions on the figure's offsets.

    A motion made for longer or shorter legs than ours is scaled, unless its path must be kept.
    """
    world = motion.world_rotations.copy()
    aims = rot.between(OFFSETS[SEGMENT_ENDS], motion.offsets[SEGMENT_ENDS])
    world[:, SEGMENTS] = world[:, SEGMENTS] @ aims
    scale = 1 / motion.leg_scale
    hips = motion.root + world[:, 0] @ motion.offsets[LEGS[:, 0]].mean(axis=0)
    root = hips * scale - world[:, 0] @ HIP_CENTRE
    root[:, 1] += (figure.foot_heights - scale * motion.foot_heights)[::2].mean()
    if keep_path:
        root[:, ::2] = motion.root[:, ::2]
    return Motion.from_world(root, world, motion.fps, figure.offsets)


def solve_pins(figure: Figure, motion: Motion, holds: list[PinTargets]) -> Motion:
    """Take hands and feet to their targets, leaning where an arm is too short."""
    for _ in range(_LEANS):
        for each in holds:
            if each.joint.endswith("wrist"):
                motion = _lean(figure, motion, each)
    for each in holds:
        end = PARENTS[JOINT[each.joint]] if JOINT[each.joint] in FEET[1::2] else JOINT[each.joint]
        shifts = fill_gaps(
            measure_misses(figure, motion, each), each.held, _PIN_EASE_SECONDS * motion.fps
        )
        motion = ik.reach(motion, JOINT_NAMES[end], motion.joints[:, end] + shifts)
    return motion


def measure_misses(figure: Figure, motion: Motion, each: PinTargets) -> Array:
    """(frames, 3) the way from the rig's joint to its target; zero where it is not held."""
    joints = joints_of(figure, pose(figure, motion))
    return np.asarray((each.targets - joints[:, JOINT[each.joint]]) * each.held[:, None])


def _lean(figure: Figure, motion: Motion, each: PinTargets) -> Motion:
    joints = joints_of(figure, pose(figure, motion))
    shoulder, elbow, wrist = (joints[:, joint] for joint in ik.limb(each.joint))
    way = each.targets - shoulder
    short = np.linalg.norm(way, axis=-1) - ik.easy_reach(shoulder, elbow, wrist)
    shifts = rot.unit(way) * np.clip(1.3 * short, 0, _MOST_LEAN)[:, None]
    shifts = fill_gaps(shifts, each.held, _PIN_EASE_SECONDS * motion.fps)
    waist = JOINT["spine1"]
    trunk = shoulder - joints[:, waist]
    pelvis, rotations = motion.rotations[:, 0], motion.rotations.copy()
    lean = rot.between(trunk, trunk + shifts)
    rotations[:, waist] = rot.inverse(pelvis) @ lean @ pelvis @ rotations[:, waist]
    return replace(motion, rotations=rotations)
