"""Bezier curves on a few shared frames: choosing the frames, and fitting values and handles.

Frames are counted from 0, and time is the first axis.
"""

from dataclasses import dataclass

import numpy as np

from bad_core.motion.rotations import Array

VALUE, ARRIVING, LEAVING = range(3)
_PLACES = 9
_FIRM, _FAINT = 1e7, 1e-4  # weights, beside 1 for each frame


@dataclass(frozen=True, eq=False)
class Splines:
    frames: Array
    keys: Array
    """(keys, curves, 3) the value, and the slopes with which each curve arrives and leaves."""

    def play(self) -> Array:
        """(frames, curves)"""
        segment, basis = _weigh_frames(self.frames)
        ends = np.concatenate([self.keys[:-1], self.keys[1:]], axis=-1)
        return np.asarray(np.einsum("fcw,fw->fc", ends[segment], basis))


def _weigh_frames(frames: Array) -> tuple[Array, Array]:
    """Each frame's segment, and the (frames, 6) weights of the keys at that segment's ends."""
    every = np.arange(frames[-1] + 1)
    segment = np.minimum(np.searchsorted(frames, every, "right"), len(frames) - 1) - 1
    width = np.diff(frames)[segment]
    share = (every - frames[segment]) / width
    rise, bulge = share**2 * (3 - 2 * share), width * share * (1 - share)
    none = np.zeros(len(every))
    return segment, np.stack([1 - rise, none, bulge * (1 - share), rise, -bulge * share, none], 1)


def measure_segments(points: Array, limits: Array, longest: int) -> Array:
    """(longest, frames) the best cubic's miss for each length and start, as a share of `limits`.

    `points` are (frames, n, 3) and `limits` (frames, n).
    """
    paths = (points - points[0]).transpose(2, 0, 1).astype(np.float32)
    weights = (limits**-2).astype(np.float32)
    misses = np.full((longest, len(points)), np.inf)
    for width in range(1, min(longest, len(points) - 1) + 1):
        # A cubic's miss is broad, so a long segment is looked at in only a few places.
        steps = np.unique(np.linspace(0, width, _PLACES).round().astype(int))
        count, powers = len(points) - width, np.vander(steps / width, 4)
        residual = (np.eye(len(steps)) - powers @ np.linalg.pinv(powers)).astype(np.float32)
        seen = np.stack([paths[:, step : step + count] for step in steps])
        squares = (np.tensordot(residual, seen - seen[0], 1) ** 2).sum(axis=1)
        worst = (squares * weights[steps[:, None] + np.arange(count)]).max(axis=(0, 2))
        misses[width - 1, :count] = np.sqrt(worst)
    return misses


def choose_frames(costs: Array, prices: Array, required: Array) -> Array:
    """The cheapest frames, given (longest, frames) `costs` of segments and `prices` of keys."""
    totals, previous, floor = np.zeros(len(prices)), np.zeros(len(prices), int), 0
    for frame in range(1, len(prices)):
        starts = np.arange(max(floor, frame - len(costs)), frame)
        options = totals[starts] + costs[frame - starts - 1, starts]
        totals[frame], previous[frame] = options.min() + prices[frame], starts[options.argmin()]
        floor = frame if required[frame] else floor
    chosen = [len(prices) - 1]
    while chosen[-1]:
        chosen.append(previous[chosen[-1]])
    return np.array(chosen[::-1])


def fit_splines(values: Array, frames: Array, given: Array, still: Array, broken: Array) -> Splines:
    """The least-squares fit to (frames, curves) values. Handles are in line, unless `broken`.

    `given` has the keys' numbers that are settled, and NaN for the rest. A segment whose values
    stay within the curve's `still` is a hold, and comes out flat, with broken ends.
    """
    at_keys, slopes = values[frames], np.gradient(values, axis=0)[frames]
    highest = np.maximum(np.maximum.reduceat(values, frames[:-1]), at_keys[1:])
    lowest = np.minimum(np.minimum.reduceat(values, frames[:-1]), at_keys[1:])
    holds = np.pad(highest - lowest <= still, ((1, 1), (0, 0)))
    held = holds[:-1] | holds[1:]
    broken = broken | held
    # Each hold takes the value of its first key.
    first = np.maximum.accumulate(np.arange(len(frames))[:, None] * ~holds[:-1])
    level = np.take_along_axis(at_keys, first, axis=0)
    level = np.where(np.abs(level - at_keys) <= still, level, at_keys)
    guess = np.stack([level, slopes * ~holds[:-1], slopes * ~holds[1:]], axis=-1)
    firm = np.stack([held, holds[:-1], holds[1:]], axis=-1) | ~np.isnan(given)
    guess = np.where(np.isnan(given), guess, given)

    basis = _weigh_frames(frames)[1]
    products = np.add.reduceat(basis[:, :, None] * basis[:, None], frames[:-1])
    # Solving for the change from the guess keeps the firm weights from swamping the rest.
    misses = values - Splines(frames, guess).play()
    sums = np.add.reduceat(misses[:, :, None] * basis[:, None], frames[:-1])
    diagonal = np.where(firm, _FIRM**2, _FAINT)[..., None] * np.eye(3)
    diagonal[..., 1:, 1:] += (_FIRM * ~broken)[..., None, None] * np.array([[1, -1], [-1, 1]])
    diagonal[:-1] += products[:, None, :3, :3]
    diagonal[1:] += products[:, None, 3:, 3:]
    wanted = np.zeros(guess.shape)
    wanted[:-1] += sums[..., :3]
    wanted[1:] += sums[..., 3:]
    keys = guess + _solve_chain(diagonal, products[:, :3, 3:], wanted) * ~firm
    keys[..., LEAVING] = np.where(broken, keys[..., LEAVING], keys[..., ARRIVING])
    return Splines(frames, keys)


def _solve_chain(diagonal: Array, couplings: Array, wanted: Array) -> Array:
    """Block-tridiagonal elimination, for all curves at once."""
    inverses, found = np.empty(diagonal.shape), wanted[..., None].copy()
    inverses[0] = np.linalg.inv(diagonal[0])
    for key, coupling in enumerate(couplings):
        factor = coupling.T @ inverses[key]
        inverses[key + 1] = np.linalg.inv(diagonal[key + 1] - factor @ coupling)
        found[key + 1] -= factor @ found[key]
    found[-1] = inverses[-1] @ found[-1]
    for key in reversed(range(len(couplings))):
        found[key] = inverses[key] @ (found[key] - couplings[key] @ found[key + 1])
    return found[..., 0]
