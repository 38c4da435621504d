"""From wanted poses to the channels that give them, for all frames and with no scene updates."""

import numpy as np
from bpy.types import Constraint, Object, PoseBone

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .evaluated_pose import Snapshot

_SAME_SPACE = {"WORLD", "POSE"}


class ChannelSolver:
    """Knows some bones' (frames, 4, 4) poses in armature space, and works out their parents'.

    Bones that it is not told about hold their channels. Of their constraints it follows those with
    which control rigs choose a control's parent.
    """

    def __init__(self, obj: Object, present: Snapshot, known: dict[str, Array], resting: set[str]):
        self._obj, self._present, self._poses, self._resting = obj, present, dict(known), resting
        self._frames = len(next(iter(known.values())))
        self.held: list[str] = []
        """The bones that were taken to hold still."""

    def basis(self, name: str) -> tuple[Array, Array]:
        """The location and the rotation that put a known bone in its pose."""
        turning, moving = self._spaces(self._obj.pose.bones[name])
        pose = self._poses[name]
        rotation = transforms.rotation_of(rot.inverse(turning[:, :3, :3]) @ pose[:, :3, :3])
        return transforms.apply(transforms.inverse(moving), pose[:, :3, 3]), rotation

    def carry(self, name: str, carrier: str, offsets: Array) -> Array:
        """The (frames, 4, 4) channels that hold a bone at `offsets` in a known one's frame."""
        self._poses[name] = self._pose(carrier) @ offsets
        location, rotation = self.basis(name)
        return transforms.compose(rotation, location)

    def _pose(self, name: str) -> Array:
        if name not in self._poses:
            bone = self._obj.pose.bones[name]
            basis = np.eye(4)
            if name not in self._resting:
                basis = self._present.bases[self._obj.pose.bones.find(name)]
                self.held.append(name)
            turning, moving = self._spaces(bone)
            linear = turning[:, :3, :3] @ basis[:3, :3]
            self._poses[name] = transforms.compose(linear, transforms.apply(moving, basis[:3, 3]))
            for constraint in bone.constraints:
                if constraint.enabled and constraint.influence > 0:
                    self._poses[name] = self._apply_constraint(self._poses[name], constraint)
            if bone.bone.use_connect and bone.constraints:
                self._poses[name] = transforms.compose(
                    self._poses[name][:, :3, :3], moving[:, :3, 3]
                )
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

    def _apply_constraint(self, pose: Array, constraint: Constraint) -> Array:
        if constraint.type == "ARMATURE":
            target = max(constraint.targets, key=lambda each: each.weight, default=None)
            if target is None or target.weight == 0 or not self._is_own(target):
                return pose
            rest = np.array(self._obj.data.bones[target.subtarget].matrix_local)
            return np.asarray(self._pose(target.subtarget) @ transforms.inverse(rest) @ pose)

        whole = all(getattr(constraint, f"use_{axis}", True) for axis in "xyz")
        spaces = {constraint.owner_space, constraint.target_space}
        if not (whole and spaces <= _SAME_SPACE and self._is_own(constraint)):
            return pose
        result = pose.copy()
        match constraint.type:
            case "COPY_TRANSFORMS":
                result = self._pose(constraint.subtarget)
            case "COPY_LOCATION":
                result[:, :3, 3] = self._pose(constraint.subtarget)[:, :3, 3]
            case "COPY_ROTATION":
                rotation = transforms.rotation_of(self._pose(constraint.subtarget))
                result[:, :3, :3] = rotation * transforms.scale_of(pose)[:, None, None]
            case "DAMPED_TRACK" if constraint.track_axis == "TRACK_Y":
                aim = self._pose(constraint.subtarget)[:, :3, 3] - pose[:, :3, 3]
                result[:, :3, :3] = rot.between(pose[:, :3, 1], aim) @ pose[:, :3, :3]
        share = constraint.influence
        return result if share == 1 else transforms.blend(pose, result, share)

    def _is_own(self, holder: Constraint) -> bool:
        return (
            getattr(holder, "target", None) == self._obj
            and holder.subtarget in self._obj.pose.bones
        )
