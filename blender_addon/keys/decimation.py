"""Choosing the few Bezier keys that hold a curve within a tolerance."""

import numpy as np

from bad_core.motion.rotations import Array


def choose_frames(
    times: Array, values: Array, slopes: Array, required: Array, tolerance: float
) -> Array:
    """A mask of frames whose values and slopes, (components, frames), stand for all of them."""
    chosen = required.copy()
    while len(times) > 2:
        knots = np.flatnonzero(chosen)
        segment = np.minimum(np.cumsum(chosen) - 1, len(knots) - 2)
        left, right = knots[segment], knots[segment + 1]
        width = times[right] - times[left]
        share = (times - times[left]) / width
        rise = values[:, right] - values[:, left]
        bulge = (1 - share) * (slopes[:, left] * width - rise)
        bulge -= share * (slopes[:, right] * width - rise)
        fitted = values[:, left] + share * (rise + (1 - share) * bulge)
        errors = np.linalg.norm(fitted - values, axis=0) * ~chosen
        worst = (errors > tolerance) & (errors == np.maximum.reduceat(errors, knots[:-1])[segment])
        if not worst.any():
            break
        chosen |= worst
    return chosen
