"""The text half of OpenAI's CLIP ViT-B/32, which the authors' and our first models read."""

from collections.abc import Callable

import torch
from torch import Tensor

from .byte_pairs import Vocabulary
from .tower import Tower

_LAYERS = 12
_HEADS = 8
_GELU_SLOPE = 1.702


class ClipTower(Tower):
    width = 512
    _products = (".attn.", ".mlp.")

    def words(self, ids: Tensor) -> Tensor:
        x = self._embed(ids)
        for layer in range(_LAYERS):
            block = f"transformer.resblocks.{layer}."
            projected = self._linear(self._norm(x, block + "ln_1."), block + "attn.in_proj_")
            x += self._linear(self._attend(projected, _HEADS, True), block + "attn.out_proj.")
            hidden = self._linear(self._norm(x, block + "ln_2."), block + "mlp.c_fc.")
            hidden *= (hidden * _GELU_SLOPE).sigmoid_()
            x += self._linear(hidden, block + "mlp.c_proj.")
        return self._norm(x, "ln_final.")

    def sentence(self, words: Tensor) -> Tensor:
        return torch.matmul(words[:, -1], self.weights["text_projection"])

    def _splitter(self, metadata: dict[str, str]) -> Callable[[str], list[int]]:
        return Vocabulary(metadata["merges"]).tokenize
