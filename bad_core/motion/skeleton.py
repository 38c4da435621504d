"""The 22-joint SMPL skeleton. Metres, Y up; at rest a T-pose facing +Z with its left at +X."""

import numpy as np

from .rotations import Array, inverse, rotate

# Name, parent, and rest offset from the parent in centimetres: a figure 1.72 m tall.
_JOINTS = (
    ("pelvis", -1, (0, 0, 0)),
    ("left_hip", 0, (8.8, -6.4, -1)),
    ("right_hip", 0, (-8.8, -6.4, -1)),
    ("spine1", 0, (0, 11.7, -0.7)),
    ("left_knee", 1, (0, -40.2, 0)),
    ("right_knee", 2, (0, -40.2, 0)),
    ("spine2", 3, (0, 11.7, -0.5)),
    ("left_ankle", 4, (0, -42, 0)),
    ("right_ankle", 5, (0, -42, 0)),
    ("spine3", 6, (0, 7, 0)),
    ("left_foot", 7, (0, -5.5, 13)),
    ("right_foot", 8, (0, -5.5, 13)),
    ("neck", 9, (0, 16.5, -2.2)),
    ("left_collar", 9, (7, 9.5, -2)),
    ("right_collar", 9, (-7, 9.5, -2)),
    ("head", 12, (0, 9, 2)),
    ("left_shoulder", 13, (10.5, 1, -1)),
    ("right_shoulder", 14, (-10.5, 1, -1)),
    ("left_elbow", 16, (28, 0, 0)),
    ("right_elbow", 17, (-28, 0, 0)),
    ("left_wrist", 18, (24.5, 0, 0)),
    ("right_wrist", 19, (-24.5, 0, 0)),
)

JOINT_NAMES = tuple(name for name, _, _ in _JOINTS)
JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}
JOINT_COUNT = len(JOINT_NAMES)
PARENTS = tuple(parent for _, parent, _ in _JOINTS)
OFFSETS = np.array([offset for _, _, offset in _JOINTS], dtype=float) / 100
OFFSETS.flags.writeable = False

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


def world_rotations(local: Array) -> Array:
    """(..., 22, 3, 3) rotations relative to the parents -> relative to the world."""
    world = np.array(local)
    for joint in range(1, JOINT_COUNT):
        world[..., joint, :, :] = world[..., PARENTS[joint], :, :] @ local[..., joint, :, :]
    return world


def local_rotations(world: Array) -> Array:
    """The inverse of `world_rotations`."""
    local = np.array(world)
    local[..., 1:, :, :] = inverse(world[..., PARENTS[1:], :, :]) @ world[..., 1:, :, :]
    return local


def _ancestry() -> Array:
    """[i, j] is 1 where bone j lies on the way from the pelvis to joint i."""
    table = np.eye(JOINT_COUNT)
    for joint in range(1, JOINT_COUNT):
        table[joint] += table[PARENTS[joint]]
    return table


ANCESTRY = _ancestry()


def joint_positions(root: Array, world: Array, offsets: Array = OFFSETS) -> Array:
    """Forward kinematics from the pelvis position (..., 3) and world rotations."""
    bones = rotate(world[..., PARENTS[1:], :, :], offsets[1:])
    return np.asarray(root[..., None, :] + ANCESTRY[:, 1:] @ bones)
