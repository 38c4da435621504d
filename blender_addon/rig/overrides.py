"""Whether keys will show on a rig, and what to say where its constraints would swallow them."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT_NAMES
from bad_core.retarget.figure import LEGS
from bad_core.retarget.posing import SEGMENT_ENDS, SEGMENTS
from bad_core.retarget.slots import LABELS

from ..keys import Curve
from ..keys.actions import check_writable
from .binding import Binding, bind
from .evaluated_pose import try_channels

_FOLLOWS = np.cos(np.radians(20))


def check(obj: Object) -> None:
    """Raise the error that animating this object would, before any work is spent on it."""
    check_overrides(obj, bind(obj), None)


def check_overrides(obj: Object, binding: Binding, part: Sequence[str] | None) -> list[str]:
    """Warnings about the constraints and drivers that are known to override keys."""
    check_writable(obj)
    keyed = {control.joint for control in binding.choose_controls(part)}
    return [
        _explain_override(joint, cause)
        for joint, cause in binding.overridden.items()
        if joint in keyed
    ]


def check_limbs_follow(
    obj: Object, binding: Binding, wanted: dict[str, Array], curves: list[Curve], written: slice
) -> list[str]:
    """Try one frame on a rig that has constraints, and warn of the limbs that don't follow."""
    if not any(bone.constraints for bone in obj.pose.bones):
        return []
    middle = (written.stop - written.start) // 2
    poses = try_channels(
        obj, [(curve.data_path, curve.index, curve.values[middle]) for curve in curves]
    )
    figure, warnings = binding.figure, []
    for segment in zip(SEGMENTS, SEGMENT_ENDS, strict=True):
        names = [figure.rig.names[figure.bones[joint]] for joint in segment]
        shown = [poses[obj.pose.bones.find(name), :3, 3] for name in names]
        meant = [wanted[name][written][middle, :3, 3] for name in names]
        follows = rot.unit(shown[1] - shown[0]) @ rot.unit(meant[1] - meant[0]) > _FOLLOWS
        if not follows and segment[0] not in binding.overridden:
            warnings.append(_explain_override(segment[0], "the rig's constraints"))
    return warnings


def _explain_override(joint: int, cause: str) -> str:
    """A hand on a prop or a tracking head earns a warning; without legs or hips, no keys."""
    message = f"Keys on the {LABELS[JOINT_NAMES[joint]]} are overridden by {cause}."
    if joint == 0 or joint in LEGS:
        raise BadMotionError(f"{message} Turn that off, or correct the bone map.")
    return message
