"""Matching rest poses: how each part of a rig at rest is turned from our own T-pose.

Only joint positions are used, so bone rolls and tails don't matter. The trunk, collars and head
count as neutral however they were built, which keeps the character's own posture.
"""

import numpy as np

from ..motion import rotations as rot
from ..motion.ik import HINGES, limb
from ..motion.rotations import Array
from ..motion.skeleton import JOINT, JOINT_COUNT, OFFSETS
from ..motion.spans import smoothstep
from ..motion.up_axis import AXES
from .rig import Rig
from .slots import SIDES
from .transforms import signed_angle

_UPRIGHT = np.cos(np.radians(20))


def body_axes(rig: Rig, joints: Array) -> Array:
    """Rows: the figure's left, up and forward in the rig's space, given its (22, 3) joints."""

    def pair(joint: str) -> Array:
        return np.asarray(joints[[JOINT[f"{side}_{joint}"] for side in SIDES]])

    up = rot.unit((pair("shoulder") - pair("ankle")).sum(0))
    # No figure stands exactly straight; an axis that is near is what its author meant.
    likely = np.array([rig.up, *AXES.values()])
    if (likely @ up).max() > _UPRIGHT:
        up = likely[(likely @ up).argmax()]
    left, right = pair("hip") + pair("shoulder")
    forward = rot.unit(np.cross(left - right, up))
    return np.stack([np.cross(up, forward), up, forward])


def rest_turns(rig: Rig, bones: dict[int, int], points: Array, joints: Array) -> Array:
    """(22, 3, 3) world rotations of our skeleton in the rest pose of those bones and joints."""
    turns = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))
    for side in SIDES:
        shoulder, elbow, wrist = arm = limb(f"{side}_wrist")
        turns[shoulder], turns[elbow] = _limb_turns(joints[list(arm)], f"{side}_wrist", np.eye(3))
        turns[wrist], outward = turns[elbow], rot.unit(OFFSETS[wrist])
        if wrist in bones:
            turns[wrist] = _hand_turn(rig, bones[wrist], points, turns[elbow], outward)

        hip, knee, ankle = leg = limb(f"{side}_ankle")
        line, toes = joints[list(leg)], JOINT[f"{side}_foot"]
        if toes in bones:
            turns[ankle] = turns[toes] = _foot_turn(line, joints[toes] - line[2])
        turns[hip], turns[knee] = _limb_turns(line, f"{side}_ankle", turns[ankle])
    return turns


def _limb_turns(joints: Array, end: str, start: Array) -> tuple[Array, Array]:
    upper, lower = rot.unit(np.diff(joints, axis=0))
    turn = rot.between(start @ OFFSETS[JOINT[end]], upper) @ start
    # A clear bend shows which way the knee or elbow points; a slight one may be an accident.
    twist = signed_angle(turn @ HINGES[end], np.cross(upper, lower), upper)
    if abs(twist) < np.radians(120):
        trust = smoothstep(rot.angle(upper, lower) / np.radians(12) - 1)
        turn = rot.from_rotation_vector(upper * twist * trust) @ turn
    return turn, rot.between(upper, lower) @ turn


def _foot_turn(leg: Array, foot: Array) -> Array:
    """A foot rests flat, however far it is turned out."""
    shin = leg[2] - leg[1]
    if foot[2] < 0.15 * np.linalg.norm(shin):
        return np.eye(3)
    return rot.yaw(np.arctan2(foot[0], foot[2]))


def _hand_turn(rig: Rig, hand: int, points: Array, forearm: Array, outward: Array) -> Array:
    """A hand continues its forearm, palm down in a T-pose, unless its fingers say otherwise."""
    tips = [bone for bone in rig.descendants(hand) if not rig.children[bone]]
    tips = [bone for bone in tips if len(rig.between(hand, bone)) >= 1]
    if len(tips) < 4:
        return forearm
    reach = points[tips] - points[hand]
    thumb = int((rot.unit(reach) @ rot.unit(reach.mean(0))).argmin())
    fingers = np.delete(reach, thumb, axis=0)
    along = rot.unit(fingers.mean(0))
    swung = rot.between(forearm @ outward, along) @ forearm
    turn = rot.slerp(forearm, swung, smoothstep(rot.angle(forearm @ outward, along) / 0.4 - 1))

    spread = np.cross(along, np.cross(fingers - fingers.mean(0), along))
    across = np.linalg.svd(spread)[2][0]
    across *= np.sign(across @ reach[thumb])
    axis = turn @ outward
    roll = signed_angle(turn[:, 2], across, axis)
    if abs(roll) > np.radians(135):
        return turn
    return np.asarray(
        rot.from_rotation_vector(axis * roll * smoothstep(abs(roll) / 0.5 - 1)) @ turn
    )
