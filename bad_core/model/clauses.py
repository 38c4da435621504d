"""A prompt that joins a taught move to another action, sampled as one clause and then the other.

The transformer has seen its own actions in pairs, but none beside a move that was taught later.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from .hints import Hints
from .window import Window

_CONJUNCTION = re.compile(
    r"[,.;]?\s+(?:and )?(then|while|whilst|as|before|after|and)\s+|[,;]\s+", re.IGNORECASE
)
_AT_ONCE = dict.fromkeys(("while", "whilst", "as"), True)
_AT_ONCE |= dict.fromkeys(("then", "before", "after"), False)
_CONTEXT, _TRANSITION = 4, 2  # tokens


class Clauses(NamedTuple):
    first: str
    """What comes first or, if they go on at once, what the legs do."""
    second: str
    at_once: bool


def list_splits(text: str) -> Iterator[tuple[str, str, bool | None]]:
    """The two sides of each conjunction, and whether they go on at once, if it says."""
    for found in _CONJUNCTION.finditer(text):
        word, sides = (found[1] or "").lower(), (text[: found.start()], text[found.end() :])
        if all(map(str.strip, sides)):
            first, second = sides[::-1] if word == "after" else sides
            yield first, second, _AT_ONCE.get(word)


def first_window(window: Window, clauses: Clauses, share: float) -> Window:
    """`share` is the first clause's, of the time."""
    end = window.length if clauses.at_once else max(round(share * window.length), 1)
    return _part(window, clauses.first, slice(end))


def second_window(window: Window, clauses: Clauses, first: Tensor, legs: Tensor) -> Window:
    """The end of the window, or all of it, given the first's latents. `legs` marks channels."""
    blank = torch.full((window.length, first.shape[1]), torch.nan)
    known = blank if window.known is None else window.known.clone()
    if clauses.at_once:
        known[:, legs], start = first[:, legs], 0
    else:
        kept = max(len(first) - _TRANSITION, 0)
        known[:kept], start = first[:kept], max(kept - _CONTEXT, 0)
    seeded = replace(window, known=known, seed=window.seed + 1)
    return _part(seeded, clauses.second, slice(start, None))


def _part(window: Window, prompt: str, slots: slice) -> Window:
    known = None if window.known is None else window.known[slots]
    hints = window.hints and Hints(window.hints.travel[slots], window.hints.pose[slots])
    return Window(prompt, len(range(window.length)[slots]), window.seed, known, hints)
