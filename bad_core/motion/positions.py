"""Natural rotations from joint positions alone, in closed form."""

import numpy as np

from . import rotations as rot
from .clip import FPS, Motion
from .ik import HINGES, limb
from .proportions import SMPL_OFFSETS
from .rotations import Array
from .skeleton import JOINT, JOINT_COUNT, OFFSETS, PARENTS, joint_positions
from .smoothing import gaussian
from .spans import smoothstep

_X, _Y, _Z = np.eye(3)
_CHEST = JOINT["spine3"]

# The middle of each limb's range. Twist is measured from there, so that the one direction in
# which it is undefined is one that no limb can take.
_MID_RANGE = {
    "left_ankle": (0.0, -1.0, 0.7),
    "right_ankle": (0.0, -1.0, 0.7),
    "left_wrist": (1.0, -1.0, 0.0),
    "right_wrist": (-1.0, -1.0, 0.0),
}


def motion_from_joints(joints: Array, fps: float = FPS) -> Motion:
    """A clip through (frames, 22, 3) positions, on a skeleton with their proportions.

    Knees and elbows bend on their hinges. Positions say nothing of how wrists, toes and the head
    are turned, so those follow their parents.
    """
    joints = np.asarray(joints, dtype=float)
    bones = joints - joints[:, (0, *PARENTS[1:])]
    lengths = np.median(np.linalg.norm(bones, axis=-1), axis=0)
    offsets = rot.unit(_nearest_rest_pose(lengths)) * lengths[:, None]
    world = np.zeros((len(joints), JOINT_COUNT, 3, 3))

    _solve_trunk(world, offsets, bones)
    placed = joints.copy()
    starts = [limb(end)[0] for end in HINGES]
    placed[:, starts] = joint_positions(joints[:, 0], world, offsets)[:, starts]
    for end in HINGES:
        _solve_limb(world, offsets, placed, end, fps)
    for side in ("left", "right"):
        _solve_foot(world, offsets, joints, side)
    return Motion.from_world(joints[:, 0].copy(), world, fps, offsets)


def _nearest_rest_pose(lengths: Array) -> Array:
    """Skeletons differ in how the spine and neck lie at rest; bone lengths tell which this is."""

    def misfit(rest: Array) -> float:
        return float(np.log((lengths[1:] + 1e-6) / np.linalg.norm(rest[1:], axis=-1)).std())

    return min((OFFSETS, SMPL_OFFSETS), key=misfit)


def _frame(along: Array, side: Array) -> Array:
    """Axes whose first runs `along`, and whose second is as near to `side` as it can be."""
    along, side = np.broadcast_arrays(along, side)
    # The tiny terms keep the axes whole where joints coincide.
    return rot.from_6d(np.concatenate([along + 1e-9 * _Y, side + 1e-7 * (_X + _Z)], axis=-1))


def _aimed(rest: Array, along: Array, side: Array) -> Array:
    """The rotation that points a bone `along`, with its left as near to `side` as it can be."""
    return np.asarray(_frame(along, side) @ _frame(rest, _X).T)


def _solve_trunk(world: Array, offsets: Array, bones: Array) -> None:
    """Fill in all but the limbs, and fit the offsets of the joints that fan out from one."""
    for hub, names, rise in (
        (0, ("left_hip", "right_hip", "spine1"), (-0.5, -0.5, 1.0)),
        (_CHEST, ("left_collar", "right_collar", "neck"), (0.5, 0.5, 1.0)),
    ):
        children = [JOINT[name] for name in names]
        world[:, hub] = _hub_frame(bones[:, children], rise) @ _hub_frame(offsets[children], rise).T
        offsets[children] = np.median(bones[:, children] @ world[:, hub], axis=0)

    hips, chest = world[:, 0, :, 0], world[:, _CHEST, :, 0]
    for name, share in (("spine2", 0.35), ("spine3", 0.7), ("head", 1.0)):
        child = JOINT[name]
        side = hips + share * (chest - hips)
        world[:, PARENTS[child]] = _aimed(offsets[child], bones[:, child], side)
    world[:, JOINT["head"]] = world[:, JOINT["neck"]]
    for child in (JOINT["left_shoulder"], JOINT["right_shoulder"]):
        world[:, PARENTS[child]] = _swung(world[:, _CHEST], offsets[child], bones[:, child])


def _hub_frame(spokes: Array, rise: tuple[float, float, float]) -> Array:
    """Axes from a left, a right and a middle bone; `rise` weighs them into an upward line."""
    return _frame(spokes[..., 0, :] - spokes[..., 1, :], np.asarray(rise) @ spokes)


def _swung(parent: Array, rest: Array, along: Array) -> Array:
    """The parent's rotation, turned the shortest way until the bone points `along`."""
    return np.asarray(rot.between(parent @ rest + 1e-9 * _Y, along + 1e-9 * _Y) @ parent)


def _solve_limb(world: Array, offsets: Array, joints: Array, end: str, fps: float) -> None:
    first, middle, last = limb(end)
    # Each bone aims from where the fixed lengths put it, so that errors do not add up.
    upper = rot.unit(joints[:, middle] - joints[:, first])
    lower = rot.unit(joints[:, last] - joints[:, first] - upper * np.linalg.norm(offsets[middle]))
    mid_range = np.array(_MID_RANGE[end])
    untwisted = _swung(world[:, PARENTS[first]], mid_range, upper)
    untwisted = untwisted @ rot.between(offsets[middle], mid_range)

    twist = _twist(untwisted @ HINGES[end], upper, lower, fps)
    world[:, first] = rot.from_rotation_vector(upper * twist[:, None]) @ untwisted
    world[:, middle] = world[:, last] = _swung(world[:, first], offsets[last], lower)


def _twist(hinge: Array, upper: Array, lower: Array, fps: float) -> Array:
    """How far the upper bone turns about itself to bring `hinge` square to the limb's bend."""
    normal = np.cross(upper, lower)
    seen = (normal * hinge).sum(axis=-1) + 1j * (normal * np.cross(upper, hinge)).sum(axis=-1)
    direction = seen / np.maximum(np.abs(seen), 1e-9)
    # A nearly straight limb shows no plane, and one a little past straight shows the wrong one.
    least = 0.05 + 0.3 * smoothstep(0.3 - direction.real)
    trust = smoothstep((np.abs(seen) - least) / 0.2)
    nearby = gaussian(trust * direction, 0.2 * fps) + 0.1
    guess = nearby / np.maximum(np.abs(nearby), 1e-9)
    return np.asarray(np.angle(guess) + trust * np.angle(direction / guess))


def _solve_foot(world: Array, offsets: Array, joints: Array, side: str) -> None:
    """A foot rolls with its shin, except near the floor, where its sole lies level."""
    ankle, ball = JOINT[f"{side}_ankle"], JOINT[f"{side}_foot"]
    along = rot.unit(joints[:, ball] - joints[:, ankle])
    carried = _swung(world[:, ankle], offsets[ball], along)[:, :, 0]
    level = np.cross(_Y, along)
    agreement = smoothstep(2 * (level * carried).sum(axis=-1) - 0.5)
    low = 1 - smoothstep(joints[:, ball, 1] / 0.15 - 0.4)
    left = carried + (low * agreement)[:, None] * (rot.unit(level) - carried)
    world[:, ankle] = world[:, ball] = _aimed(offsets[ball], along, left)
