"""The 22-joint SMPL skeleton. Metres, Y up; at rest a T-pose facing +Z with its left at +X."""

from collections.abc import Sequence

import numpy as np

from .rotations import Array, inverse, rotate

# Name, parent, and rest offset from the parent in centimetres: on our figure, 1.72 m tall, and
# on an adult with its joints roughly where SMPL puts them.
_JOINTS = (
    ("pelvis", -1, (0, 0, 0), (0, 0, 0)),
    ("left_hip", 0, (8.8, -6.4, -1), (7, -9, -0.5)),
    ("right_hip", 0, (-8.8, -6.4, -1), (-7, -9, -0.5)),
    ("spine1", 0, (0, 11.7, -0.7), (0, 11, -2.5)),
    ("left_knee", 1, (0, -40.2, 0), (0, -38, 0)),
    ("right_knee", 2, (0, -40.2, 0), (0, -38, 0)),
    ("spine2", 3, (0, 11.7, -0.5), (0, 13.5, 0)),
    ("left_ankle", 4, (0, -42, 0), (0, -40, 0)),
    ("right_ankle", 5, (0, -42, 0), (0, -40, 0)),
    ("spine3", 6, (0, 7, 0), (0, 5.5, 2.5)),
    ("left_foot", 7, (0, -5.5, 13), (0, -5.5, 12)),
    ("right_foot", 8, (0, -5.5, 13), (0, -5.5, 12)),
    ("neck", 9, (0, 16.5, -2.2), (0, 21.5, -4)),
    ("left_collar", 9, (7, 9.5, -2), (8, 12, -3.5)),
    ("right_collar", 9, (-7, 9.5, -2), (-8, 12, -3.5)),
    ("head", 12, (0, 9, 2), (0, 6.5, 5)),
    ("left_shoulder", 13, (10.5, 1, -1), (9, 3, -1)),
    ("right_shoulder", 14, (-10.5, 1, -1), (-9, 3, -1)),
    ("left_elbow", 16, (28, 0, 0), (26, 0, 0)),
    ("right_elbow", 17, (-28, 0, 0), (-26, 0, 0)),
    ("left_wrist", 18, (24.5, 0, 0), (25, 0, 0)),
    ("right_wrist", 19, (-24.5, 0, 0), (-25, 0, 0)),
)

JOINT_NAMES = tuple(name for name, *_ in _JOINTS)
JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}
JOINT_COUNT = len(JOINT_NAMES)
PARENTS = tuple(parent for _, parent, *_ in _JOINTS)
OFFSETS = np.array([ours for *_, ours, _ in _JOINTS], dtype=float) / 100
SMPL_OFFSETS = np.array([smpl for *_, smpl in _JOINTS], dtype=float) / 100
OFFSETS.flags.writeable = SMPL_OFFSETS.flags.writeable = False

# Where the bones with no child joint end.
TIPS = {
    "head": (0.0, 0.18, 0.0),
    "left_wrist": (0.17, 0.0, 0.0),
    "right_wrist": (-0.17, 0.0, 0.0),
    "left_foot": (0.0, 0.0, 0.06),
    "right_foot": (0.0, 0.0, 0.06),
}

# Each joint's twin on the other side; itself along the spine.
OPPOSITE = [
    JOINT[name.replace("left", "right") if "left" in name else name.replace("right", "left")]
    for name in JOINT_NAMES
]

# The joints that carry weight, and their heights above the floor when standing flat.
FEET = [JOINT[name] for name in ("left_ankle", "left_foot", "right_ankle", "right_foot")]
FOOT_HEIGHTS = np.array([0.075, 0.02, 0.075, 0.02])


def leg_length(offsets: Array) -> float:
    """Thigh plus shin, as the mean of both sides."""
    bones = [JOINT[f"{side}_{end}"] for side in ("left", "right") for end in ("knee", "ankle")]
    return float(np.linalg.norm(offsets[bones], axis=1).sum() / 2)


def leg_scale(offsets: Array) -> float:
    """The length of the legs as a multiple of our own figure's."""
    return max(leg_length(offsets) / leg_length(OFFSETS), 1e-6)


def foot_heights(offsets: Array) -> Array:
    """The heights of `FEET` when a figure of these proportions stands flat."""
    heights = np.full(4, FOOT_HEIGHTS[1] * leg_scale(offsets))
    heights[::2] -= offsets[FEET[1::2], 1]
    return heights


def pelvis_height(offsets: Array) -> float:
    balls = ANCESTRY[FEET[1::2], 1:] @ offsets[1:, 1]
    return max(float(FOOT_HEIGHTS[1] - balls.mean()), 1e-6)


def offsets_of(rest_joints: Array) -> Array:
    """(22, 3) offsets from rest positions, of which the first 22 are ours."""
    return np.asarray(rest_joints[:JOINT_COUNT] - rest_joints[[0, *PARENTS[1:]]])


def to_world(local: Array, parents: Sequence[int] = PARENTS) -> Array:
    """(..., joints, n, n) rotations or transforms relative to the parents -> to the world."""
    world = np.array(local)
    for joint, parent in enumerate(parents):
        if parent >= 0:
            world[..., joint, :, :] = world[..., parent, :, :] @ local[..., joint, :, :]
    return world


def local_rotations(world: Array) -> Array:
    """The inverse of `to_world`, for our own rotations."""
    local = np.array(world)
    local[..., 1:, :, :] = inverse(world[..., PARENTS[1:], :, :]) @ world[..., 1:, :, :]
    return local


def find_ancestry(parents: Sequence[int]) -> Array:
    """[a, b] is true where a is b, or hangs from it at any depth."""
    table = np.eye(len(parents), dtype=bool)
    for joint, parent in enumerate(parents):
        if parent >= 0:
            table[joint] |= table[parent]
    return table


ANCESTRY = find_ancestry(PARENTS).astype(float)


def joint_positions(root: Array, world: Array, offsets: Array = OFFSETS) -> Array:
    """Forward kinematics from the pelvis position (..., 3) and world rotations."""
    bones = rotate(world[..., PARENTS[1:], :, :], offsets[1:])
    return np.asarray(root[..., None, :] + ANCESTRY[:, 1:] @ bones)
