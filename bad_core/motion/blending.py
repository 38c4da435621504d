"""Joining clips, and easing corrections in and out so that neither pose nor speed jumps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from . import rotations as rot
from .clip import FPS, Motion
from .rotations import Array
from .skeleton import JOINT_COUNT
from .spans import fill_gaps

_SPEED_CARRY = 0.4  # seconds for which a difference in speed lasts; any longer and it overshoots
_AROUND = 1.5  # seconds
_SEAM_REACH = 0.3  # seconds
_SEAM_WEIGHT, _SEAM_STIFFNESS = 10.0, 0.25


def interpolate_keys(
    frames: Array, values: Array, count: int, ease: float, clock: Array | None = None
) -> Array:
    """A smooth (count, n) curve through `values` at the rising `frames`, held beyond the ends.

    It goes from value to value at the pace of `clock`, and rounds corners over `ease` frames.
    Given frames that are neighbours set its slope as well.
    """
    time = np.arange(count)
    clock = time if clock is None else clock
    curve = np.stack([np.interp(clock, clock[frames], column) for column in values.T], axis=1)
    arriving = curve[frames] - curve[(frames - 1).clip(min=0)]
    leaving = curve[(frames + 1).clip(max=count - 1)] - curve[frames]
    slope = _slopes(arriving, leaving, frames)

    inner = time[frames[0] : frames[-1]]
    leg = np.searchsorted(frames, inner, side="right") - 1
    span = np.minimum(np.diff(frames)[leg], max(ease, 2))
    curve[inner] += _tangent(inner - frames[leg], span) * (slope - leaving)[leg]
    curve[inner] -= _tangent(frames[leg + 1] - inner, span) * (slope - arriving)[leg + 1]
    return curve


def _slopes(arriving: Array, leaving: Array, frames: Array) -> Array:
    """The slope to take through each given frame."""
    # The slower side counts for more, so that the curve does not overshoot a stop.
    speed_in, speed_out = (np.linalg.norm(s, axis=1, keepdims=True) for s in (arriving, leaving))
    slope = (arriving * speed_out + leaving * speed_in) / np.maximum(speed_in + speed_out, 1e-12)
    slope[0], slope[-1] = leaving[0], arriving[-1]
    pairs = np.flatnonzero(np.diff(frames) == 1)
    slope[pairs], slope[pairs + 1] = leaving[pairs], arriving[pairs + 1]
    return np.asarray(slope)


def _tangent(distance: Array, span: Array) -> Array:
    """Hermite's slope curve, as a column: 0 at the start, 1 a frame on, and at rest from `span`."""
    left = (span - distance).clip(min=0) / np.maximum(span - 1, 1)
    return np.asarray(distance * left**2)[:, None]


def blend_into_poses(motion: Motion, poses: Motion, marked: Array, seconds: float) -> Motion:
    """`motion` with `poses` on the `marked` frames, eased into over that many seconds a side."""
    misses = np.zeros((len(motion), 1 + JOINT_COUNT, 3))
    misses[marked, 0] = poses.root[marked] - motion.root[marked]
    misses[marked, 1:] = rot.to_rotation_vector(
        rot.inverse(motion.rotations[marked]) @ poses.rotations[marked]
    )
    fade, carry = seconds * motion.fps, _SPEED_CARRY * motion.fps
    eased = fill_gaps(misses.reshape(len(motion), -1), marked, fade, carry).reshape(misses.shape)
    root = motion.root + eased[:, 0]
    rotations = motion.rotations @ rot.from_rotation_vector(eased[:, 1:])
    root[marked], rotations[marked] = poses.root[marked], poses.rotations[marked]
    return replace(motion, root=root, rotations=rotations)


def measure_seam(motion: Motion, seam: Sequence[int]) -> float:
    """The highest joint acceleration on the seam's frames, over the 95th percentile around them."""
    acceleration = np.linalg.norm(np.diff(motion.joints, 2, axis=0), axis=-1).mean(axis=1)
    away = np.abs(np.arange(1, len(motion) - 1)[:, None] - seam).min(axis=1)
    around = acceleration[(away > 0) & (away <= _AROUND * motion.fps)]
    usual = np.percentile(around, 95) if len(around) else 0
    return float(acceleration[away == 0].max(initial=0) / max(usual, 1e-9))


def smooth_seam(motion: Motion, seam: int, fixed: Array) -> Motion:
    """`motion` with the acceleration between frames `seam - 1` and `seam` shared out around them.

    `fixed` frames stay as they are.
    """
    reach = max(round(_SEAM_REACH * motion.fps), 3)
    frames = np.arange(max(seam - reach - 2, 0), min(seam + reach + 2, len(motion)))
    free = ~fixed[frames] & (np.abs(frames - seam + 0.5) < reach)
    if len(frames) < 3 or not free.any():
        return motion
    # Least squares: low acceleration, above all on the seam, against staying near the clip.
    seconds = (frames[1:-1] - seam + 0.5) / motion.fps
    weights = 1 + _SEAM_WEIGHT * np.exp(-((seconds * min(motion.fps, FPS)) ** 2))
    bends = np.diff(np.eye(len(frames)), 2, axis=0) * max(motion.fps / FPS, 1) ** 2
    cost = bends.T @ (weights[:, None] * bends)
    values = np.hstack(
        [motion.root[frames], rot.to_6d(motion.rotations[frames]).reshape(len(frames), -1)]
    )
    stiffness = cost[free][:, free] + _SEAM_STIFFNESS * np.eye(free.sum())
    values = values[free] - np.linalg.solve(stiffness, cost[free] @ values)
    root, rotations = motion.root.copy(), motion.rotations.copy()
    root[frames[free]] = values[:, :3]
    rotations[frames[free]] = rot.from_6d(values[:, 3:].reshape(-1, JOINT_COUNT, 6))
    return replace(motion, root=root, rotations=rotations)


def concatenate(clips: Sequence[Motion]) -> Motion:
    """Clips of one rate and skeleton end to end, just as they are.

    If only some have hands, the others' are relaxed.
    """
    has_hands = any(clip.hands is not None for clip in clips)
    return replace(
        clips[0],
        root=np.concatenate([clip.root for clip in clips]),
        rotations=np.concatenate([clip.rotations for clip in clips]),
        hands=np.concatenate([clip.hands_or_relaxed for clip in clips]) if has_hands else None,
    )


def overwrite(motion: Motion, start: int, clip: Motion) -> Motion:
    """`motion` with `clip` in place of its frames from `start` on; its hands too, if any."""
    root, rotations = motion.root.copy(), motion.rotations.copy()
    frames = slice(start, start + len(clip))
    root[frames], rotations[frames] = clip.root, clip.rotations
    hands = motion.hands
    if clip.hands is not None:
        hands = motion.hands_or_relaxed.copy()
        hands[frames] = clip.hands
    return replace(motion, root=root, rotations=rotations, hands=hands)


def extrapolate_pose(motion: Motion) -> Motion:
    """The frame that would follow if every joint kept its speed."""
    before, last = motion[np.array([max(len(motion) - 2, 0)])], motion[-1:]
    rotations = last.rotations @ rot.inverse(before.rotations) @ last.rotations
    return replace(last, root=2 * last.root - before.root, rotations=rotations)
