"""HumanML3D's 263 features, which the authors' checkpoints and most published models use."""

import numpy as np

from ..errors import BadMotionError
from . import rotations as rot
from .clip import heading_of
from .rotations import Array
from .skeleton import ANCESTRY, FEET, JOINT, JOINT_COUNT, PARENTS
from .smoothing import gaussian

FEATURE_COUNT = 263

# HumanML3D's common skeleton: the length of the bone that ends in each joint.
BONE_LENGTHS = np.concatenate(
    [
        (0, 0.1031, 0.1099, 0.1316, 0.3936, 0.3902, 0.1432, 0.4324, 0.4256, 0.0574, 0.1434),
        (0.1494, 0.2194, 0.1375, 0.1434, 0.1030, 0.1316, 0.1230, 0.2568, 0.2631, 0.2660, 0.2699),
    ]
)

# The direction from which each bone's rotation is measured; capitals point along the axis.
_AXES = np.array(
    [
        np.eye(3)["xyz".index(c.lower())] * (1 if c.isupper() else -1)
        for c in "XxYyyYyyYZZYXxZyyyyyy"
    ]
)
_CHAIN_STARTS = [
    JOINT[name] - 1 for name in ("left_hip", "right_hip", "spine1", "left_collar", "right_collar")
]
_RIGHT_LEG = [JOINT["right_knee"], JOINT["right_ankle"]]
_HEADING_SIGMA = 20
_CONTACT_STEP_SQUARED = 0.002


def canonicalise(joints: Array, bone_lengths: Array = BONE_LENGTHS) -> Array:
    """(frames, 22, 3) positions resized, set on the floor, and starting at the origin facing +Z."""
    joints = np.asarray(joints, dtype=float)
    bones = joints[:, 1:] - joints[:, PARENTS[1:]]
    leg = np.linalg.norm(bones[0, np.subtract(_RIGHT_LEG, 1)], axis=-1).sum()
    root = joints[:, :1] * bone_lengths[_RIGHT_LEG].sum() / max(leg, 1e-9)
    joints = root + ANCESTRY[:, 1:] @ (rot.unit(bones) * bone_lengths[1:, None])
    joints -= (joints[0, 0, 0], joints[..., 1].min(), joints[0, 0, 2])
    return np.asarray(joints @ rot.yaw(-heading_of(joints[:1])[0]).T)


def to_features(
    joints: Array, bone_lengths: Array = BONE_LENGTHS, *, flip_at_half_turn: bool = False
) -> Array:
    """(frames - 1, 263) features, not normalised, of positions at 20 frames a second.

    HumanML3D's own files turn the wrong way for the one frame in which the heading passes 180
    degrees; `flip_at_half_turn` reproduces that.
    """
    if len(joints) < 2:
        raise BadMotionError("HumanML3D's features need at least two frames.")
    joints = canonicalise(joints, bone_lengths)
    angles = _angles_to_heading_frame(joints)
    to_heading_frame = rot.yaw(angles)
    turns = np.diff(angles if flip_at_half_turn else np.unwrap(angles))
    steps = np.diff(joints, axis=0)
    from_pelvis = joints[:-1, 1:] - joints[:-1, :1] * (1, 0, 1)
    columns = [
        np.arcsin(np.sin(turns / 2)),
        rot.rotate(to_heading_frame[1:], steps[:, 0])[:, ::2],
        joints[:-1, 0, 1],
        from_pelvis @ rot.inverse(to_heading_frame[:-1]),
        rot.to_6d(_bone_rotations(joints[:-1], to_heading_frame[:-1])),
        steps @ rot.inverse(to_heading_frame[:-1]),
        (steps[:, FEET] ** 2).sum(axis=-1) < _CONTACT_STEP_SQUARED,
    ]
    return np.hstack([column.reshape(len(steps), -1) for column in columns])


def to_joints(features: Array) -> Array:
    """(frames, 22, 3) positions from (frames, 263) features that are not normalised."""
    features = np.asarray(features, dtype=float)
    to_world = rot.yaw(-2 * (np.cumsum(features[:, 0]) - features[:, 0]))
    steps = np.zeros((len(features), 3))
    steps[1:, ::2] = features[:-1, 1:3]
    pose = np.zeros((len(features), JOINT_COUNT, 3))
    pose[:, 0, 1] = features[:, 3]
    pose[:, 1:] = features[:, 4 : 1 + 3 * JOINT_COUNT].reshape(len(features), -1, 3)
    track = np.cumsum(rot.rotate(to_world, steps), axis=0)
    return np.asarray(pose @ rot.inverse(to_world) + track[:, None])


def _angles_to_heading_frame(joints: Array) -> Array:
    # The hips count against the shoulders. That is a slip, but trained weights depend on it.
    hips = joints[:, JOINT["left_hip"]] - joints[:, JOINT["right_hip"]]
    shoulders = joints[:, JOINT["right_shoulder"]] - joints[:, JOINT["left_shoulder"]]
    forward = gaussian(np.cross((0, 1, 0), rot.unit(hips + shoulders)), _HEADING_SIGMA)
    angles = -np.arctan2(forward[:, 0], forward[:, 2])
    angles[0] = 0
    return np.asarray(angles)


def _bone_rotations(joints: Array, to_heading_frame: Array) -> Array:
    aims = rot.between(_AXES, joints[:, 1:] - joints[:, PARENTS[1:]])
    bases = aims[:, np.subtract(PARENTS[1:], 1)]
    bases[:, _CHAIN_STARTS] = to_heading_frame[:, None]
    return np.asarray(rot.inverse(bases) @ aims)
