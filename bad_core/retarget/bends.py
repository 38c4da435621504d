"""The plane in which a limb bends, which IK controls have to be told."""

import numpy as np

from ..motion import rotations as rot
from ..motion.ik import HINGES, limb
from ..motion.rotations import Array
from . import transforms
from .figure import Figure
from .posing import Poses, joints_of

_ENDS = {limb(end)[0]: end for end in HINGES}


def bend_moves(figure: Figure, poses: Poses, moves: Array, top: int) -> Array:
    """An upper arm's or thigh's moves, rolled so that its limb bends about its hinge at rest."""
    link, joints = figure.link_of[figure.bones[top]], joints_of(figure, poses)[:, limb(_ENDS[top])]
    upper, lower = np.moveaxis(rot.unit(np.diff(joints, axis=1)), 1, 0)
    hinge, bend = poses.turns[:, link] @ _at_rest(figure, top)[0], np.cross(upper, lower)
    # A straight limb has no plane, so the roll fades out with the bend.
    along = np.maximum((bend * hinge).sum(-1), 0)
    roll = np.arctan2((np.cross(hinge, bend) * upper).sum(-1), np.hypot(along, 0.1))
    turns, pivot = rot.from_rotation_vector(upper * roll[:, None]), joints[:, 0]
    rolled = transforms.compose(turns, pivot - rot.rotate(turns, pivot))
    return np.asarray(rolled @ moves[:, link])


def convert_to_roll(figure: Figure, top: int, rest: Array, rotations: Array) -> Array:
    """Turns about Y alone that choose the same plane, for a control whose parent aims the limb.

    `rest` is the control's frame in the rig, and `rotations` are its own.
    """
    hinge, aim = rot.unit(_at_rest(figure, top) @ figure.to_rig[:3, :3].T @ rest[:3, :3])
    length, normal = np.array([0.0, 1.0, 0.0]), rotations @ hinge
    rolled = np.cross(length, np.cross(normal, aim))
    rolled *= np.sign((rolled * normal).sum(-1, keepdims=True))
    return rot.about_axis(1, transforms.signed_angle(hinge, rolled, length))


def bend_angles(figure: Figure, poses: Poses, top: int) -> tuple[Array, float]:
    """How far a limb is bent on each frame, and at rest, in radians."""
    joints = np.concatenate([joints_of(figure, poses), figure.joints[None]])
    segments = np.diff(joints[:, limb(_ENDS[top])], axis=1)
    angles = rot.angle(segments[:, 0], segments[:, 1])
    return angles[:-1], float(angles[-1])


def _at_rest(figure: Figure, top: int) -> Array:
    """The limb's hinge axis, and the direction from its start to its end."""
    joints = figure.joints[list(limb(_ENDS[top]))]
    bend = np.cross(*rot.unit(np.diff(joints, axis=0)))
    hinge = bend + 1e-3 * figure.rest_turns[top] @ HINGES[_ENDS[top]]
    return rot.unit(np.stack([hinge, joints[2] - joints[0]]))
