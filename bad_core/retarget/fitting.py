"""Putting a motion on a figure's own proportions: strides, planted feet and pins."""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.pins import Pins, hold_pins
from ..motion.rotations import Array
from ..motion.skeleton import JOINT, JOINT_COUNT, OFFSETS
from .figure import HIP_CENTRE, LEGS, Figure
from .posing import SEGMENT_ENDS, SEGMENTS, joints_of, pose

_ROUNDS = 3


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
    targets = {each.joint: np.full((len(motion), 3), np.nan) for each in holds}
    for each in holds:
        targets[each.joint][each.held] = each.targets[each.held]
    held, never = motion, np.zeros(len(motion), dtype=bool)
    # The rig's joints lie a little off the skeleton's, by an amount that depends on the pose.
    for _ in range(_ROUNDS if holds else 0):
        off = joints_of(figure, pose(figure, held)) - held.joints
        aims = {name: target - off[:, JOINT[name]] for name, target in targets.items()}
        held = hold_pins(motion, Pins(aims, motion.fps, np.arange(JOINT_COUNT) > 0, never, never))
    return held


def measure_misses(figure: Figure, motion: Motion, each: PinTargets) -> Array:
    """(frames, 3) the way from the rig's joint to its target; zero where it is not held."""
    joints = joints_of(figure, pose(figure, motion))
    return np.asarray((each.targets - joints[:, JOINT[each.joint]]) * each.held[:, None])
