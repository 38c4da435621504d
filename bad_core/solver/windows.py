"""Sampling a row of tokens of any length, through the model's window.

Each prompt is sampled by itself, so that it is followed as well as it would be alone and its seed
touches no other. A long one goes on from its own last tokens. Then the tokens around each join
are drawn again, with both sides in view.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, zip_longest

import numpy as np
import torch
from torch import Tensor

from ..model.config import CARRY_ON, Sampling
from ..model.hints import FRAMES_PER_TOKEN, Hints
from ..model.motion_model import MotionModel, Window
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..request import Block, Progress
from .token_grid import TokenGrid

# In tokens.
_CONTEXT = 8
_OVERRUN = 5  # clips tend to end at rest, so a window's last tokens are drawn again by the next
_TRANSITION = 3
_LEEWAY = 1.3  # of a one-off action's usual length
_SLOWING = 0.4  # metres a second


@dataclass(eq=False)
class Draw:
    """One try at the unknown tokens of a grid. Each `number` draws differently."""

    blocks: Sequence[Block]
    grid: TokenGrid
    sampling: Sampling
    number: int
    known: Tensor
    hints: Hints | None = None
    latents: Tensor = field(init=False)
    _clip: Motion | None = field(init=False, default=None)

    def clip(self, model: MotionModel) -> Motion:
        """The sampled latents, decoded once."""
        if self._clip is None:
            self._clip = model.decode(self.latents)
        return self._clip


@dataclass(frozen=True, eq=False)
class _WindowPlan:
    draw: Draw
    block: Block
    prompt: str
    slots: Array
    hidden: Array
    """Which of the slots are drawn, unless they were known from the start."""
    uses: tuple[int, ...]
    """With the draw's number, it tells this use of the block's seed from the others."""
    before: str | None = None
    """For a join, the earlier block's prompt."""


def portion(progress: Progress, start: float, end: float, whole: float = 1) -> Progress:
    """The progress of a stage that takes this part of the whole."""
    return lambda share: progress((start + share * (end - start)) / whole)


def sample_draws(model: MotionModel, draws: Sequence[Draw], progress: Progress) -> None:
    """Give every draw its latents. The windows of one round are sampled in one batch."""
    for draw in draws:
        draw.latents = draw.known.clone()
    plans = [_rounds(model, draw) for draw in draws]
    total, done = sum(len(windows) for rounds in plans for windows in rounds), 0
    for rows in zip_longest(*plans, fillvalue=[]):
        windows = [window for row in rows for window in row]
        for sampling, alike in groupby(windows, lambda window: window.draw.sampling):
            asked = {window: request for window in alike if (request := _window_of(model, window))}
            stage = portion(progress, done, done := done + len(asked), total)
            sampled = model.sample([*asked.values()], sampling, stage) if asked else []
            for window, latents in zip(asked, sampled, strict=True):
                hidden = torch.from_numpy(window.hidden)
                window.draw.latents[torch.from_numpy(window.slots)[hidden]] = latents[hidden]


def _rounds(model: MotionModel, draw: Draw) -> list[list[_WindowPlan]]:
    """Windows that the model can take. Those of one round need only the rounds before it."""
    blocks, grid = draw.blocks, draw.grid
    starts = grid.position(np.array([block.start for block in blocks[1:]])) / FRAMES_PER_TOKEN
    edges = [0, *np.round(starts).astype(int).clip(0, len(grid)), len(grid)]
    spans = [
        (b, *span) for b, span in zip(blocks, pairwise(edges), strict=True) if span[1] > span[0]
    ]
    chains = [_chain(model, draw, *span) for span in spans]
    joins = [
        replace(_transition(draw, block, join, join - first, last - join), before=earlier.prompt)
        for (earlier, first, join), (block, _, last) in pairwise(spans)
    ]
    rounds = [[window for window in row if window] for row in zip_longest(*chains)]
    return [*rounds, joins]


def _chain(
    model: MotionModel, draw: Draw, block: Block, first: int, last: int
) -> list[_WindowPlan]:
    """Windows of about one size that cover one prompt's tokens.

    A one-off action with time to spare gets a window of its own length, so that it is not drawn
    out or done again. The later windows only carry on from it.
    """
    most, windows = model.max_tokens, list[_WindowPlan]()
    shared, once = min(_CONTEXT + _OVERRUN, most // 2), model.happens_once(block.prompt)
    if once and draw.hints is None and draw.known[first:last].isnan().all():
        own = round(_LEEWAY * model.usual_seconds(block.prompt) * FPS / FRAMES_PER_TOKEN)
        if own <= most and last - first >= own + shared:
            slots = np.arange(first, first + own)
            windows.append(_WindowPlan(draw, block, block.prompt, slots, slots >= 0, (0,)))
            first += own - _CONTEXT
    count = max(math.ceil((last - first - shared) / (most - shared)), 1)
    starts = first + np.arange(count + 1) * (last - first - shared) // count
    for start, end in pairwise(starts):
        slots = np.arange(start, end + shared)
        seen = shared * _CONTEXT // (_CONTEXT + _OVERRUN) if windows else 0
        prompt = CARRY_ON if once and windows else block.prompt
        windows.append(
            _WindowPlan(draw, block, prompt, slots, slots >= start + seen, (len(windows),))
        )
    return windows


def _transition(draw: Draw, block: Block, join: int, before: int, after: int) -> _WindowPlan:
    """The window over a join that has that many tokens before and after it."""
    hidden = [min(_TRANSITION, math.ceil(side / 4)) for side in (before, after)]
    slots = np.arange(-min(before, hidden[0] + _CONTEXT), min(after, hidden[1] + _CONTEXT))
    return _WindowPlan(
        draw, block, block.prompt, join + slots, (slots >= -hidden[0]) & (slots < hidden[1]), (0, 1)
    )


def _window_of(model: MotionModel, window: _WindowPlan) -> Window | None:
    draw, slots, seed = window.draw, torch.from_numpy(window.slots), window.block.seed
    known = draw.known[slots].where(torch.from_numpy(window.hidden)[:, None], draw.latents[slots])
    unknown = known.isnan()
    if not unknown.any():
        return None
    if any(uses := (draw.number, *window.uses)):
        seed = int(np.random.SeedSequence([seed, *uses]).generate_state(1)[0])
    hints = draw.hints and Hints(draw.hints.travel[window.slots], draw.hints.pose[window.slots])
    prompt = _join_prompt(model, window) if window.before else window.prompt
    return Window(prompt, len(slots), seed, None if unknown.all() else known, hints)


def _join_prompt(model: MotionModel, window: _WindowPlan) -> str:
    """A walk finishes its own stride. Told to wave or bow, the legs would stop in a lunge."""
    root = model.decode(window.draw.latents[torch.from_numpy(window.slots)]).root[:, ::2]
    speeds = np.linalg.norm(np.diff(root, axis=0), axis=1) * FPS
    join = round(FRAMES_PER_TOKEN * (np.flatnonzero(window.hidden).mean() + 0.5))
    is_stopping = speeds[: join - 1].mean() > speeds[join - 1 :].mean() + _SLOWING
    return window.before if window.before and is_stopping else window.prompt
