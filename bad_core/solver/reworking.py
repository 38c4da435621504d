"""Bending a take with the model's help: its own latents are moved, and nothing is drawn anew."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..model.hints import FRAMES_PER_TOKEN
from ..model.motion_model import MotionModel
from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.ground import rotate_on_ground
from ..motion.rotations import Array
from ..request import Progress, Request, chosen_joints
from .bending import bend_request
from .latent_search import Candidate
from .root_warp import warp_root
from .route import can_step, plan_route
from .timeline import Timeline
from .token_grid import TokenGrid, wanted_poses

_STEPS = 8
_NUDGE = 0.15  # metres a second that geometry alone can add to a take, or take from it


def rework_take(model: MotionModel, request: Request, progress: Progress) -> Motion:
    assert request.take is not None
    return bend_request(request, request.take, partial(_restride, model, progress))


def _restride(model: MotionModel, progress: Progress, motion: Motion, timeline: Timeline) -> Motion:
    """`motion` plus what the search changes in its legs and travel, so no detail is lost."""
    if not timeline.chosen[0] or len(timeline.marks) < 2:
        return motion
    warped = warp_root(motion, timeline)
    steps = [rot.length(np.diff(clip.root, axis=0)) for clip in (motion, warped)]
    if np.abs(steps[1] - steps[0]).max() * motion.fps < _NUDGE:
        return motion
    step = motion.fps / FPS
    frames = FRAMES_PER_TOKEN * (int(len(motion) / step) // FRAMES_PER_TOKEN + 1)
    latents = model.encode(motion.sampled(np.arange(frames) * step, FPS))
    grid, route = TokenGrid(0, step, latents), plan_route(timeline, motion)
    wanted = wanted_poses(timeline, warped, model.offsets)
    moved = Candidate(model, latents, grid, timeline, route, wanted).refine(_STEPS, progress)
    old, new = (grid.on_timeline(model.decode(each), timeline) for each in (latents, moved))

    share = can_step(motion) * ~timeline.posed
    legs = chosen_joints(("left_leg", "right_leg"))
    turns = rot.to_rotation_vector(rot.inverse(old.rotations) @ new.rotations) * legs[:, None]
    rotations = motion.rotations @ rot.from_rotation_vector(turns * share[:, None, None])
    root = motion.root + np.outer(share * (new.root - old.root)[:, 1], (0, 1, 0))
    longer = (_steps_of(new) - _steps_of(old)) * share[1:, None]
    root[1:, ::2] += np.cumsum(rotate_on_ground(longer, motion.heading[1:]), axis=0)
    return replace(motion, root=root, rotations=rotations)


def _steps_of(motion: Motion) -> Array:
    return rotate_on_ground(np.diff(motion.root[:, ::2], axis=0), -motion.heading[1:])
