"""Root motion: the level, steady part of a body's travel, without its bob and sway."""

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array
from ..motion.smoothing import steadied
from . import transforms

_PATH_SECONDS = 0.25
_HEADING_SECONDS = 0.3


def ground_track(pelvis: Array, heading: Array, fps: float, loop: bool) -> Array:
    """(frames, 4, 4) transforms that stay on the floor under the body and turn with it.

    The track starts and ends right under the pelvis. A loop's is straight and even, so that its
    speed has no seam.
    """
    path = _steady(pelvis * (1, 0, 1), _PATH_SECONDS * fps, loop)
    return transforms.compose(rot.yaw(_steady(heading, _HEADING_SECONDS * fps, loop)), path)


def _steady(values: Array, sigma: float, straight: bool) -> Array:
    return np.linspace(values[0], values[-1], len(values)) if straight else steadied(values, sigma)
