"""4x4 transforms, on any leading axes."""

import numpy as np
from numpy.typing import ArrayLike

from ..motion import rotations as rot
from ..motion.rotations import Array


def compose(linear: Array, shift: ArrayLike = 0.0) -> Array:
    matrices = np.zeros((*linear.shape[:-2], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, shift, 1
    return matrices


def apply(matrices: Array, points: ArrayLike) -> Array:
    return np.asarray(rot.rotate(matrices[..., :3, :3], np.asarray(points)) + matrices[..., :3, 3])


def rotation_of(matrices: Array) -> Array:
    """The rotation without scale or shear. Y, along which Blender's bones lie, stays exact."""
    y = rot.unit(matrices[..., :3, 1])
    z = rot.unit(rot.cross(matrices[..., :3, 0], y))
    return np.stack([rot.cross(y, z), y, z], axis=-1)


def scale_of(matrices: Array) -> Array:
    """The mean scale."""
    linear = matrices[..., :3, :3]
    return np.asarray(np.sqrt(np.einsum("...ij,...ij->...", linear, linear) / 3))


def inverse(matrices: Array) -> Array:
    """The inverse of transforms with uniform scale; far quicker than the general one."""
    linear = rot.inverse(matrices[..., :3, :3]) / scale_of(matrices)[..., None, None] ** 2
    return compose(linear, -rot.rotate(linear, matrices[..., :3, 3]))


def blend(start: Array, end: Array, share: ArrayLike) -> Array:
    """`share` of the way from one transform to another, keeping the first one's scale."""
    start, end = np.broadcast_arrays(start, end)
    turn = rot.slerp(rotation_of(start), rotation_of(end), share) @ rot.inverse(rotation_of(start))
    shift = start[..., :3, 3] + (end - start)[..., :3, 3] * np.asarray(share)[..., None]
    return compose(turn @ start[..., :3, :3], shift)


def twist_angle(rotations: Array, axis: Array) -> Array:
    """The part of each rotation that is about the unit `axis`, in radians within half a turn."""
    quaternions = rot.to_quaternion(rotations)
    return np.asarray(2 * np.arctan2(quaternions[..., 1:] @ axis, quaternions[..., 0]))


def signed_angle(source: Array, target: Array, axis: Array) -> Array:
    """The turn about the unit `axis` that lines two directions up, seen along it."""
    source, target = rot.cross(axis, source), rot.cross(axis, target)
    return np.asarray(
        np.arctan2((rot.cross(source, target) * axis).sum(-1), (source * target).sum(-1))
    )
