"""Parts of the body, for redoing some joints and keeping the rest."""

from collections.abc import Iterable

import numpy as np

from ..errors import BadMotionError
from ..motion import ik
from ..motion.rotations import Array
from ..motion.skeleton import ANCESTRY, JOINT, JOINT_COUNT, JOINT_NAMES


def _from(joint: str) -> tuple[str, ...]:
    return tuple(name for name in JOINT_NAMES if ANCESTRY[JOINT[name], JOINT[joint]])


GROUPS = {
    "upper_body": _from("spine1"),
    "lower_body": ("pelvis", *_from("left_hip"), *_from("right_hip")),
    "head_and_neck": _from("neck"),
    "left_arm": _from("left_collar"),
    "right_arm": _from("right_collar"),
    "left_leg": _from("left_hip"),
    "right_leg": _from("right_hip"),
}


def chosen_joints(names: str | Iterable[str] | None) -> Array:
    """(22,) true for each joint that is named or in a named group; for all with None."""
    if names is None:
        return np.ones(JOINT_COUNT, dtype=bool)
    chosen = np.zeros(JOINT_COUNT, dtype=bool)
    for name in [names] if isinstance(names, str) else names:
        if name not in GROUPS and name not in JOINT:
            raise BadMotionError(
                f"There is no joint or part called {name!r}. "
                f"Choose from {', '.join([*GROUPS, *JOINT_NAMES])}."
            )
        chosen[[JOINT[joint] for joint in GROUPS.get(name, (name,))]] = True
    if not chosen.any():
        raise BadMotionError("No joints are chosen, so there is nothing to redo. Choose some.")
    return chosen


def unmoved_joints(chosen: Array) -> Array:
    """(22,) true for the joints that stay where they are when only `chosen` are redone."""
    return np.asarray((ANCESTRY @ chosen - chosen == 0) & ~chosen[0])


def limb_of(joint: str) -> tuple[int, int, int]:
    """The shoulder, elbow and wrist, or the hip, knee and ankle, that carry a hand or foot."""
    return ik.limb(joint.replace("foot", "ankle"))
