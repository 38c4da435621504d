"""The small weights that one taught move adds to the transformer, whose own never change."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .config import TransformerConfig

_RANK, _HEAD_WIDTH = 32, 96


class Adapter(NamedTuple):
    # A bottleneck on the residual stream, before each block.
    down: Tensor  # [blocks, width, rank]
    down_bias: Tensor
    up: Tensor
    shift: Tensor
    # A head that aims at a point among the codes, which takes far fewer examples than their odds.
    head_in: Tensor  # [width + code_dim, head width]
    head_bias: Tensor
    head_out: Tensor
    trust: Tensor  # [parts] in the transformer's own logits
    code_bias: Tensor  # [parts, codes]

    @classmethod
    def start(cls, config: TransformerConfig, chance: torch.Generator) -> "Adapter":
        """One that changes nothing yet."""
        blocks, width, parts = config.blocks, config.width, config.parts
        return cls(
            torch.randn(blocks, width, _RANK, generator=chance) * width**-0.5,
            torch.zeros(blocks, _RANK),
            torch.zeros(blocks, _RANK, width),
            torch.zeros(blocks, width),
            torch.randn(width + config.code_dim, _HEAD_WIDTH, generator=chance) * width**-0.5,
            torch.zeros(parts, _HEAD_WIDTH),
            torch.zeros(parts, _HEAD_WIDTH, config.code_dim // parts + 1),
            torch.ones(parts),
            torch.zeros(parts, config.codes),
        )

    def before_block(self, x: Tensor, index: int) -> Tensor:
        x = x.float()
        hidden = functional.layer_norm(x, x.shape[2:]) @ self.down[index] + self.down_bias[index]
        change = functional.gelu(hidden) @ self.up[index] + self.shift[index]
        # In the stream's own size, which grows from block to block.
        size = torch.linalg.vector_norm(x.detach(), dim=2, keepdim=True) * x.shape[2] ** -0.5
        return torch.addcmul(x, change, size)

    def logits(
        self, own: Tensor, rows: Tensor, part: int, earlier: Tensor, codebook: Tensor
    ) -> Tensor:
        """The transformer's `own` logits for a part, drawn toward the move's codes."""
        seen = torch.cat([rows.float(), earlier], -1)
        hidden = functional.gelu(seen @ self.head_in[: seen.shape[-1]] + self.head_bias[part])
        codes = codebook.chunk(len(self.trust), dim=1)[part]
        codes = torch.cat([codes, -codes.square().mean(1, keepdim=True)], 1)
        aimed = hidden @ self.head_out[part] @ codes.T
        return torch.addcmul(aimed + self.code_bias[part], own, self.trust[part])
