"""From wanted poses to the channels that give them, for all frames and with no scene updates."""

import numpy as np
from bpy.types import Object, PoseBone

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .evaluated_pose import Snapshot


class ChannelSolver:
    """Knows some bones' (frames, 4, 4) poses in armature space, and works out their parents'.

    Bones that it is not told about hold their channels. It is for rigs with no constraints.
    """

    def __init__(self, obj: Object, present: Snapshot, known: dict[str, Array]) -> None:
        self._obj, self._present, self._poses = obj, present, dict(known)
        self._frames = len(next(iter(known.values())))
        self.held: list[str] = []
        """The bones that were taken to hold still."""

    def basis(self, name: str) -> tuple[Array, Array]:
        """The location and the rotation that put a known bone in its pose."""
        turning, moving = self._spaces(self._obj.pose.bones[name])
        pose = self._poses[name]
        rotation = transforms.rotation_of(rot.inverse(turning[:, :3, :3]) @ pose[:, :3, :3])
        return transforms.apply(transforms.inverse(moving), pose[:, :3, 3]), rotation

    def _pose(self, name: str) -> Array:
        if name not in self._poses:
            bone = self._obj.pose.bones[name]
            basis = self._present.bases[self._obj.pose.bones.find(name)]
            self.held.append(name)
            turning, moving = self._spaces(bone)
            linear = turning[:, :3, :3] @ basis[:3, :3]
            self._poses[name] = transforms.compose(linear, transforms.apply(moving, basis[:3, 3]))
        return self._poses[name]

    def _spaces(self, pose_bone: PoseBone) -> tuple[Array, Array]:
        """The frames in which a bone's rotation and its location are measured."""
        bone = pose_bone.bone
        rest = np.array(bone.matrix_local)
        if bone.parent:
            parent = self._pose(bone.parent.name)
            carried = parent @ (transforms.inverse(np.array(bone.parent.matrix_local)) @ rest)
        else:
            parent = np.eye(4)
            carried = np.broadcast_to(rest, (self._frames, 4, 4))
        moving = carried
        if not bone.use_local_location:
            moving = carried.copy()
            moving[:, :3, :3] = parent[..., :3, :3]
        if bone.use_inherit_rotation:
            return carried, moving
        return transforms.scale_of(carried)[:, None, None] * rest, moving
