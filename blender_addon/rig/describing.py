"""An armature at rest, as a `Rig`."""

import numpy as np
from bpy.types import Object

from bad_core.motion import rotations as rot
from bad_core.retarget.rig import NO_BONE, Rig

from . import rigify
from .sampling import matrices, vectors


def describe(obj: Object) -> Rig:
    """The bones that make the body: all of them, or a control rig's original skeleton."""
    bones = obj.data.bones
    index = {name: place for place, name in enumerate(bones.keys())}
    to_rig = np.linalg.pinv(np.array(obj.matrix_world)[:3, :3])
    rig = Rig(
        names=tuple(index),
        parents=tuple(index[bone.parent.name] if bone.parent else NO_BONE for bone in bones),
        rest=matrices(bones, "matrix_local"),
        tails=vectors(bones, "tail_local", 3),
        up=rot.unit(to_rig[:, 2]),
        forward=rot.unit(-to_rig[:, 1]),
        driven=frozenset(index[bone.name] for bone in obj.pose.bones if bone.constraints),
    )
    return rigify.skeleton(rig) if rigify.is_rigify(obj) else rig
