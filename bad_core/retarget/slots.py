"""The slots of a bone map. The add-on needs them when it is enabled, so no NumPy here."""

from typing import TypeAlias

BoneMap: TypeAlias = dict[str, str]
"""Slot -> bone name. Slots that the rig lacks are left out."""

MAP_VERSION = 1
SIDES = ("left", "right")
ARM = ("shoulder", "elbow", "wrist")
LEG = ("hip", "knee", "ankle")

_LIMB_LABELS = {
    "collar": "collar",
    "shoulder": "upper arm",
    "elbow": "forearm",
    "wrist": "hand",
    "hip": "thigh",
    "knee": "shin",
    "ankle": "foot",
    "foot": "toes",
}
# The slots are the skeleton's joints and "root". Animators name the bone, not the joint.
LABELS = {
    "root": "root",
    "pelvis": "hips",
    "spine1": "lower spine",
    "spine2": "middle spine",
    "spine3": "chest",
    "neck": "neck",
    "head": "head",
    **{
        f"{side}_{joint}": f"{side} {label}"
        for side in SIDES
        for joint, label in _LIMB_LABELS.items()
    },
}
REQUIRED = ("pelvis", *(f"{side}_{joint}" for side in SIDES for joint in ARM[:2] + LEG[:2]))
