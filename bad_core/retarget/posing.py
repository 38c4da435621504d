"""From our 22 joints to a figure's bones, and back."""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.ik import HINGES, limb
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT, JOINT_COUNT, OFFSETS, PARENTS
from ..motion.spans import fill_gaps
from . import transforms
from .figure import HIP_CENTRE, LEGS, Figure
from .rig import NO_BONE

TRUNK = [JOINT[name] for name in ("pelvis", "spine1", "spine2", "spine3", "neck", "head")]
SEGMENT_ENDS = [joint for end in HINGES for joint in limb(end)[1:]]
SEGMENTS = [PARENTS[joint] for joint in SEGMENT_ENDS]


@dataclass(frozen=True, eq=False)
class Poses:
    """A figure's linked bones over time, in figure space and in the order of its links."""

    turns: Array
    """(frames, links, 3, 3) how each has turned from rest."""
    points: Array
    """(frames, links, 3) where each one's joint is."""

    @classmethod
    def of_matrices(cls, figure: Figure, matrices: Array) -> "Poses":
        """From (frames, links, 4, 4) bone frames in figure space."""
        rest = np.linalg.inv(figure.to_rig) @ figure.rig.rest[figure.linked]
        turns = transforms.rotation_of(matrices) @ rot.inverse(transforms.rotation_of(rest))
        return cls(turns, matrices[..., :3, 3])

    def moves(self, figure: Figure) -> Array:
        """(frames, links, 4, 4) transforms that take each bone from rest to its pose."""
        shifts = self.points - rot.rotate(self.turns, figure.points[figure.linked])
        return transforms.compose(self.turns, shifts)


def pose(figure: Figure, motion: Motion) -> Poses:
    """Pose every linked bone from a motion on the figure's own offsets."""
    turned = motion.world_rotations @ rot.inverse(figure.rest_turns)
    turns = turned[:, [link.joint for link in figure.links]]
    twists: dict[int, Array] = {}

    def twist(joint: int) -> Array:
        if joint not in twists:
            twists[joint] = _twist(figure, motion, joint)
        return twists[joint]

    for place, link in enumerate(figure.links):
        if link.bend:
            turns[:, place] = rot.slerp(turns[:, place], turned[:, link.next_joint], link.bend)
        elif link.untwist or link.twist:
            angle = -link.untwist * twist(link.joint)
            if link.twist:
                angle = angle + link.twist * twist(link.next_joint)
            axis = figure.rest_turns[link.joint] @ _length_axis(link.joint)
            turns[:, place] = turns[:, place] @ rot.from_rotation_vector(np.outer(angle, axis))
    return Poses(turns, _points(figure, turns, motion.root))


def blend_into_kept(figure: Figure, poses: Poses, kept: Poses, marked: Array, fade: float) -> Poses:
    """`poses` with the `kept` ones on the `marked` frames, eased in over `fade` frames a side."""

    def eased(misses: Array) -> Array:
        spread = np.zeros((len(marked), misses[0].size))
        spread[marked] = misses.reshape(len(misses), -1)
        return fill_gaps(spread, marked, fade).reshape(len(marked), *misses.shape[1:])

    misses = rot.to_rotation_vector(rot.inverse(poses.turns[marked]) @ kept.turns)
    turns = poses.turns @ rot.from_rotation_vector(eased(misses))
    points = _points(figure, turns, _pelvis(figure, poses))
    return Poses(turns, points + eased(kept.points - points[marked]))


def joints_of(figure: Figure, poses: Poses) -> Array:
    """(frames, 22, 3) where the rig's own joints are. A missing trunk joint is at its parent."""
    joints = np.empty((len(poses.points), JOINT_COUNT, 3))
    joints[:, 0] = poses.points[:, [figure.link_of[figure.bones[hip]] for hip in LEGS[:, 0]]].mean(
        axis=1
    )
    joints[:, 0] -= poses.turns[:, 0] @ HIP_CENTRE
    for joint in range(1, JOINT_COUNT):
        if joint in figure.bones:
            joints[:, joint] = poses.points[:, figure.link_of[figure.bones[joint]]]
        else:
            parent = PARENTS[joint]
            joints[:, joint] = joints[:, parent]
            if joint in FEET or joint in SEGMENT_ENDS:
                # Where there is no foot, the toes lie as they would ahead of the hips.
                turns = poses.turns[:, figure.link_of[figure.bones.get(parent, figure.bones[0])]]
                joints[:, joint] += turns @ (figure.rest_turns[parent] @ figure.offsets[joint])
    return joints


