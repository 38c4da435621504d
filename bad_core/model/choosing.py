"""From logits to codes: a clip's random numbers, the filters and the draw."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .config import Sampling

_NEAR_SLOTS = 2
_OFFSETS = 2**18


class Chance:
    """One clip's random numbers. They depend on its seed alone, whatever the device or batch."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed % 2**64)

    def ranks(self, among: Tensor) -> Tensor:
        """[L]: a random order of the slots where `among` is true, and 0 at the others."""
        order = torch.from_numpy(self._random.permutation(int(among.sum()))).long()
        return torch.zeros(len(among), dtype=torch.int64).masked_scatter_(among, order)

    def offsets(self, steps: Sequence[int], slots: int) -> Tensor:
        """[steps, slots]: where each slot's draws start in the `noise`, on each of those passes."""
        return torch.from_numpy(self._random.integers(_OFFSETS, size=(len(steps), slots)))

    @staticmethod
    @cache
    def noise(columns: int, device: torch.device) -> Tensor:
        """Gumbel noise that all clips share, so that a GPU is sent a number a slot, not a code."""
        values = np.random.default_rng(0).gumbel(size=_OFFSETS + columns)
        return torch.tensor(values, dtype=torch.float32, device=device)


def temperature_of(sampling: Sampling) -> float:
    if sampling.temperature is not None:
        return sampling.temperature
    return 1.0 if sampling.sampler == "cbs" else 0.0


def without_repeats(logits: Tensor, ids: Tensor, slots: Tensor, penalty: float) -> Tensor:
    """Lower each slot's logits for the codes that stand near it.

    Guidance favours the one code most typical of a prompt. Drawn everywhere, it freezes a wave.
    """
    padded = functional.pad(ids, (_NEAR_SLOTS, _NEAR_SLOTS), value=logits.shape[-1])
    codes = padded.unfold(-1, 2 * _NEAR_SLOTS + 1, 1).take_along_dim(slots[..., None], -2)
    is_code = codes < logits.shape[-1]
    return logits.scatter_add(-1, codes * is_code, -penalty * is_code.to(logits.dtype))


def draw_codes(logits: Tensor, sampling: Sampling, gumbel: Tensor) -> Tensor:
    """A code from the softmax of each row of `logits`, by the Gumbel-max trick."""
    logits = logits / max(temperature_of(sampling), 1e-6)
    if 0 < sampling.top_k < logits.shape[-1]:
        least = logits.topk(sampling.top_k).values[..., -1:]
        logits = logits.masked_fill(logits < least, -math.inf)
    if sampling.top_p < 1:
        logits = logits.masked_fill(logits < _nucleus_floor(logits, sampling.top_p), -math.inf)
    return (logits + gumbel).argmax(-1)


def _nucleus_floor(logits: Tensor, top_p: float) -> Tensor:
    """The logit of the code that takes the total probability past `top_p`."""
    if logits.device.type == "cpu":  # NumPy's vectorised sort is many times faster than torch's
        ordered = torch.from_numpy(np.sort(logits.numpy())).flip(-1)
    else:
        ordered = logits.sort(descending=True).values
    within = (ordered.softmax(-1).cumsum(-1) <= top_p).sum(-1, keepdim=True)
    return ordered.gather(-1, within.clamp(max=logits.shape[-1] - 1))
