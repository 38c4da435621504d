"""The last centimetres: geometry that makes a generated clip meet its timeline exactly."""

from dataclasses import replace

import numpy as np

from ..motion.blending import meeting, without_jolt
from ..motion.clip import Motion
from ..motion.contacts import foot_contacts
from ..motion.planting import plant_feet
from ..motion.skeleton import FEET
from .inbetween import calmed
from .pins import pinned
from .timeline import Timeline
from .warping import warped

_BLEND = 1.0  # seconds
_LIFTED = 0.05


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
        fixed = timeline.posed | (timeline.chosen[0] & ~np.isnan(timeline.ground[:, 0]))
        for seam in sorted({timeline.start, timeline.end} - {0, len(timeline)}):
            motion = _keeping(without_jolt(motion, seam, fixed), timeline)
        contacts &= motion.joints[:, FEET, 1] < heights + _LIFTED
        contacts[timeline.posed] = foot_contacts(motion)[timeline.posed]
    if plant and timeline.chosen[FEET].any():
        motion = _keeping(plant_feet(motion, contacts, weight=1.0 - timeline.posed), timeline)
    return pinned(motion, timeline) if timeline.pins else motion


def _keeping(motion: Motion, timeline: Timeline) -> Motion:
    """`motion` with the joints that are not chosen put back."""
    chosen, base = timeline.chosen, timeline.base
    if chosen.all():
        return motion
    rotations = np.where(chosen[:, None, None], motion.rotations, base.rotations)
    return replace(motion, root=motion.root if chosen[0] else base.root, rotations=rotations)
