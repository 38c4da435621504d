"""The bones that get keys, which in a hand-made control rig are those that constraints follow."""

from dataclasses import dataclass
from enum import Enum, auto

from bpy.types import Constraint, Object, PoseBone

from bad_core.motion.ik import HINGES, limb
from bad_core.motion.skeleton import JOINT_NAMES, PARENTS
from bad_core.retarget.figure import Figure
from bad_core.retarget.posing import SEGMENTS

_FOLLOWING = {
    "COPY_LOCATION",
    "COPY_ROTATION",
    "COPY_TRANSFORMS",
    "DAMPED_TRACK",
    "IK",
    "LOCKED_TRACK",
    "STRETCH_TO",
    "TRACK_TO",
}
HARMLESS = {"COPY_SCALE", "FLOOR", "MAINTAIN_VOLUME", "LIMIT_DISTANCE"} | {
    f"LIMIT_{channel}" for channel in ("LOCATION", "ROTATION", "SCALE")
}


class Follow(Enum):
    BONE = auto()
    """It moves as one with a bone of the body."""
    BEND = auto()
    """The same with an upper arm or thigh, rolled into the plane in which the limb bends."""
    ROLL = auto()
    """It only rolls, to choose that plane; its parent aims the limb."""
    REST = auto()
    """It goes to rest, because others do its work."""


@dataclass(frozen=True)
class Control:
    name: str
    joint: int
    """The joint whose edits key it."""
    leader: int
    """A bone of the figure's rig."""
    follow: Follow = Follow.BONE
    moves: tuple[int, ...] = ()
    """The joints that it moves, if more than its own: an IK target moves its whole limb."""


def find_controls(obj: Object, figure: Figure) -> tuple[list[Control], dict[int, str]]:
    """The body's own bones and their targets; and by joint, what overrides keys all the same."""
    names = figure.rig.names
    found = {
        names[link.bone]: Control(names[link.bone], link.joint, link.bone) for link in figure.links
    }
    overridden: dict[int, str] = {}
    waiting = [found[names[bone]] for bone in figure.bones.values()]
    for control in waiting:
        bone = obj.pose.bones[control.name]
        for constraint in bone.constraints:
            if constraint.type in HARMLESS or not constraint.is_valid:
                continue
            targets = _targets(obj, figure, control, constraint)
            if targets is None and constraint.enabled and constraint.influence > 0.5:
                overridden[control.joint] = f"the constraint '{constraint.name}' on '{bone.name}'"
            for target in targets or ():
                if target.name not in found and not _carries_hips(figure, target.name):
                    found[target.name] = target
                    waiting.append(target)
    return list(found.values()), overridden


def _targets(
    obj: Object, figure: Figure, control: Control, constraint: Constraint
) -> list[Control] | None:
    """The controls that make a constraint agree with the pose; None if there are none."""
    if constraint.type not in _FOLLOWING or not is_bone(obj, constraint, ""):
        return None
    target = obj.pose.bones[constraint.subtarget]
    if constraint.type != "IK":
        if _carries_hips(figure, target.name) or figure.rig.index[target.name] in figure.linked:
            return None if control.joint in SEGMENTS else []
        return [Control(each.name, control.joint, control.leader) for each in _find_movers(target)]

    at_tail = constraint.use_tail and control.joint in SEGMENTS
    end = PARENTS.index(control.joint) if at_tail else control.joint
    moves = limb(JOINT_NAMES[end]) if JOINT_NAMES[end] in HINGES else ()
    found = [
        Control(each.name, end, figure.bones[end], moves=moves) for each in _find_movers(target)
    ]
    if constraint.pole_target and PARENTS[end] in SEGMENTS:
        top = PARENTS[PARENTS[end]]
        if not is_bone(obj, constraint, "pole_") or top not in SEGMENTS:
            return None
        found.append(Control(constraint.pole_subtarget, top, figure.bones[top], Follow.BEND))
    return found


def is_bone(obj: Object, constraint: Constraint, prefix: str) -> bool:
    target, name = (getattr(constraint, prefix + part) for part in ("target", "subtarget"))
    return bool(target == obj and name in obj.pose.bones)


def _find_movers(bone: PoseBone) -> list[PoseBone]:
    """A connected bone can't move by itself, so its parent comes too."""
    return [bone, *_find_movers(bone.parent)] if bone.bone.use_connect else [bone]


def _carries_hips(figure: Figure, name: str) -> bool:
    return bool(figure.rig.under[figure.bones[0], figure.rig.index[name]])
