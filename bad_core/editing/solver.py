"""Answering requests: check them, perform their timelines, close the loops, and verify."""

from collections.abc import Sequence
from dataclasses import replace

from ..model.motion_model import MotionModel
from ..motion.blending import overwritten
from ..motion.clip import Motion
from ..motion.planting import plant_feet
from . import loops
from .feasibility import check_met, check_possible
from .fitting import fitted
from .performing import Options, perform
from .request import Request
from .timeline import Timeline, result_of, timeline_of

_BATCH = 64


def solve(model: MotionModel, requests: Sequence[Request], options: Options) -> list[Motion]:
    for request in requests:
        check_possible(request, request.offsets(model.offsets))
    results: list[Motion] = []
    for first in range(0, len(requests), _BATCH):
        batch = requests[first : first + _BATCH]
        stage = options.during(first / len(requests), (first + len(batch)) / len(requests))
        results += _solve_batch(model, batch, stage)
    options.progress(1.0)
    return results


def _solve_batch(model: MotionModel, requests: Sequence[Request], options: Options) -> list[Motion]:
    opened = [loops.opened(request) if request.loop else request for request in requests]
    timelines = [timeline_of(request, model.offsets) for request in opened]
    split = 0.7 if any(request.loop for request in requests) else 1
    clips = perform(model, timelines, options.during(0, split))
    results = []
    for number, (request, timeline, clip) in enumerate(
        zip(requests, timelines, clips, strict=True)
    ):
        if request.loop:
            stage = options.during(split, 1).during(number / len(clips), (number + 1) / len(clips))
            timeline = timeline_of(
                opened[number] if request.constraints else request, model.offsets
            )
            clip = _closed(model, request, timeline, clip, stage)
        result = result_of(request, timeline, clip)
        check_met(request, result)
        result = loops.on_the_spot(result, loop=request.loop) if request.in_place else result
        results.append(_repeatable(result) if request.source is None else result)
    return results


def _repeatable(motion: Motion) -> Motion:
    """NumPy's trigonometry can differ in the last bit from run to run. Files must not."""
    # Adding zero turns the -0.0 that rounding leaves into 0.0.
    root, rotations = (values.round(9) + 0.0 for values in (motion.root, motion.rotations))
    return replace(motion, root=root, rotations=rotations)


def _closed(
    model: MotionModel, request: Request, timeline: Timeline, clip: Motion, options: Options
) -> Motion:
    """The clip as a loop. The model redoes its tail unless that is nearly right already."""
    clip = loops.cycle_of(clip, request)
    clip = fitted(clip, timeline, loops.with_cycle_marks(timeline, clip), plant=options.clean)
    closer = loops.closing(timeline, clip)
    own_tail = loops.carried_on(clip, closer)
    if own_tail is None:
        (tail,) = perform(model, [closer], options)
    else:
        tail = fitted(own_tail, closer, closer, plant=options.clean)
    tail = tail[closer.start : closer.end + 1]
    clip = overwritten(clip, len(clip) - len(tail), tail)
    if request.constraints:
        return clip
    return loops.squared_up(plant_feet(clip, loop=True) if options.clean else clip)
