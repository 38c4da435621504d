"""How well edits work: inpainting, constraints, loops and long sequences."""

import time
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from ..constraints import PINNABLE, KeyPose, Path, Pin, Waypoint
from ..errors import BadMotionError
from ..generator import Generator
from ..material.dataset import Clip
from ..motion.blending import measure_seam
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..motion.smoothing import gaussian
from ..request import chosen_joints
from .checks import CHECKS
from .measures import (
    Mark,
    floor_penetration,
    foot_skate,
    grounded_share,
    interpolated,
    is_kept,
    joint_error,
    loop_ratio,
    miss,
    splined,
)
from .wordings import wordings

_LOOPED = ("walk_forward", "run", "stand_still", "wave", "jump_repeatedly", "walk_backward")
_ON_FOOT = (
    *("walk_forward", "turn_left", "wave", "run", "jump", "walk_backward", "kick", "turn_right"),
    *("punch", "sidestep_left", "crouch", "raise_both_arms", "stand_still", "throw"),
)
_GAP = 2 * FPS
_INTO_A_WALK = ("jump", "kick", "wave", "crouch", "punch", "throw")
_WHILE_WALKING = ("wave", "punch", "throw", "raise_both_arms", "spread_arms")
_ACTION = 3 * FPS
_CONSTRAINED = 9.8  # seconds
_LONG = 120  # seconds
_NO_SKATE = 0.01

Figures = dict[str, float]


def evaluate_editing(
    generator: Generator, clips: Sequence[Clip], split: str, count: int
) -> Figures:
    """Labelled figures from `count` trials of each kind, on the clips and wordings of a split."""
    figures = {
        # A few gaps hide a whole action, and would decide the mean of so few.
        **plain_gaps(generator, clips, 10 * count),
        **open_ends(generator, clips, count),
        **prompts_in_walks(generator, clips, split, count),
        **constraints(generator, clips, count),
        **loops(generator, split, count),
        **long_sequences(generator, split),
    }
    return {label: float(value) for label, value in figures.items()}


def _wording(check: str, split: str, random: np.random.Generator) -> str:
    return str(random.choice(wordings(check, split)))


def loops(generator: Generator, split: str, count: int) -> Figures:
    random = np.random.default_rng(0)
    rows, ratios = [], []
    for number in range(count):
        check = CHECKS[_LOOPED[number % len(_LOOPED)]]
        request = _wording(check.name, split, random), check.seconds, number
        loop, free = generator.generate(*request, loop=True), generator.generate(*request)
        gap = joint_error(loop[:1].placed(), loop[-1:].placed())
        rows.append([gap, check.passes(loop), check.passes(free), *map(foot_skate, (loop, free))])
        ratios.append(loop_ratio(loop))
    gaps, passed, passed_free, skates, free_skates = np.transpose(rows)
    return {
        "loops: worst distance from last pose to first, cm": gaps.max(),
        "loops: checks passed, %": 100 * passed.mean(),
        "loops: checks passed by free generation, %": 100 * passed_free.mean(),
        **skate_figures("loops", skates, free_skates),
        **seam_figures("loop points", ratios),
    }


