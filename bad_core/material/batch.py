"""Examples padded to one length, with what is hidden and what is hinted of each."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..model import hints
from .augment import Example
from .masking import draw_hidden, draw_hints, draw_unknown


class Worded(Protocol):
    @property
    def text(self) -> str: ...


L = TypeVar("L", bound=Worded)


@dataclass(frozen=True)
class Batch(Generic[L]):
    """B examples padded to S slots, one more than the longest has."""

    labels: list[L]
    rows: Tensor  # (B, 4 S, features), each example's last frame held
    lengths: Tensor
    usual_lengths: Tensor  # 0 where unknown
    is_gap: Tensor  # known at both ends, so its hints of travel only say how far it has to get
    legs_known: Tensor
    unknown: Tensor  # (B, S)
    hidden: Tensor
    ranks: Tensor
    travel_given: Tensor  # (B, S, 3)
    pose_given: Tensor  # (B, S, 22)


def batch_of(drawn: list[tuple[L, Example]], rng: np.random.Generator) -> Batch[L]:
    examples = [example for _, example in drawn]
    lengths = [len(example.rows) // 4 for example in examples]
    slots = max(lengths) + 1
    masks = []
    for length, (label, example) in zip(lengths, drawn, strict=True):
        unknown = draw_unknown(length, example.told, bool(label.text), rng)
        hints = draw_hints(length, not (unknown[0] or unknown[-1]), rng)
        masks.append((unknown, *draw_hidden(unknown, rng), *hints))
    padded = [np.zeros((len(examples), slots, *mask.shape[1:]), mask.dtype) for mask in masks[0]]
    for index, own in enumerate(masks):
        for whole, mask in zip(padded, own, strict=True):
            whole[index, : len(mask)] = mask
    frames = torch.arange(4 * slots)
    return Batch(
        [label for label, _ in drawn],
        torch.stack(
            [example.rows[frames.clamp(max=len(example.rows) - 1)] for example in examples]
        ),
        torch.tensor(lengths),
        torch.tensor([min(example.usual_frames // 4, 49) for example in examples]),
        torch.tensor([not (unknown[0] or unknown[-1]) for unknown, *_ in masks]),
        torch.tensor([example.legs_known for example in examples]),
        *map(torch.from_numpy, padded),
    )


def given_hints(
    batch: Batch[L], travel: Tensor, pose: Tensor, chance: torch.Generator | None = None
) -> Tensor:
    """The examples' full hints as the transformer is given them: few, and a little off."""
    device = travel.device
    # Across a gap, all that an edit knows is the even pace that would get there.
    gap = (batch.unknown & batch.is_gap[:, None])[..., None].to(device)
    even = (travel * gap).sum(dim=1, keepdim=True) / gap.sum(dim=1, keepdim=True).clamp(min=1)
    smoothed = torch.rand(len(gap), 1, 1, device=device, generator=chance) < 0.7
    # Users' paths and poses are never quite what a body would do.
    travel = torch.where(gap & smoothed, even, travel)
    travel = travel + 0.04 * torch.randn(travel.shape, device=device, generator=chance)
    pose = pose + 0.012 * torch.randn(pose.shape, device=device, generator=chance)
    travel_given, pose_given = (
        (given & batch.unknown[..., None]).to(device)
        for given in (batch.travel_given, batch.pose_given)
    )
    return hints.pack(
        travel.masked_fill(~travel_given, torch.nan),
        pose.masked_fill(~pose_given[..., None], torch.nan),
    )
