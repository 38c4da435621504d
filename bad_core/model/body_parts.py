"""The parts of the body that each get a token, and the feature columns that describe them."""

import torch
from torch import Tensor

from ..motion import features
from ..motion.skeleton import JOINT, JOINT_COUNT
from .layouts import cross, unit


def _sides(*names: str) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for side in ("left", "right") for name in names)


# In the order in which a slot's tokens are drawn.
BODY_PARTS = {
    part: [JOINT[name] for name in joints]
    for part, joints in {
        "hips": ("pelvis",),
        "legs": _sides("hip", "knee", "ankle", "foot"),
        "trunk": ("spine1", "spine2", "spine3"),
        "right_arm": ("right_shoulder", "right_elbow"),
        "left_arm": ("left_shoulder", "left_elbow"),
        "hands": _sides("wrist"),
        "head": ("neck", "head", *_sides("collar")),
    }.items()
}
# What some encoders read beyond their own joints: steps must match travel, and hands must meet.
_SEEN = {
    "hips": ("hips", "legs"),
    "legs": ("hips", "legs"),
    "hands": ("right_arm", "left_arm", "hands"),
}
_CHEST, _FIRST_CARRIED = JOINT["spine3"], JOINT["neck"]  # all later joints hang from the chest
_CARRIED = slice(features.ROTATIONS.start + 6 * _FIRST_CARRIED, features.ROTATIONS.stop)


def rotation_columns(joints: list[int]) -> list[int]:
    return [features.ROTATIONS.start + 6 * joint + axis for joint in joints for axis in range(6)]


def encoder_columns(part: str) -> list[int]:
    joints = [joint for seen in _SEEN.get(part, (part,)) for joint in BODY_PARTS[seen]]
    if part.endswith("arm"):
        joints.append(joints[-1] + 2)  # its wrist
    positions = [features.FEATURE_COUNT + 3 * (j - 1) + k for j in joints if j for k in range(3)]
    return [*range(features.ROTATIONS.start * (0 in joints)), *rotation_columns(joints), *positions]


def to_chest_frame(rows: Tensor) -> Tensor:
    """Rows with the head and arms as the chest sees them: a wave is then one in any posture."""
    chest = _chest_axes(rows).mT
    pieces = [rows[..., : _CARRIED.start], _turn(rows[..., _CARRIED], chest)]
    if rows.shape[-1] > features.FEATURE_COUNT:
        positions = rows[..., features.FEATURE_COUNT :]
        origin = positions[..., 3 * _CHEST - 3 : 3 * _CHEST].tile(JOINT_COUNT - _FIRST_CARRIED)
        body, carried = positions.tensor_split([3 * _FIRST_CARRIED - 3], dim=-1)
        pieces += [body, _turn(carried - origin, chest)]
    return torch.cat(pieces, dim=-1)


def from_chest_frame(rows: Tensor) -> Tensor:
    carried = _turn(rows[..., _CARRIED], _chest_axes(rows))
    return torch.cat([rows[..., : _CARRIED.start], carried], dim=-1)


def _chest_axes(rows: Tensor) -> Tensor:
    """(..., 3, 3) with an axis in each row."""
    first, second = rows[..., rotation_columns([_CHEST])].movedim(-1, 0).split(3)
    x_axis = unit(first)
    z_axis = unit(cross(x_axis, second))
    return torch.stack([x_axis, cross(z_axis, x_axis), z_axis]).movedim((0, 1), (-2, -1))


def _turn(vectors: Tensor, matrices: Tensor) -> Tensor:
    with torch.autocast(vectors.device.type, enabled=False):
        return torch.matmul(vectors.unflatten(-1, (-1, 3)), matrices).flatten(-2)
