"""The transformer's two kinds of block: self-attention, and cross-attention to the words."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import TransformerConfig


class TransformerBlock(nn.Module):
    """What both kinds share: attention, its output projection, and the MLP."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.dropout = config.dropout
        self.attention_norm = nn.LayerNorm(config.width)
        self.out = nn.Linear(config.width, config.width)
        self.mlp_norm = nn.LayerNorm(config.width)
        self.up = nn.Linear(config.width, config.mlp_ratio * config.width)
        self.down = nn.Linear(config.mlp_ratio * config.width, config.width)

    def split(self, x: Tensor, parts: int) -> list[Tensor]:
        """[B, S, parts * width] as `parts` tensors of [B, heads, S, channels]."""
        x = x.view(x.shape[0], x.shape[1], parts, self.heads, -1)
        return [part.transpose(1, 2) for part in x.unbind(2)]

    def attend(
        self, x: Tensor, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None
    ) -> Tensor:
        if query.requires_grad and query.device.type == "cpu":
            # The fused kernel's backward pass is slow on a CPU at these lengths.
            scores = query @ key.transpose(2, 3) * query.shape[3] ** -0.5
            seen = (scores if bias is None else scores + bias).softmax(3) @ value
        else:
            seen = functional.scaled_dot_product_attention(query, key, value, bias)
        x = self._add(x, self.out(seen.transpose(1, 2).flatten(2)))
        return self._add(x, self.down(functional.gelu(self.up(self.mlp_norm(x)))))

    def _add(self, x: Tensor, update: Tensor) -> Tensor:
        return x + functional.dropout(update, self.dropout, self.training)


class SelfBlock(TransformerBlock):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        self.qkv = nn.Linear(config.width, 3 * config.width)

    def forward(self, x: Tensor, bias: Tensor, rotation: Tensor | None) -> Tensor:
        query, key, value = self.split(self.qkv(self.attention_norm(x)), 3)
        if rotation is not None:
            query, key = _rotate(query, rotation), _rotate(key, rotation)
        return self.attend(x, query, key, value, bias)


class CrossBlock(TransformerBlock):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        self.query = nn.Linear(config.width, config.width)
        self.word_norm = nn.LayerNorm(config.width)
        self.key_value = nn.Linear(config.width, 2 * config.width)

    def read(self, words: Tensor) -> list[Tensor]:
        """The words' keys and values, which every pass over one prompt shares."""
        return self.split(self.key_value(self.word_norm(words)), 2)

    def forward(self, x: Tensor, memory: list[Tensor], bias: Tensor | None) -> Tensor:
        (query,) = self.split(self.query(self.attention_norm(x)), 1)
        return self.attend(x, query, memory[0], memory[1], bias)


def _rotate(x: Tensor, rotation: Tensor) -> Tensor:
    """Turns channel i with channel i + half. `rotation` is [2, S, channels]: cos and signed sin."""
    return torch.addcmul(x * rotation[0], x.roll(x.shape[3] // 2, 3), rotation[1])
