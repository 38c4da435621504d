"""Making a clip fit to learn from: real travel, planted feet and an upright posture."""

from dataclasses import replace

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.contacts import clearances, foot_contacts
from ..motion.legs import Legs, solve_legs
from ..motion.planting import plant_feet
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT
from ..motion.smoothing import gaussian
from ..motion.spans import envelope, smoothstep

# Metres, seconds and radians, on the standard skeleton.
_ON_FLOOR = 0.025
_FLESH = 0.08  # from a joint of the trunk or a limb to the skin
_STRIDE = 0.3
_MOST_SPEED_CHANGE = 0.6
_STRAIGHT = np.radians(6)
_CROUCHED = np.radians((26, 34))
_WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]


def prepare_clip(motion: Motion, in_place: bool) -> Motion:
    """The clip as training should see it. `in_place` marks one that was made without its travel."""
    if len(motion) < 3:
        return motion
    motion = with_travel(motion) if in_place else _with_speed_of_steps(motion)
    return _straightened(plant_feet(motion, _bearing_contacts(motion)))


def _foot_heights(motion: Motion) -> Array:
    return clearances(motion.joints[:, FEET], motion.world_rotations[:, FEET[::2]], FOOT_HEIGHTS)


def _velocities(points: Array, fps: float) -> Array:
    return np.asarray(np.diff(points, axis=0) * (fps, 0, fps))


def _trunk_upright(motion: Motion) -> Array:
    """The cosine of the trunk's angle from the vertical."""
    return np.asarray(rot.unit(motion.joints[:, JOINT["neck"]] - motion.root)[:, 1])


def _slide(velocities: Array, heights: Array, fps: float) -> tuple[Array, Array]:
    """The smoothed velocity of the points that are on the floor, and how much of them there is."""
    heights = np.maximum(heights[1:], heights[:-1])
    lowest = heights.min(axis=1, keepdims=True)
    support = np.exp(-(((heights - lowest) / 0.015) ** 2) - (np.maximum(lowest, 0) / 0.05) ** 2)
    support /= np.maximum(support.sum(axis=1, keepdims=True), 1)
    weights = support
    for _ in range(4):
        total = gaussian(weights.sum(axis=1), _STRIDE * fps)[:, None]
        slide = gaussian((velocities * weights[..., None]).sum(axis=1), _STRIDE * fps)
        slide /= total + 1e-3
        # A foot that brushes the floor as it swings disagrees with the others, and loses its say.
        weights = support / (1 + (rot.length(velocities - slide[:, None]) / 0.5) ** 2)
    return slide, gaussian(support.sum(axis=1), _STRIDE * fps)


def _faster(motion: Motion, velocity: Array) -> Motion:
    root = motion.root.copy()
    root[1:] += np.cumsum(velocity, axis=0) / motion.fps
    return replace(motion, root=root)


def with_travel(motion: Motion) -> Motion:
    """Move the body so that whatever it rests on stays put. With no support, it stays."""
    heights = motion.joints[..., 1] - _FLESH
    heights[:, FEET] = _foot_heights(motion)
    # A rolling body touches the floor under its joints, and that point is what stands still.
    world = motion.world_rotations
    spin = rot.to_rotation_vector(world[1:] @ rot.inverse(world[:-1])) * motion.fps
    spin[:, FEET] = 0
    velocities = _velocities(motion.joints, motion.fps) + np.cross(spin, (0, -_FLESH, 0))
    slide, support = _slide(velocities, heights, motion.fps)
    return _faster(motion, -slide) if support.mean() > 0.05 else motion


def _with_speed_of_steps(motion: Motion) -> Motion:
    """Speed up or slow down the travel, along its own path, until it matches the steps."""
    fps = motion.fps
    heights = _foot_heights(motion)
    # The feet of someone who falls, crawls or lies bear little, and may well be dragged.
    heights[(_trunk_upright(motion) < 0.5) | (motion.root[:, 1] < 0.45)] = 1
    slide, _ = _slide(_velocities(motion.joints[:, FEET], fps), heights, fps)
    travel = gaussian(_velocities(motion.root, fps), 0.1 * fps)
    excess = (slide * travel).sum(axis=1) / ((travel**2).sum(axis=1) + 0.1**2)
    return _faster(motion, -travel * excess.clip(-_MOST_SPEED_CHANGE, _MOST_SPEED_CHANGE)[:, None])


def _bearing_contacts(motion: Motion) -> Array:
    """The contacts, and where there are none, the stillest foot joint that is on the floor."""
    contacts, heights = foot_contacts(motion), _foot_heights(motion)
    speeds = rot.length(_velocities(motion.joints[:, FEET], motion.fps))
    speeds[np.maximum(heights[1:], heights[:-1]) > _ON_FLOOR] = np.inf
    unsupported = ~(contacts[1:] & contacts[:-1]).any(axis=1) & (motion.root[1:, 1] > 0.45)
    held = (speeds == speeds.min(axis=1, keepdims=True)) & (speeds < np.inf) & unsupported[:, None]
    contacts[1:] |= held
    contacts[:-1] |= held
    return contacts


def _straightened(motion: Motion) -> Motion:
    """Raise the pelvis over unmoved feet, where the knees of plain standing or walking sag."""
    legs, fps = Legs.of(motion), motion.fps
    ankles, heights = motion.joints[:, FEET[::2]], _foot_heights(motion)
    down = heights.reshape(-1, 2, 2).min(axis=2) < _ON_FLOOR
    straightest = _least_nearby(np.where(down, legs.bend, 1).min(axis=1), 0.5 * fps)
    narrowest = _least_nearby(rot.length(ankles[:, 0] - ankles[:, 1]), 0.5 * fps)
    hands = motion.joints[:, _WRISTS, 1].max(axis=1) - motion.joints[:, JOINT["spine2"], 1]
    guard = smoothstep(gaussian(hands, 0.5 * fps) / 0.1)
    plain = (
        (1 - smoothstep((straightest - _CROUCHED[0]) / np.ptp(_CROUCHED)))
        # Feet that stay wide apart are a stance, and so are nearer ones under raised hands.
        * (1 - smoothstep((narrowest - 0.36 + 0.14 * guard) / 0.08))
        * smoothstep((_trunk_upright(motion) - 0.85) / 0.08)
        * smoothstep((motion.root[:, 1] - 0.75) / 0.08)
        # Runs and jumps leave the floor.
        * _least_nearby(down.any(axis=1).astype(float), 0.3 * fps)
    )
    sag = gaussian(np.maximum(straightest - _STRAIGHT, 0) * plain, 0.15 * fps)[:, None]
    wanted = np.maximum(legs.bend - sag, np.minimum(legs.bend, _STRAIGHT) * 0.7)
    # Ankles above the hips, as in a roll or a fall, must not lift the body over them.
    room = legs.headroom(ankles, legs.extension_at(wanted)) * (ankles[..., 1] < legs.hips[..., 1])
    rise = np.maximum(_least_nearby(room.min(axis=1), 0.05 * fps), 0)
    local = solve_legs(motion, rise, ankles, motion.world_rotations[:, FEET[::2]])
    return replace(motion, root=motion.root + np.outer(rise, (0, 1, 0)), rotations=local)


def _least_nearby(values: Array, radius: float) -> Array:
    return -envelope(-values, radius)
