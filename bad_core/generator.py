"""`Generator`: text to motion, and every kind of edit."""

from __future__ import annotations

import math
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from . import request as checks
from .constraints import KeyPose, Waypoint
from .errors import BadMotionError, BadMotionWarning
from .model.config import ADJUSTABLE
from .model.motion_model import MotionModel
from .motion.clip import FPS, Motion
from .motion.hands import AUTO
from .request import Block, Progress, Request, Step, lay_out
from .solver.feasibility import check_applies, check_possible, drop_met
from .solver.on_ground import solve_on_ground
from .solver.seats import with_approaches
from .solver.windows import portion

_LEAST_SHARE = 0.5  # of a prompt's usual length


class Familiarity(NamedTuple):
    known: bool
    nearest: list[str]
    """Prompts that the model does know, the most alike first."""


class Generator:
    """Frames count from 0 and ranges are half-open. The same call gives the same motion.

    The methods after `run` build requests for it. Their `options` are `progress`, `hands`, the
    fields of `Request`, and the `ADJUSTABLE` sampling settings.
    """

    def __init__(self, model: MotionModel) -> None:
        self.model = model

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, device: str = "auto") -> Generator:
        """The bundled model, or the one at `path`: ours or in the authors' format."""
        return cls(MotionModel.load(path, device))

    def usual_seconds(self, prompt: str) -> float:
        """The length that is used for a prompt when none is given."""
        return self.model.usual_seconds(checks.checked_prompt(prompt, needed=True))

    def familiarity(self, prompt: str) -> Familiarity:
        """Whether the model has learnt such a motion. One with no list of actions can't tell."""
        return Familiarity(*self.model.recognise(checks.checked_prompt(prompt, needed=True)))

    def check(self, requests: Sequence[Request]) -> None:
        """Raise what `run` would, as far as that is known without generating."""
        checks.check_limits(requests)
        for request in requests:
            check_possible(self._planned(request), self.model.offsets)
            for block in request.blocks:
                self.model.text.tokenize(block.prompt)

    def run(self, requests: Sequence[Request], progress: Progress | None = None) -> list[Motion]:
        """A clip for each request, the same as it would be alone."""
        return [*self.stream(requests, progress)]

    def stream(
        self, requests: Sequence[Request], progress: Progress | None = None
    ) -> Iterator[Motion]:
        """`run`, giving each clip as soon as it is finished."""
        self.check(requests)
        for note in dict.fromkeys(note for r in requests for note in self._notes(r)):
            warnings.warn(note, BadMotionWarning, stacklevel=3)
        with self.model.threads():
            planned = [*map(self._planned, requests)]
            yield from solve_on_ground(self.model, planned, progress or _ignore)

    def generate(
        self, prompt: str, seconds: float | None = None, seed: int = 0, **options: Any
    ) -> Motion:
        """A clip of any length, from the origin facing +Z unless a constraint on frame 0 moves it.

        A `loop` ends on its first pose again. `in_place` takes the travel out.
        """
        return self.sequence([(prompt, seconds)], seed, **options)

    def generate_many(
        self,
        prompts: Sequence[str],
        seconds: float | Sequence[float | None] | None = None,
        seed: int | Sequence[int] = 0,
        *,
        fps: float = FPS,
        **options: Any,
    ) -> list[Motion]:
        """A clip for each prompt, the same as `generate` gives.

        With one seed, each repeat of a prompt takes the next seed, so repeats are variations.
        """
        prompts = checks.checked_list(prompts, "prompts")
        if not isinstance(seed, Iterable):
            first, repeats, seed = checks.checked_seed(seed), Counter[str](), []
            for prompt in (checks.checked_prompt(text, needed=True) for text in prompts):
                seed.append(first + repeats[prompt])
                repeats[prompt] += 1
        if not isinstance(seconds, Iterable):
            seconds = [seconds] * len(prompts)
        lengths, seeds = checks.checked_list(seconds, "lengths"), checks.checked_list(seed, "seeds")
        if not len(prompts) == len(lengths) == len(seeds):
            raise BadMotionError(
                f"There are {len(prompts)} prompts, {len(lengths)} lengths and {len(seeds)} seeds. "
                "Give one length and one seed for all, or one for each prompt."
            )
        steps = zip(prompts, lengths, seeds, strict=True)
        layouts = [lay_out([step], 0, fps, self.usual_seconds) for step in steps]
        options.setdefault("natural_length", [length is None for length in lengths])
        return self._run_blocks(layouts, fps, None, **options)

    def sequence(
        self, steps: Sequence[Step], seed: int = 0, *, fps: float = FPS, **options: Any
    ) -> Motion:
        """One prompt after another. Transitions lie inside the steps, so the lengths add up."""
        blocks = lay_out(steps, seed, fps, self.usual_seconds)
        options.setdefault("natural_length", all(step[1] is None for step in steps))
        return self._run_blocks([blocks], fps, None, **options)[0]

    def inpaint(
        self,
        motion: Motion,
        start: int,
        end: int,
        prompt: str | Sequence[Step] = "",
        seed: int = 0,
        **options: Any,
    ) -> Motion:
        """`motion` with frames `start` to `end` made anew, for all joints or only for `joints`.

        Everything else stays exactly as it is. An empty prompt only in-betweens; a list of steps
        is stretched to fill the range.
        """
        return self.inpaint_many(motion, start, end, prompt, [seed], **options)[0]

    def inpaint_many(
        self,
        motion: Motion,
        start: int,
        end: int,
        prompt: str | Sequence[Step] = "",
        seeds: Sequence[int] = (0, 1, 2, 3),
        *,
        joints: str | Iterable[str] | None = None,
        **options: Any,
    ) -> list[Motion]:
        """One take of `inpaint` for each seed."""
        frames = len(checks.checked_range(motion, start, end))
        steps = [(prompt, 1.0)] if isinstance(prompt, str) else prompt
        part = None if joints is None else tuple([joints] if isinstance(joints, str) else joints)
        layouts = [
            lay_out(steps, seed, motion.fps, self.model.usual_seconds, start, frames, part)
            for seed in checks.checked_list(seeds, "seeds")
        ]
        return self._run_blocks(layouts, motion.fps, motion, **options)

    def outpaint(
        self, motion: Motion, start: int, end: int, prompt: str = "", seed: int = 0, **options: Any
    ) -> Motion:
        """`motion` with frames `start` to `end` kept, and both ends made anew."""
        if len(checks.checked_range(motion, start, end)) == len(motion):
            raise BadMotionError("Every frame is kept, so nothing is left to redo. Keep fewer.")
        given = checks.checked_constraints(options.get("constraints"))
        progress, after = options.get("progress") or _ignore, len(motion) - end
        ends = {c: c.frame + 1 if isinstance(c, KeyPose | Waypoint) else c.end for c in given}
        early = [c for c in given if not after or (start and (ends[c] or len(motion)) <= start)]
        split, result = start / (start + after), motion[:end]
        if start:
            options |= {"constraints": early, "progress": portion(progress, 0, split)}
            result = self.inpaint(result, 0, start, prompt, seed, **options)
        if after:
            late = [c for c in given if c not in early]
            options |= {"constraints": late, "progress": portion(progress, split, 1)}
            result = self.extend(result, prompt, after / motion.fps, seed, **options)
        return result

    def extend(
        self,
        motion: Motion,
        prompt: str | Sequence[Step] = "",
        seconds: float | None = None,
        seed: int = 0,
        **options: Any,
    ) -> Motion:
        """`motion`, and then that many seconds of a prompt, or a list of steps."""
        checks.checked_range(motion, 0, 1)
        steps = [(prompt, seconds)] if isinstance(prompt, str) else prompt
        blocks = lay_out(steps, seed, motion.fps, self.model.usual_seconds, len(motion))
        return self._run_blocks([blocks], motion.fps, motion, **options)[0]

    def _planned(self, request: Request) -> Request:
        request = drop_met(request)
        check_applies(request)
        return with_approaches(request, self.model.offsets)

    def _notes(self, request: Request) -> Iterator[str]:
        for prompt in filter(str.strip, (block.prompt for block in request.blocks)):
            known, nearest = self.familiarity(prompt)
            if not known:
                offers = ", ".join(f'"{name}"' for name in nearest)
                yield (
                    f'The model may not know "{prompt}": it reads English, and moves one person. '
                    f"The nearest that it knows: {offers}."
                )
        yield from self._too_short(request)

    def _too_short(self, request: Request) -> Iterator[str]:
        """A prompt that must also join kept frames on both sides is apt to be left out."""
        is_gap = request.start > 0 and request.end < len(request.source or ())
        for block in (block for block in request.blocks if is_gap and block.prompt):
            if self.model.networks.actions and not self.model.happens_once(block.prompt):
                continue  # any stretch of a wave or a walk shows it
            seconds = (block.end - block.start) / request.fps
            usual = self.usual_seconds(block.prompt)
            if seconds < (least := _LEAST_SHARE * usual):
                yield (
                    f'{seconds:.2f} s may be too short for "{block.prompt}", which usually takes '
                    f"{usual:.1f} s. If it does not happen, give it at least {least:.1f} s "
                    f"({math.ceil(least * request.fps)} frames)."
                )

    def _run_blocks(
        self, layouts: list[tuple[Block, ...]], fps: float, source: Motion | None, **options: Any
    ) -> list[Motion]:
        progress = options.pop("progress", None)
        sampling = {name: options.pop(name, None) for name in ADJUSTABLE}
        given = checks.checked_constraints(options.pop("constraints", ()))
        hands = options.pop("hands", AUTO)
        layouts = [tuple(replace(block, hands=hands) for block in blocks) for blocks in layouts]
        natural = options.pop("natural_length", False)
        natural = natural if isinstance(natural, list) else [natural] * len(layouts)
        requests = [
            Request(blocks, fps, source, given, sampling=sampling, natural_length=own, **options)
            for blocks, own in zip(layouts, natural, strict=True)
        ]
        return self.run(requests, progress)


def _ignore(share: float) -> None:
    pass
