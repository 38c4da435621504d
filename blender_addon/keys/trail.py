"""Where the hips travel, straight from the curves: drawing code may not change the frame."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object, PoseBone
from mathutils import Euler, Matrix, Quaternion

from bad_core.motion.rotations import Array

from .actions import find_current_channels, to_action_time


def compute_trail(obj: Object, bones: Sequence[str], frames: Sequence[int]) -> list[list[float]]:
    """Where the highest of `bones` is in the world on those frames."""
    poses = [obj.pose.bones[name] for name in bones]
    chain = _chain(max(poses, key=lambda pose: (obj.matrix_world @ pose.bone.head_local).z))
    times = [to_action_time(obj, frame) for frame in frames]
    frame = np.array(obj.matrix_world @ obj.matrix_basis.inverted_safe()) @ _bases(obj, obj, times)
    rest = Matrix()
    for pose in chain:
        frame = (
            frame @ np.array(rest.inverted() @ pose.bone.matrix_local) @ _bases(obj, pose, times)
        )
        rest = pose.bone.matrix_local
    return list(frame[:, :3, 3].tolist())


def _chain(pose: PoseBone) -> list[PoseBone]:
    """The bone and what carries it, outermost first. Control rigs parent by constraint."""
    chain = [pose]
    while True:
        carriers = [
            pose.id_data.pose.bones.get(target.subtarget)
            for constraint in chain[0].constraints
            if constraint.type == "ARMATURE"
            for target in constraint.targets
            if target.weight == 1
        ]
        carrier = chain[0].parent or next(iter(carriers), None)
        if carrier is None or carrier in chain:
            return chain
        chain.insert(0, carrier)


def _bases(obj: Object, owner: Object | PoseBone, times: list[float]) -> Array:
    channels = find_current_channels(obj)

    def played(name: str) -> list[tuple[float, ...]]:
        columns = []
        for index, still in enumerate(getattr(owner, name)):
            fcurve = channels and channels.fcurves.find(owner.path_from_id(name), index=index)
            columns.append(list(map(fcurve.evaluate, times)) if fcurve else [still] * len(times))
        return list(zip(*columns, strict=True))

    if owner.rotation_mode == "QUATERNION":
        turns = [Quaternion(values).normalized() for values in played("rotation_quaternion")]
    elif owner.rotation_mode == "AXIS_ANGLE":
        turns = [Quaternion(values[1:], values[0]) for values in played("rotation_axis_angle")]
    else:
        turns = [Euler(values, owner.rotation_mode) for values in played("rotation_euler")]
    return np.array(list(map(Matrix.LocRotScale, played("location"), turns, played("scale"))))
