"""Geometry seen from above: (x, z) vectors, and headings from +Z towards +X."""

import numpy as np

from . import rotations as rot
from .clip import Motion
from .rotations import Array


def rotate_on_ground(vectors: Array, angles: Array | float) -> Array:
    """(..., 2) ground vectors turned about the vertical."""
    return rot.rotate(rot.yaw(angles)[..., ::2, ::2], vectors)


def to_heading_frame(body: Motion, points: Array) -> Array:
    """(frames, n, 3) points with x and z from the pelvis, in the heading frame."""
    seen = points.copy()
    seen[..., ::2] = rotate_on_ground(
        points[..., ::2] - body.root[:, None, ::2], -body.heading[:, None]
    )
    return seen


def bearing(vectors: Array) -> Array:
    """The heading that faces along (..., 2) ground vectors."""
    return np.asarray(np.arctan2(vectors[..., 0], vectors[..., 1]))


def wrap_angle(angles: Array) -> Array:
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)
