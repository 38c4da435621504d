"""What the frozen text transformers share: their file, their precision and the longest prompt."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional

from ...errors import BadMotionError

FORMAT = "1"
SCALES = ".scales"  # after the name of a matrix of integers
CONTEXT = 77  # tokens, the start and the end included
_LONGEST_TOKEN = 32


class Tower(ABC):
    """Plain functions over exported tensors."""

    width: ClassVar[int]
    _products: ClassVar[tuple[str, ...]]  # in the names of the layers that are matrix products

    def __init__(self, path: Path, device: torch.device) -> None:
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata["format"] != FORMAT:
                    raise BadMotionError(f"{path} is from a newer BAD Motion. Update this one.")
                # Stays a map of the file, so only the rows of words in use take memory.
                self._embedding = file.get_tensor("token_embedding")
            # A second map, dropped after the copy, so that the halves don't stay resident.
            with safe_open(path, "pt") as file:
                self.weights = {
                    name: file.get_tensor(name).to(device, torch.float32, copy=True)
                    for name in file.offset_keys()
                    if name != "token_embedding"
                }
            for name in [name for name in self.weights if name.endswith(SCALES)]:
                scales = self.weights.pop(name)
                self.weights[name.removesuffix(SCALES)].view(len(scales), -1).mul_(scales)
            self._scale = self.weights.pop("token_scale").cpu()
            self._split = self._splitter(metadata)
        except (OSError, KeyError, SafetensorError) as error:
            raise BadMotionError(
                f"The text encoder {path} is missing or damaged ({error}). Delete it to have it "
                "made again, or reinstall the add-on if it came with that."
            ) from error
        self.device = device

    def tokenize(self, prompt: str) -> list[int]:
        """The prompt's ids, from its start to its end. A prompt that would be cut is an error."""
        text = " ".join(prompt.split())
        if len(text) <= CONTEXT * _LONGEST_TOKEN and len(ids := self._split(text)) <= CONTEXT:
            return ids
        raise BadMotionError(
            f'The prompt "{text[:40]}..." is too long: the model reads {CONTEXT} tokens, about '
            "60 words. Shorten it, or split it into a sequence of prompts."
        )

    def with_products_in(self, dtype: torch.dtype) -> Self:
        """A copy whose matrix products take `dtype`. Sums and norms stay in float32."""
        twin = copy.copy(self)
        twin.weights = {
            name: weight.to(dtype) if any(part in name for part in self._products) else weight
            for name, weight in self.weights.items()
        }
        return twin

    @abstractmethod
    def words(self, ids: Tensor) -> Tensor:
        """(batch, tokens) ids on the CPU to (batch, tokens, width) features."""

    @abstractmethod
    def sentence(self, words: Tensor) -> Tensor:
        """(batch, width), from the features of prompts with no padding."""

    @abstractmethod
    def _splitter(self, metadata: dict[str, str]) -> Callable[[str], list[int]]: ...

    def _embed(self, ids: Tensor) -> Tensor:
        positions = self.weights["positional_embedding"][: ids.shape[1]]
        embedded: Tensor = (self._embedding[ids] * self._scale[ids]).to(self.device) + positions
        return embedded

    def _attend(self, projected: Tensor, heads: int, causal: bool) -> Tensor:
        query, key, value = projected.float().unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
        return mixed.transpose(1, 2).flatten(2)

    def _linear(self, x: Tensor, prefix: str) -> Tensor:
        weight = self.weights[prefix + "weight"]
        return functional.linear(x.to(weight.dtype), weight, self.weights[prefix + "bias"])

    def _norm(self, x: Tensor, prefix: str, eps: float = 1e-5) -> Tensor:
        weight, bias = self.weights[prefix + "weight"], self.weights[prefix + "bias"]
        return functional.layer_norm(x, (self.width,), weight, bias, eps)
