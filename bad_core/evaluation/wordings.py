"""The prompts that the checks are run on: `val` to tune with, and `test` to report."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..training.wording import normalised

SPLITS = ("val", "test")
FORMS = ("commands", "sentences")
ASSETS = Path(__file__).parent / "assets"


@cache
def _table(split: str) -> dict[str, dict[str, list[str]]]:
    return tomllib.loads((ASSETS / f"wordings-{split}.toml").read_text(encoding="utf-8"))


def wordings(check: str, split: str, forms: Sequence[str] = FORMS) -> list[str]:
    return [text for form in forms for text in _table(split)[check][form]]


@cache
def all_wordings() -> frozenset[str]:
    """Every wording of both splits, normalised, so that training can leave them out."""
    return frozenset(
        normalised(text)
        for split in SPLITS
        for check in _table(split)
        for text in wordings(check, split)
    )
