"""How many slots are still hidden at each pass of sampling."""

import math

import numpy as np

from .config import Sampling

_REFERENCE_LENGTH = 49  # the length that gets the whole budget of passes
_ONE = np.float32(1)


def hidden_counts(sampling: Sampling, length: int, unknown: int) -> list[int]:
    """One count for each pass over a clip of `length` tokens. The first is `unknown`."""
    if sampling.rules != "trained":
        return _reference_counts(sampling, length, unknown)
    passes = min(sampling.passes, unknown)
    counts = [unknown]
    for step in range(1, passes):
        done = step / passes
        share = 1 - done if sampling.schedule == "linear" else math.cos(math.pi * done / 2)
        # Every pass settles at least one slot, and leaves one for each pass to come.
        counts.append(max(passes - step, min(counts[-1] - 1, int(share * unknown))))
    return counts


def _reference_counts(sampling: Sampling, length: int, unknown: int) -> list[int]:
    """The authors' schedule. Its float32 rounding decides counts, so each step keeps to it."""
    steps = round(sampling.passes * length / _REFERENCE_LENGTH)
    counted = unknown if unknown == length else unknown - 1  # their editing counts one too few
    counts = [unknown]
    for step in range(1, sampling.passes):
        done = min(_ONE, _ONE / np.float32(steps) * np.float32(step)) if steps else _ONE
        alone = sampling.rules == "reference-alone"
        if alone and steps and min(_ONE, np.float32(step) - _ONE / np.float32(steps)) == done:
            break
        if sampling.schedule == "linear":
            share = _ONE - done
        elif 3 * step == 2 * steps:
            share = np.float32(0.49999997)  # their cos(pi / 3)
        else:
            share = np.float32(math.cos(math.pi * float(done) / 2))
        count = max(1, math.floor(share * np.float32(counted)))
        # OAAS hides by rank, so the slot that wasn't counted is hidden as well.
        uncounted = unknown - counted if sampling.sampler == "oaas" else 0
        counts.append(min(unknown, count + uncounted))
    return counts
