"""Training the hand network on captured fingers, and elsewhere on model-labelled shapes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..material.augment import Cue
from ..material.frames import Frames
from ..model.hands import HandNetwork
from ..motion.arms import describe_arms
from ..motion.features import from_features
from ..motion.rotations import Array
from .hand_labels import find_entries, label_shapes
from .labels import Label
from .loop import Figures
from .text_bank import TextBank

_BATCH, _FRAMES = 128, 8
_CAPTURED_SHARE = 0.35  # of the examples, at least
_NAMED_WEIGHT = 2.0  # most labels say only "relaxed"
_WORD_NOISE, _WORD_DROPOUT = 0.5, 0.1
_ARM_NOISE = 0.08  # of each feature's spread: generated arms are not the captured ones
_STILL = 0.02  # radians; fingers that move less may be a rig's default pose
_LABEL_WEIGHT = 0.7


class HandStage:
    name = "hands"
    learning_rate = 4e-3
    weight_decay = 0.05
    fewest_steps = 1
    muon = False
    steps = 4500

    def __init__(
        self, labels: Sequence[Label], frames: Frames, hands: Sequence[Array | None], bank: TextBank
    ) -> None:
        """`hands` are the curls of the first of `frames`' clips, for those that have fingers."""
        self.bank = bank
        self.arms = [
            describe_arms(from_features(frames.whole(clip).numpy())).astype(np.float32)
            for clip in range(len(frames.lengths))
        ]
        self.captured = {n: x.astype(np.float32) for n, x in enumerate(hands) if x is not None}
        self.moving = {n for n, x in self.captured.items() if np.ptp(x, axis=0).max() > _STILL}
        self.cues = [(x.text, cue) for x in labels for cue in (x.main, x.sequel) if cue]
        weights = np.array([x.weight for x in labels for cue in (x.main, x.sequel) if cue])
        weights *= [_NAMED_WEIGHT if _entries(*pair) else 1 for pair in self.cues]
        has_fingers = np.array([self._is_captured(cue) for _, cue in self.cues])
        if has_fingers.any():
            wanted = _CAPTURED_SHARE / (1 - _CAPTURED_SHARE) * weights[~has_fingers].sum()
            weights[has_fingers] *= max(1, wanted / weights[has_fingers].sum())
        self._odds = np.cumsum(weights)

        words = bank[[label.text for label in labels[:: len(labels) // 256 + 1]]]
        means = words.words.sum(dim=1) / words.counts[:, None]
        self.word_spread = float(means.std(dim=0, correction=0).mean())
        self.hands = HandNetwork(words.words.shape[2])
        some = torch.from_numpy(np.concatenate([arms[::8] for arms in self.arms])).flatten(0, 1)
        self.hands.centre.data, self.hands.spread.data = some.mean(0), some.std(0) + 0.01
        self.network: nn.Module = self.hands

    def start_from(self, network: HandNetwork) -> None:
        """Go on from another model's hands. Only captured fingers have anything to add to them."""
        self.hands.load_state_dict(network.state_dict())
        self.learning_rate, self.steps = 3e-4, 300 * bool(self.moving)

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        drawn = self._odds.searchsorted(rng.random(_BATCH) * self._odds[-1])
        pairs = [self.cues[number] for number in drawn]
        examples = zip(*(self._example(text, cue, rng) for text, cue in pairs), strict=True)
        arms, shapes, wanted, captured, trusted = (torch.tensor(np.array(x)) for x in examples)
        _, words, counts = self.bank[[text for text, _ in pairs]]
        words = words + _WORD_NOISE * self.word_spread * torch.randn(_BATCH, 1, words.shape[2])
        words = words * (torch.rand(*words.shape[:2], 1) > _WORD_DROPOUT)
        arms = arms + _ARM_NOISE * self.hands.spread * torch.randn_like(arms)
        logits, curls = self.hands(self.hands.read(words, counts)[:, None], arms)

        nearest = (wanted[..., None, :, :] - self.hands.shapes).abs().sum((-1, -2)).argmin(-1)
        shapes = torch.where(trusted[:, None, None], nearest, shapes)
        captured = captured[:, None, None] & (nearest == shapes)
        own = curls.take_along_dim(shapes[..., None, None, None], dim=3)[:, :, :, 0]
        # A label holds the curls loosely, which leaves room for the life of the captured ones.
        errors = torch.where(
            captured[..., None, None],
            (own - wanted).abs(),
            _LABEL_WEIGHT * (own - self.hands.shapes[shapes]) ** 2,
        )
        return F.cross_entropy(logits.flatten(0, 2), shapes.flatten()) + 8 * errors.mean()

    def validate(self) -> Figures:
        """`bad-motion evaluate` measures the hands, on whole clips."""
        return {}

    def _is_captured(self, cue: Cue) -> bool:
        return not cue.action.name and all(span.clip in self.captured for span in cue.action.spans)

    def _example(
        self, text: str, cue: Cue, rng: np.random.Generator
    ) -> tuple[Array, Array, Array, bool, bool]:
        """Some frames' arms, shapes and curls; whether the curls are captured, and trusted."""
        entries, span = _entries(text, cue), cue.action.spans[rng.integers(len(cue.action.spans))]
        sides = slice(None, None, -1 if span.mirrored else 1)
        arms = self.arms[span.clip][span.before : span.after, sides]
        frames = rng.integers(len(arms), size=_FRAMES)
        curls = np.zeros((_FRAMES, 2, 5, 3), dtype=np.float32)
        if captured := span.clip in self.captured:
            curls = self.captured[span.clip][span.before + frames, sides]
        trusted = span.clip in self.moving and not (cue.action.name and entries)
        sides = slice(None, None, -1 if cue.on_one_side(rng).mirrored else 1)
        shapes = label_shapes(entries, arms)[frames]
        return arms[frames, sides], shapes[:, sides], curls[:, sides], captured, trusted


def _entries(text: str, cue: Cue) -> tuple[int, ...]:
    return find_entries(cue.action.name, "" if cue.action.name else text)
