"""What each arm does in each frame, in numbers that mean the same for the left and the right."""

import numpy as np

from . import rotations as rot
from .clip import Motion
from .hands import SIDES
from .rotations import Array
from .skeleton import JOINT, joint_positions
from .smoothing import gaussian

FEATURE_COUNT = 33
LIFT, HEIGHT, SPEED, DROP = range(4)
"""Columns: the wrist's metres from where it hangs, over the body's lowest joint, a second, and
below its shoulder."""

_SHOULDERS, _ELBOWS, _WRISTS = (
    [JOINT[f"{side}_{name}"] for side in SIDES] for name in ("shoulder", "elbow", "wrist")
)
_TO_LEFT = np.array([(1.0, 1, 1), (-1, 1, 1)])
_HANGING = (0.07, -0.5, 0.06)  # the left wrist from its shoulder
_LATELY = 0.4  # seconds


def describe_arms(motion: Motion) -> Array:
    """(frames, 2, FEATURE_COUNT), on the standard figure, wherever it stands and faces."""
    world = motion.world_rotations
    joints = joint_positions(np.zeros((len(motion), 3)), world)
    shoulders, elbows, wrists = joints[:, _SHOULDERS], joints[:, _ELBOWS], joints[:, _WRISTS]

    def from_chest(vectors: Array) -> Array:
        return np.asarray(vectors @ world[:, JOINT["spine3"]] * _TO_LEFT)

    reach = from_chest(wrists - shoulders)
    along, palm = world[:, _WRISTS][..., 0] * _TO_LEFT[:, :1], -world[:, _WRISTS][..., 1]
    speed = rot.length(np.diff(reach, axis=0, prepend=reach[:1]))[..., None] * motion.fps
    columns = [
        rot.length(reach - _HANGING),
        wrists[..., 1] - joints[..., 1].min(axis=1, keepdims=True),
        speed,
        (shoulders - wrists)[..., 1],
        rot.length(wrists - joints[:, [JOINT["head"]]]),
        rot.length(wrists - wrists[:, ::-1]),
        along[..., 1],
        palm[..., 1],
        reach,
        *map(from_chest, (elbows - shoulders, along, palm, world[:, JOINT["head"], None, :, 2])),
        motion.rotations[:, _WRISTS][..., 0] * _TO_LEFT[:, :1] * _TO_LEFT,
        from_chest(shoulders - joints[:, [JOINT["spine3"]]]),
        gaussian(np.concatenate([reach, speed], axis=-1), _LATELY * motion.fps),
    ]
    return np.concatenate([column.reshape(len(motion), 2, -1) for column in columns], axis=-1)
