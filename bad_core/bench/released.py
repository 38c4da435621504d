"""Sampling at the size of the authors' model, with random weights, beside the plain baseline."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model.config import PAPER, Sampling
from ..model.devices import choose_device
from ..model.masks import PREFIX_ROWS
from ..model.precision import choose_precision, speed_up
from ..model.sampling import ClipInput, Prompt, sample
from ..model.transformer import Context, Transformer
from .timing import Bench, Measurement, Work

_TOKENS = (10, 49, 490)
_WORDS = 77


class Baseline(nn.Module):
    """A transformer with no shortcut: every pass reads the text and predicts at all 50 slots."""

    is_packed, graphs = False, None

    def __init__(self, plain: Transformer) -> None:
        super().__init__()
        self.plain, self.config, self.codebook = plain, plain.config, plain.codebook

    def read(self, *text: Tensor) -> tuple[Tensor, ...]:
        return text

    def logits(self, rows: Tensor, *_: object) -> Tensor:
        return rows[0]

    def forward(self, ids: Tensor, allowed: Tensor, text: tuple[Tensor, ...], *_: None) -> Tensor:
        extra = self.config.slots - ids.shape[1]
        ids = functional.pad(ids, (0, 0, 0, extra), value=self.config.pad_id)
        allowed = functional.pad(allowed, (0, extra, 0, extra))
        allowed[:, :, :PREFIX_ROWS] = True
        context: Context = self.plain.read(*text)
        logits: Tensor = self.plain.head(self.plain(ids, allowed, context))
        return logits


def results(bench: Bench) -> Iterator[Measurement]:
    device = choose_device(bench.device)
    transformer = _random_transformer().to(device)
    features = torch.randn(_WORDS + 1, PAPER.text_dim)
    prompt, reference = Prompt(features[0], features[1:]), Sampling(rules="reference")

    def work(network: Transformer, sampling: Sampling, tokens: int) -> Work:
        length = min(tokens, PAPER.max_tokens)
        requests = [ClipInput(prompt, length, seed) for seed in range(tokens // length)]
        return partial(sample, network, requests, sampling)

    # Under the "trained" rules no pass is left out, as none is in the authors' batches.
    plain = cast(Transformer, Baseline(transformer))
    baseline = partial(work, plain, replace(reference, rules="trained"))
    yield from bench.measure("Released size: baseline", baseline, _TOKENS, "tokens")
    speed_up(transformer, choose_precision(device, allow_int8=False))
    tuned = partial(work, transformer, reference)
    yield from bench.measure("Released size: sampling", tuned, _TOKENS, "tokens")


def _random_transformer() -> Transformer:
    with torch.device("meta"):
        shapes = {name: weight.shape for name, weight in Transformer(PAPER).state_dict().items()}
    weights = {name: torch.empty(shape).uniform_(-0.03, 0.03) for name, shape in shapes.items()}
    return Transformer.from_weights(PAPER, weights)
