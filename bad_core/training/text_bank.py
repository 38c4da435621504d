"""The features of every text that training uses, encoded once and kept beside the checkpoints."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..model.text import BulkFeatures, TextEncoder, TextFeatures


class TextBank:
    def __init__(self, texts: Collection[str], cache: Path, encoder: TextEncoder) -> None:
        known, parts = _cached(cache)
        if missing := sorted(set(texts) - set(known)):
            new = _encoded(missing, encoder)
            known += missing
            parts = {
                name: torch.cat([parts[name], getattr(new, name)]) if parts else getattr(new, name)
                for name in ("sentence", "words", "counts")
            }
            listing = torch.frombuffer(bytearray(json.dumps(known).encode()), dtype=torch.uint8)
            with atomic_path(cache) as scratch:
                save_file({**parts, "texts": listing}, scratch)
        self._rows = {text: row for row, text in enumerate(known)}
        self._features = BulkFeatures(**parts, starts=parts["counts"].cumsum(0) - parts["counts"])

    def __getitem__(self, texts: Sequence[str]) -> TextFeatures:
        return self._features.select([self._rows[text] for text in texts])

    def count(self, text: str) -> int:
        """How many tokens it has."""
        return int(self._features.counts[self._rows[text]])


def _cached(cache: Path) -> tuple[list[str], dict[str, Tensor]]:
    if not cache.exists():
        return [], {}
    try:
        parts = load_file(cache)
    except SafetensorError as error:
        raise BadMotionError(f"{cache} is damaged. Delete it and run again.") from error
    return json.loads(parts.pop("texts").numpy().tobytes()), parts


def _encoded(texts: list[str], encoder: TextEncoder) -> BulkFeatures:
    fitting = [_fitting(text, encoder) for text in texts]
    if cut := sum(whole != part for whole, part in zip(texts, fitting, strict=True)):
        tqdm.write(f"{cut} wordings pass the limit of 77 tokens: their ends are left out.")
    with tqdm(desc="reading captions", total=100, unit="%") as bar:

        def show(share: float) -> None:
            bar.update(int(100 * share) - bar.n)

        return encoder.encode_bulk(fitting, show)


def _fitting(text: str, encoder: TextEncoder) -> str:
    while True:
        try:
            encoder.tokenize(text)
        except BadMotionError:
            text = text[: len(text) * 9 // 10].rpartition(" ")[0]
        else:
            return text
