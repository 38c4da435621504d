"""Fitting one move's adapter to its examples, on the transformer's own task."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..material.augment import Example
from ..material.batch import batch_of, given_hints
from ..material.targets import SOFTNESS, hidden_parts, soft_targets, surprise_of
from ..model.adapter import Adapter
from ..model.hints import hints_of_rows
from ..model.layouts import pelvis_relative, with_positions
from ..model.masks import attention_mask, input_ids, motion_slots
from ..model.sampling import Prompt
from ..model.tokenizer import Tokenizer, look_up
from ..model.transformer import Context, Transformer
from .examples import Examples, Told

STEPS = 130
_SLOTS = 300  # in a step
_USES = 4  # of an example, each time with other tokens hidden
_REPLACED = 0.04
_RATE = 0.012
_RATES = {"code_bias": 6.0, "trust": 1.5, "up": 0.5, "down": 0.7, "head_in": 0.7}


@dataclass(frozen=True)
class _Encoded:
    """Examples of about one length, and all that stays the same whatever is hidden."""

    drawn: list[tuple[Told, Example]]
    latents: Tensor
    near: Tensor  # [parts, B * S, codes near each latent]
    shares: Tensor
    hints: tuple[Tensor, Tensor]
    context: Context
    is_own: Tensor  # [B, S] the move itself, and not a setting or padding

    @property
    def tokens(self) -> Tensor:
        return self.near[..., 0].T.reshape(*self.latents.shape[:2], -1)


def fit(
    transformer: Transformer,
    tokenizer: Tokenizer,
    examples: Examples,
    prompts: Mapping[str, Prompt],
    steps: int,
    on_step: Callable[[], None],
) -> tuple[Adapter, Tensor]:
    """The adapter, and the shift of each code. The same examples give the same again."""
    rng, chance = np.random.default_rng(0), torch.Generator().manual_seed(0)
    groups = [
        _encode(transformer, tokenizer, drawn, prompts, rng)
        for drawn in _draw_groups(examples, math.ceil(steps / _USES), rng)
    ]
    shifts, counts = _measure_codes(tokenizer, groups)
    adapter = Adapter.start(transformer.config, chance)
    adapter.code_bias.copy_(0.5 * (counts + 0.2).log())
    adapter.trust.fill_(0.7)
    # Written out, because torch's optimisers take seconds to import.
    means, squares = ([torch.zeros_like(own) for own in adapter] for _ in range(2))
    for own in adapter:
        own.requires_grad_()
    order = np.concatenate([rng.permutation(len(groups)) for _ in range(steps // len(groups) + 1)])
    for step, number in enumerate(order[:steps], start=1):
        with torch.enable_grad():
            loss = _loss(transformer, adapter, groups[number], rng, chance)
            gradients = torch.autograd.grad(loss, adapter)
        rate = _RATE * min(step / 8, 1, 1.6 * (1 - step / steps) + 0.02)
        with torch.no_grad():
            for name, own, gradient, mean, square in zip(
                Adapter._fields, adapter, gradients, means, squares, strict=True
            ):
                mean.lerp_(gradient, 0.15)
                square.lerp_(gradient.square(), max(0.03, 1 / step))
                own.addcdiv_(mean, square.sqrt() + 1e-8, value=-rate * _RATES.get(name, 1))
        on_step()
    return Adapter(*(own.detach() for own in adapter)), shifts


def _draw_groups(
    examples: Examples, count: int, rng: np.random.Generator
) -> list[list[tuple[Told, Example]]]:
    drawn, frames = [], 0
    while frames < 4 * _SLOTS * count:
        drawn.append(examples.draw(rng))
        frames += len(drawn[-1][1].rows)
    drawn.sort(key=lambda one: len(one[1].rows))
    numbers = (np.cumsum([len(example.rows) for _, example in drawn]) - 1) * count // frames
    return [[drawn[i] for i in np.flatnonzero(numbers == own)] for own in np.unique(numbers)]


@torch.no_grad()
def _encode(
    transformer: Transformer,
    tokenizer: Tokenizer,
    drawn: list[tuple[Told, Example]],
    prompts: Mapping[str, Prompt],
    rng: np.random.Generator,
) -> _Encoded:
    batch, told = batch_of(drawn, rng), [prompts[label.text] for label, _ in drawn]
    positions = pelvis_relative(batch.rows)
    latents = tokenizer.encode(with_positions(batch.rows, positions))
    context = transformer.read(
        torch.stack([prompt.sentence for prompt in told]),
        pad_sequence([prompt.words for prompt in told], batch_first=True),
        torch.tensor([len(prompt.words) for prompt in told]),
        torch.stack([prompt.odds for prompt in told if prompt.odds is not None]),
    )
    is_alone = torch.tensor([not (example.told or example.legs_known) for _, example in drawn])
    return _Encoded(
        drawn,
        latents,
        *soft_targets(tokenizer, latents, SOFTNESS),
        hints_of_rows(batch.rows, positions),
        context,
        motion_slots(batch.lengths, latents.shape[1]) & is_alone[:, None],
    )


def _measure_codes(tokenizer: Tokenizer, groups: Sequence[_Encoded]) -> tuple[Tensor, Tensor]:
    """How far the move's latents lie from their codes, on average, and [parts, codes] uses."""
    tokens = torch.cat([group.tokens[group.is_own] for group in groups])
    errors = torch.cat([group.latents[group.is_own] for group in groups])
    errors = errors - look_up(tokenizer.codebook, tokens)
    columns = tokens.repeat_interleave(errors.shape[1] // tokens.shape[1], dim=1)
    sums, counts = (
        torch.zeros_like(tokenizer.codebook).scatter_add(0, columns, own)
        for own in (errors, torch.ones_like(errors))
    )
    shifts = sums / (counts + 2) * tokenizer.config.unquantised
    return shifts, counts.unflatten(1, (tokens.shape[1], -1))[..., 0].T


def _loss(
    transformer: Transformer,
    adapter: Adapter,
    group: _Encoded,
    rng: np.random.Generator,
    chance: torch.Generator,
) -> Tensor:
    config, batch, tokens = transformer.config, batch_of(group.drawn, rng), group.tokens
    steered = torch.tensor([label.steered for label in batch.labels])[:, None, None]
    batch = replace(batch, travel_given=batch.travel_given | steered)
    hidden = hidden_parts(batch, config.parts)
    # Sampling makes slips, and must find its way back from them.
    slips = torch.rand(tokens.shape, generator=chance) < _REPLACED
    shown = tokens.roll(int(rng.integers(1, 4)), 1).where(slips, tokens)
    ids = input_ids(config, shown, batch.lengths, hidden, batch.ranks)
    hints = given_hints(batch, *group.hints, chance) if config.hint_dim else None
    rows = transformer(ids, attention_mask(config, ids), group.context, hints, adapter)
    chosen = batch.hidden.flatten().nonzero()[:, 0]
    surprise = surprise_of(transformer, rows, chosen, group.near, group.shares, adapter)
    return surprise[hidden.flatten(0, 1)[chosen]].mean()
