"""Two-bone inverse kinematics for arms and legs, on all frames at once."""

from dataclasses import replace

import numpy as np

from . import rotations as rot
from .clip import Motion
from .rotations import Array
from .skeleton import JOINT, PARENTS

# The axis about which each limb's middle joint bends, at rest, by the joint that ends the limb.
HINGES = {
    "left_ankle": (1.0, 0.0, 0.0),
    "right_ankle": (1.0, 0.0, 0.0),
    "left_wrist": (0.0, -1.0, 0.0),
    "right_wrist": (0.0, 1.0, 0.0),
}

# The last hundredth of a limb's length costs 16 degrees of bend: that is where knees pop.
_EASY_SHARE = 0.99


def limb(end: str) -> tuple[int, int, int]:
    """The three joints of the arm or leg that ends in this wrist or ankle."""
    middle = PARENTS[JOINT[end]]
    return PARENTS[middle], middle, JOINT[end]


def easy_reach(start: Array, middle: Array, end: Array) -> Array:
    """The distance up to which `two_bone` meets a target exactly."""
    length = rot.length(middle - start) + rot.length(end - middle)
    return np.asarray(np.maximum(_EASY_SHARE * length, rot.length(end - start)))


def two_bone(
    start: Array, middle: Array, end: Array, target: Array, hinge: Array, *, exact: bool = False
) -> tuple[Array, Array]:
    """The world-space turns of the upper and lower bone that take `end` to `target`.

    `hinge` is the unit axis about which a straight limb bends. Past `easy_reach` the limb
    straightens ever more slowly and falls short, unless it is to be `exact`.
    """
    upper, lower = middle - start, end - middle
    wanted, length = rot.length(target - start), rot.length(upper) + rot.length(lower)
    easy = length if exact else easy_reach(start, middle, end)
    slack = np.maximum(length - easy, 1e-9)
    distance = np.minimum(wanted, easy) + slack * np.tanh(np.maximum(wanted - easy, 0) / slack)

    # A bent limb keeps its own plane; a nearly straight one has none, and uses the hinge.
    axis = rot.unit(rot.cross(rot.unit(upper), rot.unit(lower)) + 0.25 * hinge)
    along = _dot(upper, axis) * _dot(lower, axis)
    cosine: Array = _dot(upper, lower) - along
    sine: Array = _dot(rot.cross(upper, lower), axis)
    needed = (distance**2 - _dot(upper, upper) - _dot(lower, lower)) / 2 - along
    bend = np.arctan2(sine, cosine)
    new_bend = np.arccos(np.clip(needed / np.maximum(np.hypot(cosine, sine), 1e-12), -1, 1))
    # A limb locked slightly backwards stays so until it really has to bend.
    backwards = np.maximum(-bend, 0)
    new_bend -= 2 * backwards * np.exp(-(((new_bend - backwards) / 0.1) ** 2))

    bending = rot.from_rotation_vector(axis * (new_bend - bend)[..., None])
    swing = rot.between(upper + rot.rotate(bending, lower), target - start)
    return swing, swing @ bending


def reach(
    motion: Motion, end: str, targets: Array, *, end_rotations: Array | None = None
) -> Motion:
    """Take a wrist or ankle to (frames, 3) targets. By default it keeps its world rotation."""
    rotations = motion.rotations.copy()
    solve_limb(rotations, motion.world_rotations, motion.joints, end, targets, end_rotations)
    return replace(motion, rotations=rotations)


def solve_limb(
    local: Array,
    world: Array,
    joints: Array,
    end: str,
    targets: Array,
    end_rotations: Array | None = None,
    *,
    exact: bool = False,
) -> None:
    """`reach` on arrays, so that several limbs share one pose. It writes into `local`."""
    first, middle, last = limb(end)
    hinge = world[:, first] @ HINGES[end]
    turns = two_bone(
        joints[:, first], joints[:, middle], joints[:, last], targets, hinge, exact=exact
    )
    upper, lower = turns[0] @ world[:, first], turns[1] @ world[:, middle]
    local[:, first] = rot.inverse(world[:, PARENTS[first]]) @ upper
    local[:, middle] = rot.inverse(upper) @ lower
    local[:, last] = rot.inverse(lower) @ (
        world[:, last] if end_rotations is None else end_rotations
    )


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", first, second))
