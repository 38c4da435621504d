"""An armature's bones, and those of them that the skin follows."""

import bpy
import numpy as np
from bpy.types import Object

from bad_core.motion import rotations as rot
from bad_core.retarget.rig import NO_BONE, Rig

from .evaluated_pose import read_matrices, read_vectors

_FEWEST_BONES = 9  # hips and four limbs


def describe(obj: Object) -> Rig:
    """All of an armature's bones."""
    bones = obj.data.bones
    index = {name: place for place, name in enumerate(bones.keys())}
    to_rig = np.linalg.pinv(np.array(obj.matrix_world)[:3, :3])
    return Rig(
        names=tuple(index),
        parents=tuple(index[bone.parent.name] if bone.parent else NO_BONE for bone in bones),
        rest=read_matrices(bones, "matrix_local"),
        tails=read_vectors(bones, "tail_local", 3),
        up=rot.unit(to_rig[:, 2]),
        forward=rot.unit(-to_rig[:, 1]),
        driven=frozenset(index[bone.name] for bone in obj.pose.bones if bone.constraints),
    )


def list_skin_bones(obj: Object) -> list[str]:
    """The bones that meshes follow. Without enough of those, the ones that are set to deform."""
    groups, carriers = set(), set()
    for other in bpy.data.objects:
        if other.type != "MESH":
            continue
        if other.parent == obj and other.parent_type == "BONE":
            carriers.add(other.parent_bone)
        elif other.vertex_groups and any(
            each.type == "ARMATURE" and each.object == obj for each in other.modifiers
        ):
            groups.update(other.vertex_groups.keys())
    names = obj.data.bones.keys()
    deforming = [bone.name for bone in obj.data.bones if bone.use_deform]
    followed = groups.intersection(deforming) | carriers
    skin = [name for name in names if name in followed]
    return next((each for each in (skin, deforming) if len(each) >= _FEWEST_BONES), names)
