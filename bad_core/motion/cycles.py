"""Running a filter on a looping clip so that its seam stays closed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from . import rotations as rot
from .clip import Motion
from .rotations import Array

_MARGIN_SECONDS = 2


def filter_cycle(motion: Motion, change: Callable[[Motion, Array], Motion]) -> Motion:
    """Apply `change(clip, source_frames)` to the clip played over and over, and keep one cycle.

    The first frame follows the last, unless the last repeats its pose.
    """
    if len(motion) < 3:
        return change(motion, np.arange(len(motion)))
    repeated, frames, own = repeat_cycle(motion)
    changed = change(repeated, frames)[own]
    return _close(changed) if _is_closed(motion) else changed


def _is_closed(motion: Motion) -> bool:
    return bool(np.abs(motion.rotations[-1, 1:] - motion.rotations[0, 1:]).max() < 1e-6)


def _close(motion: Motion) -> Motion:
    """A foot that stays down while the body creeps is changed more on each lap. Share that out."""
    share, rotations = np.linspace(0, 1, len(motion)), motion.rotations.copy()
    miss = rot.to_rotation_vector(rot.inverse(rotations[-1, 1:]) @ rotations[0, 1:])
    rotations[:, 1:] = rotations[:, 1:] @ rot.from_rotation_vector(share[:, None, None] * miss)
    root = motion.root + np.outer(share, (motion.root[0] - motion.root[-1]) * (0, 1, 0))
    return replace(motion, root=root, rotations=rotations)


def repeat_cycle(motion: Motion, seconds: float = _MARGIN_SECONDS) -> tuple[Motion, Array, slice]:
    """The loop with laps for that long on each side, each frame's source, and where it lies."""
    closed = _is_closed(motion)
    period = len(motion) - int(closed)
    turn, next_start = _cycle_move(motion, closed)
    laps = int(np.ceil(seconds * motion.fps / period))

    turns = rot.yaw(np.arange(-laps, laps + 1) * turn)
    strides = turns @ ((next_start - motion.root[0]) * (1, 0, 1))
    starts = np.cumsum(strides, axis=0) - strides
    starts += motion.root[0] - starts[laps]
    root = starts[:, None] + rot.rotate(turns[:, None], motion.root[:period] - motion.root[0])
    root[laps] = motion.root[:period]
    frames = np.tile(np.arange(period), len(turns))
    rotations = motion.rotations[frames]
    rotations[:, 0] = np.repeat(turns, period, axis=0) @ rotations[:, 0]
    repeated = replace(motion[frames], root=root.reshape(-1, 3), rotations=rotations)
    return repeated, frames, slice(laps * period, laps * period + len(motion))


def _cycle_move(motion: Motion, closed: bool) -> tuple[float, Array]:
    """How far one cycle turns, and where the pelvis starts the next."""
    pelvis, root = motion.rotations[:, 0], motion.root
    if closed:
        return _yaw_between(pelvis[0], pelvis[-1]), root[-1]
    # The step over the seam is not in the clip: take the mean of the steps on either side.
    seam = (_yaw_between(pelvis[0], pelvis[1]) + _yaw_between(pelvis[-2], pelvis[-1])) / 2
    turn = _yaw_between(pelvis[0], pelvis[-1]) + seam
    return turn, root[-1] + (root[-1] - root[-2] + rot.yaw(turn) @ (root[1] - root[0])) / 2


def _yaw_between(start: Array, end: Array) -> float:
    """The turn about the vertical that is nearest to the one from `start` to `end`."""
    turn = end @ start.T
    return float(np.arctan2(turn[0, 2] - turn[2, 0], turn[0, 0] + turn[2, 2]))
