"""Figures on embeddings, and intervals."""

from collections.abc import Sequence
from math import comb
from typing import TypedDict

import numpy as np

from ..motion.rotations import Array

POOL = 32
# Student's t for a 95% interval, by degrees of freedom. Past the table its last entry errs wide.
_T95 = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14, 2.13)


class Estimate(TypedDict):
    mean: float
    interval: float | None
    """Half the width of the 95% interval over seeds; None for a single run."""


class Share(TypedDict):
    count: int
    of: int
    low: float
    high: float
    """The ends of Wilson's 95% interval, in percent."""


def share_of(outcomes: Sequence[bool]) -> Share:
    count, of, z = int(sum(outcomes)), len(outcomes), 1.96
    middle, half = count + z**2 / 2, z * (count * (of - count) / max(of, 1) + z**2 / 4) ** 0.5
    low, high = (100 * end / (of + z**2) for end in (max(0, middle - half), middle + half))
    return {"count": count, "of": of, "low": low, "high": high}


def estimate(runs: Sequence[float]) -> Estimate:
    interval = None
    if len(runs) > 1:
        t = _T95[min(len(runs) - 2, len(_T95) - 1)]
        interval = float(t * np.std(runs, ddof=1) / np.sqrt(len(runs)))
    return {"mean": float(np.mean(runs)), "interval": interval}


def estimates(runs: Sequence[dict[str, float]]) -> dict[str, Estimate]:
    """Each figure's estimate over the runs that have it."""
    names = dict.fromkeys(name for run in runs for name in run)
    return {name: estimate([run[name] for run in runs if name in run]) for name in names}


def r_precision(motions: Array, texts: Array, related: Array, top: int) -> float:
    """How often a motion's own caption is among its `top` nearest, in a pool of 32.

    This is the exact mean over all pools of unrelated captions, so drawing them adds no noise.
    """
    scores = motions @ texts.T
    nearer = ((scores >= scores.diagonal()[:, None]) & ~related).sum(axis=1).tolist()
    chances = []
    for ahead, others in zip(nearer, (~related).sum(axis=1).tolist(), strict=True):
        drawn = min(POOL - 1, others)
        ways = (
            comb(ahead, k) * comb(others - ahead, drawn - k) for k in range(min(top, drawn + 1))
        )
        chances.append(sum(ways) / comb(others, drawn))
    return float(np.mean(chances))


def frechet_distance(first: Array, second: Array) -> float:
    """Between Gaussians fitted to two sets of embeddings."""
    spread, other = np.cov(first.T), np.cov(second.T)
    shared = np.sqrt(np.linalg.eigvals(spread @ other).real.clip(min=0)).sum()
    shift = first.mean(axis=0) - second.mean(axis=0)
    return max(0.0, float(shift @ shift + np.trace(spread + other) - 2 * shared))


def mean_distance(embeddings: Array) -> float:
    """The mean distance between all pairs of unit vectors."""
    distances = np.sqrt((2 - 2 * embeddings @ embeddings.T).clip(min=0))
    return float(distances[np.triu_indices(len(embeddings), 1)].mean())
