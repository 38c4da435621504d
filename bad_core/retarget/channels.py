"""Rotations as the values of animation channels, with no flips from one frame to the next."""

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array


def rotation_values(rotations: Array, mode: str, near: Array, at: int = 0) -> Array:
    """(frames, ..., n) values in a rotation mode of Blender's, nearest to `near` on frame `at`."""
    if mode == "QUATERNION":
        quaternions = rot.continuous(rot.to_quaternion(rotations))
        return _flip_towards(quaternions, near, at)
    if mode == "AXIS_ANGLE":
        return _axis_angles(rotations, near, at)
    return _eulers(rotations, mode, near, at)


def _axis_angles(rotations: Array, near: Array, at: int) -> Array:
    quaternions = rot.continuous(rot.to_quaternion(rotations))
    cosines, sines = quaternions[..., :1], quaternions[..., 1:]
    axes = np.where(rot.length(sines)[..., None] > 1e-7, rot.unit(sines), (0, 1, 0))
    axes = _flip_towards(rot.continuous(axes), near[..., 1:], at)
    angles = np.unwrap(2 * np.arctan2((sines * axes).sum(-1, keepdims=True), cosines), axis=0)
    return np.concatenate([angles - _whole_turns(angles[at] - near[..., :1]), axes], axis=-1)


def _flip_towards(vectors: Array, near: Array, at: int) -> Array:
    return np.where((vectors[at] * near).sum(axis=-1, keepdims=True) < 0, -vectors, vectors)


def _eulers(rotations: Array, mode: str, near: Array, at: int) -> Array:
    order = mode[::-1]
    first = rot.continuous_euler(order, rotations)
    both = np.stack([first, rot.twin_euler(first)])[..., [order.index(axis) for axis in "XYZ"]]
    both -= _whole_turns(both[:, at] - near)[:, None]
    misses = np.abs(both[:, at] - near).sum(axis=-1, keepdims=True)
    return np.where(misses[0] <= misses[1], both[0], both[1])


def _whole_turns(angles: Array) -> Array:
    return np.asarray(2 * np.pi * np.round(angles / (2 * np.pi)))