def motion_of(figure: Figure, poses: Poses, fps: float) -> Motion:
    """The poses as a motion on our own skeleton: the inverse of fitting and posing."""
    world = np.empty((len(poses.turns), JOINT_COUNT, 3, 3))
    for joint, place in _find_whole_turns(figure).items():
        world[:, joint] = poses.turns[:, place] @ figure.rest_turns[joint]
    _fill_missing(world, figure)

    # Bones may also have been moved or stretched, so limbs are aimed by their joints.
    joints = joints_of(figure, poses)
    aims = rot.rotate(world[:, SEGMENTS], OFFSETS[SEGMENT_ENDS])
    swings = rot.between(aims, joints[:, SEGMENT_ENDS] - joints[:, SEGMENTS])
    world[:, SEGMENTS] = swings @ world[:, SEGMENTS]
    root = joints[:, 0] - (0, figure.foot_heights[::2].mean() - FOOT_HEIGHTS[0], 0)
    return Motion.from_world(root, world, fps)


def _find_whole_turns(figure: Figure) -> dict[int, int]:
    """For each joint, the link that has its whole turn: its own, or the last twist bone."""
    found = {joint: figure.link_of[bone] for joint, bone in figure.bones.items()}
    for joint, end in zip(SEGMENTS, SEGMENT_ENDS, strict=True):
        if figure.links[found[joint]].untwist:
            found[joint] = figure.link_of[figure.links[found[end]].anchor]
    return found


def _fill_missing(world: Array, figure: Figure) -> None:
    for place, joint in enumerate(TRUNK):
        later = [step for step in range(place, len(TRUNK)) if TRUNK[step] in figure.bones]
        if joint not in figure.bones:
            world[:, joint] = world[:, PARENTS[joint]]
            if later:
                share = 1 / (later[0] - place + 1)
                world[:, joint] = rot.slerp(world[:, joint], world[:, TRUNK[later[0]]], share)
    for joint in range(JOINT_COUNT):
        if joint not in figure.bones and joint not in TRUNK:
            world[:, joint] = world[:, PARENTS[joint]]
            if joint in LEGS:  # A missing foot is taken to be flat, which a shin seldom is.
                across = world[:, joint, :, 0]
                world[:, joint] = rot.yaw(np.arctan2(-across[:, 2], across[:, 0]))


def _points(figure: Figure, turns: Array, pelvis: Array) -> Array:
    points = np.empty(turns.shape[:-1])
    for index, link in enumerate(figure.links):
        if link.anchor == NO_BONE:
            start, turn, rest = pelvis, turns[:, index], figure.pelvis
        else:
            anchor = figure.link_of[link.anchor]
            start, turn, rest = points[:, anchor], turns[:, anchor], figure.points[link.anchor]
        points[:, index] = start + turn @ (figure.points[link.bone] - rest)
    return points


def _pelvis(figure: Figure, poses: Poses) -> Array:
    offset = figure.pelvis - figure.points[figure.bones[0]]
    return np.asarray(poses.points[:, 0] + poses.turns[:, 0] @ offset)


def _length_axis(joint: int) -> Array:
    """The direction of the limb that a joint belongs to, in our T-pose."""
    return rot.unit(OFFSETS[PARENTS.index(joint) if joint in SEGMENTS else joint])


def _twist(figure: Figure, motion: Motion, joint: int) -> Array:
    """How far a joint has turned about its limb's length since rest."""
    rest = figure.rest_turns[PARENTS[joint]].T @ figure.rest_turns[joint]
    axis = _length_axis(joint)
    angles = transforms.twist_angle(motion.rotations[:, joint], axis)
    # Twist wraps at half a turn. Easing off towards there spares the skin a snap.
    limit = 0.6 * np.pi
    angles = np.where(
        np.abs(angles) > limit,
        np.sign(angles) * limit * (np.pi - np.abs(angles)) / (np.pi - limit),
        angles,
    )
    return np.asarray(angles - transforms.twist_angle(rest, axis))
