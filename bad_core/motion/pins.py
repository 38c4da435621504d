"""Taking hands and feet to their pins, on any skeleton."""

from dataclasses import dataclass, replace

import numpy as np

from . import ik
from . import rotations as rot
from .clip import Motion
from .contacts import foot_contacts
from .rotations import Array
from .skeleton import FEET, JOINT, JOINT_NAMES, PARENTS
from .spans import distance_to, fill_gaps, neighbours, smoothstep

_FADE = 0.5  # seconds
_SPINE = [JOINT["spine1"], JOINT["spine2"], JOINT["spine3"]]


@dataclass(frozen=True, eq=False)
class Pins:
    targets: dict[str, Array]
    """(frames, 3) for each pinned joint; NaN where it is not held."""
    fps: float
    free: Array
    """(22,) the joints that may move."""
    fixed: Array
    """(frames,) where nothing may."""
    placed: Array
    """(frames,) where the pelvis may only rise or sink."""


def limb_of(joint: str) -> tuple[int, int, int]:
    """The shoulder, elbow and wrist, or the hip, knee and ankle, that carry a hand or foot."""
    return ik.limb(joint.replace("foot", "ankle"))


def hold_pins(motion: Motion, pins: Pins) -> Motion:
    """`motion` with its pins met: by leaning and moving the hips where the limb is too short."""
    hands = [name for name in pins.targets if name.endswith("wrist")]
    for _ in range(2):
        for name in hands:
            motion = _lean(motion, pins, name)
    if pins.free[0] and pins.free[FEET].all():
        motion = _shift_pelvis(motion, pins)
    for name in pins.targets:
        end = limb_of(name)[2]
        misses = pins.targets[name] - motion.joints[:, JOINT[name]]
        if name not in hands:
            misses = _through_contacts(misses, motion, FEET.index(end))
        targets = motion.joints[:, end] + _ease(misses, pins)
        motion = ik.reach(motion, JOINT_NAMES[end], targets)
    return motion


def _ease(values: Array, pins: Pins) -> Array:
    """Corrections that are NaN where nothing is pinned, faded out there and zero on set poses."""
    known = ~np.isnan(values[:, 0]) | pins.fixed
    values = np.where(pins.fixed[:, None], 0, np.nan_to_num(values))
    return fill_gaps(values, known, _FADE * pins.fps, _FADE / 2 * pins.fps)


def _shortfall(motion: Motion, name: str, pin: Array) -> Array:
    """(frames, 3) how far the shoulder or hip must move for the limb to reach; NaN if unpinned."""
    start, middle, end = (motion.joints[:, joint] for joint in limb_of(name))
    way = pin - motion.joints[:, JOINT[name]] + end - start
    excess = np.linalg.norm(way, axis=1) - ik.easy_reach(start, middle, end)
    return np.asarray(rot.unit(way) * np.maximum(excess, 0)[:, None])


def _lean(motion: Motion, pins: Pins, hand: str) -> Motion:
    """Bend the spine, a share at each joint, towards a pin that is past the arm's reach."""
    spine = [joint for joint in _SPINE if pins.free[joint]]
    shortfall = _shortfall(motion, hand, pins.targets[hand])
    if not spine or not np.nan_to_num(shortfall).any():
        return motion
    rotations = motion.rotations.copy()
    levers = motion.joints[:, limb_of(hand)[0], None] - motion.joints[:, spine]
    axes = rot.cross(levers, shortfall[:, None]) / (levers**2).sum(axis=(1, 2))[:, None, None]
    for place, joint in enumerate(spine):
        bend = _ease(np.clip(axes[:, place], -0.3, 0.3), pins)
        local = rot.rotate(rot.inverse(motion.world_rotations[:, PARENTS[joint]]), bend)
        rotations[:, joint] = rot.from_rotation_vector(local) @ rotations[:, joint]
    return replace(motion, rotations=rotations)


def _shift_pelvis(motion: Motion, pins: Pins) -> Motion:
    """Move the pelvis until every pin is in reach, and leave the feet where they are."""
    moved = motion
    # The marks that the request set stay exact: on those the pelvis may only rise or sink.
    freedom = np.ones((len(motion), 3))
    placed = distance_to(pins.placed)
    freedom[:, ::2] = smoothstep(placed / (_FADE / 2 * motion.fps))[:, None]
    for _ in range(6):
        for name, pin in pins.targets.items():
            shortfall = _shortfall(moved, name, pin)
            if np.abs(np.nan_to_num(shortfall)).max() > 1e-4:
                moved = replace(moved, root=moved.root + _ease(shortfall, pins) * freedom)
    if moved is not motion:
        for ankle in FEET[::2]:
            moved = ik.reach(moved, JOINT_NAMES[ankle], motion.joints[:, ankle])
    return moved


def _through_contacts(misses: Array, motion: Motion, foot: int) -> Array:
    """Hold a foot's correction for as long as it is down, so that it changes only in the air."""
    held = ~np.isnan(misses[:, 0])
    down = foot_contacts(motion)[:, foot : foot + 2].any(axis=1)
    run = np.cumsum(~(held | down))
    misses = misses.copy()
    for side in neighbours(held):
        edge = side.clip(0, len(held) - 1).astype(int)
        joined = down & held[edge] & (run[edge] == run) & np.isnan(misses[:, 0])
        misses[joined] = misses[edge[joined]]
    misses[down & np.isnan(misses[:, 0])] = 0
    return misses
