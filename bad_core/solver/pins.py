"""Pins: choosing where to stand for them, and taking the hand or foot the last of the way."""

from dataclasses import replace

import numpy as np

from ..motion import ik
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.contacts import foot_contacts
from ..motion.ground import bearing, rotate_on_ground
from ..motion.rotations import Array
from ..motion.skeleton import FEET, JOINT, JOINT_NAMES, PARENTS
from ..motion.spans import distance_to, fill_gaps, neighbours, smoothstep
from .route import WORTH_FACING
from .timeline import Timeline

# In seconds and metres.
_FADE = 0.5
_STAND_EVERY = 0.5
_COMFORT = 0.3
_SPINE = [JOINT["spine1"], JOINT["spine2"], JOINT["spine3"]]


def limb_of(joint: str) -> tuple[int, int, int]:
    """The shoulder, elbow and wrist, or the hip, knee and ankle, that carry a hand or foot."""
    return ik.limb(joint.replace("foot", "ankle"))


def add_stands(timeline: Timeline, draft: Motion) -> Timeline:
    """The timeline with marks from which its pins are in easy reach.

    `draft` is already over the other marks. The body stays where the draft has it if that will do.
    """
    ground, heading = timeline.ground.copy(), timeline.heading.copy()
    placed = ~np.isnan(ground[:, 0]) | timeline.on_path
    held = np.any([~np.isnan(pin[:, 0]) for pin in timeline.pins.values()], axis=0)
    frames, every = np.arange(len(held)), max(round(_STAND_EVERY * timeline.fps), 1)
    is_edge = distance_to(np.pad(~held, 1, constant_values=True))[1:-1] == 1
    due = is_edge | ((frames % every == 0) & (distance_to(is_edge) > every / 2))
    for frame in np.flatnonzero(held & due & (distance_to(placed) > every)):
        earlier = np.flatnonzero(~np.isnan(ground[:frame, 0]))
        previous = earlier[-1] if len(earlier) else frame
        ground[frame], heading[frame] = _stand(timeline, draft, ground, heading, previous, frame)
    return replace(timeline, ground=ground, heading=heading)


def _stand(
    timeline: Timeline, draft: Motion, ground: Array, heading: Array, previous: int, frame: int
) -> tuple[Array, float]:
    """Where to stand and face on one pinned frame, coming from the mark before it."""
    pins = {name: pin[frame] for name, pin in timeline.pins.items() if not np.isnan(pin[frame, 0])}
    drafted = draft.root[[previous, frame], ::2]
    origin = drafted[0] if previous == frame else ground[previous]
    turn = np.nan_to_num(heading[previous] - draft.heading[previous])
    place, facing = (
        origin + rotate_on_ground(drafted[1] - drafted[0], turn),
        draft.heading[frame] + turn,
    )
    limbs = {name: draft.joints[frame, JOINT[name], ::2] - drafted[1] for name in pins}
    misses = [
        pins[name][::2] - place - rotate_on_ground(limb, turn) for name, limb in limbs.items()
    ]
    if np.linalg.norm(misses, axis=1).max() < _COMFORT / 2:
        return place, facing

    if all(not np.isnan(timeline.pins[name][previous, 0]) for name in pins):
        place, facing = origin, draft.heading[previous] + turn
    else:
        way = np.mean(list(pins.values()), axis=0)[::2] - origin
        if np.linalg.norm(way) > 1.5 * WORTH_FACING:
            leg = draft[previous : frame + 1]
            ahead = rotate_on_ground(np.diff(leg.root[:, ::2], axis=0), -leg.heading[1:])[
                :, 1
            ].sum()
            facing = float(bearing(-way if ahead < -WORTH_FACING else way))
    spots = [pin[::2] - rotate_on_ground(_comfortable(name), facing) for name, pin in pins.items()]
    away = place - np.mean(spots, axis=0)
    distance = np.linalg.norm(away)
    if distance > _COMFORT:
        place = place - away * (1 - _COMFORT / 3 / distance)
    return place, facing


