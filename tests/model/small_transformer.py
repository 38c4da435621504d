"""A small transformer with every option of the bundled model, and requests for it."""

from dataclasses import replace

import torch

from bad_core.model.config import TransformerConfig
from bad_core.model.sampling import ClipInput, Prompt
from bad_core.model.transformer import Transformer

CONFIG = TransformerConfig(
    codes=48,
    code_dim=8,
    parts=2,
    width=64,
    heads=2,
    blocks=2,
    cross_at=(0, 1),
    text_dim=16,
    rotary=True,
    mask_words=True,
    progress=True,
    hint_dim=3,
    sentence_to_slots=True,
)


def small_transformer(**changes):
    """Its weights are large, so that every input has a clear effect."""
    generator = torch.Generator().manual_seed(0)
    transformer = Transformer(replace(CONFIG, **changes)).eval().requires_grad_(False)
    for weight in [transformer.codebook, *transformer.parameters()]:
        if weight.ndim == 2:
            weight.normal_(std=1.5 * weight.shape[1] ** -0.5, generator=generator)
    return transformer


def prompt_of(words):
    features = torch.randn(words + 1, 16, generator=torch.Generator().manual_seed(words))
    return Prompt(features[0], features[1:])


def request_of(length=20, seed=0, words=6, **fields):
    return ClipInput(prompt_of(words), length, seed, **{"unprompted": prompt_of(2), **fields})
