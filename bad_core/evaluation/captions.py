"""Captions, with the stretches of motion that they describe and their CLIP features."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..material.augment import MAX_FRAMES
from ..material.dataset import Clip
from ..model.text import TextEncoder
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..paths import cache_dir
from ..training.wording import normalised

SHORTEST = FPS
LONGEST = MAX_FRAMES
TEXT_WIDTH = 1024
SENTENCE = slice(0, 512)

_VERSION = 1
_WORTH_CACHING = 100  # captions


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


def readable(samples: list[Sample]) -> list[Sample]:
    """The samples whose caption is short enough to be a prompt."""
    encoder, kept = TextEncoder.load(), []
    for sample in samples:
        with suppress(BadMotionError):
            encoder.tokenize(sample.text)
            kept.append(sample)
    return kept


def text_features(texts: Sequence[str]) -> Tensor:
    """(texts, 1024): CLIP's sentence feature, then the mean of its word features.

    They are kept in the cache, because a data set's take minutes.
    """
    distinct = sorted(set(texts))
    key = hashlib.sha256("\n".join(distinct).encode()).hexdigest()[:24]
    file = cache_dir() / "evaluation" / f"captions-v{_VERSION}-{key}.safetensors"
    if file.is_file():
        features = load_file(file)["features"]
    else:
        bulk = TextEncoder.load().encode_bulk(distinct)
        words = [row.float().mean(dim=0) for row in bulk.words.split(bulk.counts.tolist())]
        features = torch.cat([bulk.sentence, torch.stack(words).half()], dim=1)
        if len(distinct) >= _WORTH_CACHING:
            with atomic_path(file) as scratch:
                save_file({"features": features}, scratch)
    row_of = {text: row for row, text in enumerate(distinct)}
    return features[[row_of[text] for text in texts]].float()
