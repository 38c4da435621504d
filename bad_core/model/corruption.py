"""BAD's permutation corruption: what the transformer is trained on."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .config import TransformerConfig
from .masks import attention_mask, input_ids, motion_slots


@dataclass(frozen=True)
class Draws:
    """The random choices for one batch, each [B, S]. Values past a clip's end are ignored."""

    keep: Tensor  # false where a token is replaced
    replacement: Tensor
    hidden: Tensor
    ranks: Tensor


@dataclass(frozen=True)
class Corrupted:
    """The transformer's input: `ids` [B, S], `allowed` [B, S + 2, S + 2], `hidden` [B, S]."""

    ids: Tensor
    allowed: Tensor
    hidden: Tensor


def random_ranks(lengths: Tensor, slots: int, generator: torch.Generator) -> Tensor:
    """[B, slots]: a random permutation of 0..L-1 over each clip's motion slots."""
    keys = torch.rand(len(lengths), slots, generator=generator)
    return keys.masked_fill(~motion_slots(lengths, slots), 2).argsort(1).argsort(1)


def draw(
    config: TransformerConfig,
    lengths: Tensor,
    generator: torch.Generator,
    hidden: Tensor,
    max_replaced: float = 0.4,
) -> Draws:
    """The paper's draws around `hidden`, on the CPU, for the longest clip's slots and its END.

    Each clip has a random share, up to `max_replaced`, of its tokens replaced by random codes.
    """
    clips, slots = len(lengths), int(lengths.max()) + 1
    replaced = torch.rand(clips, 1, generator=generator) * max_replaced
    return Draws(
        keep=torch.rand(clips, slots, generator=generator) >= replaced,
        replacement=torch.randint(config.codes, (clips, slots), generator=generator),
        hidden=hidden,
        ranks=random_ranks(lengths, slots, generator),
    )


def corrupt(config: TransformerConfig, target: Tensor, lengths: Tensor, draws: Draws) -> Corrupted:
    """Applies `draws` to the clean tokens `target` [B, S], where S exceeds every length."""
    hidden = draws.hidden & motion_slots(lengths, target.shape[1])
    noisy = torch.where(draws.keep, target, draws.replacement)
    ids = input_ids(config, noisy, lengths, hidden, draws.ranks)
    return Corrupted(ids, attention_mask(config, ids), hidden)
