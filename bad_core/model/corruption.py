"""BAD's permutation corruption and its loss: what the transformer is trained on."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from .config import TransformerConfig
from .masks import attention_mask, input_ids, motion_slots

LIGHT_BATCH_CHANCE = 0.1  # how often a batch has under half of its tokens hidden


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


def hide_share(lengths: Tensor, share: Tensor, order: Tensor) -> Tensor:
    """[B, S]: hides that share of each clip, at least one slot, lowest in `order` first."""
    count = (share * lengths).round().clamp(min=1)
    return (order < count[:, None]) & motion_slots(lengths, order.shape[1])


def draw(
    config: TransformerConfig,
    lengths: Tensor,
    generator: torch.Generator,
    *,
    hidden: Tensor | None = None,
    max_replaced: float = 0.4,
) -> Draws:
    """The paper's draws, on the CPU, for the longest clip's slots and its END.

    Each clip has a random share, up to `max_replaced`, of its tokens replaced by random codes.
    """
    clips, slots = len(lengths), int(lengths.max()) + 1
    if hidden is None:
        light = torch.rand((), generator=generator) < LIGHT_BATCH_CHANCE
        share = torch.rand(clips, generator=generator) / 2 + (0.0 if light else 0.5)
        hidden = hide_share(lengths, share, random_ranks(lengths, slots, generator))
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


def paper_loss(logits: Tensor, target: Tensor, lengths: Tensor) -> Tensor:
    """Cross-entropy at every motion slot, hidden or not, averaged by clip and then over clips."""
    motion = motion_slots(lengths, target.shape[1])
    losses = functional.cross_entropy(logits[motion].float(), target[motion], reduction="none")
    return (losses / lengths.repeat_interleave(lengths)).sum() / len(lengths)
