"""Examples gathered into batches of similar length, the same ones for the same seed and step."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .augment import Example
from .curriculum import Curriculum
from .labels import Label
from .masking import draw_hidden, draw_hints, draw_unknown

_POOL_STEPS = 8  # steps drawn together, so that there are enough examples to sort by length
_GROUPS = 2  # a step takes one batch of short examples and one of long


@dataclass(frozen=True)
class Batch:
    """B examples padded to S slots, one more than the longest has."""

    labels: list[Label]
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


def batch_of(drawn: list[tuple[Label, Example]], rng: np.random.Generator) -> Batch:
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


class Batches:
    def __init__(self, curriculum: Curriculum, slots: int, seed: int) -> None:
        self.curriculum, self.slots, self.seed = curriculum, slots, seed
        self._pool: tuple[int, list[list[Batch]]] = (-1, [])

    def __getitem__(self, step: int) -> list[Batch]:
        number, place = divmod(step, _POOL_STEPS)
        if self._pool[0] != number:
            self._pool = number, self._drawn(np.random.default_rng([self.seed, number, 1]))
        return self._pool[1][place]

    def _drawn(self, rng: np.random.Generator) -> list[list[Batch]]:
        drawn, frames = [], 0
        while frames < 4 * self.slots * _POOL_STEPS:
            drawn.append(self.curriculum.draw(rng))
            frames += len(drawn[-1][1].rows)
        drawn.sort(key=lambda one: len(one[1].rows))
        totals = np.cumsum([len(example.rows) for _, example in drawn])
        count = _POOL_STEPS * _GROUPS
        groups = (totals - 1) * count // frames
        batches = [
            batch_of([drawn[index] for index in np.flatnonzero(groups == group)], rng)
            for group in np.unique(groups)
        ]
        return [batches[step::_POOL_STEPS] for step in rng.permutation(_POOL_STEPS)]
