"""`Generator`: text to motion, and every kind of edit."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias, TypedDict, TypeVar, Unpack

from .constraints import Constraint
from .editing import request as checks
from .editing.parts import chosen_joints
from .editing.performing import Options
from .editing.request import MAX_CLIPS, MAX_TOTAL_FRAMES, Request, lay_out
from .editing.solver import solve
from .errors import BadMotionError
from .model.motion_model import MotionModel
from .motion.clip import FPS, Motion

Step: TypeAlias = tuple[str, float | None] | tuple[str, float | None, int]
"""A prompt, its seconds (None for a length that suits it), and perhaps a seed of its own."""
Progress: TypeAlias = Callable[[float], None]
"""Told the share that is done. It may raise to cancel."""

_T = TypeVar("_T")


class Settings(TypedDict, total=False):
    """Keywords that every method takes. None is the model's own setting."""

    sampler: str | None
    guidance: float | None
    temperature: float | None
    passes: int | None
    clean: bool
    """False leaves the motion as the model made it, without planting its feet."""


class Generator:
    """Frames count from 0 and ranges are half-open. The same call gives the same motion."""

    def __init__(self, model: MotionModel) -> None:
        self.model = model

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, device: str = "auto") -> Generator:
        """The bundled model, or the one at `path`: ours or in the authors' format."""
        return cls(MotionModel.load(path, device))

    def usual_seconds(self, prompt: str) -> float:
        """The length that is used for a prompt when none is given."""
        return self.model.usual_seconds(checks.checked_prompt(prompt, needed=True))

    def generate(
        self,
        prompt: str,
        seconds: float | None = None,
        seed: int = 0,
        *,
        constraints: Iterable[Constraint] = (),
        loop: bool = False,
        in_place: bool = False,
        fps: float = FPS,
        progress: Progress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """A clip of any length, from the origin facing +Z unless a constraint on frame 0 moves it.

        A `loop` ends on its first pose again. `in_place` takes the travel out.
        """
        return self.sequence(
            [(prompt, seconds)], seed, constraints=constraints, loop=loop, in_place=in_place,
            fps=fps, progress=progress, **settings,
        )  # fmt: skip

    def generate_many(
        self,
        prompts: Sequence[str],
        seconds: float | Sequence[float | None] | None = None,
        seed: int | Sequence[int] = 0,
        *,
        constraints: Iterable[Constraint] = (),
        loop: bool = False,
        in_place: bool = False,
        fps: float = FPS,
        progress: Progress | None = None,
        **settings: Unpack[Settings],
    ) -> list[Motion]:
        """A clip for each prompt, the same as `generate` gives.

        With one seed, each repeat of a prompt takes the next seed, so repeats are variations.
        """
        prompts = [checks.checked_prompt(text, needed=True) for text in _listed(prompts, "prompts")]
        if not isinstance(seed, Iterable):
            first, repeats, seed = checks.checked_seed(seed), Counter[str](), []
            for prompt in prompts:
                seed.append(first + repeats[prompt])
                repeats[prompt] += 1
        if not isinstance(seconds, Iterable):
            seconds = [seconds] * len(prompts)
        lengths, seeds = _listed(seconds, "lengths"), _listed(seed, "seeds")
        if not len(prompts) == len(lengths) == len(seeds):
            raise BadMotionError(
                f"There are {len(prompts)} prompts, {len(lengths)} lengths and {len(seeds)} seeds. "
                "Give one length and one seed for all, or one for each prompt."
            )
        given = checks.checked_constraints(constraints)
        requests = [
            Request(lay_out(self._steps([step], 0), fps), fps, given, loop=loop, in_place=in_place)
            for step in zip(prompts, lengths, seeds, strict=True)
        ]
        return self._solve(requests, progress, settings)

    def sequence(
        self,
        steps: Sequence[Step],
        seed: int = 0,
        *,
        constraints: Iterable[Constraint] = (),
        loop: bool = False,
        in_place: bool = False,
        fps: float = FPS,
        progress: Progress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """One prompt after another. Transitions lie inside the steps, so the lengths add up.

        A step with no seed of its own takes `seed` plus its index.
        """
        blocks = lay_out(self._steps(steps, seed), fps)
        given = checks.checked_constraints(constraints)
        request = Request(blocks, fps, given, loop=loop, in_place=in_place)
        return self._solve([request], progress, settings)[0]

    def inpaint(
        self,
        motion: Motion,
        start: int,
        end: int,
        prompt: str | Sequence[Step] = "",
        seed: int = 0,
        *,
        constraints: Iterable[Constraint] = (),
        joints: str | Iterable[str] | None = None,
        progress: Progress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """`motion` with frames `start` to `end` made anew, for all joints or only for `joints`.

        Everything else stays exactly as it is. An empty prompt only in-betweens; a list of steps
        is stretched to fill the range.
        """
        return self.inpaint_many(
            motion, start, end, prompt, [seed], constraints=constraints, joints=joints,
            progress=progress, **settings,
        )[0]  # fmt: skip

    def inpaint_many(
        self,
        motion: Motion,
        start: int,
        end: int,
        prompt: str | Sequence[Step] = "",
        seeds: Sequence[int] = (0, 1, 2, 3),
        *,
        constraints: Iterable[Constraint] = (),
        joints: str | Iterable[str] | None = None,
        progress: Progress | None = None,
        **settings: Unpack[Settings],
    ) -> list[Motion]:
        """One take of `inpaint` for each seed."""
        frames = checks.checked_range(motion, start, end)
        given, chosen = checks.checked_constraints(constraints), chosen_joints(joints)
        steps = [(prompt, 1.0)] if isinstance(prompt, str) else prompt
        requests = []
        for seed in _listed(seeds, "seeds"):
            timed = self._steps(steps, seed, prompts_needed=False)
            blocks = lay_out(timed, motion.fps, frames.start, len(frames))
            requests.append(Request(blocks, motion.fps, given, motion, chosen))
        return self._solve(requests, progress, settings)

    def outpaint(
        self,
        motion: Motion,
        start: int,
        end: int,
        prompt: str = "",
        seed: int = 0,
        *,
        constraints: Iterable[Constraint] = (),
        progress: Progress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """`motion` with frames `start` to `end` kept, and both ends made anew."""
        kept = checks.checked_range(motion, start, end)
        if len(kept) == len(motion):
            raise BadMotionError("Every frame is kept, so nothing is left to redo. Keep fewer.")
        given, report = checks.checked_constraints(constraints), progress or _ignore
        early = [c for c in given if end == len(motion) or (start and checks.ends_by(c, start))]
        late = [c for c in given if c not in early]
        head = motion[:end]
        if start:
            head = self.inpaint(
                head, 0, start, prompt, seed, constraints=early,
                progress=lambda share: report(share / 2), **settings,
            )  # fmt: skip
        if end == len(motion):
            report(1.0)
            return head
        return self.extend(
            head, prompt, (len(motion) - end) / motion.fps, seed, constraints=late,
            progress=lambda share: report((1 + share) / 2), **settings,
        )  # fmt: skip

    def extend(
        self,
        motion: Motion,
        prompt: str | Sequence[Step] = "",
        seconds: float | None = None,
        seed: int = 0,
        *,
        constraints: Iterable[Constraint] = (),
        progress: Progress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """`motion`, and then that many seconds of a prompt, or a list of steps."""
        checks.checked_range(motion, 0, 1)
        steps = [(prompt, seconds)] if isinstance(prompt, str) else prompt
        blocks = lay_out(self._steps(steps, seed, prompts_needed=False), motion.fps, len(motion))
        request = Request(blocks, motion.fps, checks.checked_constraints(constraints), motion)
        return self._solve([request], progress, settings)[0]

    def _steps(
        self, steps: Sequence[Step], seed: int, *, prompts_needed: bool = True
    ) -> list[tuple[str, float, int]]:
        """The steps, each with a length and a seed."""
        seed, complete = checks.checked_seed(seed), []
        for number, step in enumerate(_listed(steps, "steps")):
            if not isinstance(step, tuple | list) or len(step) not in (2, 3):
                raise BadMotionError(
                    f"A step is (prompt, seconds) or (prompt, seconds, seed), not {step!r}."
                )
            prompt = checks.checked_prompt(step[0], needed=prompts_needed)
            seconds = self.model.usual_seconds(prompt) if step[1] is None else step[1]
            own_seed = checks.checked_seed(step[2]) if len(step) == 3 else seed + number
            complete.append((prompt, checks.checked_seconds(seconds), own_seed))
        return complete

    def _solve(
        self, requests: list[Request], progress: Progress | None, settings: Settings
    ) -> list[Motion]:
        unknown = settings.keys() - Settings.__annotations__.keys()
        if unknown:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        frames = sum(max(request.end, len(request.source or ())) for request in requests)
        if len(requests) > 1 and frames > MAX_TOTAL_FRAMES:
            raise BadMotionError(
                f"Those clips would hold {frames} frames, and the limit is {MAX_TOTAL_FRAMES} at a "
                "time. Ask for fewer."
            )
        changes = {k: v for k, v in settings.items() if k != "clean" and v is not None}
        sampling = replace(self.model.sampling, **changes)  # type: ignore[arg-type]
        options = Options(sampling, settings.get("clean", True), progress or _ignore)
        with self.model.threads():
            return solve(self.model, requests, options)


def _listed(values: Iterable[_T], what: str) -> list[_T]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise BadMotionError(f"Give the {what} as a list, not as {values!r}.")
    listed = list(values)
    if not 0 < len(listed) <= MAX_CLIPS:
        raise BadMotionError(f"There are {len(listed)} {what}. Give from 1 to {MAX_CLIPS}.")
    return listed


def _ignore(share: float) -> None:
    pass
