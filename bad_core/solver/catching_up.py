"""An action inside a walk still has the walk's ground to cover.

The model stops for the action and takes a step or two on each side. Stretched to arrive, those
would be lunges, so the way is drawn again with more steps, and quicker ones.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..model.hints import FRAMES_PER_TOKEN, Hints
from ..model.motion_model import MotionModel
from ..motion.clip import FPS, Motion
from ..motion.ground import to_heading_frame
from ..motion.rotations import Array
from ..motion.smoothing import gaussian
from ..motion.spans import distance_to
from ..request import chosen_joints
from .postures import sketch
from .timeline import Timeline
from .windows import Draw, sample_draws

_STRETCH, _SLACK = 1.3, 0.4  # what steps can make up: a share, and metres
_SWING = 0.3  # seconds
_CADENCES = 1.35, 1.75  # how much faster the steps round it are played
_ACTION_SHARE = 0.35  # of the gap, for an action that needs the legs


def catch_up(model: MotionModel, timeline: Timeline, draws: list[Draw]) -> Tensor | None:
    """Latents that get to the kept future, if all of the draws fall short of it."""
    hinted = draws[-1]
    grid, ends = hinted.grid, np.array([timeline.start - 1, timeline.end])
    if hinted.hints is None or len(timeline.blocks) > 1 or not timeline.chosen.all():
        return None
    needed = float(np.linalg.norm(np.diff(timeline.ground[ends], axis=0)))
    if needed < 2 * _SLACK:
        return None
    clips = [draw.clip(model) for draw in draws]
    frames = grid.position(ends).astype(int).clip(0, len(clips[0]) - 1)

    def arrives(clip: Motion, slack: float) -> bool:
        gone = np.linalg.norm(np.diff(clip.root[frames, ::2], axis=0))
        return bool(needed < _STRETCH * gone + slack)

    (block,) = timeline.blocks
    if (
        any(arrives(clip, _SLACK) for clip in clips)
        or (drawn := sketch(model, block.prompt)).travels
    ):
        return None

    steps = replace(hinted, blocks=[replace(block, prompt="")], number=len(draws))
    if drawn.needs_no_legs:
        sample_draws(model, [steps], lambda _: None)
        upper = model.channels_of(chosen_joints("upper_body"))
        return torch.where(upper, draws[0].latents, steps.latents)
    for cadence in _CADENCES:
        latents = _hurry(model, steps, draws[0].latents, clips[0], cadence)
        if arrives(model.decode(latents), 0):
            break
    return latents


def _hurry(
    model: MotionModel, steps: Draw, action: Tensor, acted: Motion, cadence: float
) -> Tensor:
    """The height of the action between two walks, drawn at leisure and played to fit the gap."""
    assert steps.hints is not None
    free = np.flatnonzero(~steps.grid.is_kept)
    count = max(round(_ACTION_SHARE * len(free)), 1)
    shown = np.convolve(_unusualness(acted)[free], np.hanning(count + 2)[1:-1], "valid")
    side = round(cadence * (len(free) - count) / 2)
    # For each slot of the longer row, the slot of the gap that it is played in.
    edges = free[0] + np.array([0, len(free) - count, len(free) + count, 2 * len(free)]) / 2
    marks = free[0] + np.array([0, side, side + count, 2 * side + count])
    extra, length = marks[-1] - free[-1] - 1, len(steps.grid)
    edges, marks = np.hstack([0, edges, length]), np.hstack([0, marks, length + extra])
    slots = np.interp(np.arange(length + extra) + 0.5, marks, edges).astype(int)

    known, own = steps.known[slots], slice(marks[2], marks[3])
    known[own] = action[free[shown.argmax() :][:count]]
    travel, pose = steps.hints.travel[slots] * _STRETCH, steps.hints.pose[slots]
    walking = (distance_to(np.isin(np.arange(len(slots)), range(*marks[2:4]))) > 1) & np.isin(
        slots, free
    )
    pose[walking, 0] = 0, acted.root[[0, -1], 1].mean(), 0
    travel[own] = np.nan
    grid = replace(steps.grid, known=known)
    longer = replace(steps, grid=grid, known=known, hints=Hints(travel, pose))
    sample_draws(model, [longer], lambda _: None)

    frames = np.arange(length * FRAMES_PER_TOKEN)
    ahead = np.interp(frames, edges * FRAMES_PER_TOKEN, marks * FRAMES_PER_TOKEN) - frames
    played = model.decode(longer.latents).sampled(frames + gaussian(ahead, 2), FPS)
    return model.encode(played).where(steps.known.isnan(), steps.known)


def _unusualness(clip: Motion) -> Array:
    """(slots,) how far the pose is from the mean of those at the ends, or soon will be."""
    poses = to_heading_frame(clip, clip.joints)
    usual = np.concatenate([poses[:FPS], poses[-FPS:]]).mean(axis=0)
    apart = np.linalg.norm(poses - usual, axis=-1).mean(axis=1)
    swing = np.linalg.norm(np.gradient(poses[:, chosen_joints("upper_body")], axis=0), axis=-1)
    apart += _SWING * FPS * swing.mean(axis=1)
    return np.asarray(apart.reshape(-1, FRAMES_PER_TOKEN).mean(axis=1))
