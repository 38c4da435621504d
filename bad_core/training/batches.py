"""Examples gathered into batches of similar length, the same ones for the same seed and step."""

import numpy as np

from ..material.batch import Batch, batch_of
from .curriculum import Curriculum
from .labels import Label

_POOL_STEPS = 8  # steps drawn together, so that there are enough examples to sort by length
_GROUPS = 2  # a step takes one batch of short examples and one of long


class Batches:
    def __init__(self, curriculum: Curriculum, slots: int, seed: int) -> None:
        self.curriculum, self.slots, self.seed = curriculum, slots, seed
        self._pool: tuple[int, list[list[Batch[Label]]]] = (-1, [])

    def __getitem__(self, step: int) -> list[Batch[Label]]:
        number, place = divmod(step, _POOL_STEPS)
        if self._pool[0] != number:
            self._pool = number, self._drawn(np.random.default_rng([self.seed, number, 1]))
        return self._pool[1][place]

    def _drawn(self, rng: np.random.Generator) -> list[list[Batch[Label]]]:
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
