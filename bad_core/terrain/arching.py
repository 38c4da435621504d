"""The gentlest curve that passes over given values."""

import numpy as np

from ..motion.rotations import Array


def arch_over(needs: Array, fixed: Array, supple: float) -> Array:
    """It starts and ends at rest, and meets the first, the last and the `fixed` of `needs`.

    Over more than `supple` frames it is taut rather than round.
    """
    count = len(needs)
    padded = np.eye(count)[np.r_[0, :count, count - 1]]
    bends, slopes = np.diff(padded, 2, axis=0), np.diff(padded, axis=0) / supple
    energy = bends.T @ bends + slopes.T @ slopes
    arch, touches = needs.copy(), fixed | np.isin(np.arange(count), (0, count - 1))
    while True:
        free = ~touches
        arch[touches] = needs[touches]
        arch[free] = np.linalg.solve(
            energy[free][:, free], -energy[free][:, touches] @ arch[touches]
        )
        if (needs - arch).max() < 1e-4:
            return arch
        touches[(needs - arch).argmax()] = True
