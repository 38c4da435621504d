"""Bone maps: which bone stands at which joint. What one must hold."""

from collections.abc import Mapping

from ..errors import BadMotionError
from ..motion.skeleton import JOINT, JOINT_NAMES, PARENTS
from .rig import Rig
from .slots import ARM, LABELS, LEG, REQUIRED, SIDES, BoneMap


def mapped_parent(bones: Mapping[str, object], slot: str) -> str:
    """The nearest joint on the way to the pelvis that has a bone."""
    parent = JOINT_NAMES[PARENTS[JOINT[slot]]]
    return parent if parent in bones else mapped_parent(bones, parent)


def check_map(rig: Rig, bones: BoneMap) -> None:
    """Refuse a map that can't describe a body."""
    missing = [LABELS[slot] for slot in REQUIRED if slot not in bones]
    if missing:
        raise _fault(f"has no {', '.join(missing)}")
    slots: dict[str, str] = {}
    for slot, name in bones.items():
        if name not in rig.index:
            raise _fault(f"gives '{name}' as the {LABELS[slot]}, but there is no such bone")
        if slots.setdefault(name, slot) != slot:
            raise _fault(f"gives '{name}' as both the {LABELS[slots[name]]} and the {LABELS[slot]}")

    index = {slot: rig.index[name] for slot, name in bones.items()}
    size = max(rig.distance(index["pelvis"], bone) for bone in index.values())
    for slot in index.keys() - {"root", "pelvis"}:
        parent = mapped_parent(bones, slot)
        if rig.under[index[parent], index[slot]]:
            raise _fault(f"has the {LABELS[parent]} hanging from the {LABELS[slot]}")
    for joint in (*ARM, *LEG):
        left, right = (f"{side}_{joint}" for side in SIDES)
        ends = (
            [(left, right)]
            if joint in (ARM[0], LEG[0])
            else [(mapped_parent(bones, slot), slot) for slot in (left, right) if slot in bones]
        )
        for one, other in ends:
            if rig.distance(index[one], index[other]) <= 1e-3 * size:
                raise _fault(f"puts the {LABELS[one]} and the {LABELS[other]} at the same place")
    if "root" in index and not rig.under[index["pelvis"], index["root"]]:
        raise _fault("has a root that doesn't carry the hips")


def _fault(fault: str) -> BadMotionError:
    return BadMotionError(
        f"The bone map {fault}. Correct it under Bone Map, or find the bones again."
    )
