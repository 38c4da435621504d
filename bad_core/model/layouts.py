"""What the columns of a model's feature rows mean: ours, or HumanML3D's for the authors' models."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..motion import features
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import ANCESTRY, JOINT_COUNT, OFFSETS, PARENTS

POSITION_COUNT = 3 * (JOINT_COUNT - 1)


class Layout(Protocol):
    def rows(self, motion: Motion) -> Tensor:
        """(frames, columns) for the encoder, not normalised."""

    def motion(self, rows: Array) -> Motion:
        """The clip that decoded rows describe."""

    def joints(self, rows: Tensor) -> Tensor:
        """(batch, frames, 22, 3) positions of that clip, differentiable."""


def _reach() -> Tensor:
    """[i, (axis, j)]: how far joint i lies along that axis of joint j, from the pelvis."""
    table = np.zeros((JOINT_COUNT, 3, JOINT_COUNT))
    for bone in range(1, JOINT_COUNT):
        table[:, :, PARENTS[bone]] += np.outer(ANCESTRY[:, bone], OFFSETS[bone])
    return torch.tensor(table.reshape(JOINT_COUNT, -1), dtype=torch.float32)


_REACH = _reach()


def cross(a: Tensor, b: Tensor) -> Tensor:
    (ax, ay, az), (bx, by, bz) = a.unbind(), b.unbind()
    return torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(dim=0) + 1e-12).rsqrt()


def pelvis_relative(rows: Tensor) -> Tensor:
    """(..., 22, 3) joints relative to the pelvis, in the heading frame, from our features."""
    return joints_of_sixes(rows[..., features.ROTATIONS])


def joints_of_sixes(rows: Tensor) -> Tensor:
    """(..., 22, 3) joints relative to the pelvis, from (..., 132) world rotations as 6D."""
    # Frames go last: torch is many times slower on a last axis of three.
    sixes = rows.reshape(-1, JOINT_COUNT, 6).permute(2, 1, 0).contiguous()
    first, second = sixes.split(3)
    x_axis = unit(first)
    z_axis = unit(cross(x_axis, second))
    axes = torch.cat([x_axis, cross(z_axis, x_axis), z_axis], dim=1)
    positions = (_REACH.to(rows.device) @ axes).permute(2, 1, 0).contiguous()
    return positions.reshape(*rows.shape[:-1], JOINT_COUNT, 3)


def with_positions(rows: Tensor, positions: Tensor | None = None) -> Tensor:
    """Our features, followed by the joint positions that the encoder also reads."""
    positions = pelvis_relative(rows) if positions is None else positions
    return torch.cat([rows, positions[..., 1:, :].flatten(-2)], dim=-1)


def _turned(x: Tensor, z: Tensor, heading: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = heading.cos(), heading.sin()
    return cos * x + sin * z, cos * z - sin * x


def _before(steps: Tensor) -> Tensor:
    """For each frame, the sum of the steps before it."""
    return steps.cumsum(dim=1) - steps


def _in_world(pose: Tensor, heading: Tensor, step_x: Tensor, step_z: Tensor) -> Tensor:
    x, z = _turned(pose[..., 0], pose[..., 2], heading[..., None])
    track_x, track_z = _before(step_x)[..., None], _before(step_z)[..., None]
    return torch.stack([x + track_x, pose[..., 1], z + track_z], dim=-1)


class RotationLayout:
    """`motion.features`, on the standard skeleton."""

    def rows(self, motion: Motion) -> Tensor:
        return with_positions(torch.from_numpy(features.to_features(motion)))

    def motion(self, rows: Array) -> Motion:
        return features.from_features(rows)

    def joints(self, rows: Tensor) -> Tensor:
        heading = _before(rows[..., features.TURN])
        height = F.pad(rows[..., features.HEIGHT, None, None], (1, 1))
        step_x, step_z = rows[..., features.STEP].unbind(dim=-1)
        return _in_world(pelvis_relative(rows) + height, heading, *_turned(step_x, step_z, heading))


class HumanMLLayout:
    """HumanML3D's 263 columns, which hold positions only."""

    def rows(self, motion: Motion) -> Tensor:
        from ..motion import humanml

        # A row needs the frame after it, so the last step is taken once more.
        joints = motion.joints
        joints = np.concatenate([joints, [2 * joints[-1] - joints[max(len(joints) - 2, 0)]]])
        return torch.tensor(humanml.to_features(joints), dtype=torch.float32)

    def motion(self, rows: Array) -> Motion:
        from ..motion import humanml
        from ..motion.positions import motion_from_joints

        return motion_from_joints(humanml.to_joints(rows), FPS)

    def joints(self, rows: Tensor) -> Tensor:
        # Column 0 is half the turn from the world to the heading frame, and the step is in the
        # next frame's heading.
        turn = -2 * rows[..., 0]
        heading = _before(turn)
        pelvis = F.pad(rows[..., 3, None, None], (1, 1))
        others = rows[..., 4 : 4 + POSITION_COUNT].unflatten(-1, (-1, 3))
        steps = _turned(rows[..., 1], rows[..., 2], heading + turn)
        return _in_world(torch.cat([pelvis, others], dim=-2), heading, *steps)
