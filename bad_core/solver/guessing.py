"""The gap network's guess at a plain in-between, which the transformer's draw is steered along."""

from dataclasses import replace

import numpy as np

from ..model.gaps import LOOKS
from ..model.motion_model import MotionModel
from ..motion import rotations as rot
from ..motion.blending import overwrite
from ..motion.spans import runs
from .guess_blend import BRISK_TURN, LONGEST
from .timeline import Timeline


def add_guess(model: MotionModel, timeline: Timeline) -> Timeline:
    if not timeline.plan.calm or timeline.end - timeline.start > LONGEST * timeline.fps:
        return timeline
    guess, fps = timeline.base, timeline.fps
    gaps = runs(~timeline.posed)
    edges = [0, *np.ravel(gaps), len(timeline)]
    for (start, end), first, last in zip(gaps, edges[::2], edges[3::2], strict=False):
        looks = fps * np.array(LOOKS)
        before = timeline.base[first:start].sampled((start - first - 1 - looks).clip(min=0), fps)
        after = timeline.base[end:last].sampled(looks.clip(max=last - end - 1), fps)
        guess = overwrite(guess, start, model.guess_gap(before, after, end - start))
    # Where left and right are as likely, the mean of a half turn waits and then whips round.
    turns = rot.length(
        rot.to_rotation_vector(rot.inverse(guess.rotations[:-1, 0]) @ guess.rotations[1:, 0])
    )
    kept = turns[timeline.posed[1:] & timeline.posed[:-1]].max(initial=0)
    mean = turns[timeline.start : timeline.end].mean()
    whips = turns.max() > max(BRISK_TURN / fps, 2 * kept, 3 * mean)
    return timeline if whips else replace(timeline, guess=guess)
