"""Trials of constraints, taken from real clips and given with those clips' captions."""

from collections.abc import Callable, Sequence

import numpy as np

from ..constraints import PINNABLE, Constraint, KeyPose, Path, Pin, Waypoint
from ..errors import BadMotionError
from ..generator import Generator
from ..motion.clip import FPS, Motion
from ..motion.skeleton import JOINT
from ..motion.smoothing import gaussian
from ..training.dataset import Clip
from . import editing_measures as measure
from .editing_measures import Figures
from .physical import foot_skate

SECONDS = 9.8


def _moments(real: Motion, count: int, random: np.random.Generator) -> list[int]:
    """Frames about evenly apart, up to near the end."""
    even = np.linspace(0, len(real) - 1, count + 1)[1:]
    return [int(frame) for frame in even - random.integers(FPS // 2, size=count)]


def _key_poses(real: Motion, random: np.random.Generator) -> list[Constraint]:
    return [KeyPose(frame, real, frame) for frame in _moments(real, 3, random)]


def _waypoints(real: Motion, random: np.random.Generator) -> list[Constraint]:
    return [Waypoint(frame, *real.root[frame, ::2]) for frame in _moments(real, 5, random)]


def _pins(real: Motion, random: np.random.Generator) -> list[Constraint]:
    """A wrist or an ankle, held for a second where the real one is stillest."""
    joint = PINNABLE[random.integers(4)]
    track = real.joints[:, JOINT[joint]]
    spread = np.lib.stride_tricks.sliding_window_view(track, FPS, axis=0).std(axis=-1).sum(axis=1)
    start = 2 * FPS + int(spread[2 * FPS :].argmin())
    return [Pin(joint, start, start + FPS, track[start + FPS // 2])]


def _path(real: Motion, random: np.random.Generator) -> list[Constraint]:
    """The way that the real body went, if it went anywhere."""
    points = gaussian(real.root[:, ::2], FPS / 2)[:: FPS // 4]
    return [Path(points)] if np.ptp(points, axis=0).max() > 1.5 else []


KINDS: dict[str, Callable[[Motion, np.random.Generator], list[Constraint]]] = {
    "key poses": _key_poses,
    "waypoints": _waypoints,
    "pins": _pins,
    "paths": _path,
}


def constraints(generator: Generator, clips: Sequence[Clip], count: int, seed: int) -> Figures:
    random = np.random.default_rng(seed)
    rows: dict[str, list[list[float]]] = {kind: [] for kind in KINDS}
    refused = dict.fromkeys(KINDS, 0)
    for number, stretch in enumerate(measure.stretches(clips, SECONDS, count, random)):
        request = stretch.prompt, SECONDS, seed + number
        free = generator.generate(*request)
        for kind, pick in KINDS.items():
            if not (given := pick(stretch.motion, random)):
                continue
            try:
                made, seconds = measure.timed(generator.generate, *request, constraints=given)
            except BadMotionError:
                refused[kind] += 1
                continue
            worst = max(measure.miss(made, constraint) for constraint in given)
            rows[kind].append([worst, foot_skate(made), foot_skate(free), seconds])
    figures: Figures = {}
    for kind in (kind for kind in KINDS if rows[kind]):
        misses, skates, free_skates, times = np.transpose(rows[kind])
        figures |= {
            f"{kind}: trials": len(misses) + refused[kind],
            f"{kind}: refused": refused[kind],
            f"{kind}: worst miss, cm": misses.max(),
            **measure.skate_figures(kind, skates, free_skates),
            f"{kind}: time, s": times.mean(),
        }
    return figures
