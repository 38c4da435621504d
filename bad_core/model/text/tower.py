"""CLIP's text transformer, as plain functions over the exported tensors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional

from ...errors import BadMotionError
from .export import FORMAT
from .vocabulary import Vocabulary

WIDTH = 512
_LAYERS = 12
_HEADS = 8
_GELU_SLOPE = 1.702


@dataclass(frozen=True)
class Tower:
    vocabulary: Vocabulary
    embedding: Tensor
    """Stays a map of the file, so only the rows of words in use take memory."""
    scale: Tensor
    weights: dict[str, Tensor]

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Tower:
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata["format"] != FORMAT:
                    raise BadMotionError(f"{path} is from a newer BAD Motion. Update this one.")
                embedding = file.get_tensor("token_embedding")
            # A second map, dropped after the copy, so that the halves don't stay resident.
            with safe_open(path, "pt") as file:
                weights = {
                    name: file.get_tensor(name).to(device, torch.float32, copy=True)
                    for name in file.offset_keys()
                    if name != "token_embedding"
                }
            scale = weights.pop("token_scale").cpu()
            return cls(Vocabulary(metadata["merges"]), embedding, scale, weights)
        except (OSError, KeyError, SafetensorError) as error:
            raise BadMotionError(
                f"The text encoder {path} is missing or damaged ({error}). Delete it to have it "
                "made again, or reinstall the add-on if it came with that."
            ) from error

    def with_products_in(self, dtype: torch.dtype) -> Tower:
        """A copy whose matrix products take `dtype`. Sums and norms stay in float32."""
        cast = {k: v.to(dtype) for k, v in self.weights.items() if ".attn." in k or ".mlp." in k}
        return replace(self, weights=self.weights | cast)

    def words(self, ids: Tensor) -> Tensor:
        """(batch, tokens) ids on the CPU to (batch, tokens, 512) features."""
        batch, length = ids.shape
        positions = self.weights["positional_embedding"][:length]
        x = (self.embedding[ids] * self.scale[ids]).to(positions.device) + positions
        for layer in range(_LAYERS):
            block = f"transformer.resblocks.{layer}."
            projected = self._linear(self._norm(x, block + "ln_1."), block + "attn.in_proj_")
            heads = projected.float().view(batch, length, 3, _HEADS, -1).permute(2, 0, 3, 1, 4)
            query, key, value = heads.unbind()
            mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
            x += self._linear(mixed.transpose(1, 2).flatten(2), block + "attn.out_proj.")
            hidden = self._linear(self._norm(x, block + "ln_2."), block + "mlp.c_fc.")
            hidden *= (hidden * _GELU_SLOPE).sigmoid_()
            x += self._linear(hidden, block + "mlp.c_proj.")
        return self._norm(x, "ln_final.")

    def sentence(self, end_words: Tensor) -> Tensor:
        """The sentence features, from the word features at the end token."""
        return end_words @ self.weights["text_projection"]

    def _linear(self, x: Tensor, prefix: str) -> Tensor:
        weight = self.weights[prefix + "weight"]
        return functional.linear(x.to(weight.dtype), weight, self.weights[prefix + "bias"])

    def _norm(self, x: Tensor, prefix: str) -> Tensor:
        weight, bias = self.weights[prefix + "weight"], self.weights[prefix + "bias"]
        return functional.layer_norm(x, (WIDTH,), weight, bias)
