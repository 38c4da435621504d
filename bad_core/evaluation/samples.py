"""Captions with the stretches of motion that they describe."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..training.augment import MAX_FRAMES
from ..training.dataset import Clip
from ..training.wording import normalised

SHORTEST = FPS
LONGEST = MAX_FRAMES


@dataclass(frozen=True)
class Sample:
    clip: Clip
    text: str
    start: int
    end: int

    @property
    def source(self) -> str:
        """The clip's name, told apart from the same name in another pack."""
        return f"{self.clip.pack}/{self.clip.name}"

    @property
    def motion(self) -> Motion:
        return self.clip.motion[self.start : self.end]


def samples_of(clips: list[Clip]) -> list[Sample]:
    """One sample a caption of at least a second."""
    return [
        Sample(clip, caption.text, caption.start, caption.end)
        for clip in clips
        for caption in clip.captions
        if caption.end - caption.start >= SHORTEST
    ]


def within_window(sample: Sample) -> Sample:
    """The middle of a sample that is longer than the generator's window."""
    start = sample.start + max(0, sample.end - sample.start - LONGEST) // 2
    return replace(sample, start=start, end=min(sample.end, start + LONGEST))


def related_pairs(samples: list[Sample]) -> Array:
    """(samples, samples): where two share a clip or a caption, and so are no test of each other."""
    clips = np.unique([sample.source for sample in samples], return_inverse=True)[1]
    texts = np.unique([normalised(sample.text) for sample in samples], return_inverse=True)[1]
    return np.asarray((clips[:, None] == clips) | (texts[:, None] == texts))