def long_sequences(generator: Generator, split: str) -> Figures:
    """Two minutes of prompts that all stay on their feet, and two minutes of one walk."""
    random = np.random.default_rng(0)
    names = np.resize(random.permutation(_ON_FOOT), _LONG)
    ends = np.cumsum([CHECKS[name].seconds for name in names])
    checks = [CHECKS[name] for name in names[: np.searchsorted(ends, _LONG) + 1]]
    steps = [(_wording(check.name, split, random), check.seconds) for check in checks]
    free = [generator.generate(*step, number) for number, step in enumerate(steps)]
    story, whole_time = timed(generator.sequence, steps, 0)
    quarter, quarter_time = timed(generator.sequence, steps[: len(steps) // 4 + 1], 0)
    edges = [round(time * FPS) for time in accumulate((step[1] for step in steps), initial=0)]
    parts = [story[start:end] for start, end in pairwise(edges)]

    walk = generator.generate(_wording("keep_walking", split, random), _LONG, 0)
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
    figures |= seam_figures(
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


def plain_gaps(generator: Generator, clips: Sequence[Clip], count: int) -> Figures:
    """Two seconds cut from real motion at any frame, and filled with no prompt."""
    random = np.random.default_rng(0)
    rows, seams, real_seams = [], [], []
    for number, (real, _) in enumerate(stretches(clips, 5, count, random)):
        start = int(random.integers(FPS, 2 * FPS))
        end = start + _GAP
        filled, seconds = timed(generator.inpaint, real, start, end, "", number)
        tries = filled, interpolated(real, start, end), splined(real, start, end)
        errors = [joint_error(clip[start:end], real[start:end]) for clip in tries]
        skates = [foot_skate(clip[start - 1 : end + 1]) for clip in (*tries[:2], real)]
        rows.append([*errors, *skates, 100 * is_kept(filled, real, start, end), seconds])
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
        **seam_figures("gap seams", seams),
        **seam_figures("the same frames of real motion", real_seams),
    }


def open_ends(generator: Generator, clips: Sequence[Clip], count: int) -> Figures:
    """A kept first half, second half or middle, with the rest made from the clip's caption."""
    random = np.random.default_rng(0)
    kept, seams = [], []
    for number, (real, prompt) in enumerate(stretches(clips, 5, count, random)):
        cut = int(random.integers(FPS, 2 * FPS))
        first, last = [(0, cut + FPS), (cut + FPS, len(real)), (cut, cut + _GAP)][number % 3]
        made = generator.outpaint(real, first, last, prompt, number)
        kept.append(is_kept(made[first:last], real[first:last], 0, 0))
        edges = [edge for edge in (first, last) if 0 < edge < len(real)]
        seams += [measure_seam(made, [edge - 1, edge]) for edge in edges]
    if not kept:
        return {}
    return {
        "prefix, suffix, both ends: kept frames identical, %": 100 * float(np.mean(kept)),
        **seam_figures("prefix, suffix, both ends", seams),
    }


def prompts_in_walks(
    generator: Generator, clips: Sequence[Clip], split: str, count: int
) -> Figures:
    """Three seconds of a real walk redone from a prompt: the whole body, or only the upper."""
    legs = ~chosen_joints("upper_body")
    rows, seams = [], []
    for number, walk in enumerate(_walks(clips, count)):
        start = (len(walk) - _ACTION) // 2
        end, row = start + _ACTION, []
        for names, joints in ((_INTO_A_WALK, None), (_WHILE_WALKING, "upper_body")):
            check = CHECKS[names[number % len(names)]]
            texts = wordings(check.name, split)
            prompt = texts[number // len(names) % len(texts)]
            made = generator.inpaint(walk, start, end, prompt, number, joints=joints)
            free = generator.generate(prompt, _ACTION / FPS, number)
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
    return figures | seam_figures("prompted seams", seams)


def _walks(clips: Sequence[Clip], count: int) -> list[Motion]:
    """Stretches of real motion that walk all through, long enough to keep a part at each end."""
    frames = _ACTION + 3 * FPS // 2
    found = [
        stretch
        for clip in clips
        for start in range(0, len(clip.motion) - frames + 1, frames)
        if CHECKS["keep_walking"].passes(stretch := clip.motion[start : start + frames])
    ]
    order = np.random.default_rng(0).permutation(len(found))
    return [found[index] for index in np.resize(order, count if found else 0)]


def _moments(real: Motion, count: int, random: np.random.Generator) -> list[int]:
    """Frames about evenly apart, up to near the end."""
    even = np.linspace(0, len(real) - 1, count + 1)[1:]
    return [int(frame) for frame in even - random.integers(FPS // 2, size=count)]


def _key_poses(real: Motion, random: np.random.Generator) -> list[Mark]:
    return [KeyPose(frame, real, frame) for frame in _moments(real, 3, random)]


def _waypoints(real: Motion, random: np.random.Generator) -> list[Mark]:
    return [Waypoint(frame, *real.root[frame, ::2]) for frame in _moments(real, 5, random)]


def _pins(real: Motion, random: np.random.Generator) -> list[Mark]:
    """A wrist or an ankle, held for a second where the real one is stillest."""
    joint = PINNABLE[random.integers(4)]
    track = real.joints[:, JOINT[joint]]
    spread = np.lib.stride_tricks.sliding_window_view(track, FPS, axis=0).std(axis=-1).sum(axis=1)
    start = 2 * FPS + int(spread[2 * FPS :].argmin())
    return [Pin(joint, start, start + FPS, track[start + FPS // 2])]


def _path(real: Motion, random: np.random.Generator) -> list[Mark]:
    """The way that the real body went, if it went anywhere."""
    points = gaussian(real.root[:, ::2], FPS / 2)[:: FPS // 4]
    return [Path(points)] if np.ptp(points, axis=0).max() > 1.5 else []


_KINDS: dict[str, Callable[[Motion, np.random.Generator], list[Mark]]] = {
    "key poses": _key_poses,
    "waypoints": _waypoints,
    "pins": _pins,
    "paths": _path,
}


def constraints(generator: Generator, clips: Sequence[Clip], count: int) -> Figures:
    random = np.random.default_rng(0)
    rows: dict[str, list[list[float]]] = {kind: [] for kind in _KINDS}
    refused = dict.fromkeys(_KINDS, 0)
    for number, (real, prompt) in enumerate(stretches(clips, _CONSTRAINED, count, random)):
        request = prompt, _CONSTRAINED, number
        free = generator.generate(*request)
        for kind, pick in _KINDS.items():
            if not (given := pick(real, random)):
                continue
            try:
                made, seconds = timed(generator.generate, *request, constraints=given)
            except BadMotionError:
                refused[kind] += 1
                continue
            worst = max(miss(made, constraint) for constraint in given)
            rows[kind].append([worst, foot_skate(made), foot_skate(free), seconds])
    figures: Figures = {}
    for kind in (kind for kind in _KINDS if rows[kind]):
        misses, skates, free_skates, times = np.transpose(rows[kind])
        figures |= {
            f"{kind}: trials": len(misses) + refused[kind],
            f"{kind}: refused": refused[kind],
            f"{kind}: worst miss, cm": misses.max(),
            **skate_figures(kind, skates, free_skates),
            f"{kind}: time, s": times.mean(),
        }
    return figures


def stretches(
    clips: Sequence[Clip], seconds: float, count: int, random: np.random.Generator
) -> list[tuple[Motion, str]]:
    """Real motion from the origin with its caption, each from another clip while any is left."""
    frames = round(seconds * FPS)
    usable = [(clip, [c for c in clip.captions if c.end - c.start >= frames]) for clip in clips]
    usable = [(clip, captions) for clip, captions in usable if captions]
    found = []
    for index in np.resize(random.permutation(len(usable)), count if usable else 0):
        clip, captions = usable[index]
        caption = captions[random.integers(len(captions))]
        start = random.integers(caption.start, caption.end - frames + 1)
        found.append((clip.motion[start : start + frames].placed(), caption.text))
    return found


def timed(call: Callable[..., Motion], *args: object, **keywords: object) -> tuple[Motion, float]:
    started = time.perf_counter()
    return call(*args, **keywords), time.perf_counter() - started


def seam_figures(label: str, ratios: Sequence[float]) -> Figures:
    return {
        f"{label}: within the 95th percentile, %": 100 * float(np.mean(np.array(ratios) <= 1)),
        f"{label}: acceleration over the 95th percentile, median": float(np.median(ratios)),
    }


def skate_figures(label: str, skates: Array, free_skates: Array) -> Figures:
    """Mean foot skate beside that of free generation, which may have none to divide by."""
    figures = {
        f"{label}: foot skate, cm/s": skates.mean(),
        f"{label}: foot skate of free generation, cm/s": free_skates.mean(),
    }
    if free_skates.mean() > _NO_SKATE:
        figures[f"{label}: foot skate over free generation's"] = skates.mean() / free_skates.mean()
    return figures
