"""The authors' tensor names and shapes, mapped once onto our networks."""

import re
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from .config import PAPER, TransformerConfig
from .tokenizer import Conv, Tokenizer, TokenizerConfig
from .transformer import Transformer

Weights = Mapping[str, Tensor]

TOKENIZER_PREFIX = "trans_base.vqvae.vqvae."
CODEBOOK = TOKENIZER_PREFIX + "quantizer.codebook"
_SPECIAL = "trans_base.learn_tok_emb.weight"

_LAYERS = {
    "code_in": "trans_base.to_emb",
    "word_in": "trans_base.word_emb",
    "sentence_in": "trans_base.cond_emb",
    "hidden_count_in.0": "trans_base.t_embedder.mlp.0",
    "hidden_count_in.2": "trans_base.t_embedder.mlp.2",
    "length_in.0": "trans_base.l_embedder.mlp.0",
    "length_in.2": "trans_base.l_embedder.mlp.2",
    "final_norm": "trans_head.ln_f",
    "head": "trans_head.head",
}
# Where ours has several sources, they are stacked in this order.
_BLOCK_LAYERS = {
    "attention_norm": ["ln1"],
    "mlp_norm": ["ln2"],
    "word_norm": ["ln3"],
    "qkv": ["attn.query", "attn.key", "attn.value"],
    "query": ["attn.query"],
    "key_value": ["attn.key", "attn.value"],
    "out": ["attn.proj"],
    "up": ["mlp.0"],
    "down": ["mlp.2"],
}


def transformer_from(weights: Weights, heads: int = PAPER.heads) -> Transformer:
    """Every size but the number of heads is read from the shapes."""
    cross = _numbered(weights, "trans_base.cross_att")
    blocks = _numbered(weights, "trans_base.blocks") + _numbered(weights, "trans_head.blocks")
    width, text_dim = weights["trans_base.cond_emb.weight"].shape
    codes, code_dim = weights[CODEBOOK].shape
    config = TransformerConfig(
        codes=codes,
        code_dim=code_dim,
        width=width,
        heads=heads,
        blocks=len(blocks),
        cross_at=(0,) * len(cross),
        mlp_ratio=len(weights["trans_head.blocks.0.mlp.0.weight"]) // width,
        text_dim=text_dim,
        slots=len(weights[_SPECIAL]) - 2,
    )
    with torch.device("meta"):
        names = list(Transformer(config).state_dict())
    # Copies, so that nothing stays mapped from a file that the user may replace.
    ours = {
        name: torch.cat([weights[source] for source in _sources(name, cross, blocks)])
        for name in names
    }
    return Transformer.from_weights(config, ours)


def _sources(name: str, cross: list[str], blocks: list[str]) -> list[str]:
    """The authors' tensors that make up ours, given the names of their blocks in order."""
    if name in ("codebook", "special"):
        return [CODEBOOK if name == "codebook" else _SPECIAL]
    layer, _, kind = name.rpartition(".")
    if layer in _LAYERS:
        return [f"{_LAYERS[layer]}.{kind}"]
    group, index, part = layer.split(".")
    block = (cross if group == "cross_blocks" else blocks)[int(index)]
    return [f"{block}.{source}.{kind}" for source in _BLOCK_LAYERS[part]]


def tokenizer_from(weights: Weights) -> Tokenizer:
    """The tokenizer inside a transformer checkpoint, with a mean of 0 and a std of 1."""
    encoder = TOKENIZER_PREFIX + "encoder.model"
    width, features, _ = weights[f"{encoder}.0.weight"].shape
    codes, code_dim = weights[CODEBOOK].shape
    units = len(_numbered(weights, f"{encoder}.2.1.model"))
    config = TokenizerConfig(
        features=features,
        width=width,
        codes=codes,
        code_dim=code_dim,
        downsamplings=len(_numbered(weights, encoder)) - 2,
        encoder_units=units,
        decoder_units=units,
    )
    with torch.device("meta"):
        tokenizer = Tokenizer(config)
    ours = {
        "codebook": weights[CODEBOOK],
        "mean": torch.zeros(features),
        "std": torch.ones(features),
    }
    for half in ("encoder", "decoder"):
        layers = getattr(tokenizer, half).named_modules(prefix=half)
        convolutions = [name for name, layer in layers if isinstance(layer, Conv)]
        sources = _layers_in_order(weights, TOKENIZER_PREFIX + half)
        for name, source in zip(convolutions, sources, strict=True):
            ours[f"{name}.weight"] = weights[f"{source}.weight"].permute(0, 2, 1).flatten(1)
            ours[f"{name}.bias"] = weights[f"{source}.bias"]
    tokenizer.load_state_dict({k: v.float().clone() for k, v in ours.items()}, assign=True)
    return tokenizer.eval().requires_grad_(False)


def length_estimator_from(weights: Weights) -> nn.Module:
    """Sentence features -> logits, of which class c is a clip of c tokens."""
    layers: list[nn.Module] = []
    ours = {}
    for source in _layers_in_order(weights, "output"):
        weight = weights[f"{source}.weight"]
        ours[f"{len(layers)}.weight"] = weight
        ours[f"{len(layers)}.bias"] = weights[f"{source}.bias"]
        if weight.ndim == 2:
            layers.append(nn.Linear(weight.shape[1], len(weight)))
        else:
            layers += [nn.LayerNorm(len(weight)), nn.LeakyReLU(0.2)]
    estimator = nn.Sequential(*layers)
    estimator.load_state_dict(ours)
    return estimator.eval().requires_grad_(False)


def _numbered(weights: Weights, prefix: str) -> list[str]:
    """The names `prefix.N` that hold tensors, in order."""
    matches = (re.match(rf"{re.escape(prefix)}\.(\d+)\.", name) for name in weights)
    return [f"{prefix}.{index}" for index in sorted({int(m[1]) for m in matches if m})]


def _layers_in_order(weights: Weights, prefix: str) -> Iterator[str]:
    names = [name for name in weights if name.startswith(prefix) and name.endswith(".weight")]
    for name in sorted(names, key=lambda name: [part.zfill(4) for part in name.split(".")]):
        yield name.removesuffix(".weight")
