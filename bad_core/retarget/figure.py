"""`Figure`: a mapped rig, seen in the space that motion uses.

Figure space is Y up and faces +Z, with the floor at y = 0, and scales the rig so that its legs
are as long as ours. Strides therefore carry over unchanged.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..motion import rotations as rot
from ..motion.hands import hold_shape
from ..motion.ik import HINGES, limb
from ..motion.rotations import Array
from ..motion.skeleton import (
    FEET,
    FOOT_HEIGHTS,
    JOINT,
    JOINT_COUNT,
    JOINT_NAMES,
    OFFSETS,
    PARENTS,
    foot_heights,
    leg_length,
)
from . import transforms
from .bone_map import check_map
from .hand import Hand
from .hierarchy import join_ends
from .limb_ends import find_end
from .links import Link, link_bones
from .rest_pose import body_axes, rest_turns
from .rig import NO_BONE, Rig
from .slots import BoneMap

LEGS = np.array([limb("left_ankle"), limb("right_ankle")])
HIP_CENTRE = OFFSETS[LEGS[:, 0]].mean(axis=0)


@dataclass(frozen=True, eq=False)
class Figure:
    rig: Rig
    bones: dict[int, int]
    """Joint -> bone, for the joints that the rig has."""
    root: int
    links: list[Link]
    to_rig: Array
    """(4, 4) from figure space to the rig's own."""
    points: Array
    """(bones, 3) every bone's joint at rest, in figure space."""
    joints: Array
    """(22, 3) our joints at rest. With no hand or foot bone, that joint is where the limb ends."""
    pelvis: Array
    """(3,) where our pelvis would be at rest, whatever the place of the rig's hips bone."""
    rest_turns: Array
    """(22, 3, 3) the world rotations that put our skeleton in the rig's rest pose."""
    offsets: Array
    """(22, 3) our skeleton with the rig's proportions."""

    @classmethod
    def of(cls, rig: Rig, bone_map: BoneMap) -> "Figure":
        check_map(rig, bone_map)
        bones = {JOINT[slot]: rig.index[name] for slot, name in bone_map.items() if slot != "root"}
        joints = _locate_joints(rig, bones)
        length = np.linalg.norm(np.diff(joints[LEGS], axis=1), axis=-1).sum() / 2
        linear = body_axes(rig, joints) * leg_length(OFFSETS) / length
        points, joints = rig.heads @ linear.T, joints @ linear.T

        origin = joints[LEGS[:, 0]].mean(axis=0) - HIP_CENTRE
        pelvis_height, origin[1] = origin[1], _floor(joints, bones)
        points, joints = points - origin, joints - origin
        pelvis = np.array([0, pelvis_height - origin[1], 0])
        to_rig = np.linalg.inv(transforms.compose(linear, -origin))
        turns = rest_turns(rig, bones, points, joints)
        root = rig.index[bone_map["root"]] if "root" in bone_map else NO_BONE
        offsets = _offsets(joints, pelvis, bones, turns)
        links = link_bones(rig, bones)
        return cls(rig, bones, root, links, to_rig, points, joints, pelvis, turns, offsets)

    @property
    def linked(self) -> list[int]:
        """The bones of the body, in the order of `links`."""
        return [link.bone for link in self.links]

    @cached_property
    def link_of(self) -> dict[int, int]:
        """Bone -> its place in `links`."""
        return {bone: place for place, bone in enumerate(self.linked)}

    @cached_property
    def hands(self) -> dict[int, Hand]:
        """By side, left being 0, the hands that have fingers."""
        found = {}
        for side, (shoulder, elbow, wrist) in enumerate(map(limb, ("left_wrist", "right_wrist"))):
            forward = self.to_rig[:3, :3] @ self.rest_turns[wrist, :, 2]
            rig, start, bone = self.rig, self.bones[elbow], self.bones.get(wrist)
            if bone is None:
                # The forearm is the hand, as if it started at the wrist.
                bone, end = find_end(rig, self.bones[shoulder], start)
                rest = rig.rest.copy()
                rest[[self.bones[shoulder], bone], :3, 3] = rig.heads[start], end
                rig, start = replace(rig, rest=rest), self.bones[shoulder]
            if hand := Hand.find(rig, start, bone, side, forward):
                found[side] = hand
        return found

    def read_hands(self, world: Array) -> Array:
        """(frames, 2, 5, 3) curls from (frames, bones, 4, 4) poses. With no fingers, relaxed."""
        curls = hold_shape("relaxed", len(world))
        for side, hand in self.hands.items():
            curls[:, side] = hand.read(world)
        return curls

    @property
    def foot_heights(self) -> Array:
        """The heights of `skeleton.FEET` when the figure stands flat."""
        return foot_heights(self.offsets)


def _locate_joints(rig: Rig, bones: dict[int, int]) -> Array:
    joints = np.empty((JOINT_COUNT, 3))
    for joint, parent in enumerate(PARENTS):
        if joint in bones:
            joints[joint] = rig.heads[bones[joint]]
        elif JOINT_NAMES[joint] in HINGES:
            whole, names = join_ends(rig), [rig.names[bones[j]] for j in (PARENTS[parent], parent)]
            joints[joint] = find_end(whole, *(whole.index[name] for name in names))[1]
        else:
            joints[joint] = joints[parent]
    return joints


def _floor(joints: Array, bones: dict[int, int]) -> float:
    """The floor lies just under the toes; without toes, at the rig's origin if that is near."""
    if all(toes in bones for toes in FEET[1::2]):
        return float(joints[FEET[1::2], 1].mean() - FOOT_HEIGHTS[1])
    ankles = float(joints[FEET[::2], 1].mean())
    return 0.0 if -0.02 <= ankles < 0.25 else ankles - float(FOOT_HEIGHTS[0])


def _offsets(rest: Array, pelvis: Array, bones: dict[int, int], turns: Array) -> Array:
    joints = np.tile(pelvis, (JOINT_COUNT, 1))
    for joint in range(1, JOINT_COUNT):
        located = joint in bones or JOINT_NAMES[joint] in HINGES
        joints[joint] = rest[joint] if located else joints[PARENTS[joint]]
        if joint in FEET and not located:
            joints[joint, 1:] = FOOT_HEIGHTS[1], joints[joint, 2] + OFFSETS[joint, 2]
    offsets = np.zeros((JOINT_COUNT, 3))
    parents = list(PARENTS[1:])
    offsets[1:] = rot.rotate(rot.inverse(turns[parents]), joints[1:] - joints[parents])
    return offsets
