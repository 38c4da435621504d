"""Which tokens are hidden and which hints are given, drawn to look like users' edits."""

import numpy as np

from ..constraints import PINNABLE
from ..motion.rotations import Array
from ..motion.skeleton import JOINT, JOINT_COUNT

_LEGS = [0, *(i for name, i in JOINT.items() if name.endswith(("hip", "knee", "ankle", "foot")))]
_UPPER_BODY = [joint for joint in range(JOINT_COUNT) if joint not in _LEGS]
_PINNED = [JOINT[name] for name in PINNABLE]


def hidden_tokens(length: int, told: tuple[int, int] | None, rng: np.random.Generator) -> Array:
    """(length,) true where hidden. `told` is a range of frames to hide, with the rest known."""
    slots, shape = np.arange(length), rng.random()
    first, last = np.sort(rng.integers(1, max(length, 2), size=2))
    if told is not None:
        unknown = (slots >= told[0] // 4) & (slots < -(-told[1] // 4))
    elif shape < 0.72:
        unknown = slots >= 0
    elif shape < 0.75:
        return slots < 0  # a finished clip
    elif shape < 0.87:
        gap = min(int(rng.integers(3, 20)), length - 2)
        first = rng.integers(1, length - gap)
        unknown = (slots >= first) & (slots < first + gap)
    elif shape < 0.92:
        unknown = slots >= min(first, 12)
    elif shape < 0.94:
        unknown = slots < last
    elif shape < 0.96:
        unknown = (slots < first) | (slots >= last)
    else:
        unknown = ~np.isin(slots, rng.integers(length, size=rng.integers(1, 5)))
    # Sampling fills the unknown part in over several passes, on a cosine schedule.
    share = 1.0 if rng.random() < 0.12 else np.cos(rng.random() * np.pi / 2 * 0.93)
    count = max(1, round(share * unknown.sum()))
    return np.isin(slots, rng.permutation(np.flatnonzero(unknown))[:count])


def given_hints(length: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """True where given: travel (length, 3) and pose (length, 22)."""
    travel, pose = np.zeros((length, 3), bool), np.zeros((length, JOINT_COUNT), bool)
    if rng.random() < 0.7:
        return travel, pose
    first, last = np.sort(rng.integers(length + 1, size=2))
    some = slice(first, last + 1)
    if rng.random() < 0.7:
        columns = (slice(None), slice(1, None), slice(1))[rng.choice(3, p=(0.75, 0.2, 0.05))]
        travel[slice(None) if rng.random() < 0.7 else some, columns] = True
    shape = rng.random()
    if shape < 0.27:
        pose[rng.integers(length, size=rng.integers(1, 5))] = True
    elif shape < 0.4:
        pose[some, rng.choice(_PINNED)] = True
    elif shape < 0.55:
        pose[:, _LEGS if shape < 0.5 else _UPPER_BODY] = True
    return travel, pose
