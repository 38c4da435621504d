"""How well edits work: inpainting, constraints, loops and long sequences."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from ..generator import Generator
from ..motion.blending import measure_seam
from ..motion.clip import FPS
from ..motion.skeleton import JOINT
from ..training.dataset import Clip
from . import editing_measures as measure
from .checks import CHECKS
from .editing_constraints import constraints
from .editing_gaps import open_ends, plain_gaps, prompts_in_walks
from .editing_measures import Figures
from .physical import floor_penetration, foot_skate, grounded_share
from .wordings import wordings

_LOOPED = ("walk_forward", "run", "stand_still", "wave", "jump_repeatedly", "walk_backward")
_ON_FOOT = (
    *("walk_forward", "turn_left", "wave", "run", "jump", "walk_backward", "kick", "turn_right"),
    *("punch", "sidestep_left", "crouch", "raise_both_arms", "stand_still", "throw"),
)


def evaluate_editing(
    generator: Generator, clips: Sequence[Clip], split: str, seed: int = 0, count: int = 50
) -> Figures:
    """Labelled figures from `count` trials of each kind, on the clips and wordings of a split."""
    figures = {
        **plain_gaps(generator, clips, count, seed),
        **open_ends(generator, clips, count, seed),
        **prompts_in_walks(generator, clips, split, count, seed),
        **constraints(generator, clips, count, seed),
        **loops(generator, split, count, seed),
        **long_sequences(generator, split, seed),
    }
    return {label: float(value) for label, value in figures.items()}


def _wording(check: str, split: str, random: np.random.Generator) -> str:
    return str(random.choice(wordings(check, split)))


def loops(generator: Generator, split: str, count: int, seed: int) -> Figures:
    random = np.random.default_rng(seed)
    rows, ratios = [], []
    for number in range(count):
        check = CHECKS[_LOOPED[number % len(_LOOPED)]]
        request = _wording(check.name, split, random), check.seconds, seed + number
        loop, free = generator.generate(*request, loop=True), generator.generate(*request)
        gap = measure.joint_error(loop[:1].placed(), loop[-1:].placed())
        rows.append([gap, check.passes(loop), check.passes(free), *map(foot_skate, (loop, free))])
        ratios.append(measure.loop_ratio(loop))
    gaps, passed, passed_free, skates, free_skates = np.transpose(rows)
    return {
        "loops: worst distance from last pose to first, cm": gaps.max(),
        "loops: checks passed, %": 100 * passed.mean(),
        "loops: checks passed by free generation, %": 100 * passed_free.mean(),
        **measure.skate_figures("loops", skates, free_skates),
        **measure.seam_figures("loop points", ratios),
    }


def long_sequences(generator: Generator, split: str, seed: int, seconds: float = 120) -> Figures:
    """Two minutes of prompts that all stay on their feet, and two minutes of one walk."""
    random = np.random.default_rng(seed)
    names = np.resize(random.permutation(_ON_FOOT), int(seconds))
    ends = np.cumsum([CHECKS[name].seconds for name in names])
    checks = [CHECKS[name] for name in names[: np.searchsorted(ends, seconds) + 1]]
    steps = [(_wording(check.name, split, random), check.seconds) for check in checks]
    free = [generator.generate(*step, seed + number) for number, step in enumerate(steps)]
    story, whole_time = measure.timed(generator.sequence, steps, seed)
    quarter, quarter_time = measure.timed(generator.sequence, steps[: len(steps) // 4 + 1], seed)
    edges = [round(time * FPS) for time in accumulate((step[1] for step in steps), initial=0)]
    parts = [story[start:end] for start, end in pairwise(edges)]

    walk = generator.generate(_wording("keep_walking", split, random), seconds, seed)
    pieces = [walk[start : start + 10 * FPS] for start in range(0, len(walk), 10 * FPS)]
    walking = sum(map(CHECKS["keep_walking"].passes, pieces))
    figures: Figures = {}
    for how, clips in (("", parts), (" by free generation", free)):
        passed = sum(check.passes(clip) for check, clip in zip(checks, clips, strict=True))
        figures[f"sequence: checks passed{how}, %"] = 100 * passed / len(checks)
    figures["sequence: time, s"] = whole_time
    figures["sequence: time a frame over that of its first quarter"] = (
        whole_time / len(story) / (quarter_time / len(quarter))
    )
    figures |= measure.seam_figures(
        "sequence joins", [measure_seam(story, [edge - 1, edge]) for edge in edges[1:-1]]
    )
    figures["one long walk: 10-second pieces that keep walking, %"] = 100 * walking / len(pieces)
    for label, clip in (("sequence", story), ("one long walk", walk)):
        spine = clip.joints[:, JOINT["neck"]] - clip.root
        upright = spine[:, 1] > 0.5 * np.linalg.norm(spine, axis=1)
        figures[f"{label}: frames within 60 degrees of upright, %"] = 100 * upright.mean()
        figures[f"{label}: frames with a foot down, %"] = 100 * grounded_share(clip)
        figures[f"{label}: deepest below the floor, cm"] = floor_penetration(clip)
        figures[f"{label}: foot skate, cm/s"] = foot_skate(clip)
    return figures
