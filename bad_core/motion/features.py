"""The bundled model's features: one row a frame, with true rotations.

A row does not depend on where the figure stands or faces, so any stretch of rows is a clip.
"""

import numpy as np

from . import rotations as rot
from .clip import FPS, Motion
from .rotations import Array
from .skeleton import JOINT_COUNT
from .smoothing import gaussian

TURN = 0  # change of heading to the next frame, radians
STEP = slice(1, 3)  # the pelvis's ground step to the next frame (x, z), in the heading frame
HEIGHT = 3
ROTATIONS = slice(4, 4 + 6 * JOINT_COUNT)  # world rotations in the heading frame, as 6D
FEATURE_COUNT = ROTATIONS.stop

_HEADING_SIGMA = 2.0


def feature_heading(motion: Motion) -> Array:
    """The heading that features are measured in: smoothed, so that sway stays in the pose."""
    return gaussian(motion.heading, _HEADING_SIGMA)


def to_features(motion: Motion) -> Array:
    """(frames, 136) for a clip at 20 frames a second. The last row repeats the last step."""
    heading = feature_heading(motion)
    to_heading_frame = rot.yaw(-heading)
    features = np.zeros((len(motion), FEATURE_COUNT), dtype=np.float32)
    if len(motion) > 1:
        features[:-1, TURN] = np.diff(heading)
        steps = rot.rotate(to_heading_frame[:-1], np.diff(motion.root, axis=0))
        features[:-1, STEP] = steps[:, ::2]
        features[-1] = features[-2]
    features[:, HEIGHT] = motion.root[:, 1]
    turned = to_heading_frame[:, None] @ motion.world_rotations
    features[:, ROTATIONS] = rot.to_6d(turned).reshape(len(motion), -1)
    return features


def from_features(features: Array) -> Motion:
    """The clip that starts over the origin with a feature heading of zero."""
    features = features.astype(float)
    from_heading_frame = rot.yaw(np.cumsum(features[:, TURN]) - features[:, TURN])
    steps = np.zeros((len(features), 3))
    steps[:, ::2] = features[:, STEP]
    steps = rot.rotate(from_heading_frame, steps)
    root = np.cumsum(steps, axis=0) - steps
    root[:, 1] = features[:, HEIGHT]
    turned = rot.from_6d(features[:, ROTATIONS].reshape(-1, JOINT_COUNT, 6))
    return Motion.from_world(root, from_heading_frame[:, None] @ turned, FPS)
