"""Hints: what is known about a token's frames, short of the token itself.

The bundled transformer is trained to follow them, which steers sampling at no cost.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..motion import features
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT, OFFSETS, joint_positions

FRAMES_PER_TOKEN = 4
HINT_DIM = 3 + 2 + 4 * JOINT_COUNT

_STANDING = torch.tensor(
    joint_positions(np.array([0, 0.96, 0]), np.tile(np.eye(3), (JOINT_COUNT, 1, 1)), OFFSETS),
    dtype=torch.float32,
)
_TRAVEL_SCALE, _POSE_SCALE = 4.0, 5.0  # so that usual values are of about the same weight


@dataclass(frozen=True, eq=False)
class Hints:
    """One row a token; NaN wherever nothing is asked."""

    travel: Array
    """(tokens, 3) turn rate in rad/s, then ground velocity x and z in m/s in the heading frame."""
    pose: Array
    """(tokens, 22, 3) joints in the heading frame: x and z from the pelvis, y from the floor."""


def hints_of_rows(rows: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """Full travel and pose hints for (batch, frames, ...) features and their `pelvis_relative`."""
    travel = rows[..., : features.STEP.stop].unflatten(1, (-1, FRAMES_PER_TOKEN)).mean(dim=2) * FPS
    around = F.pad(travel.mT, (2, 2), mode="replicate").unfold(-1, 5, 1)
    travel = (around @ travel.new_tensor([1, 2, 3, 2, 1]) / 9).mT
    pose = positions + F.pad(rows[..., features.HEIGHT, None, None], (1, 1))
    return travel, pose.unflatten(1, (-1, FRAMES_PER_TOKEN)).mean(dim=2)


def whole_tokens(motion: Motion) -> Motion:
    """The clip with its last frame held until it fills a whole number of tokens."""
    frames = len(motion) + -len(motion) % FRAMES_PER_TOKEN
    return motion if frames == len(motion) else motion[np.arange(frames).clip(max=len(motion) - 1)]


def pack(travel: Tensor, pose: Tensor) -> Tensor:
    """(..., HINT_DIM) values and "given" flags, as the transformer reads them; zero is no hint."""
    pose = (pose - _STANDING.to(pose.device)) * _POSE_SCALE
    values = torch.cat([travel * _TRAVEL_SCALE, pose.flatten(-2)], dim=-1)
    given = ~torch.cat([travel[..., :2], pose[..., 1]], dim=-1).isnan()
    return torch.cat([values.nan_to_num(), given.to(values.dtype)], dim=-1)
