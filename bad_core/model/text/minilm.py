"""The sentence encoder MiniLM, a small BERT, with its WordPiece tokenizer."""

import re
import unicodedata
from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

from .tower import Tower

_HEADS = 12
_EPS = 1e-12
_WORD = re.compile(r"[^\W_]+|[^\w\s]")
# Clip names run their words together: SwordAttack01.
_JOIN = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z]{3})(?=\d)")


class MiniLMTower(Tower):
    width = 384
    _products = (".dense.", ".qkv.")

    def words(self, ids: Tensor) -> Tensor:
        x = self._norm(self._embed(ids), "embeddings.LayerNorm.", _EPS)
        for layer in range(sum(name.endswith("qkv.bias") for name in self.weights)):
            block = f"encoder.layer.{layer}."
            mixed = self._attend(self._linear(x, block + "attention.qkv."), _HEADS, False)
            x = self._add(x, mixed, block + "attention.output.")
            hidden = functional.gelu(self._linear(x, block + "intermediate.dense."))
            x = self._add(x, hidden, block + "output.")
        return x

    def sentence(self, words: Tensor) -> Tensor:
        return functional.normalize(words.mean(dim=1), dim=1).mul(self.width**0.5)

    def _add(self, x: Tensor, hidden: Tensor, prefix: str) -> Tensor:
        return self._norm(x + self._linear(hidden, prefix + "dense."), prefix + "LayerNorm.", _EPS)

    def _splitter(self, metadata: dict[str, str]) -> Callable[[str], list[int]]:
        ids = {piece: index for index, piece in enumerate(metadata["pieces"].split("\n"))}

        def split_word(word: str) -> list[int]:
            found, start = [], 0
            while start < len(word):
                mark = "##" if start else ""
                ends = range(min(len(word), start + 24), start, -1)
                end = next((end for end in ends if mark + word[start:end] in ids), None)
                if end is None:
                    return [ids["[UNK]"]]
                found.append(ids[mark + word[start:end]])
                start = end
            return found

        def split(text: str) -> list[int]:
            letters = unicodedata.normalize("NFD", _JOIN.sub(" ", text).lower())
            words = _WORD.findall("".join(c for c in letters if not unicodedata.combining(c)))
            return [ids["[CLS]"], *(i for word in words for i in split_word(word)), ids["[SEP]"]]

        return split
