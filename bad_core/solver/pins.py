"""Choosing where to stand for pins."""

from dataclasses import replace

import numpy as np

from ..motion.clip import Motion
from ..motion.ground import bearing, rotate_on_ground
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..motion.spans import distance_to
from .route import WORTH_FACING
from .timeline import Timeline

# In seconds and metres.
_STAND_EVERY = 0.5
_COMFORT = 0.3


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
