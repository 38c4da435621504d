"""From requests to finished clips."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..model.motion_model import MotionModel
from ..motion.blending import overwrite
from ..motion.clip import Motion
from ..motion.planting import plant_feet
from ..motion.strides import find_strides
from ..motion.travel import remove_travel
from ..request import Progress, Request
from . import loops
from .exact_fit import fit_exactly
from .feasibility import check_met
from .gaits import loop_gait
from .hands import add_hands
from .one_offs import make_one_off, relax_hands
from .paced import make_paced, play_at_speed
from .stages import fill_timelines
from .timeline import Timeline, result_of, timeline_of
from .windows import portion

_BATCH = 64


def solve(model: MotionModel, requests: Sequence[Request], progress: Progress) -> list[Motion]:
    return [*solve_each(model, requests, progress)]


def solve_each(
    model: MotionModel, requests: Sequence[Request], progress: Progress
) -> Iterator[Motion]:
    """The clips in order, each as soon as it is finished."""
    for first in range(0, len(requests), _BATCH):
        batch = requests[first : first + _BATCH]
        stage = portion(progress, first, first + len(batch), len(requests))
        yield from _solve_batch(model, batch, stage)
    progress(1.0)


def _solve_batch(
    model: MotionModel, requests: Sequence[Request], progress: Progress
) -> Iterator[Motion]:
    # One-off moves and paced gaits make draws of their own. The rest are sampled together.
    timelines = {
        number: timeline_of(loops.unroll(r) if r.loop else r, model.offsets)
        for number, r in enumerate(requests)
        if not (r.once or r.is_paced)
    }
    split = (
        len(timelines) / len(requests) * (0.7 if any(requests[n].loop for n in timelines) else 1)
    )
    filled = fill_timelines(model, [*timelines.values()], portion(progress, 0, split))
    # Where more work follows, the drafts are finished first, so that progress never goes back.
    drafts = filled if split == 1 else iter([*filled])
    for number, request in enumerate(requests):
        stage = portion(portion(progress, split, 1), number, number + 1, len(requests))
        if request.once:
            clip = make_one_off(model, request, stage)
        elif request.is_paced:
            clip = _make_paced(model, request, stage)
        elif request.loop:
            clip = _make_loop(model, request, timelines[number], next(drafts), stage)
        else:
            clip = result_of(request, timelines[number], next(drafts))
        yield _finish(model, loops.with_length(request, len(clip)), clip)


def _finish(model: MotionModel, request: Request, clip: Motion) -> Motion:
    check_met(request, clip)
    clip = remove_travel(clip, loop=request.loop) if request.in_place else clip
    clip = _round(clip) if request.source is None else clip
    clip = add_hands(model, request, clip)
    clip = relax_hands(request, clip) if request.once else clip
    return clip.mirrored() if request.mirror else clip


def _make_paced(model: MotionModel, request: Request, progress: Progress) -> Motion:
    def make(plain: Request) -> Motion:
        return replace(solve(model, [plain], lambda _: progress(1))[0], hands=None)

    return make_paced(model, request, progress) or play_at_speed(request, make)


def _make_loop(
    model: MotionModel, request: Request, timeline: Timeline, draft: Motion, progress: Progress
) -> Motion:
    if loops.is_cut(request) and not model.happens_once(request.blocks[0].prompt):
        if gait := loop_gait(model, request, draft, portion(progress, 0, 0)):
            return gait
        repeats = request.natural_length and _is_cyclic(model, request) and not find_strides(draft)
        if repeats and (seconds := loops.find_period(draft)):
            request = loops.with_length(request, round(seconds * request.fps) + 1)
    timeline = timeline if request.constraints else timeline_of(request, model.offsets)
    return result_of(request, timeline, _close_loop(model, timeline, draft, progress))


def _is_cyclic(model: MotionModel, request: Request) -> bool:
    """A dance or a conversation may repeat itself by chance, and is more than that one cycle."""
    _, nearest = model.recognise(request.blocks[0].prompt)
    return not nearest or model.kinds[nearest[0]] == "cyclic"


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
