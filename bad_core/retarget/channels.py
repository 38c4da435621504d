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
    """Each rotation has two sets of angles; stay with the one that continues the frame before."""
    order = mode[::-1]
    places = [order.index(axis) for axis in "XYZ"]
    first = rot.to_euler(rotations, order)
    both = np.stack([first, first * (1, -1, 1) + np.pi])[..., places]

    def apart(one: Array, other: Array) -> Array:
        return np.asarray(np.abs(one - other - _whole_turns(one - other)).sum(axis=-1))

    swaps = apart(both[0, 1:], both[1, :-1]) < apart(both[0, 1:], both[0, :-1])
    choice = np.concatenate([[0], np.cumsum(swaps)])
    choice = (choice - choice[at] + apart(both[:, at], near).argmin()) % 2
    angles = np.unwrap(both[choice, np.arange(len(choice))], axis=0)
    return np.asarray(angles - _whole_turns(angles[at] - near))


def _whole_turns(angles: Array) -> Array:
    return np.asarray(2 * np.pi * np.round(angles / (2 * np.pi)))
