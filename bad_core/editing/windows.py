"""Sampling a row of tokens of any length, through the model's window.

Each prompt is sampled by itself, so that it is followed as well as it would be alone and its seed
touches no other. A long one goes on from its own last tokens. Then the tokens around each join
are drawn again, with both sides in view.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

import numpy as np
import torch
from torch import Tensor

from ..model.config import Sampling
from ..model.hints import FRAMES_PER_TOKEN, Hints
from ..model.motion_model import MotionModel, TokenRequest
from ..motion.rotations import Array
from .canvas import UNKNOWN, Canvas
from .request import Block

# In tokens.
_CONTEXT = 8
_OVERRUN = 5  # clips tend to end at rest, so a window's last tokens are drawn again by the next
_TRANSITION = 3


@dataclass(frozen=True, eq=False)
class Window:
    slots: Array
    hidden: Array
    """Which of the slots are drawn, unless they were known from the start."""
    prompt: str
    seed: int


@dataclass(eq=False)
class Draw:
    """A row of tokens to fill. The windows of one round are drawn together."""

    rounds: list[list[Window]]
    known: Tensor
    hints: Hints | None = None
    tokens: Tensor = field(init=False)


def derived_seed(seed: int, *counts: int) -> int:
    """The seed itself for a first use, and an unrelated one for each later use."""
    if not any(counts):
        return seed
    return int(np.random.SeedSequence([seed, *counts]).generate_state(1)[0])


def plan_windows(
    blocks: Sequence[Block], canvas: Canvas, most: int, take: int = 0
) -> list[list[Window]]:
    """Rounds of windows of at most `most` tokens. Each `take` draws differently."""
    starts = canvas.position(np.array([block.start for block in blocks[1:]])) / FRAMES_PER_TOKEN
    edges = [0, *np.round(starts).astype(int).clip(0, len(canvas)), len(canvas)]
    spans = [
        (b, *span) for b, span in zip(blocks, pairwise(edges), strict=True) if span[1] > span[0]
    ]
    chains = [_chain(block, first, last, most, take) for block, first, last in spans]
    rounds = [[window for window in row if window] for row in zip_longest(*chains)]
    joins = [
        _transition(
            join, join - first, last - join, after.prompt, derived_seed(after.seed, take, 0, 1)
        )
        for (_, first, join), (after, _, last) in pairwise(spans)
    ]
    return [*rounds, joins] if joins else rounds


def _chain(block: Block, first: int, last: int, most: int, take: int) -> list[Window]:
    """Windows of about one size that cover one prompt's tokens."""
    shared = min(_CONTEXT + _OVERRUN, most // 2)
    count = max(math.ceil((last - first - shared) / (most - shared)), 1)
    starts = first + np.arange(count + 1) * (last - first - shared) // count
    windows = []
    for number in range(count):
        slots = np.arange(starts[number], starts[number + 1] + shared)
        seen = shared * _CONTEXT // (_CONTEXT + _OVERRUN) if number else 0
        seed = derived_seed(block.seed, take, number)
        windows.append(Window(slots, slots >= slots[0] + seen, block.prompt, seed))
    return windows


def _transition(join: int, before: int, after: int, prompt: str, seed: int) -> Window:
    """The window over a join that has that many tokens before and after it."""
    hidden = [min(_TRANSITION, math.ceil(side / 4)) for side in (before, after)]
    slots = np.arange(-min(before, hidden[0] + _CONTEXT), min(after, hidden[1] + _CONTEXT))
    return Window(join + slots, (slots >= -hidden[0]) & (slots < hidden[1]), prompt, seed)


def fill(
    model: MotionModel, draws: Sequence[Draw], sampling: Sampling, progress: Callable[[float], None]
) -> None:
    """Sample every draw's tokens, round by round, all draws in one batch."""
    rounds = [
        [(draw, window) for draw, row in zip(draws, rows, strict=True) for window in row]
        for rows in zip_longest(*(draw.rounds for draw in draws), fillvalue=[])
    ]
    for draw in draws:
        draw.tokens = draw.known.clone()
    total, done = sum(map(len, rounds)), 0
    for windows in rounds:
        asked = [(*pair, request) for pair in windows if (request := _request(*pair))]

        def report(share: float, done: int = done, size: int = len(windows)) -> None:
            progress((done + share * size) / total)

        rows = model.sample([request for *_, request in asked], sampling, report) if asked else []
        for (draw, window, _), row in zip(asked, rows, strict=True):
            hidden = torch.from_numpy(window.hidden)
            draw.tokens[torch.from_numpy(window.slots)[hidden]] = row[hidden]
        done += len(windows)


def _request(draw: Draw, window: Window) -> TokenRequest | None:
    slots = torch.from_numpy(window.slots)
    known = torch.where(torch.from_numpy(window.hidden), draw.known[slots], draw.tokens[slots])
    unknown = (known == UNKNOWN).numpy()
    if not unknown.any():
        return None
    hints = draw.hints and Hints(draw.hints.travel[window.slots], draw.hints.pose[window.slots])
    return TokenRequest(
        window.prompt, len(slots), window.seed, None if unknown.all() else known, hints
    )
