"""Runs of marked frames, and curves that ease in and out of them. Time is the first axis."""

import numpy as np

from .rotations import Array


def smoothstep(share: Array) -> Array:
    """0 below 0, 1 above 1, and level at both ends."""
    share = np.minimum(np.maximum(share, 0), 1)
    return np.asarray(share * share * (3 - 2 * share))


def runs(mask: Array, shortest: int = 1) -> list[tuple[int, int]]:
    """The half-open ranges where `mask` holds."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [(int(start), int(end)) for start, end in edges if end - start >= shortest]


def neighbours(marked: Array) -> tuple[Array, Array]:
    """The nearest marked frame at or before each frame, and at or after it; infinite if none."""
    frames = np.arange(len(marked), dtype=float).reshape(-1, *[1] * (marked.ndim - 1))
    before = np.maximum.accumulate(np.where(marked, frames, -np.inf))
    after = np.minimum.accumulate(np.where(marked, frames, np.inf)[::-1])[::-1]
    return before, after


def distance_to(marked: Array) -> Array:
    """How many frames away the nearest marked one is."""
    before, after = neighbours(marked)
    frames = np.arange(len(marked)).reshape(-1, *[1] * (marked.ndim - 1))
    return np.asarray(np.minimum(frames - before, after - frames))


def drop_short_runs(marked: Array, shortest: float) -> Array:
    """Unmark runs of fewer frames than `shortest`, but not those cut off by the clip's ends."""
    before, after = neighbours(~marked)
    return np.asarray(marked & (after - before - 1 >= shortest))


def fill_gaps(values: Array, known: Array, fade: float, carry: float = 0) -> Array:
    """Fill the unknown rows of (frames, n) values by easing from one known run to the next.

    In a gap longer than `fade` frames they ease to zero. A run's slope lasts for `carry` frames.
    """
    filled = np.where(known[:, None], values, 0.0)
    if known.all() or not known.any():
        return filled
    gaps = np.flatnonzero(~known)
    before, after = (side[gaps] for side in neighbours(known))
    for edge, inward in ((before, -1), (after, 1)):
        away = np.minimum(np.abs(gaps - edge), 1e9)
        at = edge.clip(0, len(known) - 1).astype(int)
        share = 1 - smoothstep(away / np.minimum(after - before, fade))
        filled[gaps] += values[at] * share[:, None]
        if carry:
            inner = np.clip(at + inward, 0, len(known) - 1)
            left = np.maximum(1 - away / np.minimum(after - before, carry), 0)
            filled[gaps] += (values[at] - values[inner]) * (known[inner] * away * left**2)[:, None]
    return filled


def envelope(values: Array, radius: float) -> Array:
    """A smooth curve that is nowhere below these (frames,) values."""
    if not values.any():
        return np.zeros(len(values))
    reach = max(round(radius), 1)
    window = np.hanning(2 * reach + 3)[1:-1]
    padded = values.take(np.arange(-2 * reach, len(values) + 2 * reach), mode="clip")
    peaks = np.lib.stride_tricks.sliding_window_view(padded, len(window)).max(axis=-1)
    return np.convolve(peaks, window / window.sum(), mode="valid")


def soft_clamp(vectors: Array, limit: float) -> Array:
    """(frames, n) vectors unchanged up to a length of `limit`, and never twice as long."""
    length = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), limit)
    return np.asarray(vectors * limit * (1 + np.tanh(length / limit - 1)) / length)
