"""From requests to finished clips."""

from collections.abc import Sequence
from dataclasses import replace

from ..model.motion_model import MotionModel
from ..motion.blending import overwrite
from ..motion.clip import Motion
from ..motion.planting import plant_feet
from ..motion.travel import remove_travel
from ..request import Progress, Request
from . import loops
from .exact_fit import fit_exactly
from .feasibility import check_met
from .hands import add_hands
from .stages import fill_timelines
from .timeline import Timeline, result_of, timeline_of
from .windows import portion

_BATCH = 64


def solve(model: MotionModel, requests: Sequence[Request], progress: Progress) -> list[Motion]:
    results: list[Motion] = []
    for first in range(0, len(requests), _BATCH):
        batch = requests[first : first + _BATCH]
        stage = portion(progress, first, first + len(batch), len(requests))
        results += _solve_batch(model, batch, stage)
    progress(1.0)
    return results


def _solve_batch(
    model: MotionModel, requests: Sequence[Request], progress: Progress
) -> list[Motion]:
    timelines = [timeline_of(loops.unroll(r) if r.loop else r, model.offsets) for r in requests]
    split = 0.7 if any(request.loop for request in requests) else 1
    clips = fill_timelines(model, timelines, portion(progress, 0, split))
    for number, request in enumerate(requests):
        timeline, clip = timelines[number], clips[number]
        if request.loop:
            stage = portion(portion(progress, split, 1), number, number + 1, len(clips))
            timeline = timeline if request.constraints else timeline_of(request, model.offsets)
            clip = _close_loop(model, timeline, clip, stage)
        clip = result_of(request, timeline, clip)
        check_met(request, clip)
        clip = remove_travel(clip, loop=request.loop) if request.in_place else clip
        clip = _round(clip) if request.source is None else clip
        clips[number] = add_hands(model, request, clip)
    return clips


def _round(motion: Motion) -> Motion:
    """NumPy's trigonometry can differ in the last bit from run to run. Files must not."""
    # Adding zero turns the -0.0 that rounding leaves into 0.0.
    root, rotations = (values.round(9) + 0.0 for values in (motion.root, motion.rotations))
    return replace(motion, root=root, rotations=rotations)


def _close_loop(model: MotionModel, timeline: Timeline, clip: Motion, progress: Progress) -> Motion:
    """The clip as a loop. The model redoes its tail unless that is nearly right already."""
    request = timeline.request
    clip = loops.cut_cycle(clip, request)
    clip = fit_exactly(clip, timeline, loops.add_cycle_marks(timeline, clip))
    closer = loops.closing_timeline(timeline, clip)
    if (own_tail := loops.continue_tail(clip, closer)) is None:
        (tail,) = fill_timelines(model, [closer], progress)
    else:
        tail = fit_exactly(own_tail, closer, closer)
    tail = tail[closer.start : closer.end + 1]
    clip = overwrite(clip, len(clip) - len(tail), tail)
    if request.constraints:
        return clip
    return loops.align_to_axes(plant_feet(clip, loop=True) if request.clean else clip)
