"""The hands: their curls against captured fingers, and their shape where a prompt calls for one.

A shape is judged by where the fingertips are, which training's labels never look at.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..generator import Generator
from ..material.dataset import Clip
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..request import Block, Request
from ..solver.hands import add_hands
from .statistics import share_of
from .takes import generate_takes
from .wordings import read_asset

_BONES = np.array([0.46, 0.3, 0.24])  # shares of a finger's length
_WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]
_HELD = 0.8  # of the frames that count


def measure_hands(
    generator: Generator, clips: Sequence[Clip], split: str, seeds: int
) -> dict[str, Any]:
    asked = [(s, text) for s, texts in read_asset("hands")[split].items() for text in texts]
    prompts = [text for _, text in asked]
    takes = [
        (shape, take)
        for run in range(seeds)
        for (shape, _), take in zip(
            asked, generate_takes(generator, prompts, [None] * len(asked), run), strict=True
        )
    ]
    figures = {
        "right_shape": share_of([shows(t, shape) for shape, t in takes if shape != "relaxed"]),
        "left_relaxed": share_of([shows(t, shape) for shape, t in takes if shape == "relaxed"]),
        **_liveliness([take for _, take in takes]),
    }
    captured = [clip for clip in clips if clip.motion.hands is not None and clip.captions]
    if not captured:
        return {"model": figures}
    real = {"hands_clips": len(captured), **_liveliness([clip.motion for clip in captured])}
    return {"model": figures | curl_errors(generator, captured), "real": real}


def curl_errors(generator: Generator, clips: Sequence[Clip]) -> dict[str, float]:
    """Given a real body and its caption. The constant pose is the best one for these very clips."""
    made, real = [], []
    for clip in clips:
        for caption in clip.captions:
            motion = clip.motion[caption.start : caption.end]
            request = Request((Block(caption.text, 0, len(motion)),))
            result = add_hands(generator.model, request, replace(motion, hands=None))
            made.append(result.hands_or_relaxed)
            real.append(motion.hands_or_relaxed)
    wanted = np.concatenate(real)
    error, constant = (
        float(np.degrees(np.abs(curls - wanted).mean()))
        for curls in (np.concatenate(made), np.median(wanted, axis=0))
    )
    share = {"curl_error_share": 100 * error / constant} if constant else {}
    return {"curl_error": error, "curl_error_constant": constant, **share}


def see_shapes(hands: Array) -> dict[str, Array]:
    """(frames, 2) where each shape is seen, from the tips of the four fingers."""
    angles = hands[:, :, 1:].cumsum(axis=-1)
    ahead, below = np.cos(angles) @ _BONES, np.sin(angles) @ _BONES  # of the knuckle
    straight, bent = ahead > 0.93, ahead < 0.35
    on_palm = (ahead < 0) & (below < 0.5)
    return {
        "open": straight.all(axis=-1),
        "fist": on_palm.all(axis=-1),
        "grip": (bent & ~on_palm).all(axis=-1),
        "point": straight[..., 0] & bent[..., 1:].all(axis=-1),
        "relaxed": ~bent.any(axis=-1) & ~straight.all(axis=-1),
    }


def shows(motion: Motion, shape: str) -> bool:
    """Both hands stay relaxed; any other shape is on a hand while it is at its highest."""
    seen = see_shapes(motion.hands_or_relaxed)[shape]
    if shape == "relaxed":
        return bool(seen.mean(axis=0).min() >= _HELD)
    heights = motion.joints[:, _WRISTS, 1] - motion.root[:, [1]]
    at_work = heights >= np.percentile(heights, 75, axis=0)
    return bool(((seen & at_work).sum(axis=0) >= _HELD * at_work.sum(axis=0)).any())


def _liveliness(motions: Sequence[Motion]) -> dict[str, float]:
    speeds, shakes = (
        [
            np.degrees(np.abs(np.diff(m.hands_or_relaxed, n, axis=0)).mean()) * m.fps**n
            for m in motions
        ]
        for n in (1, 2)
    )
    return {"finger_speed": float(np.median(speeds)), "finger_shake": float(np.median(shakes))}
