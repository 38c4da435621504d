"""The bones that get a finger's keys: its own, Rigify's controls, or what constraints follow."""

from dataclasses import dataclass

from bpy.types import Constraint, Object

from bad_core.retarget.hand import Finger
from bad_core.retarget.rig import Rig

from .controls import HARMLESS, is_bone
from .rigify import name_control

_COPYING = ("COPY_TRANSFORMS", "COPY_ROTATION")


@dataclass(frozen=True)
class FingerControls:
    leaders: dict[str, int]
    """By name, the bone of the finger that each control moves as one with."""
    reaching: set[str]
    """The targets of IK, which need a location too."""
    masters: list[str]
    """Controls that get no keys, but with which the user may have animated the finger."""


def find_finger_controls(obj: Object, rig: Rig, finger: Finger, rigify: bool) -> FingerControls:
    """It has no leaders if keys could not move the finger, as when it tracks a prop."""
    bones, found = obj.pose.bones, FingerControls({}, set(), [])
    own = {rig.names[bone]: bone for bone in finger.bones}
    if rigify:
        found.masters.append(name_control(next(iter(own)), "_master"))
        named = {name_control(name, ""): bone for name, bone in own.items()}
        found.leaders.update({name: bone for name, bone in named.items() if name in bones})
        return found

    waiting = list(own.items())
    for name, leader in waiting:
        found.leaders[name] = leader
        for constraint in bones[name].constraints if name not in found.reaching else ():
            if constraint.type in HARMLESS or not (constraint.is_valid and constraint.enabled):
                continue
            if constraint.type not in (*_COPYING, "IK") or not is_bone(obj, constraint, ""):
                if constraint.influence > 0.5:
                    return FingerControls({}, set(), [])
            elif constraint.type == "IK":
                targets = _list_ik_targets(obj, constraint, leader, finger)
                found.reaching.update(targets)
                found.leaders.update(targets)
            elif constraint.subtarget in own:  # It curls with the joint before it.
                found.leaders.pop(name, None)
            elif constraint.owner_space == "LOCAL" and _adds_up(constraint):
                found.masters.append(constraint.subtarget)
            elif constraint.subtarget not in dict(waiting):
                waiting.append((constraint.subtarget, leader))
    return found


def _list_ik_targets(obj: Object, ik: Constraint, leader: int, finger: Finger) -> dict[str, int]:
    pole = {ik.pole_subtarget: finger.bones[0]} if is_bone(obj, ik, "pole_") else {}
    return {ik.subtarget: leader, **pole}


def _adds_up(constraint: Constraint) -> bool:
    return bool(constraint.mix_mode != "REPLACE")
