"""`BodyCheck`: whether the body that Blender evaluates is where the keys were meant to put it."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT, JOINT_NAMES
from bad_core.retarget import transforms
from bad_core.retarget.figure import LEGS
from bad_core.retarget.slots import LABELS

from ..keys import Curve
from .binding import Binding
from .evaluated_pose import try_channels, visit
from .fcurves import find_driven_paths, group_curves
from .limb_planes import list_limbs
from .wiring import HARMLESS, list_targets, split_path

_HIPS_PLACE = 0.1  # metres on our own figure
_OFF, _FAR_OFF = np.radians(10), np.radians(23)


@dataclass(frozen=True, eq=False)
class BodyCheck:
    binding: Binding
    moves: Array
    """(frames, links, 4, 4) from rest to the meant pose, in the armature's space."""
    keyed: Array
    """(22,) the joints that got keys."""
    placed: bool
    """Whether the keys decide where the hips are."""

    def try_curves(self, obj: Object, curves: list[Curve], start: int | None) -> list[str]:
        """Compare one frame of a control rig, before anything is written.

        With the range's `start`, the switches are as that frame has them.
        """
        if not (self.binding.has_controls and self.keyed[0]):
            return []
        at = len(self.moves) // 2
        values = [(curve.data_path, curve.index, curve.values[at]) for curve in curves]
        stops = [None] if start is None else visit(obj, [start + at])
        (poses,) = [try_channels(obj, values) for _ in stops]
        return self.compare(obj, poses[None], np.array([at]), hips=False)

    def compare(self, obj: Object, poses: Array, at: Array, hips: bool = True) -> list[str]:
        """Name the limbs that are off in (frames, bones, 4, 4) poses; raise if the body is."""
        binding, figure = self.binding, self.binding.figure
        places = [obj.pose.bones.find(figure.rig.names[bone]) for bone in figure.linked]
        shown, meant = (
            poses[:, places] @ np.linalg.inv(figure.rig.rest[figure.linked]),
            self.moves[at],
        )
        misses: dict[int, Array] = {}
        for limb in list_limbs(figure):
            segments = (np.diff(limb.locate(moves), axis=1) for moves in (shown, meant))
            misses |= dict(zip(limb.joints[:2], rot.angle(*segments).T, strict=True))
        for joint in figure.bones.keys() & {0, JOINT["spine3"], JOINT["head"]}:
            link = figure.link_of[figure.bones[joint]]
            name = binding.read_bones[link]
            meant_axes = transforms.rotation_of(meant[:, link] @ binding.rest(obj, name))
            turns = transforms.rotation_of(poses[:, obj.pose.bones.find(name)]) @ rot.inverse(
                meant_axes
            )
            misses[joint] = rot.length(rot.to_rotation_vector(turns)) / 2
        if hips and self.placed:
            point = figure.rig.heads[figure.bones[0]]
            gaps = rot.length(transforms.apply((shown - meant)[:, 0], point))
            size = transforms.scale_of(figure.to_rig) * transforms.scale_of(meant[:, 0])
            if (gaps > _HIPS_PLACE * size).any() or (misses[0] > _FAR_OFF / 2).any():
                raise BadMotionError(
                    "The body would not follow the motion: it is held by "
                    f"{self._find_cause(obj, 0)}. Turn that off, or choose another Root Motion."
                )

        warnings = []
        for joint, angles in sorted(misses.items()):
            # Beside a seam the old pose is still fading out, so the worst frame is let pass.
            miss = np.sort(angles)[-2:][0]
            if self.keyed[joint] and miss > _OFF and joint not in binding.overridden:
                warnings.append(
                    explain_override(joint, self._find_cause(obj, joint), miss > _FAR_OFF)
                )
        return warnings

    def _find_cause(self, obj: Object, joint: int) -> str:
        """The constraints and drivers that tie the joint to something outside the rig."""
        binding = self.binding
        bone = obj.pose.bones[binding.figure.rig.names[binding.figure.bones[joint]]]
        names = [each.name for each in (*reversed(bone.parent_recursive), bone)]
        if binding.wiring:
            names = sorted(binding.wiring.find_upstream([bone.name]))
        keyed = {binding.root, *(control.name for control in binding.controls.keyed)}
        driven = {
            name
            for name, channel in (split_path(path) for path, _ in find_driven_paths(obj))
            if channel.lstrip(".").startswith(("location", "rotation_"))
        }
        found, animated = [], group_curves(obj)
        for owner in [obj] * (joint == 0) + [obj.pose.bones[name] for name in names]:
            for each in (each for each in owner.constraints if each.enabled and each.is_valid):
                outside = any(target != obj for target, _ in list_targets(each))
                limits = each.type in HARMLESS and (owner.name in keyed or not binding.wiring)
                acts = each.influence > 0 or each.path_from_id("influence") in animated
                if acts and (outside or limits or owner == obj):
                    found.append(f"the constraint '{each.name}' on '{owner.name}'")
            if (None if owner == obj else owner.name) in driven and (
                owner == obj or owner.name in keyed or not binding.wiring
            ):
                found.append(f"the driver on '{owner.name}'")
        return " and ".join(found[:3]) or "the rig's constraints"


def explain_override(joint: int, cause: str, wholly: bool = True) -> str:
    """A hand on a prop or a tracking head earns a warning; without legs or hips, no keys."""
    message = f"Keys on the {LABELS[JOINT_NAMES[joint]]} are overridden by {cause}."
    if wholly and (joint == 0 or joint in LEGS):
        raise BadMotionError(f"{message} Turn that off, or correct the bone map.")
    return message
