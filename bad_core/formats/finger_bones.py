"""The 30 finger joints that BVH and SMPL files get, with SMPL's names and order."""

from functools import cache

import numpy as np

from ..motion import skeleton
from ..motion.hands import SIDES
from ..motion.rotations import Array
from ..motion.skeleton import JOINT, JOINT_COUNT
from ..motion.up_axis import AXES
from ..retarget import transforms
from ..retarget.hand import Hand
from ..retarget.rig import Rig

# The flat left hand, palm down, in centimetres: each finger's knuckle from the wrist, the way it
# points, and the lengths of its bones.
_FINGERS = {
    "index": ((9.0, 0, 2.6), (1, 0, 0), (3.8, 2.3, 2.0)),
    "middle": ((9.3, 0, 0.6), (1, 0, 0), (4.2, 2.6, 2.1)),
    "pinky": ((8.0, 0, -3.2), (1, 0, 0), (3.0, 1.8, 1.8)),
    "ring": ((8.8, 0, -1.4), (1, 0, 0), (3.9, 2.4, 2.1)),
    "thumb": ((2.5, 0, 2.2), (0.8, 0, 0.6), (4.0, 3.1, 2.6)),
}
NAMES = tuple(f"{side}_{name}{bone}" for side in SIDES for name in _FINGERS for bone in (1, 2, 3))
PARENTS = tuple(
    JOINT_COUNT + place - 1 if place % 3 else JOINT[f"{name.partition('_')[0]}_wrist"]
    for place, name in enumerate(NAMES)
)
_LEFT = np.array([[at, *np.outer(lengths, aim)] for at, aim, lengths in _FINGERS.values()]) / 100
_STEPS = np.concatenate([_LEFT, _LEFT * (-1, 1, 1)])
OFFSETS = _STEPS[:, :3].reshape(-1, 3)
TIPS = dict(zip(NAMES[2::3], _STEPS[:, 3], strict=True))


def pose_fingers(hands: Array) -> Array:
    """(frames, 30, 3, 3) rotations relative to the parents, from (frames, 2, 5, 3) curls."""
    rotations = np.empty((len(hands), len(NAMES), 3, 3))
    for side, hand in _standard_hands().items():
        rotations[:, np.subtract(hand.bones, JOINT_COUNT)] = hand.pose(hands[:, side])
    return rotations


def read_curls(rotations: Array) -> Array:
    """The inverse of `pose_fingers`. Spread and twist are lost."""
    body = np.broadcast_to(np.eye(3), (len(rotations), JOINT_COUNT, 3, 3))
    world = skeleton.to_world(np.hstack([body, rotations]), skeleton.PARENTS + PARENTS)
    return np.stack([hand.read(world) for hand in _standard_hands().values()], axis=1)


@cache
def _standard_hands() -> dict[int, Hand]:
    names, parents = skeleton.JOINT_NAMES + NAMES, skeleton.PARENTS + PARENTS
    offsets = np.vstack([skeleton.OFFSETS, OFFSETS])
    still = transforms.compose(np.tile(np.eye(3), (len(names), 1, 1)), offsets)
    rest = skeleton.to_world(still, parents)
    tails = rest[:, :3, 3] + [TIPS.get(name, (0, 0, 0)) for name in names]
    return find_hands(Rig(names, parents, rest, tails, AXES["Y"], AXES["Z"]))


def find_hands(rig: Rig) -> dict[int, Hand]:
    """The hands by side, of a rig with SMPL's names."""
    arms = ([rig.index[f"{side}_{joint}"] for joint in ("elbow", "wrist")] for side in SIDES)
    found = (Hand.find(rig, a, b, side, rig.forward) for side, (a, b) in enumerate(arms))
    return {side: hand for side, hand in enumerate(found) if hand}
