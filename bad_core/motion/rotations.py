"""Rotation maths on arrays of 3x3 matrices. Quaternions are (w, x, y, z)."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]


def length(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def unit(vectors: Array) -> Array:
    """Scale to length 1 along the last axis; zero stays zero."""
    return np.asarray(vectors / np.maximum(length(vectors), 1e-12)[..., None])


def cross(first: ArrayLike, second: ArrayLike) -> Array:
    """`np.cross`, which on a clip spends most of its time arranging axes."""
    a, b = np.asarray(first), np.asarray(second)
    crossed = np.empty(np.broadcast(a, b).shape)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.subtract(a[..., j] * b[..., k], a[..., k] * b[..., j], out=crossed[..., i])
    return crossed


def angle(first: Array, second: Array) -> Array:
    """Between directions, in radians."""
    return np.asarray(np.arccos(np.clip((unit(first) * unit(second)).sum(axis=-1), -1, 1)))


def inverse(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def rotate(matrices: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("...ij,...j->...i", matrices, vectors))


def about_axis(axis: int, angles: ArrayLike) -> Array:
    """Turns about X (0), Y (1) or Z (2), in radians."""
    cos, sin = np.cos(angles), np.sin(angles)
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.zeros((*np.shape(cos), 3, 3))
    matrices[..., axis, axis] = 1
    matrices[..., first, first] = matrices[..., second, second] = cos
    matrices[..., second, first] = sin
    matrices[..., first, second] = -sin
    return matrices


def yaw(angles: ArrayLike) -> Array:
    """Turns about the vertical. A positive angle turns +Z towards +X: to the figure's left."""
    return about_axis(1, angles)


def from_euler(angles: Array, order: str) -> Array:
    """The product of turns as BVH lists them: "ZXY" is Rz(a0) @ Rx(a1) @ Ry(a2)."""
    matrices = about_axis("XYZ".index(order[0]), angles[..., 0])
    for place, axis in enumerate(order[1:], start=1):
        matrices = matrices @ about_axis("XYZ".index(axis), angles[..., place])
    return matrices


def to_euler(matrices: Array, order: str) -> Array:
    """The inverse of `from_euler`, with the middle angle within 90 degrees."""
    i, j, k = ("XYZ".index(axis) for axis in order)
    sign = 1.0 if (j - i) % 3 == 1 else -1.0
    middle = np.arctan2(
        sign * matrices[..., i, k], np.hypot(matrices[..., i, i], matrices[..., i, j])
    )
    first = np.arctan2(-sign * matrices[..., j, k], matrices[..., k, k])
    # Taken from what the first turn leaves, so that the result also holds in gimbal lock.
    rest = inverse(about_axis(i, first)) @ matrices
    last = np.arctan2(sign * rest[..., j, i], rest[..., j, j])
    return np.stack([first, middle, last], axis=-1)


def from_quaternion(quaternions: Array) -> Array:
    rows = np.ascontiguousarray(unit(quaternions).reshape(-1, 4).T)
    return _from_components(rows[0], rows[1:]).reshape(*quaternions.shape[:-1], 3, 3)


def _from_components(w: Array, axis: Array) -> Array:
    """(n, 9) from unit quaternions as (n,) and (3, n): NumPy is quick along a long last axis."""
    twice = 2 * axis
    entries = (twice[:, None] * axis).reshape(9, -1)
    entries[::4] += 1 - entries[::4].sum(axis=0)
    spin = twice * w
    entries[[7, 2, 3]] += spin
    entries[[5, 6, 1]] -= spin
    return np.ascontiguousarray(entries.T)


def to_quaternion(matrices: Array) -> Array:
    """Unit quaternions with w >= 0."""
    entries = np.ascontiguousarray(matrices.reshape(-1, 9).T)
    xx, xy, xz, yx, yy, yz, zx, zy, zz = entries
    # Every row is the quaternion times one of its own components, and is safe if that is large.
    rows = np.array([1 + xx + yy + zz, zy - yz, xz - zx, yx - xy])
    if (wide := rows[0] < 0.1).any():
        xx, xy, xz, yx, yy, yz, zx, zy, zz = entries[:, wide]
        others = np.array(
            [
                [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
                [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
                [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
            ]
        )
        best = others[np.argmax([xx, yy, zz], axis=0), :, np.arange(len(xx))].T
        rows[:, wide] = np.where(best[0] < 0, -best, best)
    rows /= np.sqrt((rows * rows).sum(axis=0))
    return np.ascontiguousarray(rows.T).reshape(*matrices.shape[:-2], 4)


def continuous(quaternions: Array) -> Array:
    """Flip signs along the first axis so that neighbours lie on the same side."""
    flips = np.einsum("...i,...i->...", quaternions[1:], quaternions[:-1]) < 0
    signs = np.ones(quaternions.shape[:-1])
    signs[1:] -= 2 * (np.cumsum(flips, axis=0) % 2)
    return np.asarray(quaternions * signs[..., None])


def from_rotation_vector(vectors: Array) -> Array:
    """Turns about each vector by its length in radians."""
    rows = np.ascontiguousarray(vectors.reshape(-1, 3).T, dtype=float)
    angles = np.maximum(np.sqrt((rows * rows).sum(axis=0)), 1e-30)
    matrices = _from_components(np.cos(angles / 2), rows * (np.sin(angles / 2) / angles))
    return matrices.reshape(*vectors.shape, 3)


def to_rotation_vector(matrices: Array) -> Array:
    quaternions = to_quaternion(matrices)
    axis = quaternions[..., 1:]
    sine = np.maximum(length(axis), 1e-30)
    return np.asarray(axis * (2 * np.arctan2(sine, quaternions[..., 0]) / sine)[..., None])


def slerp(start: Array, end: Array, share: ArrayLike) -> Array:
    """`share` of the short way from start to end; it broadcasts against the leading axes."""
    turn = to_rotation_vector(inverse(start) @ end)
    return np.asarray(start @ from_rotation_vector(turn * np.asarray(share)[..., None]))


def between(source: Array, target: Array) -> Array:
    """The shortest turn from one direction to another; half a turn where they are opposite."""
    source, target = np.broadcast_arrays(unit(source), unit(target))
    w = 1 + np.einsum("...i,...i->...", source, target)[..., None]
    axis = cross(source, target)
    opposite = w < 1e-10
    if opposite.any():
        across = cross(source, np.eye(3)[np.abs(source).argmin(axis=-1)])
        axis = np.where(opposite, across, axis)
    return from_quaternion(np.concatenate([w, axis], axis=-1))


def from_6d(columns: Array) -> Array:
    """The rotation nearest to two columns laid end to end (Gram-Schmidt)."""
    first = unit(columns[..., :3])
    third = unit(cross(first, columns[..., 3:]))
    return np.stack([first, cross(third, first), third], axis=-1)


def to_6d(matrices: Array) -> Array:
    return np.concatenate([matrices[..., 0], matrices[..., 1]], axis=-1)


def continuous_euler(order: str, matrices: Array) -> Array:
    """`to_euler` with no jumps along the first axis, as players interpolate the angles."""
    angles = to_euler(matrices, order)
    twins = twin_euler(angles)
    nearness = [np.cos(option[1:] - angles[:-1]).sum(axis=-1) for option in (angles, twins)]
    swapped = np.cumsum(nearness[1] > nearness[0], axis=0) % 2 == 1
    angles[1:][swapped] = twins[1:][swapped]
    return np.unwrap(angles, axis=0)


def twin_euler(angles: Array) -> Array:
    """The other angles that give the same rotation."""
    return np.asarray(angles * (1, -1, 1) + np.pi)
