"""Plain in-betweens: with no prompt, the model adds what the gap needs and no business of its own.

A spline from the kept speeds is the best guess at the pelvis's way, and at any limb that is nearly
still on both sides. Steps, turns and changes of posture are left to the model.
"""

import numpy as np

from ..motion import rotations as rot
from ..motion.blending import interpolate_keys
from ..motion.clip import Motion
from ..motion.ground import to_heading_frame, wrap_angle
from ..motion.rotations import Array
from ..motion.skeleton import FEET, JOINT, JOINT_COUNT
from ..motion.spans import smoothstep
from ..request import chosen_joints
from .route import plan_route
from .timeline import Timeline

# In seconds and metres.
_CARRY = 1.0
_NEARBY = 0.8
_LONG = 3.0
_STEP = 0.15
_LIVELY = 0.5
# The most that the model has of each, in a gap that is not long.
_WAY = 0.3
_TURN = 0.4
_HEIGHT = 0.6
_TRUNK = 0.4
_ARMS = 0.6


def blend_toward_spline(motion: Motion, timeline: Timeline) -> Motion:
    """A clip that is over its marks, drawn towards the spline as far as the gap is calm."""
    route, known = plan_route(timeline, None), np.flatnonzero(timeline.posed)
    poses = timeline.base[known]
    quaternions = rot.continuous(rot.to_quaternion(_facing_ahead(poses)))
    values = np.hstack([poses.root[:, 1:2], quaternions.reshape(len(known), -1)])
    spline = interpolate_keys(known, values, len(motion), _CARRY * motion.fps)
    plain = rot.from_quaternion(spline[:, 1:].reshape(-1, JOINT_COUNT, 4))
    planned = np.insert(route.ground, 1, spline[:, 0], axis=1)

    way, turn, height, joints = _model_shares(timeline)
    astray = np.unwrap(wrap_angle(route.heading - motion.heading))
    if abs(astray[-1] - astray[0]) > np.pi:  # The model goes round the other way.
        turn = 1.0
    facing = rot.yaw(motion.heading + astray * (1 - turn))[:, None]
    world = facing @ rot.slerp(plain, _facing_ahead(motion), joints)
    root = planned + (motion.root - planned) * (way, height, way)
    return Motion.from_world(root, world, motion.fps, motion.offsets)


def _facing_ahead(motion: Motion) -> Array:
    """World rotations with each frame's heading taken out."""
    return np.asarray(rot.yaw(-motion.heading)[:, None] @ motion.world_rotations)


def _model_shares(timeline: Timeline) -> tuple[float, float, float, Array]:
    """How much the model has of the pelvis's way, turning and height, and of each joint."""
    start, end, nearby = timeline.start, timeline.end, round(_NEARBY * timeline.fps)
    frames = np.flatnonzero(timeline.posed)
    poses = timeline.base[frames[(frames >= start - 1 - nearby) & (frames <= end + nearby)]]
    ranges = np.linalg.norm(np.ptp(to_heading_frame(poses, poses.joints), axis=0), axis=-1)
    lively = smoothstep(ranges / _LIVELY)
    stepping = smoothstep(
        np.linalg.norm(np.ptp(poses.joints[:, FEET], axis=0), axis=-1).max() / _STEP - 0.5
    )

    joints = np.full(JOINT_COUNT, _TRUNK * max(stepping, lively[JOINT["head"]]))
    for side in ("left", "right"):
        joints[chosen_joints(f"{side}_leg")] = stepping
        joints[chosen_joints(f"{side}_arm")] = _ARMS * lively[JOINT[f"{side}_wrist"]]
    shares = np.append(stepping * np.array([_WAY, _TURN, _HEIGHT]), joints)
    # Over many seconds a spline is lifeless.
    shares += (1 - shares) * smoothstep(np.array((end - start) / timeline.fps / _LONG - 1))
    return shares[0], shares[1], shares[2], shares[3:]
