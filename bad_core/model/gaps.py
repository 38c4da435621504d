"""The gap network: from the motion on both sides of a gap to the likeliest way across it.

A pose here is 45 vectors: the pelvis's place, and two axes of each joint's world rotation.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT
from .layouts import joints_of_sixes
from .side_network import SideNetwork

LOOKS = (0, 0.05, 0.1, 0.2, 0.35, 0.6)  # seconds from the seam at which each side is read
_VECTORS = 1 + 2 * JOINT_COUNT
_WAVES, _SHAPES = 12, 48
_WIDTH, _BLOCKS = 384, 3
_CARRY = 0.25  # seconds in which a seam's speed dies away


def poses_of(motion: Motion) -> Array:
    """(frames, 45, 3)"""
    axes = rot.to_6d(motion.world_rotations).reshape(len(motion), -1, 3)
    return np.concatenate([motion.root[:, None], axes], axis=1)


def joints_of(poses: Tensor) -> Tensor:
    """[..., 22, 3] on the standard skeleton."""
    return poses[..., :1, :] + joints_of_sixes(poses[..., 1:, :].flatten(-2))


class GapNetwork(SideNetwork):
    title, without = "gap network", "the bundled model's"

    def __init__(self) -> None:
        super().__init__()
        looks = 2 * len(LOOKS)
        self.pose_in = nn.Linear(3 * (_VECTORS + JOINT_COUNT), _SHAPES)
        self.first = nn.Linear(looks * (_SHAPES + 3) + 2 * 3 * _VECTORS + 12, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(_WIDTH),
                nn.Linear(_WIDTH, 2 * _WIDTH),
                nn.GELU(),
                nn.Linear(2 * _WIDTH, _WIDTH),
            )
            for _ in range(_BLOCKS)
        )
        self.waves = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WAVES * _SHAPES))
        self.pose_out = nn.Linear(_SHAPES, 3 * _VECTORS, bias=False)
        nn.init.zeros_(self.pose_out.weight)

    def forward(self, sides: Tensor, seconds: Tensor, shares: Tensor) -> Tensor:
        """[B, T, 45, 3] poses at the `shares` [B, T] of the way across gaps of `seconds` [B].

        `sides` is [B, 2, looks, 45, 3]: the poses before each gap and after it, from its seams.
        """
        middle = torch.zeros_like(sides[:, :1, :1])
        middle[:, 0, 0, 0, ::2] = sides[:, :, 0, 0, ::2].mean(dim=1)
        turn = _facing_ahead(sides[:, 0, 0, 1] + 0.8 * sides[:, 1, 0, 1])
        sides = ((sides - middle).flatten(1, 3) @ turn).view_as(sides)
        seams, changes = sides[:, :, 0], sides[:, :, 1:] - sides[:, :, :1]

        x = self.first(self._describe(sides, seconds))
        for block in self.blocks:
            x = x + block(x)
        numbers = torch.arange(1, _WAVES + 1, device=x.device)
        waves = (math.pi * shares[..., None] * numbers).sin() / numbers.sqrt()
        learnt = self.pose_out(waves @ self.waves(x).view(len(x), _WAVES, -1))

        # It learns what to add to an eased blend that leaves each seam at that seam's speed.
        gone = torch.stack([shares, 1 - shares], dim=2)
        elapsed = gone * seconds[:, None, None]
        carried = elapsed * (-elapsed / _CARRY).exp() * (1 - gone) ** 2 / LOOKS[1]
        plain = (1 - gone) @ seams.flatten(2) - carried @ changes[:, :, 0].flatten(2)
        poses: Tensor = (plain + 0.3 * learnt).view(len(x), -1, 3) @ turn.mT
        return poses.view(len(x), -1, _VECTORS, 3) + middle[:, 0]

    def _describe(self, sides: Tensor, seconds: Tensor) -> Tensor:
        body = joints_of_sixes(sides[..., 1:, :].flatten(-2))
        whole = torch.cat([sides, 3 * body], dim=-2)
        spans = sides.new_tensor(LOOKS[1:])[:, None, None].sqrt()
        moves = (whole[:, :, 1:] - whole[:, :, :1]) / spans
        shapes = self.pose_in(torch.cat([whole[:, :, :1], moves], dim=2).flatten(-2))
        pace = torch.cat([sides[:, :, :1, 0] / seconds[:, None, None, None], moves[..., 0, :]], 2)
        angles = seconds[:, None] * sides.new_tensor([0.3, 0.7, 1.5, 3, 5, 7])
        parts = shapes, 4 * pace, sides[:, :, 0], angles.sin(), angles.cos()
        return torch.cat([part.flatten(1) for part in parts], dim=1)

    @torch.no_grad()
    def guess(self, before: Motion, after: Motion, frames: int) -> Motion:
        """That many frames between two sides, each of which has a frame for each of `LOOKS`."""
        sides = np.array([[poses_of(before), poses_of(after)]])
        origin = sides[0, 0, 0, 0] * (1, 0, 1)  # float32 is coarse far from it
        sides[..., 0, :] -= origin
        seconds, shares = (
            torch.tensor([(frames + 1) / before.fps]),
            torch.linspace(0, 1, frames + 2),
        )
        poses = self(torch.tensor(sides).float(), seconds, shares[None, 1:-1])[0].double().numpy()
        world = rot.from_6d(poses[:, 1:].reshape(frames, JOINT_COUNT, 6))
        return Motion.from_world(poses[:, 0] + origin, world, before.fps, before.offsets)


def _facing_ahead(across: Tensor) -> Tensor:
    """[B, 3, 3] the turns about the vertical that, from the right, lay those vectors along X."""
    angle = torch.atan2(across[:, 2], across[:, 0])
    cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
    return torch.stack([cos, zero, -sin, zero, zero + 1, zero, sin, zero, cos], 1).view(-1, 3, 3)
