"""Telling whether a prompt asks for a taught move, alone or with another action."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from .actions import Reading
from .clauses import Clauses, list_splits
from .config import CARRY_ON
from .taught import Move

_SIDE = re.compile(r"\b(left|right)")
# From the val wordings: how like a wording a prompt must be, and how much more for being like a
# known action too.
_LEAST_LIKENESS, _RIVALRY = 0.33, 0.45
_CACHED_PROMPTS = 128


@dataclass(frozen=True)
class Match:
    move: Move
    cue: str
    likeness: float


def meaning_of(sentence: Tensor, said: Tensor) -> Tensor:
    """Unit features of texts: what English makes of them, and what the action classifier does."""
    parts = [functional.normalize(own.float().cpu(), dim=-1) for own in (sentence, said)]
    return functional.normalize(torch.cat(parts, -1), dim=-1)


def find_match(moves: Sequence[Move], text: str, meaning: Tensor) -> Match | None:
    """The move with the wording most like the text, if it is like enough."""
    sides, best = set(_SIDE.findall(text.lower())), None
    for move in moves:
        likeness = move.meanings @ meaning
        # The encoder can hardly tell left from right. With no side named, the first taught wins.
        own = [set(_SIDE.findall(wording.lower())) for wording in move.wordings]
        likeness[[bool(sides and named and named != sides) for named in own]] = -1
        # "Run" has most of the words of "run like Grunk", and asks for no style.
        likeness[likeness <= move.unstyled @ meaning] = -1
        # The other gaits of a style are not the user's own words, and give way to known actions.
        rival = float((move.rivals @ meaning).max())
        likeness[(likeness <= rival) & torch.tensor([cue != move.name for cue in move.cues])] = -1
        index = int(likeness.argmax())
        found = Match(move, move.cues[index], float(likeness[index]))
        least = _LEAST_LIKENESS + _RIVALRY * rival
        if found.likeness > max(least, best.likeness if best else 0):
            best = found
    return best


class Recogniser:
    """With no moves it does no work, and the prompts that it passes over are read as ever."""

    def __init__(
        self,
        moves: Sequence[Move],
        meaning: Callable[[str], Tensor],
        reading: Callable[[str], Reading],
    ) -> None:
        self._moves, self._meaning, self._reading = moves, meaning, reading
        self.match = lru_cache(_CACHED_PROMPTS)(self._match)
        self.clauses = lru_cache(_CACHED_PROMPTS)(self._clauses)

    def _match(self, text: str) -> Match | None:
        if not self._moves or text.strip() in ("", CARRY_ON):
            return None
        return find_match(self._moves, text, self._meaning(text))

    def _clauses(self, text: str) -> Clauses | None:
        """Its two actions, if either is taught and it is not the wording of one move."""
        whole = self.match(text)
        best, found = whole.likeness if whole else 0.0, None
        for first, second, at_once in list_splits(text) if self._moves else ():
            one, other = self.match(first), self.match(second)
            likeness = max((match.likeness for match in (one, other) if match), default=0.0)
            if likeness <= best or (one and other and one.move is other.move):
                continue
            if at_once is None:
                # "And" and commas also set a scene, so the classifier must see two actions.
                follows, beside = self._reading(text).present[0].tolist()
                if max(follows, beside) < 0 and not (one and other):
                    continue
                at_once = beside > max(follows, 0)
            # A move is done over the other action, unless it is a gait or a seat itself.
            is_over = not one.move.carries if one else bool(other and other.move.carries)
            sides = (second, first) if at_once and is_over else (first, second)
            best, found = likeness, Clauses(*sides, at_once)
        return found
