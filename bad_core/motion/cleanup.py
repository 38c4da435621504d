"""The polish that every generated clip gets."""

from dataclasses import replace

import numpy as np

from . import collisions
from . import rotations as rot
from .clip import Motion
from .contacts import foot_contacts, leg_scale
from .planting import plant_feet
from .rotations import Array
from .skeleton import FEET
from .smoothing import gaussian
from .spans import soft_limited

_BUZZ_SECONDS = 0.035
_DRIFT_SECONDS = 0.25
_DRIFT_SPEED = 0.05  # metres a second; much faster than this is travel


def clean(motion: Motion) -> Motion:
    """The clip with no buzz, planted feet, nothing under the floor and no hand in the body."""
    motion = collisions.body_above_floor(without_buzz(motion))
    contacts = foot_contacts(motion)
    motion = plant_feet(without_drift(motion, contacts), contacts)
    motion = collisions.hands_out_of_body(motion)
    # Both of those may have lowered a knee or an elbow.
    return collisions.hands_above_floor(collisions.body_above_floor(motion))


def without_drift(motion: Motion, contacts: Array) -> Motion:
    """Stop a figure from creeping over the floor while it stands on both feet."""
    if len(motion) < 2:
        return motion
    held = contacts[1:] & contacts[:-1]
    standing = held.reshape(-1, 2, 2).any(axis=2).all(axis=1)
    steps = np.diff(motion.joints[:, FEET], axis=0) * (1, 0, 1)
    shares = held * standing[:, None] / np.maximum(held.sum(axis=1, keepdims=True), 1)
    creep = gaussian((steps * shares[..., None]).sum(axis=1), _DRIFT_SECONDS * motion.fps)
    creep = soft_limited(creep, _DRIFT_SPEED * leg_scale(motion) / motion.fps)
    root = motion.root.copy()
    root[1:] -= np.cumsum(creep, axis=0)
    return replace(motion, root=root)


def without_buzz(motion: Motion) -> Motion:
    """Take out what shakes faster than a body moves, and leave strikes and landings sharp."""
    if len(motion) < 3:
        return motion
    values = np.hstack([motion.root, rot.to_6d(motion.world_rotations).reshape(len(motion), -1)])
    sigma = _BUZZ_SECONDS * motion.fps
    margin = int(8 * sigma) + 1
    # Mirrored through the end points, the clip keeps its first and last pose and speed.
    padded = np.pad(values, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    # Filtering twice leaves only the fastest part of what one blur would remove.
    buzz = padded - gaussian(padded, sigma)
    buzz -= gaussian(buzz, sigma)
    values -= buzz[margin:-margin]
    world = rot.from_6d(values[:, 3:].reshape(len(motion), -1, 6))
    return Motion.from_world(values[:, :3], world, motion.fps, motion.offsets)
