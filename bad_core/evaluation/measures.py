"""Measures of one clip: skate, jerk, the floor, seams and misses, and the plain fills of a gap.

Nothing here uses the clean-up's contact detection, so the clean-up does not mark its own work.
"""

from collections.abc import Sequence

import numpy as np

from ..constraints import KeyPose, Path, Pin, Waypoint
from ..motion import rotations as rot
from ..motion.blending import concatenate, measure_seam, overwrite
from ..motion.clip import Motion
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT

_DOWN = 0.025  # metres above its standing height within which a foot joint counts as down
_SUNK = 2.0  # cm
_FLOATING = 0.25  # share of frames with a foot down


def foot_skate(motion: Motion) -> float:
    """The mean ground speed of the stillest foot joint that is down, in cm/s.

    A clip whose feet are never down scores zero: read it beside `grounded_share`.
    """
    feet = motion.joints[:, FEET]
    down = (feet[..., 1] - FOOT_HEIGHTS < _DOWN)[1:]
    speeds = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1) * motion.fps
    stillest = np.where(down, speeds, np.inf).min(axis=1)[down.any(axis=1)]
    return 100 * float(stillest.mean()) if len(stillest) else 0.0


def grounded_share(motion: Motion) -> float:
    """The share of frames in which a foot is down."""
    return float((motion.joints[:, FEET, 1] - FOOT_HEIGHTS < _DOWN).any(axis=1).mean())


def jerk(motion: Motion) -> float:
    """The mean size of the third derivative of joint positions, in m/s³."""
    if len(motion) < 4:
        return 0.0
    return float(np.linalg.norm(np.diff(motion.joints, 3, axis=0), axis=-1).mean() * motion.fps**3)


def floor_penetration(motion: Motion) -> float:
    """How far the lowest joint ever sinks below the floor, in cm."""
    return 100 * max(0.0, -float(motion.joints[..., 1].min()))


def physical_figures(motions: Sequence[Motion]) -> dict[str, float]:
    """The skate and jerk of some clips, and the percentages that sink or never land."""
    skates = [foot_skate(motion) for motion in motions]
    return {
        "foot_skate": float(np.median(skates)),
        "foot_skate_high": float(np.percentile(skates, 90)),
        "jerk": float(np.median([jerk(motion) for motion in motions])),
        "under_floor": 100 * float(np.mean([floor_penetration(m) > _SUNK for m in motions])),
        "floating": 100 * float(np.mean([grounded_share(m) < _FLOATING for m in motions])),
    }


def loop_ratio(loop: Motion) -> float:
    """`sharpness` where a loop starts again."""
    again = loop.placed(loop.root[-1, 0], loop.root[-1, 2], loop.heading[-1])
    return measure_seam(concatenate([loop[:-1], again]), [len(loop) - 1])


def is_kept(result: Motion, source: Motion, start: int, end: int) -> bool:
    """Whether every frame outside the range is the same, bit for bit."""
    outside = np.r_[:start, end : len(source)]
    pairs = (result.root, source.root), (result.rotations, source.rotations)
    return all(np.array_equal(new[outside], old[outside]) for new, old in pairs)


def interpolated(motion: Motion, start: int, end: int) -> Motion:
    """The gap filled the plain way: the root on a line, and each joint by the shortest turn."""
    share = (np.arange(start, end)[:, None] - start + 1) / (end - start + 1)
    root = motion.root[start - 1] * (1 - share) + motion.root[end] * share
    rotations = rot.slerp(motion.rotations[start - 1], motion.rotations[end], share)
    return overwrite(motion, start, Motion(root, rotations, motion.fps))


def splined(motion: Motion, start: int, end: int) -> Motion:
    """The gap filled by a cubic that leaves and arrives at the speeds of the frames beside it."""
    span = end - start + 1
    t = np.arange(1, span) / span
    leaves, arrives, eased = span * t * (1 - t) ** 2, span * t**2 * (t - 1), t**2 * (3 - 2 * t)
    weights = np.stack([-leaves, 1 - eased + leaves, eased - arrives, arrives], axis=1)
    known = motion[np.array([start - 2, start - 1, end, end + 1])]
    quaternions = np.tensordot(weights, rot.continuous(rot.to_quaternion(known.rotations)), 1)
    gap = Motion(weights @ known.root, rot.from_quaternion(quaternions), motion.fps)
    return overwrite(motion, start, gap)


def joint_error(motion: Motion, truth: Motion) -> float:
    """The mean distance between their joints in the world, in cm."""
    return 100 * float(np.linalg.norm(motion.joints - truth.joints, axis=-1).mean())


Mark = KeyPose | Waypoint | Pin | Path


def miss(motion: Motion, constraint: Mark) -> float:
    """By how much, at worst, a constraint is missed, in cm."""
    if isinstance(constraint, KeyPose):
        apart = motion.joints[constraint.frame] - constraint.pose.joints[0]
    elif isinstance(constraint, Waypoint):
        apart = motion.root[constraint.frame, ::2] - (constraint.x, constraint.z)
    elif isinstance(constraint, Pin):
        held = motion.joints[constraint.start : constraint.end, JOINT[constraint.joint]]
        apart = held - constraint.positions
    else:
        points = np.asarray(constraint.points, dtype=float)
        line = np.linspace(points[:-1], points[1:], 20).reshape(-1, 2)
        ground = motion.root[constraint.start : constraint.end, None, ::2]
        apart = np.linalg.norm(ground - line, axis=-1).min(axis=1, keepdims=True)
    return 100 * float(np.linalg.norm(apart, axis=-1).max())
