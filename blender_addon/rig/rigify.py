"""Generated Rigify rigs: the skeleton inside one, and the controls that move it."""

import re
from dataclasses import replace

import numpy as np
from bpy.types import Object, PoseBone

from bad_core.errors import BadMotionError
from bad_core.motion.ik import HINGES, limb
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT, JOINT_NAMES
from bad_core.retarget.figure import Figure
from bad_core.retarget.rig import NO_BONE, Rig

from .controls import Control, Follow

_ORIGINAL = "ORG-"
_SIDE_AND_NUMBER = re.compile(r"([._-][LRlr])?(\.\d+)?$")

# By joint: the suffixes of the controls named after its bone. The first must exist.
_LIMB_CONTROLS = {
    "collar": {"": Follow.BONE},
    "shoulder": {"_fk": Follow.BONE, "_ik": Follow.ROLL, "_ik_target": Follow.BEND},
    "elbow": {"_fk": Follow.BONE},
    "wrist": {"_fk": Follow.BONE, "_ik": Follow.BONE, "_ik_wrist": Follow.REST},
    "hip": {"_fk": Follow.BONE, "_ik": Follow.ROLL, "_ik_target": Follow.BEND},
    "knee": {"_fk": Follow.BONE},
    "ankle": {
        "_fk": Follow.BONE,
        "_ik": Follow.BONE,
        "_ik_pivot": Follow.REST,
        "_spin_ik": Follow.REST,
        "_heel_ik": Follow.REST,
    },
    "foot": {"_fk": Follow.BONE, "_ik": Follow.BONE, "": Follow.BONE},
}


def is_rigify(obj: Object) -> bool:
    """Exports keep the bones but lose the constraints, and are then ordinary rigs."""
    marked = "rig_id" in obj.data or f"{_ORIGINAL}spine" in obj.pose.bones
    return marked and any(bone.constraints for bone in obj.pose.bones)


def skeleton(rig: Rig) -> Rig:
    """The root and the `ORG-` bones, hanging from one another as they did in the metarig."""
    originals = [bone for bone, name in enumerate(rig.names) if name.startswith(_ORIGINAL)]
    if not originals:
        raise BadMotionError(
            "This Rigify rig's bones were renamed, so its controls can't be found and its "
            "constraints would swallow any keys. Generate the rig again."
        )
    root = rig.index.get("root", NO_BONE)
    parents = {} if root == NO_BONE else {root: NO_BONE}
    for bone in originals:
        # The palm hangs from the hand's deform bone, which stands for its original.
        names = (rig.names[other].replace("DEF-", _ORIGINAL, 1) for other in rig.ancestors(bone))
        above = [rig.index[n] for n in names if n.startswith(_ORIGINAL) and n in rig.index]
        # The spine's bones hang from controls, but still lie end to end.
        gaps = np.linalg.norm(rig.tails[originals] - rig.heads[bone], axis=-1)
        touches = gaps.min() < 1e-3 * np.linalg.norm(rig.tails[bone] - rig.heads[bone])
        parents[bone] = above[-1] if above else originals[gaps.argmin()] if touches else root

    order = [bone for bone, parent in parents.items() if parent == NO_BONE]
    for bone in order:
        order += [child for child, parent in parents.items() if parent == bone]
    return replace(
        rig,
        names=tuple(rig.names[bone] for bone in order),
        parents=tuple(order.index(parents[b]) if parents[b] != NO_BONE else NO_BONE for b in order),
        rest=rig.rest[order],
        tails=rig.tails[order],
        driven=frozenset(range(len(order))),
    )


def stiffen_neck(figure: Figure) -> Figure:
    """One control carries the head, however many bones the neck has."""
    neck = JOINT["neck"]
    links = [replace(link, bend=0) if link.joint == neck else link for link in figure.links]
    return replace(figure, links=links)


def find_trunk_controls(figure: Figure) -> dict[int, str]:
    """The control that shows each trunk bone's turn; the bone itself blends several."""
    return {
        link.bone: JOINT_NAMES[link.joint]
        if JOINT_NAMES[link.joint] in ("neck", "head")
        else name_control(figure.rig.names[link.bone], "_fk")
        for link in figure.links
        if "_" not in JOINT_NAMES[link.joint]
    }


def find_controls(obj: Object, figure: Figure) -> list[Control]:
    """FK and IK controls both, so that the pose shows whichever way the switches stand."""
    bones, rig = obj.data.bones, figure.rig
    joints = {link.bone: link.joint for link in figure.links}
    trunk = find_trunk_controls(figure)
    found = {name: Control(name, joints[bone], bone) for bone, name in reversed(trunk.items())}
    needed = [*found, "hips", "chest"]

    # The spine's two halves meet at a pivot, which stays put on the bone below it.
    pivot = np.array(bones["hips"].head_local) if "hips" in bones else rig.heads[figure.bones[0]]
    below = min(trunk, key=lambda bone: float(np.linalg.norm(rig.tails[bone] - pivot)))
    found["torso"] = Control("torso", 0, below)
    found["hips"] = Control("hips", 0, below, Follow.REST)
    found["chest"] = Control("chest", JOINT["spine3"], below, Follow.REST)

    for joint, bone in figure.bones.items():
        part = JOINT_NAMES[joint].partition("_")[2]
        for place, (suffix, follow) in enumerate(_LIMB_CONTROLS.get(part, {}).items()):
            name = name_control(rig.names[bone], suffix)
            if place == 0 and part not in ("collar", "foot"):
                needed.append(name)
            # Where no bone aims the limb, Rigify unlocks the control, which must aim it itself.
            if (
                follow is Follow.ROLL
                and name in bones
                and not obj.pose.bones[name].lock_rotation[0]
            ):
                follow = Follow.BEND
            if name in bones:
                moves = (
                    limb(JOINT_NAMES[joint])
                    if suffix == "_ik" and JOINT_NAMES[joint] in HINGES
                    else ()
                )
                found[name] = Control(name, joint, bone, follow, moves)
    missing = [name for name in needed if name not in bones]
    if missing:
        raise BadMotionError(
            f"The Rigify rig '{obj.name}' has no control '{missing[0]}', and its constraints would "
            "swallow keys on other bones. Generate it with the standard spine, head, arms and legs."
        )
    return list(found.values())


def compute_ik_scale(control: PoseBone, bends: Array, rest_bend: float) -> Array:
    """The (frames,) scale of a limb's IK control that keeps the limb its true length.

    Blender's solver shortens a stretchy chain as it bends it, by up to 4%, which would leave knees
    five degrees straighter than in FK. The curve is fitted to the solver at Rigify's stretchiness.
    """
    least, most = np.radians(4), np.radians(95)
    bends, rest_bend = np.clip(bends, least, most), max(rest_bend, least)
    shortening = 0.0066 * np.log(bends / rest_bend) + 0.015 * (bends - rest_bend)
    return np.asarray(1 + shortening * np.isclose(control.ik_stretch, 0.1))


def name_control(original: str, suffix: str) -> str:
    name = original.removeprefix(_ORIGINAL)
    return _SIDE_AND_NUMBER.sub(lambda match: suffix + match[0], name, count=1)
