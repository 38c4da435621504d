"""Which tokens are hidden and which hints are given, drawn to look like users' edits."""

import numpy as np

from ..constraints import PINNABLE
from ..model.body_parts import BODY_PARTS
from ..motion.rotations import Array
from ..motion.skeleton import JOINT, JOINT_COUNT

_LEGS = BODY_PARTS["hips"] + BODY_PARTS["legs"]
_UPPER_BODY = [joint for joint in range(JOINT_COUNT) if joint not in _LEGS]
_PINNED = [JOINT[name] for name in PINNABLE]


def draw_unknown(
    length: int, told: tuple[int, int] | None, prompted: bool, rng: np.random.Generator
) -> Array:
    """(length,) true where a slot is to be sampled. `told` is a range of frames that all are."""
    slots, shape = np.arange(length), rng.random()
    if not prompted and length > 6 and rng.random() < 0.45:
        shape = 0.8  # an in-between
    first, last = np.sort(rng.integers(1, max(length, 2), size=2))
    if told is not None:
        unknown = (slots >= told[0] // 4) & (slots < -(-told[1] // 4))
    elif shape < 0.78 or length < 4:
        unknown = slots >= 0
    elif shape < 0.86:
        gap = min(int(rng.integers(3, 16)), length - 2)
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
    return unknown if unknown.any() else slots >= 0


def draw_hidden(unknown: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The slots that sampling has yet to reach on some pass, and every slot's rank.

    As in OAAS, they are the unknown slots of the highest ranks.
    """
    share = 1.0 if rng.random() < 0.1 else np.cos(rng.random() * np.pi / 2 * 0.93)
    ranks, count = rng.permutation(len(unknown)), max(1, round(share * unknown.sum()))
    return unknown & (ranks >= np.sort(ranks[unknown])[-count]), ranks


def draw_hints(length: int, is_gap: bool, rng: np.random.Generator) -> tuple[Array, Array]:
    """True where given: travel (length, 3) and pose (length, 22)."""
    travel, pose = np.zeros((length, 3), bool), np.zeros((length, JOINT_COUNT), bool)
    if is_gap and rng.random() < 0.6:
        return ~travel, pose
    if rng.random() < 0.73:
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
    elif shape < 0.48:
        pose[:, _LEGS if shape < 0.45 else _UPPER_BODY] = True
    elif shape < 0.58:
        pose[some, 0] = True  # the height of a seat or of a stair
    return travel, pose
