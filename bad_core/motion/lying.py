"""Bringing a body that lies, falls or rolls down onto the floor."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import rotations as rot
from .clip import Motion
from .rotations import Array
from .skeleton import ANCESTRY, JOINT, PARENTS, joint_positions, local_rotations
from .smoothing import gaussian
from .spans import envelope, runs, smoothstep

# For our own figure, in metres and seconds.
_TRUNK = [JOINT["pelvis"], JOINT["spine3"]]
_HALF_TRUNK = (0.105, 0.16)  # front to back, and side to side
_MOST_HOVER = (0.14, 0.18)  # a higher trunk is propped up on purpose
_RISEN = 0.32
_RESTING = 0.8  # the low point of a push-up is over sooner
_CALMING = 0.3
_QUIVER = (0.025, 0.06)  # a joint that strays farther from its mean place is moving on purpose
_LIMBS = {"head": 0.08} | {
    f"{side}_{joint}": thickness
    for side in ("left", "right")
    for joint, thickness in (
        ("shoulder", 0.055), ("elbow", 0.035), ("wrist", 0.025),
        ("knee", 0.05), ("ankle", 0.04), ("foot", 0.02),
    )
}  # fmt: skip
_ARMS = [name.endswith(("elbow", "wrist")) for name in _LIMBS]


def lay_on_floor(motion: Motion) -> Motion:
    """Lower a lying trunk until it rests, and the whole of a low body that nothing holds up."""
    scale, fps = motion.leg_scale, motion.fps
    on_side = motion.world_rotations[:, _TRUNK, 1, 0] ** 2
    trunk = motion.joints[:, _TRUNK, 1] / scale - np.interp(on_side, (0, 1), _HALF_TRUNK)
    if len(motion) < 3 or trunk.min() > 0.4:
        return motion
    gaps = motion.joints[:, [JOINT[name] for name in _LIMBS], 1] / scale - list(_LIMBS.values())
    gap = np.minimum(gaps.min(axis=1), trunk.min(axis=1)).clip(0)
    # A swimmer is far higher than the model's error, and so is a body in a leap.
    low = _under(trunk.min(axis=1), 0.25, 0.38) * _under(gap, 0.2, 0.28)
    drops = np.tile((gap * low)[:, None], 2)
    # Face down, a chest that is off the floor rests on the arms.
    face_down = smoothstep(-2.5 * motion.world_rotations[:, _TRUNK[1], 1, 2] - 1)
    unpropped = np.minimum(gaps[:, _ARMS].min(axis=1), trunk[:, 1]).clip(0) * face_down * low
    drops = np.maximum(drops, np.minimum(np.outer(unpropped, (0.6, 1)), trunk))
    heights = (trunk - drops).max(axis=1)
    lying = _under(_stays_under(heights, fps), *_MOST_HOVER)
    # A body that rests goes on resting until it gets up, or its breathing would lift it.
    for start, end in runs(heights < _RISEN):
        lying[start:end] = lying[start:end].max() * _under(
            heights[start:end], _MOST_HOVER[1], _RISEN
        )
    # Only the hover is taken away, and not what the trunk does above it.
    hover = np.column_stack([-envelope(-gap, 0.3 * fps) for gap in (trunk - drops).T])
    drops += hover.clip(0) * gaussian(lying, 0.1 * fps)[:, None]
    drops = gaussian(drops, 0.06 * fps) * scale

    spine = motion.joints[:, _TRUNK[1]] - motion.root
    tilt = rot.between(spine, spine - np.outer(drops[:, 1] - drops[:, 0], (0, 1, 0)))
    # The legs are not tilted with the trunk.
    world = motion.world_rotations.copy()
    upper = ANCESTRY[:, JOINT["spine1"]] > 0
    upper[0] = True
    world[:, upper] = tilt[:, None] @ world[:, upper]
    root = motion.root - np.outer(drops[:, 0], (0, 1, 0))
    down = _under((trunk - drops / scale).max(axis=1), 0.25, 0.5)
    return _calm(_raise_limbs(motion, root, world, down), lying)


def _calm(motion: Motion, lying: Array) -> Motion:
    """Take the tokens' quiver out of a body that lies at rest. Breathing is slow, and stays."""
    if not lying.any():
        return motion
    sigma, world = _CALMING * motion.fps, rot.to_6d(motion.world_rotations)
    stray = rot.length(motion.joints - gaussian(motion.joints, sigma)).max(axis=1)
    share = gaussian(lying * _under(stray / motion.leg_scale, *_QUIVER), sigma / 3)
    root = motion.root + share[:, None] * (gaussian(motion.root, sigma) - motion.root)
    world += share[:, None, None] * (gaussian(world, sigma) - world)
    return replace(motion, root=root, rotations=local_rotations(rot.from_6d(world)))


def _under(values: Array, wholly: float, not_at_all: float) -> Array:
    return 1 - smoothstep((values - wholly) / (not_at_all - wholly))


def _stays_under(heights: Array, fps: float) -> Array:
    """The greatest height in the time before each frame, or in that after it if that is less."""
    count = max(round(_RESTING * fps), 1)
    padded = np.pad(heights, count, mode="reflect" if len(heights) > count else "edge")
    peaks = sliding_window_view(padded, count + 1).max(axis=-1)
    return np.asarray(np.minimum(peaks[: len(heights)], peaks[count:]))


def _raise_limbs(motion: Motion, root: Array, world: Array, share: Array) -> Motion:
    """Swing each bone up out of the floor, so that one low elbow does not lift the whole body."""
    joints = joint_positions(root, world, motion.offsets)
    for name, thickness in _LIMBS.items():
        joint = JOINT[name]
        parent = PARENTS[joint]
        bone = world[:, parent] @ motion.offsets[joint]
        depth = np.maximum(thickness * motion.leg_scale - joints[:, joint, 1], 0) * share
        depth = envelope(depth, 0.1 * motion.fps)
        # A bone that points straight down is a prop, and has no way to swing.
        length, flat = rot.length(bone), rot.length(bone[:, ::2])
        rise = np.clip(bone[:, 1] + depth * smoothstep(2 * flat / length - 0.4), -length, length)
        aim = rot.unit(bone * (1, 0, 1)) * np.sqrt(length**2 - rise**2)[:, None]
        aim[:, 1] = rise
        world[:, parent] = rot.between(bone, aim) @ world[:, parent]
        joints[:, ANCESTRY[:, joint] > 0] += (aim - bone)[:, None]
    return replace(motion, root=root, rotations=local_rotations(world))
