"""Hand shapes for clips that have no fingers, from their action, caption and contacts."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..model.hands import LEARNT_SHAPES
from ..motion.arms import DROP, HEIGHT, LIFT, SPEED
from ..motion.hands import SIDES
from ..motion.rotations import Array
from .catalogue import read_catalogue

_NUMBERS = {name: number for number, name in enumerate(LEARNT_SHAPES)}
_RAISED = 0.24  # metres from where the wrist hangs; a walk swings it less
_ON_FLOOR, _STILL, _PROPPED = 0.08, 0.8, 0.25


@cache
def read_entries() -> list[dict[str, Any]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return list(table["hands"])


@cache
def _names_of(number: int) -> set[str]:
    keys = read_entries()[number]["actions"].split()
    return {entry["name"] for key, entry in read_catalogue().items() if key.split(".")[1] in keys}


@cache
def find_entries(action: str, caption: str) -> tuple[int, ...]:
    """The entries for an action of the catalogue or, if it has no name, for a caption."""
    return tuple(
        number
        for number, entry in enumerate(read_entries())
        if (
            action in _names_of(number)
            if action
            else "captions" in entry and re.search(entry["captions"], caption)
        )
    )


def label_shapes(entries: tuple[int, ...], arms: Array) -> Array:
    """(frames, 2) places in `LEARNT_SHAPES`, for the arms of one stretch."""
    shapes = np.full(arms.shape[:2], _NUMBERS["relaxed"])
    bears_weight = (arms[..., HEIGHT] < _ON_FLOOR) & (arms[..., DROP] > _PROPPED)
    shapes[bears_weight & (arms[..., SPEED] < _STILL)] = _NUMBERS["open"]
    raised = arms[..., LIFT] > _RAISED
    leads = np.arange(len(SIDES)) == arms[..., LIFT].mean(axis=0).argmax()
    times = {"always": np.ones_like(raised), "raised": raised, "leading": raised & leads}
    for entry in (read_entries()[number] for number in entries):
        if entry["shape"] != "relaxed":
            sides = [entry.get("side", side) == side for side in SIDES]
            shapes[times[entry["when"]] & sides] = _NUMBERS[entry["shape"]]
    return shapes
