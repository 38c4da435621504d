"""A camera path that follows a figure smoothly and never cuts any of it off. Z is up."""

import numpy as np

from ..motion.rotations import Array, unit
from ..motion.smoothing import steadied

HALF_VIEW = np.tan(np.radians(11))
"""The tangent of half the vertical view. It is less than the pitch, so floor fills the picture."""
_PITCH = np.radians(15)
_FROM_THE_SIDE = np.radians(38)
_FILL = 0.86
_LAG_SECONDS = 0.45


def camera_axes(facing: Array) -> Array:
    """Columns right, up and back, for a three-quarter view of a figure that faces that way."""
    angle = np.arctan2(facing[1], facing[0]) + _FROM_THE_SIDE
    back = np.append(np.cos(_PITCH) * np.array([np.cos(angle), np.sin(angle)]), np.sin(_PITCH))
    right = unit(np.cross([0, 0, 1], back))
    return np.stack([right, np.cross(back, right), back], axis=-1)


def outline(points: Array, axes: Array, aspect: float) -> Array:
    """The few of a frame's points that come nearest each edge of the picture and each wall."""
    edges = np.concatenate([_edges(aspect) @ axes.T, np.eye(3), -np.eye(3)])
    return np.asarray(points[(points @ edges.T).argmax(axis=0)])


def follow(outlines: Array, axes: Array, aspect: float, fps: float, *, loop: bool) -> Array:
    """(frames, 3) camera positions for (frames, points, 3). A loop's last frame is its first."""
    centres = (outlines.min(axis=1) + outlines.max(axis=1)) / 2
    # Level like a dolly, so that jumps and crouches show as such.
    centres[:, 2] = (outlines[..., 2].min() + outlines[..., 2].max()) / 2
    targets = steadied(centres, _LAG_SECONDS * fps, loop=loop)
    seen = (outlines - targets[:, None]) @ axes
    return np.asarray(targets + (seen @ _edges(aspect).T).max() * axes[:, 2])


def _edges(aspect: float) -> Array:
    """Times a point in camera axes, each row gives how far back the camera must be to hold it."""
    across, up = 1 / (_FILL * HALF_VIEW * aspect), 1 / (_FILL * HALF_VIEW)
    return np.array([[across, 0, 1], [-across, 0, 1], [0, up, 1], [0, -up, 1]])
