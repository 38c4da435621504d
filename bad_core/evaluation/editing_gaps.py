"""Trials of inpainting: plain gaps, the other three tasks, and prompts inside a walk."""

from collections.abc import Sequence

import numpy as np

from ..generator import Generator
from ..motion.blending import measure_seam
from ..motion.clip import FPS, Motion
from ..request import chosen_joints
from ..training.dataset import Clip
from . import editing_measures as measure
from .checks import CHECKS
from .editing_measures import Figures
from .physical import foot_skate
from .wordings import wordings

_GAP = 2 * FPS
_INTO_A_WALK = ("jump", "kick", "wave", "crouch", "punch", "throw")
_WHILE_WALKING = ("wave", "punch", "throw", "raise_both_arms", "spread_arms")
_ACTION = 3 * FPS


def plain_gaps(generator: Generator, clips: Sequence[Clip], count: int, seed: int) -> Figures:
    """Two seconds cut from real motion at any frame, and filled with no prompt."""
    random = np.random.default_rng(seed)
    rows, seams, real_seams = [], [], []
    for number, stretch in enumerate(measure.stretches(clips, 5, count, random)):
        real, start = stretch.motion, int(random.integers(FPS, 2 * FPS))
        end = start + _GAP
        filled, seconds = measure.timed(generator.inpaint, real, start, end, "", seed + number)
        tries = filled, measure.interpolated(real, start, end)
        errors = [measure.joint_error(clip[start:end], real[start:end]) for clip in tries]
        skates = [foot_skate(clip[start - 1 : end + 1]) for clip in (*tries, real)]
        errors.append(
            measure.joint_error(measure.splined(real, start, end)[start:end], real[start:end])
        )
        rows.append([*errors, *skates, 100 * measure.is_kept(filled, real, start, end), seconds])
        for edge in (start, end):
            seams.append(measure_seam(filled, [edge - 1, edge]))
            real_seams.append(measure_seam(real, [edge - 1, edge]))
    if not rows:
        return {}
    error, plain_error, spline_error, skate, plain_skate, real_skate, kept, seconds = np.mean(
        rows, axis=0
    )
    return {
        "gaps: trials": len(rows),
        "gaps: joint error, cm": error,
        "gaps: joint error of interpolation, cm": plain_error,
        "gaps: better than interpolation by, %": 100 * (1 - error / plain_error),
        "gaps: joint error of a cubic spline, cm": spline_error,
        "gaps: better than a cubic spline by, %": 100 * (1 - error / spline_error),
        "gaps: foot skate, cm/s": skate,
        "gaps: foot skate of interpolation, cm/s": plain_skate,
        "gaps: foot skate of the real motion, cm/s": real_skate,
        "gaps: kept frames identical, %": kept,
        "gaps: time, s": seconds,
        **measure.seam_figures("gap seams", seams),
        **measure.seam_figures("the same frames of real motion", real_seams),
    }


def open_ends(generator: Generator, clips: Sequence[Clip], count: int, seed: int) -> Figures:
    """A kept first half, second half or middle, with the rest made from the clip's caption."""
    random = np.random.default_rng(seed)
    kept, seams = [], []
    for number, stretch in enumerate(measure.stretches(clips, 5, count, random)):
        real, cut = stretch.motion, int(random.integers(FPS, 2 * FPS))
        first, last = [(0, cut + FPS), (cut + FPS, len(real)), (cut, cut + _GAP)][number % 3]
        made = generator.outpaint(real, first, last, stretch.prompt, seed + number)
        kept.append(measure.is_kept(made[first:last], real[first:last], 0, 0))
        edges = [edge for edge in (first, last) if 0 < edge < len(real)]
        seams += [measure_seam(made, [edge - 1, edge]) for edge in edges]
    if not kept:
        return {}
    return {
        "prefix, suffix, both ends: kept frames identical, %": 100 * float(np.mean(kept)),
        **measure.seam_figures("prefix, suffix, both ends", seams),
    }


def prompts_in_walks(
    generator: Generator, clips: Sequence[Clip], split: str, count: int, seed: int
) -> Figures:
    """Three seconds of a real walk redone from a prompt: the whole body, or only the upper."""
    legs = ~chosen_joints("upper_body")
    rows, seams = [], []
    for number, walk in enumerate(_walks(clips, count, seed)):
        start = (len(walk) - _ACTION) // 2
        end, row = start + _ACTION, []
        for names, joints in ((_INTO_A_WALK, None), (_WHILE_WALKING, "upper_body")):
            check = CHECKS[names[number % len(names)]]
            texts = wordings(check.name, split)
            prompt = texts[number // len(names) % len(texts)]
            made = generator.inpaint(walk, start, end, prompt, seed + number, joints=joints)
            free = generator.generate(prompt, _ACTION / FPS, seed + number)
            row += [check.passes(made[start:end]), check.passes(free)]
            seams += [measure_seam(made, [edge - 1, edge]) for edge in (start, end)]
        same_legs = np.array_equal(made.rotations[:, legs], walk.rotations[:, legs])
        rows.append([*row, same_legs and np.array_equal(made.root, walk.root)])
    if not rows:
        return {}
    labels = (
        "prompt in a walk: checks passed, %",
        "prompt in a walk: checks passed by free generation, %",
        "upper body only: checks passed, %",
        "upper body only: checks passed by free generation, %",
        "upper body only: other joints identical, %",
    )
    figures = dict(zip(labels, 100 * np.mean(rows, axis=0), strict=True))
    return figures | measure.seam_figures("prompted seams", seams)


def _walks(clips: Sequence[Clip], count: int, seed: int) -> list[Motion]:
    """Stretches of real motion that walk all through, long enough to keep a part at each end."""
    frames = _ACTION + 3 * FPS // 2
    found = [
        stretch
        for clip in clips
        for start in range(0, len(clip.motion) - frames + 1, frames)
        if CHECKS["keep_walking"].passes(stretch := clip.motion[start : start + frames])
    ]
    order = np.random.default_rng(seed).permutation(len(found))
    return [found[index] for index in np.resize(order, count if found else 0)]
