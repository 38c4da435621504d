"""Plain in-betweens: with no prompt, the model adds what the gap needs and no business of its own.

The gap network's guess is the mean of all the ways across. Where it can't tell when the steps
fall, that mean glides, and the legs are left to the transformer. So is a gap of many seconds.
"""

from dataclasses import replace

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.ground import wrap_angle
from ..motion.rotations import Array
from ..motion.skeleton import FEET, JOINT_COUNT
from ..motion.smoothing import smooth_path
from ..motion.spans import runs, smoothstep
from ..request import chosen_joints
from .timeline import Timeline

# In seconds and metres.
BRIEF, LONGEST = 3.0, 6.0
BRISK_TURN = 5.0  # radians a second
_TURN_EASE = 0.25
_LOWER = 0.12
_GLIDES = 0.15, 0.35  # a second
# What the transformer has of each, where the guess glides.
_WAY, _TURN, _HEIGHT, _TRUNK, _ARMS = 0.2, 0.3, 0.6, 0.4, 0.6


def blend_toward_guess(motion: Motion, timeline: Timeline, guess: Motion) -> Motion:
    """A clip that is over its marks, drawn towards the guess as far as that can be trusted."""
    way, turn, height, joints = _drawn_shares(timeline, guess)
    astray = np.unwrap(wrap_angle(guess.heading - motion.heading))
    # A draw that goes round the other way, or goes down at another time, can't be mixed with it.
    if abs(astray[-1] - astray[0]) > np.pi or np.abs(motion.root - guess.root)[:, 1].max() > _LOWER:
        return motion if joints.max() > 0.5 else guess
    facing = rot.yaw(motion.heading + astray * (1 - turn))[:, None]
    world = facing @ rot.slerp(_facing_ahead(guess), _facing_ahead(motion), joints)
    root = guess.root + (motion.root - guess.root) * (way, height, way)
    return Motion.from_world(root, world, motion.fps, motion.offsets)


def ease_turns(motion: Motion, timeline: Timeline) -> Motion:
    """With no guess to follow, a draw may whip round faster than the kept frames ever do."""
    heading, speeds = motion.heading.copy(), np.abs(np.diff(motion.heading)) * motion.fps
    kept = speeds[timeline.posed[1:] & timeline.posed[:-1]].max(initial=0)
    for start, end in runs(~timeline.posed):
        before = max(start - 1, 0)
        if speeds[before:end].max(initial=0) > max(BRISK_TURN, 2 * kept):
            across = slice(before, end + 1)
            heading[across] = smooth_path(heading[across], _TURN_EASE * motion.fps)
    rotations = motion.rotations.copy()
    rotations[:, 0] = rot.yaw(heading - motion.heading) @ rotations[:, 0]
    return replace(motion, rotations=rotations)


def _facing_ahead(motion: Motion) -> Array:
    """World rotations with each frame's heading taken out."""
    return np.asarray(rot.yaw(-motion.heading)[:, None] @ motion.world_rotations)


def _drawn_shares(timeline: Timeline, guess: Motion) -> tuple[float, float, float, Array]:
    """How much the draw has of the pelvis's way, turning and height, and of each joint."""
    feet = guess.joints[timeline.start - 1 : timeline.end + 1, FEET, ::2]
    glide = rot.length(np.diff(feet, axis=0)).min(axis=1).mean() * timeline.fps
    doubt = smoothstep((glide - _GLIDES[0]) / np.ptp(_GLIDES))

    joints = np.full(JOINT_COUNT, _TRUNK)
    for side in ("left", "right"):
        joints[chosen_joints(f"{side}_leg")] = 1
        joints[chosen_joints(f"{side}_arm")] = _ARMS
    shares = doubt * np.append((_WAY, _TURN, _HEIGHT), joints)
    seconds = (timeline.end - timeline.start) / timeline.fps
    shares += (1 - shares) * smoothstep(np.array((seconds - BRIEF) / (LONGEST - BRIEF)))
    return shares[0], shares[1], shares[2], shares[3:]
