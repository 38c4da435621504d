"""Fingers for a finished body: by the model or by name for each block, eased into what is kept."""

from dataclasses import replace

import numpy as np

from ..constraints import KeyPose
from ..model.motion_model import MotionModel
from ..motion.arms import describe_arms
from ..motion.clip import FPS, Motion
from ..motion.hands import AUTO, KEEP, SHAPES, SIDES
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..motion.smoothing import gaussian
from ..motion.spans import fill_gaps, neighbours
from ..request import Block, Request

# Seconds. A shape is chosen over a longer time than the fingers take to follow it.
_CHOOSING, _MOVING, _BLEND = 0.2, 0.07, 0.3
_DECISIVENESS = 3.0  # a hand halfway between two shapes shows neither
_LIMITS = -0.3, 1.75


def add_hands(model: MotionModel, request: Request, body: Motion) -> Motion:
    """The request's whole result, with its hands."""
    source, span = request.source, slice(request.start, request.end)
    hands = replace(body, hands=None).hands_or_relaxed
    has_hands = source is not None and source.hands is not None
    if source is not None and source.hands is not None:
        hands = source.hands[np.arange(len(body)).clip(max=len(source) - 1)]
    made, free = hands.copy(), np.zeros((len(body), len(SIDES)), dtype=bool)
    bridged = free.copy()
    for block in request.blocks:
        frames, choices = slice(block.start, block.end), _choices_of(request, block)
        generated = _generate(model, block, body) if AUTO in choices else None
        for side, choice in enumerate(choices):
            free[frames, side] = choice != KEEP
            bridged[frames, side] = choice == AUTO and has_hands and not block.prompt
            if generated is not None and choice == AUTO:
                made[frames, side] = generated[:, side]
            elif choice != KEEP:
                made[frames, side] = SHAPES[choice]
    if not (free.any() or has_hands):
        return body
    for key in request.constraints_of(KeyPose):
        if key.pose.hands is not None:
            block = next(b for b in request.blocks if b.start <= key.frame < b.end)
            sides = np.equal(_choices_of(request, block), AUTO)
            hands[key.frame, sides], free[key.frame, sides] = key.pose.hands[0, sides], False

    for side in range(len(SIDES)):
        own, kept = (values[:, side].reshape(len(body), -1) for values in (made, hands))
        own = _bridge(own, kept, bridged[:, side], ~free[:, side])
        own[span] = _smooth(own[span], _MOVING * body.fps, request.loop)
        hands[:, side] = _meet(own, kept, ~free[:, side], request).reshape(-1, 5, 3)
    return replace(body, hands=hands)


def _choices_of(request: Request, block: Block) -> list[str]:
    """The model leaves alone a hand whose wrist is not being made."""
    return [
        KEEP if choice == AUTO and not request.chosen[JOINT[f"{side}_wrist"]] else choice
        for side, choice in zip(SIDES, block.hands, strict=True)
    ]


def _generate(model: MotionModel, block: Block, body: Motion) -> Array:
    """(frames, 2, 5, 3) curls for the block."""
    if model.networks.hands is None:
        return np.broadcast_to(SHAPES["relaxed"], (block.end - block.start, 2, 5, 3))
    stride = max(int(body.fps / FPS), 1)
    arms = replace(body[block.start : block.end : stride], fps=body.fps / stride)
    logits, curls = model.shape_hands(block.prompt, describe_arms(arms))
    logits = _DECISIVENESS * gaussian(logits, _CHOOSING * arms.fps)
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
    curls = np.einsum("fhs,fhsij->fhij", shares / shares.sum(axis=-1, keepdims=True), curls)
    return np.repeat(curls.clip(*_LIMITS), stride, axis=0)[: block.end - block.start]


def _bridge(curls: Array, kept: Array, bridged: Array, known: Array) -> Array:
    """With no prompt to say otherwise, a hand goes straight from one known frame to the next."""
    if not (bridged.any() and known.any()):
        return curls
    before, after = neighbours(known)
    line = fill_gaps(kept, known, np.inf)
    nearest = np.where(np.isinf(before), after, before).astype(int)
    line = np.where(np.isinf(after - before)[:, None], kept[nearest], line)
    return np.where(bridged[:, None], line, curls)


def _smooth(curls: Array, sigma: float, loop: bool) -> Array:
    """A loop's last frame is its first again."""
    if not loop:
        return gaussian(curls, sigma)
    margin = int(4 * sigma) + 1
    frames = np.arange(-margin, len(curls) + margin) % (len(curls) - 1)
    return gaussian(curls[frames], sigma)[margin:-margin]


def _meet(curls: Array, kept: Array, known: Array, request: Request) -> Array:
    """`kept` on the known frames exactly, and eased into from the others."""
    if request.loop and (known[0] or known[-1]):
        known, kept = known.copy(), kept.copy()
        kept[[0, -1]], known[[0, -1]] = kept[0 if known[0] else -1], True
    # The miss is taken against the generated side of each edge, which a kept frame has none of.
    before, after = neighbours(~known)
    frames = np.arange(len(known))
    nearest = np.where(frames - before <= after - frames, before, after).clip(0, frames[-1])
    misses = fill_gaps(kept - curls[nearest.astype(int)], known, _BLEND * request.fps)
    return np.where(known[:, None], kept, (curls + misses).round(6) + 0.0)
