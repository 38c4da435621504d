"""Filters along time."""

from functools import lru_cache

import numpy as np

from .rotations import Array


def gaussian(values: Array, sigma: float) -> Array:
    """Smooth along the first axis, cut off at four sigma (in frames), with the ends repeated."""
    weights = _weights(sigma)
    radius = len(weights) // 2
    padded = values.take(np.arange(-radius, len(values) + radius), axis=0, mode="clip")
    shape, strides = (len(weights), *values.shape), (padded.strides[0], *padded.strides)
    windows: Array = np.ndarray(shape, padded.dtype, padded, strides=strides)
    return np.asarray(np.einsum("w...,w->...", windows, weights))


@lru_cache
def _weights(sigma: float) -> Array:
    radius = int(4 * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum())


def smooth_path(path: Array, sigma: float, *, loop: bool = False) -> Array:
    """A blur that steady travel passes unchanged, even at the ends. A loop ends as it starts."""
    if len(path) < 3:
        return path
    travel = np.linspace(path[0], path[-1], len(path))
    margin = int(4 * sigma) + 1
    if loop:
        padded = (path - travel)[np.arange(-margin, len(path) + margin) % (len(path) - 1)]
    else:
        widths = [(margin, margin)] + [(0, 0)] * (path.ndim - 1)
        padded = np.pad(path - travel, widths, "reflect", reflect_type="odd")
    return np.asarray(travel + gaussian(padded, sigma)[margin:-margin])


def sample_cubic(values: Array, positions: Array) -> Array:
    """Catmull-Rom values at fractional frame positions, held beyond the ends."""
    if len(values) == 1:
        return np.repeat(values, len(positions), axis=0)
    positions = np.clip(positions, 0, len(values) - 1)
    before = np.minimum(positions.astype(int), len(values) - 2)
    t = (positions - before).reshape(-1, *[1] * (values.ndim - 1))
    slopes = np.gradient(values, axis=0)
    start, rise = values[before], values[before + 1] - values[before]
    bend = (1 - t) * (slopes[before] - rise) + t * (rise - slopes[before + 1])
    return np.asarray(start + t * rise + t * (1 - t) * bend)
