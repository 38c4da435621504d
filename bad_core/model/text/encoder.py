"""The text encoder: a few prompts exactly, or a data set's captions in bulk."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..devices import has_fast_bf16
from .clip import ClipTower
from .files import encoder_file
from .minilm import MiniLMTower
from .tower import CONTEXT, Tower

TOWERS: dict[str, type[Tower]] = {"clip": ClipTower, "minilm": MiniLMTower}
_CACHED_PROMPTS = 128
_BULK_TOKENS = 1024


class TextFeatures(NamedTuple):
    sentence: Tensor
    """(batch, width)"""
    words: Tensor
    """(batch, tokens, width)"""
    counts: Tensor
    """(batch,) each prompt's tokens, the start and the end included."""


class BulkFeatures(NamedTuple):
    """Many captions' features in half precision on the CPU, their words laid end to end."""

    sentence: Tensor
    words: Tensor
    counts: Tensor
    starts: Tensor

    def select(self, indices: Tensor | Sequence[int]) -> TextFeatures:
        """Some of the captions, as `TextEncoder.encode` gives them."""
        chosen = torch.as_tensor(indices)
        counts = self.counts[chosen]
        steps = torch.arange(int(counts.max()))
        real = steps < counts[:, None]
        words = self.words[self.starts[chosen, None] + steps * real] * real[..., None]
        return TextFeatures(self.sentence[chosen].float(), words.float(), counts)


class TextEncoder:
    def __init__(self, tower: Tower) -> None:
        self.device = tower.device
        self._tower = tower
        self._features = lru_cache(_CACHED_PROMPTS)(self._encode_alone)

    @classmethod
    def load(cls, device: str | torch.device = "cpu", name: str = "clip") -> TextEncoder:
        """On a machine's first use this downloads the encoder."""
        return cls(TOWERS[name](encoder_file(name), torch.device(device)))

    def tokenize(self, prompt: str) -> list[int]:
        return self._tower.tokenize(prompt)

    def encode(self, prompts: Sequence[str], padded: bool = False) -> TextFeatures:
        """Float32 features. Words are zero past each count, up to the longest prompt.

        With `padded` they are CLIP's own output at all 77 places, which the released models read.
        """
        ids = [tuple(self.tokenize(prompt)) for prompt in prompts]
        sentences, words = zip(*(self._features(row, padded) for row in ids), strict=True)
        counts = torch.tensor([len(row) for row in ids], device=self.device)
        return TextFeatures(torch.stack(sentences), pad_sequence(list(words), True), counts)

    @torch.no_grad()
    def encode_bulk(
        self, captions: Sequence[str], progress: Callable[[float], None] | None = None
    ) -> BulkFeatures:
        """Features for training: much faster than `encode`, and within about 1% of it."""
        ids = [self.tokenize(caption) for caption in captions]
        counts = torch.tensor([len(row) for row in ids], dtype=torch.int64)
        starts = counts.cumsum(0) - counts
        sentence = torch.empty(len(ids), self._tower.width, dtype=torch.half)
        words = torch.empty(int(counts.sum()), self._tower.width, dtype=torch.half)
        fast = has_fast_bf16(self.device)
        tower = self._tower.with_products_in(torch.bfloat16) if fast else self._tower
        done = 0
        for length in counts.unique().tolist():
            for rows in (counts == length).nonzero()[:, 0].split(_BULK_TOKENS // length):
                batch = tower.words(torch.tensor([ids[row] for row in rows.tolist()]))
                words[starts[rows, None] + torch.arange(length)] = batch.half().cpu()
                sentence[rows] = tower.sentence(batch).half().cpu()
                done += len(rows) * length
                if progress:
                    progress(done / len(words))
        return BulkFeatures(sentence, words, counts, starts)

    def _encode_alone(self, ids: tuple[int, ...], padded: bool) -> tuple[Tensor, Tensor]:
        # A product's rounding depends on its shape and on autocast, and a seed's clip must not.
        padding = (0,) * (CONTEXT - len(ids)) if padded else ()
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            words = self._tower.words(torch.tensor([ids + padding]))
            return self._tower.sentence(words[:, : len(ids)])[0], words[0]
