"""The prompts that a model is measured on: `val` to tune with, and `test` to report."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..training.wording import normalised

SPLITS = ("val", "test")
FORMS = ("commands", "sentences")
ASSETS = Path(__file__).parent / "assets"


@dataclass(frozen=True)
class Asked:
    """A prompt as a user would put it, written without sight of the training labels."""

    text: str
    seconds: float
    shows: str
    upper_body: bool


@cache
def read_asset(name: str) -> dict[str, Any]:
    return tomllib.loads((ASSETS / f"{name}.toml").read_text(encoding="utf-8"))


def wordings(check: str, split: str, forms: Sequence[str] = FORMS) -> list[str]:
    return [text for form in forms for text in read_asset(f"wordings-{split}")[check][form]]


def asked_prompts(split: str) -> list[Asked]:
    return [Asked(**entry) for entry in read_asset(f"prompts-{split}")["asked"]]


def unknown_prompts(split: str) -> list[str]:
    """Prompts that no pack shows, or that are not in English."""
    return list(read_asset(f"prompts-{split}")["unknown"])


@cache
def all_wordings() -> frozenset[str]:
    """Every prompt of both splits, normalised, so that training can leave them out."""
    posture = dict(read_asset("posture"))
    texts = [text for group in (posture.pop("once") | posture).values() for text in group]
    for split in SPLITS:
        texts += [text for group in read_asset("hands")[split].values() for text in group]
        texts += [
            text for name in read_asset(f"wordings-{split}") for text in wordings(name, split)
        ]
        texts += [prompt.text for prompt in asked_prompts(split)] + unknown_prompts(split)
    return frozenset(map(normalised, texts))
