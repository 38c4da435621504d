"""From logits to codes: a clip's random numbers, the filters and the draw."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .config import Sampling

_NEAR_SLOTS = 2


class Chance:
    """One clip's random numbers. They depend on its seed alone, whatever the device or batch."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed % 2**64)

    def ranks(self, among: Tensor) -> Tensor:
        """[L]: a random order of the slots where `among` is true, and 0 at the others."""
        order = torch.from_numpy(self._random.permutation(int(among.sum()))).long()
        return torch.zeros(len(among), dtype=torch.int64).masked_scatter_(among, order)

    def uniform(self, step: int, slots: int, columns: int) -> Tensor:
        """[slots, columns] of fresh draws for pass `step`."""
        return torch.from_numpy(self._random.random((slots, columns), dtype=np.float32))


def gumbel(uniform: Tensor) -> Tensor:
    return uniform.clamp(min=1e-10).log_().neg_().log_().neg_()


def temperature_of(sampling: Sampling) -> float:
    if sampling.temperature is not None:
        return sampling.temperature
    return 1.0 if sampling.sampler == "cbs" else 0.0


def without_repeats(logits: Tensor, ids: Tensor, slots: Tensor, penalty: float) -> Tensor:
    """Lower each slot's logits for the codes that stand near it.

    Guidance favours the one code most typical of a prompt. Drawn everywhere, it freezes a wave.
    """
    padded = functional.pad(ids, (_NEAR_SLOTS, _NEAR_SLOTS), value=logits.shape[1])
    codes = padded.unfold(0, 2 * _NEAR_SLOTS + 1, 1)[slots]
    is_code = codes < logits.shape[1]
    return logits.scatter_add(1, codes * is_code, -penalty * is_code.to(logits.dtype))


def draw_codes(logits: Tensor, sampling: Sampling, uniform: Tensor) -> Tensor:
    """A code from the softmax of each row of `logits`, by the Gumbel-max trick."""
    logits = logits / max(temperature_of(sampling), 1e-6)
    if 0 < sampling.top_k < logits.shape[-1]:
        least = logits.topk(sampling.top_k).values[..., -1:]
        logits = logits.masked_fill(logits < least, -math.inf)
    if sampling.top_p < 1:
        logits = logits.masked_fill(logits < _nucleus_floor(logits, sampling.top_p), -math.inf)
    return (logits + gumbel(uniform)).argmax(-1)


def _nucleus_floor(logits: Tensor, top_p: float) -> Tensor:
    """The logit of the code that takes the total probability past `top_p`."""
    if logits.device.type == "cpu":  # NumPy's vectorised sort is many times faster than torch's
        ordered = torch.from_numpy(np.sort(logits.numpy())).flip(-1)
    else:
        ordered = logits.sort(descending=True).values
    within = (ordered.softmax(-1).cumsum(-1) <= top_p).sum(-1, keepdim=True)
    return ordered.gather(-1, within.clamp(max=logits.shape[-1] - 1))
