"""Turning the head, the neck and a little of the spine toward a point."""

from dataclasses import replace

import numpy as np

from . import rotations as rot
from .clip import Motion
from .rotations import Array
from .skeleton import JOINT, PARENTS
from .smoothing import gaussian
from .spans import distance_to, fill_gaps, smoothstep

# Each joint's share of the turn. The head's is all that is left.
_SHARES = {"spine2": 0.08, "spine3": 0.12, "neck": 0.35, "head": 0.45}
_CHEST, _HEAD = JOINT["spine3"], JOINT["head"]
_EYES = np.array([0, 0.09, 0.08])  # from the head joint
# In radians from where the chest faces, and seconds.
_SIDEWAYS, _UP, _DOWN = np.radians([85, 55, 60])
_BEHIND = np.radians(150)
_EASE = 0.5
_SWING = 0.15


def look_at(motion: Motion, targets: Array, free: Array, fixed: Array) -> Motion:
    """`motion` facing (frames, 3) `targets`, which are NaN where it looks as it did.

    Only the (22,) `free` joints turn, and not on the `fixed` frames.
    """
    looking = ~np.isnan(targets[:, 0])
    shares = {JOINT[name]: share for name, share in _SHARES.items() if free[JOINT[name]]}
    if not (looking.any() and shares):
        return motion
    chest, ease = motion.world_rotations[:, _CHEST], _EASE * motion.fps
    own = _angles(motion.world_rotations[:, _HEAD, :, 2], chest)
    freedom = smoothstep(distance_to(fixed) / ease)
    looked = motion
    # The eyes move as the head turns, which matters for a point that is near.
    for _ in range(2):
        head = looked.world_rotations[:, _HEAD]
        eyes = looked.joints[:, _HEAD] + head @ _EYES * motion.leg_scale
        wanted = _within_range(_angles(np.nan_to_num(targets) - eyes, chest), looking, motion.fps)
        change = fill_gaps(wanted - own, looking, ease) * freedom[:, None]
        looked = _turn(motion, own, change, shares)
    return looked


def _angles(ways: Array, chest: Array) -> Array:
    """(frames, 2) how far to the left and how far up each way points, as the chest sees it."""
    x, y, z = rot.rotate(rot.inverse(chest), ways).T
    return np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=1)


def _within_range(angles: Array, looking: Array, fps: float) -> Array:
    """What a neck can do about those angles: it goes so far, and no faster than it can swing."""
    frames = np.flatnonzero(looking)
    left, up = angles[frames].T
    # A point right behind is watched over one shoulder until it is well round the other side.
    sure = np.maximum.accumulate(np.where(np.abs(left) < _BEHIND, np.arange(len(left)), 0))
    left = np.copysign(np.minimum(np.abs(left), _SIDEWAYS), left[sure])
    held = np.stack([left, up.clip(-_DOWN, _UP)], axis=1)
    held = np.stack([np.interp(np.arange(len(angles)), frames, v) for v in held.T], axis=1)
    too_fast = np.abs(np.diff(held, axis=0, prepend=held[:1])).max(axis=1) * fps > 1 / _SWING
    swinging = 1 - smoothstep(distance_to(too_fast) / (2 * _SWING * fps) - 1)
    return np.asarray(held + (gaussian(held, _SWING * fps) - held) * swinging[:, None])


def _turn(motion: Motion, own: Array, change: Array, shares: dict[int, float]) -> Motion:
    def facing(angles: Array) -> Array:
        return np.asarray(rot.yaw(angles[:, 0]) @ rot.about_axis(0, -angles[:, 1]))

    world, rotations = motion.world_rotations, motion.rotations.copy()
    chest, whole, so_far = world[:, _CHEST], sum(shares.values()), 0.0
    carried = np.eye(3)
    for joint, share in shares.items():
        so_far += share / whole
        turn = chest @ facing(own + so_far * change) @ rot.inverse(chest @ facing(own))
        parent = carried @ world[:, PARENTS[joint]]
        rotations[:, joint], carried = rot.inverse(parent) @ turn @ world[:, joint], turn
    changed = change.any(axis=1)[:, None, None, None]
    return replace(motion, rotations=np.where(changed, rotations, motion.rotations))
