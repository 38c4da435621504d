"""Training the action classifier on the catalogue's wordings."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..material.actions import Action
from ..model.actions import ActionClassifier, Reading
from ..model.config import CARRY_ON
from ..model.devices import CPU
from ..motion.rotations import Array
from .labels import Label
from .loop import Figures, mixed_precision
from .text_bank import TextBank
from .wording import sentence

_BATCH, _OTHER_BATCH = 256, 24
_WORD_DROPOUT = 0.12
_NOISE = 0.6  # of the word features' own spread: no wording that users type is one of ours
_SMOOTHING = 0.02


def action_kinds(actions: Sequence[Action]) -> dict[str, str]:
    """The classifier's classes, as a model folder lists them."""
    kinds = {action.name: action.kind for action in actions}
    return kinds | {CARRY_ON: "continuation"} if kinds else {}


def unfamiliar_texts() -> list[str]:
    """Prompts with no motion, dressed as the catalogue's are, so that style tells nothing."""
    lines = Path(__file__).with_name("unfamiliar.txt").read_text(encoding="utf-8").splitlines()
    rng = Random(0)
    return [sentence(line, rng) for line in lines[1:] * 2]


def targets_of(labels: Sequence[Label], names: Sequence[str]) -> tuple[Tensor, Tensor]:
    """[B, ROLES] each: the class, or -1 for none, and the odds that it is not mirrored."""
    numbers = {name: number for number, name in enumerate(names)}
    odds = {None: 0.5, False: 1.0, True: 0.0}
    classes = torch.tensor(
        [[numbers.get(cue.action.name, -1) if cue else -1 for cue in one.cues] for one in labels]
    )
    classes[[label.text == CARRY_ON for label in labels], 0] = numbers[CARRY_ON]
    classes[[not label.text for label in labels]] = -1
    sides = [[odds[cue.mirrored if cue else None] for cue in label.cues] for label in labels]
    return classes, torch.tensor(sides)


class ClassifierStage:
    name = "classifier"
    learning_rate = 3e-3
    weight_decay = 0.0
    fewest_steps = 1
    muon = True

    def __init__(self, labels: Sequence[Label], names: Sequence[str], bank: TextBank) -> None:
        captions = {label.text for label in labels if label.text and not label.main.action.name}
        # By length, so that a batch drawn from one stretch has little padding.
        labels = sorted((x for x in labels if x.main.action.name), key=lambda x: bank.count(x.text))
        self.others = [sorted(sorted(x), key=bank.count) for x in (captions, unfamiliar_texts())]
        self.bank, self.texts = bank, [label.text for label in labels]
        self.targets, self.unmirrored = targets_of(labels, names)

        alone = (self.targets[:, 1:] < 0).all(dim=1).nonzero()[:, 0]
        means = torch.cat(
            [self._mean_words([self.texts[n] for n in rows]) for rows in alone.split(2048)]
        )
        self.spread, classes = float(means.std(dim=0).mean()), self.targets[alone, 0]
        self.classifier = ActionClassifier(means.shape[1], len(names))
        self.classifier.centre.data = means.mean(dim=0)
        # Each action starts at the mean of its wordings, which is already a fair classifier.
        sums = self.classifier.prototypes.data.index_add(0, classes, means - means.mean(dim=0))
        self.classifier.prototypes.data = 4 * F.normalize(sums, dim=1)
        for prototypes, own in zip(self.classifier.others.data, self.others, strict=True):
            chosen = [own[n * len(own) // len(prototypes)] for n in range(len(prototypes))]
            prototypes.copy_(4 * F.normalize(self._mean_words(chosen) - means.mean(dim=0)))
        for layer in (self.classifier.attention, self.classifier.adapter[2]):
            for weight in layer.parameters():
                nn.init.zeros_(weight)
        self.network: nn.Module = self.classifier

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        place = rng.random()
        rows = torch.from_numpy(_near(place, len(self.texts), _BATCH, rng))
        reading = self._read_noisily([self.texts[row] for row in rows])
        others = [x[row] for x in self.others for row in _near(place, len(x), _OTHER_BATCH, rng)]
        familiar = torch.cat([reading.familiar, self._read_noisily(others).familiar])
        targets = self.targets[rows]
        used = targets >= 0
        side = reading.unmirrored[used].gather(1, targets[used, None])[:, 0]
        return (
            F.cross_entropy(reading.logits[used], targets[used], label_smoothing=_SMOOTHING)
            + F.binary_cross_entropy_with_logits(side, self.unmirrored[rows][used])
            + F.binary_cross_entropy_with_logits(reading.present, used[:, 1:].float())
            + F.binary_cross_entropy_with_logits(
                familiar, (torch.arange(len(familiar)) < _BATCH + _OTHER_BATCH).float()
            )
        )

    def validate(self) -> Figures:
        """How well it fits its own wordings. `bad-motion evaluate` tries others."""
        step = max(1, len(self.texts) // 1000)
        logits = self.classifier(*self.bank[self.texts[::step]][1:]).logits[:, 0]
        return {
            "wordings_fitted": (logits.argmax(1) == self.targets[::step, 0]).float().mean().item()
        }

    def _read_noisily(self, texts: list[str]) -> Reading:
        _, words, counts = self.bank[texts]
        words += _NOISE * self.spread * torch.randn(len(words), 1, words.shape[2])
        words *= torch.rand(*words.shape[:2], 1) > _WORD_DROPOUT
        with mixed_precision(CPU):
            return Reading(*(part.float() for part in self.classifier(words, counts)))

    def _mean_words(self, texts: list[str]) -> Tensor:
        _, words, counts = self.bank[texts]
        return words.sum(dim=1) / counts[:, None]


def _near(place: float, size: int, count: int, rng: np.random.Generator) -> Array:
    """Random indices from around that share of the way through a list."""
    shares = 1 - abs(1 - abs(place + rng.uniform(-0.15, 0.15, count)))
    return np.asarray(shares * (size - 1), dtype=np.int64)
