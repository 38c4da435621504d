"""`Figure`: a mapped rig, seen in the space that motion uses.

Figure space is Y up and faces +Z, with the floor at y = 0, and scales the rig so that its legs
are as long as ours. Strides therefore carry over unchanged.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..motion import rotations as rot
from ..motion.hands import hold_shape
from ..motion.ik import limb
from ..motion.rotations import Array
from ..motion.skeleton import (
    FEET,
    FOOT_HEIGHTS,
    JOINT,
    JOINT_COUNT,
    OFFSETS,
    PARENTS,
    foot_heights,
    leg_length,
)
from . import transforms
from .bone_map import check_map
from .hand import Hand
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
        legs = np.vectorize(bones.get)(LEGS)
        length = np.linalg.norm(np.diff(rig.heads[legs], axis=1), axis=-1).sum() / 2
        linear = body_axes(rig, bones) * leg_length(OFFSETS) / length
        points = rig.heads @ linear.T

        origin = points[legs[:, 0]].mean(axis=0) - HIP_CENTRE
        pelvis_height, origin[1] = origin[1], _floor(points, bones)
        points, pelvis = points - origin, np.array([0, pelvis_height - origin[1], 0])
        to_rig = np.linalg.inv(transforms.compose(linear, -origin))
        turns = rest_turns(rig, bones, points)
        root = rig.index[bone_map["root"]] if "root" in bone_map else NO_BONE
        offsets = _offsets(points, pelvis, bones, turns)
        return cls(rig, bones, root, link_bones(rig, bones), to_rig, points, pelvis, turns, offsets)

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
        for side, (_, elbow, wrist) in enumerate(map(limb, ("left_wrist", "right_wrist"))):
            forward = self.to_rig[:3, :3] @ self.rest_turns[wrist, :, 2]
            if hand := Hand.find(self.rig, self.bones[elbow], self.bones[wrist], side, forward):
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


def _floor(points: Array, bones: dict[int, int]) -> float:
    """The floor lies just under the toes; without toes, at the rig's origin if that is near."""
    if all(toes in bones for toes in FEET[1::2]):
        return float(points[[bones[toes] for toes in FEET[1::2]], 1].mean() - FOOT_HEIGHTS[1])
    ankles = float(points[[bones[ankle] for ankle in FEET[::2]], 1].mean())
    return 0.0 if 0 <= ankles < 0.25 else ankles - float(FOOT_HEIGHTS[0])


def _offsets(points: Array, pelvis: Array, bones: dict[int, int], turns: Array) -> Array:
    joints = np.tile(pelvis, (JOINT_COUNT, 1))
    for joint in range(1, JOINT_COUNT):
        joints[joint] = points[bones[joint]] if joint in bones else joints[PARENTS[joint]]
        if joint in FEET and joint not in bones:
            joints[joint, 1:] = FOOT_HEIGHTS[1], joints[joint, 2] + OFFSETS[joint, 2]
    offsets = np.zeros((JOINT_COUNT, 3))
    parents = list(PARENTS[1:])
    offsets[1:] = rot.rotate(rot.inverse(turns[parents]), joints[1:] - joints[parents])
    return offsets
