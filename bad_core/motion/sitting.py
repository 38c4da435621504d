"""A body that rests low, and fitting a seated one to a seat of another height."""

from dataclasses import replace

import numpy as np

from . import ik, skeleton
from . import rotations as rot
from .clip import Motion
from .ground import bearing, to_heading_frame
from .rotations import Array
from .skeleton import FEET, JOINT
from .spans import smoothstep

# For our own figure, in metres and radians; lengths scale with the legs.
OVER_SEAT = 0.14
"""How far a seated pelvis lies over the seat's top."""
USUAL_PELVIS = 0.6
"""Its height on the chairs that motion is captured on."""
_LOW = 0.78
_HANGING = 0.67  # from the pelvis to an ankle whose thigh still lies on the seat
_TOES_DOWN = 0.45
_KNEES = [JOINT["left_knee"], JOINT["right_knee"]]


def is_low(motion: Motion) -> Array:
    """(frames,) true where the body sits, kneels, crouches or lies, on whatever floor."""
    height = (motion.root[:, 1] - motion.joints[..., 1].min(axis=1)) / motion.leg_scale
    return np.asarray((height < _LOW) | is_seated(motion))


def is_seated(motion: Motion) -> Array:
    """(frames,) true where the thighs are about level, over feet that are too far ahead to bear."""
    seen = to_heading_frame(motion, motion.joints) / motion.leg_scale
    knees, ankles = seen[:, _KNEES].mean(axis=1), seen[:, FEET[::2]].mean(axis=1)
    upright = motion.world_rotations[:, 0, 1, 1] > 0.5
    is_ahead = (seen[:, _KNEES, 2].min(axis=1) > 0.25) & (ankles[:, 2] > 0.2)
    return np.asarray(upright & is_ahead & (knees[:, 1] - ankles[:, 1] > 0.28))


def thighs_heading(pose: Motion) -> float:
    """Where a seated body faces, however its shoulders are turned."""
    return float(bearing((pose.joints[0, _KNEES].mean(axis=0) - pose.root[0])[::2]))


def seat_share(motion: Motion, frame: int) -> Array:
    """(frames,) 1 while the body is as low as it is on `frame`, falling to 0 as it stands up."""
    risen = (motion.root[:, 1] - motion.root[frame, 1]) / motion.leg_scale
    span = skeleton.pelvis_height(motion.offsets) / motion.leg_scale - USUAL_PELVIS
    share = 1 - smoothstep(risen / (0.9 * span))
    # Whatever it does before it sits and after it has stood up is not on this seat.
    share[frame:] *= np.minimum.accumulate(share[frame:] > 0)
    share[:frame] *= np.minimum.accumulate(share[:frame][::-1] > 0)[::-1]
    return share


def set_seat_height(
    motion: Motion, frame: int, pelvis: float, floor: float, share: Array
) -> Motion:
    """The pelvis of `frame` at that height, and the other frames moved by their `share` of it.

    The feet stay on the floor, until the seat is so high that they hang.
    """
    size, ankle = motion.leg_scale, floor + motion.foot_heights[0]
    was = max(motion.root[frame, 1] - _HANGING * size - ankle, 0)
    now = max(pelvis - _HANGING * size - ankle, 0)
    # The ball of a foot stays down for as long as the heel can rise over it.
    length = float(np.linalg.norm(motion.offsets[FEET[1]]))
    pitch = min(now / length, _TOES_DOWN) - min(was / length, _TOES_DOWN)
    root = motion.root + np.outer(share, (0, pelvis - motion.root[frame, 1], 0))
    moved, late = replace(motion, root=root), share**2
    for side, joint in zip(("left", "right"), FEET[::2], strict=True):
        targets = motion.joints[:, joint] + np.outer(late, (0, now - was, 0))
        turned = motion.world_rotations[:, joint] @ rot.about_axis(0, pitch * late)
        moved = ik.reach(moved, f"{side}_ankle", targets, end_rotations=turned)
    return moved