def _comfortable(joint: str) -> Array:
    """Where a hand or foot is most at ease: to its own side of the pelvis, and ahead."""
    side = 1 if joint.startswith("left") else -1
    return np.array([0.2 * side, 0.3] if joint.endswith("wrist") else [0.1 * side, 0.1])


def hold_pins(motion: Motion, timeline: Timeline) -> Motion:
    """`motion` with its pins met: by leaning and moving the hips where the limb is too short."""
    hands = [name for name in timeline.pins if name.endswith("wrist")]
    for _ in range(2):
        for name in hands:
            motion = _lean(motion, timeline, name)
    if timeline.chosen[0] and timeline.chosen[FEET].all():
        motion = _shift_pelvis(motion, timeline)
    for name in timeline.pins:
        end = limb_of(name)[2]
        misses = timeline.pins[name] - motion.joints[:, JOINT[name]]
        if name not in hands:
            misses = _through_contacts(misses, motion, FEET.index(end))
        targets = motion.joints[:, end] + _ease(misses, timeline)
        motion = ik.reach(motion, JOINT_NAMES[end], targets)
    return motion


def _ease(values: Array, timeline: Timeline) -> Array:
    """Corrections that are NaN where nothing is pinned, faded out there and zero on set poses."""
    known = ~np.isnan(values[:, 0]) | timeline.posed
    values = np.where(timeline.posed[:, None], 0, np.nan_to_num(values))
    return fill_gaps(values, known, _FADE * timeline.fps, _FADE / 2 * timeline.fps)


def _shortfall(motion: Motion, name: str, pin: Array) -> Array:
    """(frames, 3) how far the shoulder or hip must move for the limb to reach; NaN if unpinned."""
    start, middle, end = (motion.joints[:, joint] for joint in limb_of(name))
    way = pin - motion.joints[:, JOINT[name]] + end - start
    excess = np.linalg.norm(way, axis=1) - ik.easy_reach(start, middle, end)
    return np.asarray(rot.unit(way) * np.maximum(excess, 0)[:, None])


def _lean(motion: Motion, timeline: Timeline, hand: str) -> Motion:
    """Bend the spine, a share at each joint, towards a pin that is past the arm's reach."""
    spine = [joint for joint in _SPINE if timeline.chosen[joint]]
    shortfall = _shortfall(motion, hand, timeline.pins[hand])
    if not spine or not np.nan_to_num(shortfall).any():
        return motion
    rotations = motion.rotations.copy()
    levers = motion.joints[:, limb_of(hand)[0], None] - motion.joints[:, spine]
    axes = np.cross(levers, shortfall[:, None]) / (levers**2).sum(axis=(1, 2))[:, None, None]
    for place, joint in enumerate(spine):
        bend = _ease(np.clip(axes[:, place], -0.3, 0.3), timeline)
        local = rot.rotate(rot.inverse(motion.world_rotations[:, PARENTS[joint]]), bend)
        rotations[:, joint] = rot.from_rotation_vector(local) @ rotations[:, joint]
    return replace(motion, rotations=rotations)


def _shift_pelvis(motion: Motion, timeline: Timeline) -> Motion:
    """Move the pelvis until every pin is in reach, and leave the feet where they are."""
    moved = motion
    # The marks that the request set stay exact: on those the pelvis may only rise or sink.
    freedom = np.ones((len(motion), 3))
    placed = distance_to(~np.isnan(timeline.ground[:, 0]))
    freedom[:, ::2] = smoothstep(placed / (_FADE / 2 * motion.fps))[:, None]
    for _ in range(6):
        for name, pin in timeline.pins.items():
            shortfall = _shortfall(moved, name, pin)
            if np.abs(np.nan_to_num(shortfall)).max() > 1e-4:
                moved = replace(moved, root=moved.root + _ease(shortfall, timeline) * freedom)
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
