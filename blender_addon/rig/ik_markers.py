"""Unreal's `ik_foot` and `ik_hand` bones, which show the engine where the limbs end."""

from bpy.types import Object

from bad_core.motion.skeleton import JOINT
from bad_core.retarget.figure import Figure

from .controls import Control

_JOINTS = {
    "ik_foot_l": "left_ankle",
    "ik_foot_r": "right_ankle",
    "ik_hand_gun": "right_wrist",
    "ik_hand_l": "left_wrist",
    "ik_hand_r": "right_wrist",
}
MARKER_NAMES = {*_JOINTS, "ik_foot_root", "ik_hand_root"}


def find_ik_markers(obj: Object, figure: Figure, controls: list[Control]) -> list[Control]:
    """Those that no constraint moves, and that are not among the `controls` already."""
    bones, taken = obj.pose.bones, {control.name for control in controls}
    return [
        Control(name, JOINT[joint], figure.link_of[figure.bones[JOINT[joint]]])
        for name, joint in _JOINTS.items()
        if name in bones and name not in taken and not bones[name].constraints
        if JOINT[joint] in figure.bones
    ]
