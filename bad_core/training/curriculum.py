"""The mix of examples that the networks see."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..material.actions import Action, Span
from ..material.augment import Augmenter, Cue, Example
from ..material.dataset import Clip
from ..material.frames import Frames
from ..model.config import CARRY_ON
from ..motion.features import to_features
from .captions import caption_labels
from .catalogue import find_actions, listed_packs
from .labels import Label, catalogue_labels
from .wording import normalised

_CAPTION_SHARE = 0.04
_LONG_CAPTION = 12  # words
_UNLABELLED_SHARE = 0.06  # any stretch of any clip, with no text
_FULL_CATALOGUE = 100  # actions; with fewer, the catalogue's share shrinks
_TEXT_DROPOUT = 0.05
_EDIT_SHARE = 0.2  # of single actions, shown among known motion as an edit has them


class Curriculum:
    def __init__(
        self, clips: Sequence[Clip], catalogue: bool, held_out: Collection[str] = (), seed: int = 0
    ) -> None:
        """`held_out` are normalised wordings that are never added to the clips' own captions."""
        self.actions, authored = find_actions(clips, seed) if catalogue else ([], [])
        everything = [*clips, *authored]
        self.frames = Frames(
            [to_features(clip.motion) for clip in everything], [c.weight for c in everything]
        )
        self.augmenter = Augmenter(self.frames, self.actions)
        self.captions = caption_labels(clips, checked=catalogue)
        # A short caption on a pack that the catalogue has cut up says what an entry says, over a
        # take that also waits, starts and stops. "A person walks" would learn to stand first.
        cut_up = listed_packs() if len(self.actions) >= _FULL_CATALOGUE else set()
        captions = [
            label
            for label in self.captions
            if len(label.text.split()) >= _LONG_CAPTION
            or (clip := clips[label.main.action.spans[0].clip]).pack not in cut_up
            or clip.motion.hands is not None  # the hands learn from these
        ]
        spans = [Span(n, False, 0, len(c.motion), 0, len(c.motion)) for n, c in enumerate(clips)]
        # A small data set shows few of the catalogue's actions, which must not swamp its captions.
        scale = min(1.0, len(self.actions) / _FULL_CATALOGUE)
        groups = [
            (_CAPTION_SHARE + 0.5 * (1 - scale), captions),
            (_UNLABELLED_SHARE, [Label("", 1, Cue(Action("caption", tuple(spans))))]),
            *((s * scale, own) for s, own in catalogue_labels(self.actions, self.augmenter)),
        ]
        barred = {*held_out} - {normalised(c.text) for clip in clips for c in clip.captions}
        self.labels: list[Label] = []
        for share, labels in groups:
            labels = [label for label in labels if normalised(label.text) not in barred]
            total = sum(label.weight for label in labels)
            self.labels += [replace(one, weight=one.weight * share / total) for one in labels]
        self._odds = np.cumsum([label.weight for label in self.labels])

    def texts(self) -> set[str]:
        return {label.text for label in self.labels}

    def draw(self, rng: np.random.Generator) -> tuple[Label, Example]:
        label = self.labels[self._odds.searchsorted(rng.random() * self._odds[-1])]
        if label.text == CARRY_ON:
            return label, self.augmenter.carried_on(label.main, rng)
        if label.sequel:
            example = self.augmenter.in_turn(label.main, label.sequel, rng)
        elif label.beside:
            example = self.augmenter.at_once(label.main, label.beside, rng)
        elif label.main.action.name and rng.random() < _EDIT_SHARE:
            return label, self.augmenter.edited(label.main, rng)
        else:
            example = self.augmenter.alone(label.main, rng)
        return replace(label, text="") if rng.random() < _TEXT_DROPOUT else label, example
