"""Scenes gathered into batches of similar length, the same ones for the same seed and step."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .curriculum import Curriculum
from .edit_shapes import given_hints, hidden_tokens
from .scenes import Scene

_POOL_STEPS = 6  # steps drawn together, so that there are enough scenes to sort by length
_PARTS = 2  # a step takes one batch of short scenes and one of long


@dataclass(frozen=True)
class Batch:
    """B scenes padded to S slots, one more than the longest has tokens."""

    texts: list[str]
    rows: Tensor  # (B, 4 S, features), each scene's last frame held
    lengths: Tensor
    usual_lengths: Tensor  # 0 where unknown
    hidden: Tensor  # (B, S)
    travel_given: Tensor  # (B, S, 3)
    pose_given: Tensor  # (B, S, 22)


def batch_of(drawn: list[tuple[str, Scene]], rng: np.random.Generator) -> Batch:
    scenes = [scene for _, scene in drawn]
    lengths = [len(scene.rows) // 4 for scene in scenes]
    slots = max(lengths) + 1
    masks = [
        (hidden_tokens(length, scene.told, rng), *given_hints(length, rng))
        for length, scene in zip(lengths, scenes, strict=True)
    ]
    padded = [np.zeros((len(scenes), slots, *mask.shape[1:]), bool) for mask in masks[0]]
    for index, own in enumerate(masks):
        for whole, mask in zip(padded, own, strict=True):
            whole[index, : len(mask)] = mask
    frames = torch.arange(4 * slots)
    return Batch(
        [text for text, _ in drawn],
        torch.stack([scene.rows[frames.clamp(max=len(scene.rows) - 1)] for scene in scenes]),
        torch.tensor(lengths),
        torch.tensor([min(scene.usual_frames // 4, 49) for scene in scenes]),
        *map(torch.from_numpy, padded),
    )


class Batches:
    def __init__(self, curriculum: Curriculum, tokens: int, seed: int) -> None:
        self.curriculum, self.tokens, self.seed = curriculum, tokens, seed
        self._pool: tuple[int, list[list[Batch]]] = (-1, [])

    def __getitem__(self, step: int) -> list[Batch]:
        number, place = divmod(step, _POOL_STEPS)
        if self._pool[0] != number:
            self._pool = number, self._drawn(np.random.default_rng([self.seed, number, 1]))
        return self._pool[1][place]

    def _drawn(self, rng: np.random.Generator) -> list[list[Batch]]:
        drawn, frames = [], 0
        while frames < 4 * self.tokens * _POOL_STEPS:
            drawn.append(self.curriculum.draw(rng))
            frames += len(drawn[-1][1].rows)
        drawn.sort(key=lambda one: len(one[1].rows))
        totals = np.cumsum([len(scene.rows) for _, scene in drawn])
        count = _POOL_STEPS * _PARTS
        groups = (totals - 1) * count // frames
        batches = [
            batch_of([drawn[index] for index in np.flatnonzero(groups == group)], rng)
            for group in np.unique(groups)
        ]
        return [batches[step::_POOL_STEPS] for step in rng.permutation(_POOL_STEPS)]
