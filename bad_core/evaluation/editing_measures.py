"""What the editing trials share: stretches of real motion, and measures of seams and misses."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..constraints import Constraint, KeyPose, Pin, Waypoint
from ..motion import rotations as rot
from ..motion.blending import concatenate, measure_seam, overwrite
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..training.dataset import Clip

Figures = dict[str, float]

_NO_SKATE = 0.01


@dataclass(frozen=True)
class Stretch:
    """Real motion that starts over the origin facing +Z, and its caption."""

    motion: Motion
    prompt: str


def stretches(
    clips: Sequence[Clip], seconds: float, count: int, random: np.random.Generator
) -> list[Stretch]:
    """Captioned stretches of that length, each from another clip while there are enough."""
    frames = round(seconds * FPS)
    usable = [(clip, [c for c in clip.captions if c.end - c.start >= frames]) for clip in clips]
    usable = [(clip, captions) for clip, captions in usable if captions]
    found = []
    for index in np.resize(random.permutation(len(usable)), count if usable else 0):
        clip, captions = usable[index]
        caption = captions[random.integers(len(captions))]
        start = random.integers(caption.start, caption.end - frames + 1)
        found.append(Stretch(clip.motion[start : start + frames].placed(), caption.text))
    return found


def timed(call: Callable[..., Motion], *args: object, **keywords: object) -> tuple[Motion, float]:
    started = time.perf_counter()
    return call(*args, **keywords), time.perf_counter() - started


def loop_ratio(loop: Motion) -> float:
    """`sharpness` where a loop starts again."""
    again = loop.placed(loop.root[-1, 0], loop.root[-1, 2], loop.heading[-1])
    return measure_seam(concatenate([loop[:-1], again]), [len(loop) - 1])


def seam_figures(label: str, ratios: Sequence[float]) -> Figures:
    return {
        f"{label}: within the 95th percentile, %": 100 * float(np.mean(np.array(ratios) <= 1)),
        f"{label}: acceleration over the 95th percentile, median": float(np.median(ratios)),
    }


def skate_figures(label: str, skates: Array, free_skates: Array) -> Figures:
    """Mean foot skate beside that of free generation, which may have none to divide by."""
    figures = {
        f"{label}: foot skate, cm/s": skates.mean(),
        f"{label}: foot skate of free generation, cm/s": free_skates.mean(),
    }
    if free_skates.mean() > _NO_SKATE:
        figures[f"{label}: foot skate over free generation's"] = skates.mean() / free_skates.mean()
    return figures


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
    return overwrite(motion, start, replace(motion, root=root, rotations=rotations))


def splined(motion: Motion, start: int, end: int) -> Motion:
    """The gap filled by a cubic that leaves and arrives at the speeds of the frames beside it."""
    span = end - start + 1
    t = np.arange(1, span) / span
    leaves, arrives, eased = span * t * (1 - t) ** 2, span * t**2 * (t - 1), t**2 * (3 - 2 * t)
    weights = np.stack([-leaves, 1 - eased + leaves, eased - arrives, arrives], axis=1)
    known = motion[np.array([start - 2, start - 1, end, end + 1])]
    quaternions = np.tensordot(weights, rot.continuous(rot.to_quaternion(known.rotations)), 1)
    gap = replace(motion, root=weights @ known.root, rotations=rot.from_quaternion(quaternions))
    return overwrite(motion, start, gap)


def joint_error(motion: Motion, truth: Motion) -> float:
    """The mean distance between their joints in the world, in cm."""
    return 100 * float(np.linalg.norm(motion.joints - truth.joints, axis=-1).mean())


def miss(motion: Motion, constraint: Constraint) -> float:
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
