"""A body's travel: the level, steady part of its path, without its bob and sway."""

from dataclasses import replace

import numpy as np

from .clip import Motion
from .rotations import Array, length
from .smoothing import smooth_path

_IN_PLACE_SECONDS = 0.5
_SWAY, _LUNGE = 0.12, 0.5  # metres that the hips go without travelling: in a gait, and standing
_PATH_SECONDS = 0.25
_HEADING_SECONDS = 0.3


def remove_travel(motion: Motion, *, loop: bool) -> Motion:
    """The clip in place. The hips keep their bob, sway and surge."""
    return replace(motion, root=motion.root - find_travel(motion.root, motion.fps, loop))


def find_travel(pelvis: Array, fps: float, loop: bool) -> Array:
    """(frames, 3) what to take from the pelvis's path to leave it in place."""
    path = pelvis * (1, 0, 1)
    line = np.linspace(path[0], path[-1], len(path))
    stays = length(path[-1] - path[0]) < _SWAY
    if (loop or stays) and length(path - line).max() < (_LUNGE if stays else _SWAY):
        return np.asarray(line)
    return smooth_path(path, _IN_PLACE_SECONDS * fps, loop=loop)


def find_root_motion(pelvis: Array, heading: Array, fps: float, loop: bool) -> tuple[Array, Array]:
    """The places and headings of a root that stays on the floor under the body and turns with it.

    It starts and ends right under the pelvis. A loop's is straight and even, so that its speed has
    no seam.
    """
    path = pelvis * (1, 0, 1)
    if loop:
        path, heading = (np.linspace(each[0], each[-1], len(each)) for each in (path, heading))
        return path, heading
    return smooth_path(path, _PATH_SECONDS * fps), smooth_path(heading, _HEADING_SECONDS * fps)
