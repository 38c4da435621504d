"""Clips as engines take them: where every bone is on every frame, with no rig behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..motion import rotations as rot
from ..motion.facts import ClipFacts
from ..motion.rotations import Array
from ..retarget import transforms

_LEAST_SCALE = 1e-4
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class BakedClip:
    name: str
    fps: float
    moves: Array
    """(frames, bones, 4, 4) from each bone's rest pose to its pose, in metres with Y up."""
    facts: ClipFacts
    shapes: dict[str, Array] = field(default_factory=dict)
    """By mesh, the (frames, keys) values of shape keys that bones drive."""


def split_poses(poses: Array, parents: Sequence[int]) -> tuple[Array, Array, Array]:
    """Translations, rotations and scales relative to the parents, from (frames, bones, 4, 4).

    Scales are made uniform, since a stretched parent would shear its children. Joints stay exact.
    """
    poses = np.concatenate([poses, np.broadcast_to(np.eye(4), (len(poses), 1, 4, 4))], axis=1)
    linear, heads, above = poses[..., :3, :3], poses[..., :3, 3], list(parents)
    turns = transforms.rotation_of(poses)
    scales = np.maximum(np.cbrt(rot.length(rot.inverse(linear)).prod(axis=-1)), _LEAST_SCALE)
    turns[scales == _LEAST_SCALE] = np.eye(3)
    scales[np.abs(scales - 1) < _ROUNDING] = 1
    undo = rot.inverse(turns[:, above])
    translations = rot.rotate(undo, heads[:, :-1] - heads[:, above]) / scales[:, above, None]
    return translations, undo @ turns[:, :-1], scales[:, :-1] / scales[:, above]
