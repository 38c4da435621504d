"""Training the action classifier on the catalogue's wordings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..model.actions import ActionClassifier
from ..model.config import CARRY_ON
from .catalogue import Action
from .labels import Label
from .loop import Figures
from .text_bank import TextBank

_BATCH = 256
_NOISE = 0.6  # of the word features' own spread: no wording that users type is one of ours
_SMOOTHING = 0.02


def action_kinds(actions: Sequence[Action]) -> dict[str, str]:
    """The classifier's classes, as a model folder lists them."""
    kinds = {action.name: action.kind for action in actions}
    return kinds | {CARRY_ON: "continuation"} if kinds else {}


class ClassifierStage:
    name = "classifier"
    learning_rate = 4e-3
    weight_decay = 0.0
    fewest_steps = 1
    muon = False

    def __init__(self, labels: Sequence[Label], names: Sequence[str], bank: TextBank) -> None:
        labels = [label for label in labels if label.main.action.name]
        self.bank, self.texts = bank, [label.text for label in labels]
        numbers = {name: number for number, name in enumerate(names)}
        cues = [label.cues for label in labels]
        self.targets = torch.tensor(
            [[numbers[c.action.name] if c else -1 for c in r] for r in cues]
        )
        self.targets[[text == CARRY_ON for text in self.texts], 0] = numbers[CARRY_ON]
        odds = {None: 0.5, False: 1.0, True: 0.0}
        self.unmirrored = torch.tensor(
            [[odds[c.mirrored if c else None] for c in row] for row in cues]
        )

        alone = (self.targets[:, 1:] < 0).all(dim=1).nonzero()[:, 0]
        means = torch.cat([self._mean_words(rows) for rows in alone.split(2048)])
        self.spread, classes = float(means.std(dim=0).mean()), self.targets[alone, 0]
        self.classifier = ActionClassifier(means.shape[1], len(names))
        self.classifier.centre.data = means.mean(dim=0)
        # Each action starts at the mean of its wordings, which is already a fair classifier.
        sums = self.classifier.prototypes.data.index_add(0, classes, means - means.mean(dim=0))
        self.classifier.prototypes.data = 4 * F.normalize(sums, dim=1)
        nn.init.zeros_(self.classifier.attention.weight)
        self.network: nn.Module = self.classifier

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        rows = torch.from_numpy(rng.integers(len(self.texts), size=_BATCH))
        _, words, counts = self.bank[[self.texts[row] for row in rows]]
        noise = _NOISE * self.spread * torch.randn(len(words), 1, words.shape[2])
        reading, targets = self.classifier(words + noise, counts), self.targets[rows]
        used = targets >= 0
        side = reading.unmirrored[used].gather(1, targets[used, None])[:, 0]
        return (
            F.cross_entropy(reading.logits[used], targets[used], label_smoothing=_SMOOTHING)
            + F.binary_cross_entropy_with_logits(side, self.unmirrored[rows][used])
            + F.binary_cross_entropy_with_logits(reading.present, used[:, 1:].float())
        )

    def validate(self) -> Figures:
        """How well it fits its own wordings. `bad-motion evaluate` tries others."""
        step = max(1, len(self.texts) // 1000)
        logits = self.classifier(*self.bank[self.texts[::step]][1:]).logits[:, 0]
        return {
            "wordings_fitted": (logits.argmax(1) == self.targets[::step, 0]).float().mean().item()
        }

    def _mean_words(self, rows: Tensor) -> Tensor:
        _, words, counts = self.bank[[self.texts[row] for row in rows]]
        return words.sum(dim=1) / counts[:, None]
