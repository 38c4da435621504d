"""Rotations as the values of animation channels, with no flips from one frame to the next."""

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array


def rotation_values(rotations: Array, mode: str, near: Array, at: int = 0) -> Array:
    """(frames, n) values in one of Blender's rotation modes, nearest to `near` on frame `at`."""
    if mode == "QUATERNION":
        quaternions = rot.continuous(rot.to_quaternion(rotations))
        return -quaternions if quaternions[at] @ near < 0 else quaternions
    if mode == "AXIS_ANGLE":
        return _axis_angles(rotations, near, at)
    return _eulers(rotations, mode, near, at)


def _axis_angles(rotations: Array, near: Array, at: int) -> Array:
    quaternions = rot.continuous(rot.to_quaternion(rotations))
    sines = np.linalg.norm(quaternions[:, 1:], axis=-1, keepdims=True)
    axes = rot.continuous(np.where(sines > 1e-7, rot.unit(quaternions[:, 1:]), (0, 1, 0)))
    axes *= -1 if axes[at] @ near[1:] < 0 else 1
    angles = np.unwrap(2 * np.arctan2((quaternions[:, 1:] * axes).sum(-1), quaternions[:, 0]))
    return np.column_stack([angles - _whole_turns(angles[at] - near[0]), axes])


def _eulers(rotations: Array, mode: str, near: Array, at: int) -> Array:
    order = mode[::-1]
    first = rot.continuous_euler(order, rotations)
    both = np.stack([first, rot.twin_euler(first)])[..., [order.index(axis) for axis in "XYZ"]]
    both -= _whole_turns(both[:, at] - near)[:, None]
    return np.asarray(both[np.abs(both[:, at] - near).sum(axis=-1).argmin()])


def _whole_turns(angles: Array) -> Array:
    return np.asarray(2 * np.pi * np.round(angles / (2 * np.pi)))
