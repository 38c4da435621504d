"""Frozen CLIP features of captions, kept in the cache because a data set's take minutes."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..model.text import TextEncoder
from ..paths import cache_dir
from .samples import Sample

TEXT_WIDTH = 1024
SENTENCE = slice(0, 512)

_VERSION = 1
_WORTH_CACHING = 100  # captions


def readable(samples: list[Sample]) -> list[Sample]:
    """The samples whose caption is short enough to be a prompt."""
    encoder, kept = TextEncoder.load(), []
    for sample in samples:
        with suppress(BadMotionError):
            encoder.tokenize(sample.text)
            kept.append(sample)
    return kept


def text_features(texts: Sequence[str]) -> Tensor:
    """(texts, 1024): CLIP's sentence feature, then the mean of its word features."""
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
