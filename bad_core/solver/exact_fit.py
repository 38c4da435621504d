"""The last centimetres: geometry that makes a generated clip meet its timeline exactly."""

from dataclasses import replace

import numpy as np

from ..motion.blending import blend_into_poses, measure_seam, smooth_seam
from ..motion.clip import Motion
from ..motion.contacts import foot_contacts
from ..motion.pins import Pins, hold_pins
from ..motion.planting import plant_feet
from ..motion.skeleton import FEET
from ..motion.spans import distance_to
from .guess_blend import blend_toward_guess, ease_turns
from .root_warp import warp_root
from .timeline import CONTEXT_SECONDS, Timeline

# In seconds and metres.
_BLEND = 1.0
_BESIDE = 0.15
_LIFTED = 0.05
_SHARP = 0.9


def fit_exactly(
    motion: Motion, timeline: Timeline, planned: Timeline, steps: Motion | None = None
) -> Motion:
    """`motion` over the `planned` marks, through the set poses, its feet still and pins met.

    Its feet are down when those of `steps` are, if that is given.
    """
    # The clip's own footfalls are read before the corrections make its feet glide.
    contacts, heights = foot_contacts(steps or motion), motion.joints[:, FEET, 1]
    if timeline.chosen[0]:
        motion = warp_root(motion, planned)
    if timeline.guess is not None:
        motion = blend_toward_guess(motion, timeline, timeline.guess)
        contacts |= foot_contacts(motion)
    elif timeline.plan.calm and timeline.chosen[0]:
        motion = ease_turns(motion, timeline)
    motion = _restore_kept(motion, timeline)
    if timeline.posed.any():
        motion = blend_into_poses(motion, timeline.base, timeline.posed, _BLEND)
        motion = smooth_seams(motion, timeline, _SHARP / 2)
        contacts &= motion.joints[:, FEET, 1] < heights + _LIFTED
        beside = distance_to(timeline.posed) <= _BESIDE * motion.fps
        contacts[beside] = foot_contacts(motion)[beside]
    if timeline.request.clean and timeline.chosen[FEET].any():
        motion = _restore_kept(plant_feet(motion, contacts, weight=1.0 - timeline.posed), timeline)
    # Stopping a foot that the kept frames have moving can make a jolt of its own.
    motion = smooth_seams(motion, timeline)
    placed = ~np.isnan(timeline.ground[:, 0])
    pins = Pins(timeline.pins, motion.fps, timeline.chosen, timeline.posed, placed)
    return hold_pins(motion, pins) if timeline.pins else motion


def _restore_kept(motion: Motion, timeline: Timeline) -> Motion:
    """`motion` with the joints that are not chosen put back."""
    chosen, base = timeline.chosen, timeline.base
    if chosen.all():
        return motion
    rotations = np.where(chosen[:, None, None], motion.rotations, base.rotations)
    return replace(motion, root=motion.root if chosen[0] else base.root, rotations=rotations)


def smooth_seams(motion: Motion, timeline: Timeline, tolerated: float = _SHARP) -> Motion:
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
        if measure_seam(near, [at - 1, at]) > tolerated:
            near = smooth_seam(near, at, fixed[frames])
            root[frames], rotations[frames] = near.root, near.rotations
    return _restore_kept(replace(motion, root=root, rotations=rotations), timeline)
