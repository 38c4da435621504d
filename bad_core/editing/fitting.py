"""The last centimetres: geometry that makes a generated clip meet its timeline exactly."""

from dataclasses import replace

import numpy as np

from ..motion.blending import meeting, sharpness, without_jolt
from ..motion.clip import Motion
from ..motion.contacts import foot_contacts
from ..motion.planting import plant_feet
from ..motion.skeleton import FEET
from ..motion.spans import distance_to
from .inbetween import calmed
from .pins import pinned
from .timeline import CONTEXT_SECONDS, Timeline
from .warping import warped

# In seconds and metres.
_BLEND = 1.0
_BESIDE = 0.15
_LIFTED = 0.05
_SHARP = 0.9


def fitted(motion: Motion, timeline: Timeline, planned: Timeline, *, plant: bool) -> Motion:
    """`motion` over the `planned` marks, through the set poses, its feet still and pins met."""
    # The clip's own footfalls are read before the corrections make its feet glide.
    contacts, heights = foot_contacts(motion), motion.joints[:, FEET, 1]
    if timeline.chosen[0]:
        motion = warped(motion, planned)
    if timeline.is_in_between:
        motion = calmed(motion, timeline)
        contacts |= foot_contacts(motion)
    motion = _keeping(motion, timeline)
    if timeline.posed.any():
        motion = meeting(motion, timeline.base, timeline.posed, _BLEND)
        motion = seamless(motion, timeline, _SHARP / 2)
        contacts &= motion.joints[:, FEET, 1] < heights + _LIFTED
        beside = distance_to(timeline.posed) <= _BESIDE * motion.fps
        contacts[beside] = foot_contacts(motion)[beside]
    if plant and timeline.chosen[FEET].any():
        motion = _keeping(plant_feet(motion, contacts, weight=1.0 - timeline.posed), timeline)
    # Stopping a foot that the kept frames have moving can make a jolt of its own.
    motion = seamless(motion, timeline)
    return pinned(motion, timeline) if timeline.pins else motion


def _keeping(motion: Motion, timeline: Timeline) -> Motion:
    """`motion` with the joints that are not chosen put back."""
    chosen, base = timeline.chosen, timeline.base
    if chosen.all():
        return motion
    rotations = np.where(chosen[:, None, None], motion.rotations, base.rotations)
    return replace(motion, root=motion.root if chosen[0] else base.root, rotations=rotations)


def seamless(motion: Motion, timeline: Timeline, tolerated: float = _SHARP) -> Motion:
    """`motion` smoothed wherever a prompt starts or ends more sharply than is `tolerated`."""
    edges = [timeline.start, *(block.end for block in timeline.blocks)]
    seams = [edge for edge in edges if 0 < edge < len(timeline)]
    if not seams:
        return motion
    fixed = timeline.posed | (timeline.chosen[0] & ~np.isnan(timeline.ground[:, 0]))
    root, rotations = motion.root.copy(), motion.rotations.copy()
    for seam in seams:
        first = max(seam - round(CONTEXT_SECONDS * motion.fps) - 1, 0)
        frames, at = slice(first, seam + round(CONTEXT_SECONDS * motion.fps) + 1), seam - first
        near = replace(motion, root=root[frames], rotations=rotations[frames])
        if sharpness(near, [at - 1, at]) > tolerated:
            near = without_jolt(near, at, fixed[frames])
            root[frames], rotations[frames] = near.root, near.rotations
    return _keeping(replace(motion, root=root, rotations=rotations), timeline)
