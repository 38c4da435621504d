"""Where each foot comes down: near its own place, but on a tread and not on an edge."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..motion import rotations as rot
from ..motion.rotations import Array
from .levels import STEP
from .mesh import Ground

# In metres, for our own figure. A shoe, with a little to spare.
HEEL, TOES = 0.095, 0.105
"""How far a foot reaches behind its ankle, and ahead of its ball."""
_HALF_WIDTH = 0.04
_SPACING = 0.01
_STEEPEST = 1.0


@dataclass(frozen=True, eq=False)
class Footholds:
    """One row a footfall."""

    points: Array
    """(n, 3) on the sole, under the ankle."""
    tilts: Array
    """(n, 3, 3) from level to the slope."""


def choose_footholds(
    ground: Ground, points: Array, ways: Array, ball: float, stiffness: Array, most: float
) -> Footholds:
    """Move footfalls, given in order of time, up to `most` along (n, 3) `ways`.

    The `ball` is that far ahead of the ankle. One of greater `stiffness` is moved less, and
    neighbours move alike, so that the steps stay even.
    """
    count = round(most / _SPACING)
    moves = np.arange(-count, count + 1) * _SPACING
    foot = np.arange(-HEEL, ball + TOES, _SPACING)
    line = moves[0] + foot[0] + np.arange(len(moves) + len(foot) - 1) * _SPACING
    lefts = np.cross((0, 1, 0), ways)
    across = np.array([-_HALF_WIDTH, 0, _HALF_WIDTH])[:, None, None]
    probes = points[:, None, None] + across * lefts[:, None, None]
    probes = probes + line[:, None] * ways[:, None, None]
    heights = ground.height_below(probes, STEP + 0.1) - points[:, 1, None, None]
    heights = np.where(np.isinf(heights), 0, np.maximum(heights, -2 * STEP))

    # Medians, so that an edge under the foot is not taken for a slope.
    windows = sliding_window_view(heights, len(foot), axis=-1)
    slopes = _median(np.diff(windows[:, 1, :, ::3]) / (3 * _SPACING)).clip(-_STEEPEST, _STEEPEST)
    right, left = np.diff(windows[..., ::6], axis=1).swapaxes(0, 1) / _HALF_WIDTH
    banks = _median(np.where(np.abs(right) < np.abs(left), right, left))
    banks = banks.clip(-_STEEPEST, _STEEPEST)
    under = windows - slopes[:, None, :, None] * foot - banks[:, None, :, None] * across
    soles = under.max(axis=(1, 3))
    gaps = np.minimum((soles[..., None] - under[:, 1]) / 0.02, 1) ** 2
    # A heel or toes may overhang a short tread; the ball may not.
    bears = 0.1 + (foot > -0.02) * (foot < ball + 0.02) + 2 * (np.abs(foot - ball) < 0.025)
    costs = gaps @ bears + np.outer(stiffness, moves**2) + 60 * np.maximum(np.abs(soles) - 0.2, 0)

    chosen = _cheapest_run(costs, moves, soles + points[:, 1:2])
    each = np.arange(len(points))
    normals = (0, 1, 0) - ways * slopes[each, chosen, None] - lefts * banks[each, chosen, None]
    moved = points + ways * moves[chosen, None] + np.outer(soles[each, chosen], (0, 1, 0))
    return Footholds(moved, rot.between(np.array([0.0, 1.0, 0.0]), normals))


def _median(values: Array) -> Array:
    return np.sort(values, axis=-1)[..., values.shape[-1] // 2]


def _cheapest_run(costs: Array, moves: Array, levels: Array) -> Array:
    """A move for each footfall, with the least sum of `costs` and of uneven steps and rises."""
    total, sources = costs[0], []
    uneven = 50 * (moves[:, None] - moves) ** 2
    for row, before, level in zip(costs[1:], levels, levels[1:], strict=False):
        # A slope's rise is the same wherever the feet fall; a stair must not be left out.
        ways = total + uneven + 300 * np.maximum(np.abs(level[:, None] - before) - 0.2, 0) ** 2
        sources.append(ways.argmin(axis=1))
        total = ways.min(axis=1) + row
    chosen = [total.argmin()]
    for source in reversed(sources):
        chosen.append(source[chosen[-1]])
    return np.array(chosen[::-1])
