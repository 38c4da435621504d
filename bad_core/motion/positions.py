"""Natural rotations from joint positions alone, in closed form."""

import numpy as np

from . import rotations as rot
from .clip import FPS, Motion
from .ik import HINGES, limb
from .rotations import Array
from .skeleton import JOINT, JOINT_COUNT, OFFSETS, PARENTS, SMPL_OFFSETS
from .smoothing import gaussian
from .spans import smoothstep

_X, _Y, _Z = np.eye(3)
_CHEST = JOINT["spine3"]
_TRUNK = [
    JOINT[name]
    for name in ("pelvis", "spine1", "spine2", "spine3", "neck", "left_collar", "right_collar")
]
# The joints with a left, a right and a middle child, and the mix of those that points up.
_HUBS = {
    0: (("left_hip", "right_hip", "spine1"), (-0.5, -0.5, 1.0)),
    _CHEST: (("left_collar", "right_collar", "neck"), (0.5, 0.5, 1.0)),
}
# How much of the chest's twist against the hips these bones take.
_TWIST_SHARES = {JOINT["spine1"]: 0.35, JOINT["spine2"]: 0.7, JOINT["neck"]: 1.0}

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

    placed = _solve_trunk(world, offsets, joints)
    for end in HINGES:
        _solve_limb(world, offsets, placed, end, fps)
    for side in ("left", "right"):
        _solve_foot(world, offsets, joints, side)
    return Motion.from_world(joints[:, 0].copy(), world, fps, offsets)


def _nearest_rest_pose(lengths: Array) -> Array:
    """Skeletons differ in how the spine and neck lie at rest; bone lengths tell which this is."""

    def misfit(rest: Array) -> float:
        return float(np.log((lengths[1:] + 1e-6) / np.linalg.norm(rest[1:], axis=-1)).std())

    return np.asarray(min((OFFSETS, SMPL_OFFSETS), key=misfit))


def _frame(along: Array, side: Array) -> Array:
    """Axes whose first runs `along`, and whose second is as near to `side` as it can be."""
    along, side = np.broadcast_arrays(along, side)
    # The tiny terms keep the axes whole where joints coincide.
    return rot.from_6d(np.concatenate([along + 1e-9 * _Y, side + 1e-7 * (_X + _Z)], axis=-1))


def _aim(rest: Array, along: Array, side: Array) -> Array:
    """The rotation that points a bone `along`, with its left as near to `side` as it can be."""
    return np.asarray(_frame(along, side) @ _frame(rest, _X).T)


def _solve_trunk(world: Array, offsets: Array, joints: Array) -> Array:
    """Fill in all but the limbs, and return the positions with the trunk's as they come out."""
    hubs = {hub: _fit_hub(offsets, joints, hub) for hub in _HUBS}
    hips, chest = (frame[:, :, 0] for frame in hubs.values())
    placed = joints.copy()
    # Each bone aims from where the fixed lengths put it, so that errors do not add up.
    for joint in _TRUNK:
        children = [child for child, parent in enumerate(PARENTS) if parent == joint]
        spokes, rest = joints[:, children] - placed[:, joint, None], offsets[children]
        if joint in hubs:
            world[:, joint] = _best_fit(rest, spokes, hubs[joint])
        elif joint in _TWIST_SHARES:
            side = hips + _TWIST_SHARES[joint] * (chest - hips)
            world[:, joint] = _aim(rest[0], spokes[:, 0], side)
        else:
            world[:, joint] = _swing(world[:, _CHEST], rest[0], spokes[:, 0])
        placed[:, children] = placed[:, joint, None] + rest @ rot.inverse(world[:, joint])
    world[:, JOINT["head"]] = world[:, JOINT["neck"]]
    return placed


def _fit_hub(offsets: Array, joints: Array, hub: int) -> Array:
    """The rough rotations of a joint with three children, whose `offsets` it measures."""
    names, rise = _HUBS[hub]
    children = [JOINT[name] for name in names]
    spokes = joints[:, children] - joints[:, hub, None]
    frames = _hub_frame(spokes, rise) @ _hub_frame(offsets[children], rise).T
    offsets[children] = np.median(spokes @ frames, axis=0)
    return np.asarray(frames)


def _best_fit(rest: Array, spokes: Array, rough: Array) -> Array:
    """The rotations that lay rest offsets nearest to the spokes: one least-squares step."""
    torque: Array = rot.cross(rest, spokes @ rough).sum(axis=1)
    inertia = ((rest**2).sum() + 1e-9) * np.eye(3) - rest.T @ rest
    return np.asarray(rough @ rot.from_rotation_vector(torque @ np.linalg.inv(inertia)))


def _hub_frame(spokes: Array, rise: tuple[float, float, float]) -> Array:
    """Axes from a left, a right and a middle bone; `rise` weighs them into an upward line."""
    return _frame(spokes[..., 0, :] - spokes[..., 1, :], np.asarray(rise) @ spokes)


def _swing(parent: Array, rest: Array, along: Array) -> Array:
    """The parent's rotation, turned the shortest way until the bone points `along`."""
    return np.asarray(rot.between(parent @ rest + 1e-9 * _Y, along + 1e-9 * _Y) @ parent)


def _solve_limb(world: Array, offsets: Array, joints: Array, end: str, fps: float) -> None:
    first, middle, last = limb(end)
    upper = rot.unit(joints[:, middle] - joints[:, first])
    lower = rot.unit(joints[:, last] - joints[:, first] - upper * np.linalg.norm(offsets[middle]))
    mid_range = np.array(_MID_RANGE[end])
    untwisted = _swing(world[:, PARENTS[first]], mid_range, upper)
    untwisted = untwisted @ rot.between(offsets[middle], mid_range)

    twist = _twist(untwisted @ HINGES[end], upper, lower, fps)
    world[:, first] = rot.from_rotation_vector(upper * twist[:, None]) @ untwisted
    world[:, middle] = world[:, last] = _swing(world[:, first], offsets[last], lower)


def _twist(hinge: Array, upper: Array, lower: Array, fps: float) -> Array:
    """How far the upper bone turns about itself to bring `hinge` square to the limb's bend."""
    normal = rot.cross(upper, lower)
    seen = (normal * hinge).sum(axis=-1) + 1j * (normal * rot.cross(upper, hinge)).sum(axis=-1)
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
    carried = _swing(world[:, ankle], offsets[ball], along)[:, :, 0]
    level = rot.cross(_Y, along)
    agreement = smoothstep(2 * (level * carried).sum(axis=-1) - 0.5)
    low = 1 - smoothstep(joints[:, ball, 1] / 0.15 - 0.4)
    left = carried + (low * agreement)[:, None] * (rot.unit(level) - carried)
    world[:, ankle] = world[:, ball] = _aim(offsets[ball], along, left)
