"""The order of work on a request: its body, by whichever way suits it, then layers and looks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..constraints import KeyPose, LookAt, Pin, Seat
from ..model.motion_model import MotionModel
from ..motion.clip import Motion
from ..motion.pins import limb_of
from ..request import Block, Progress, Request, chosen_joints
from .feasibility import check_met
from .guess_blend import BRIEF
from .looks import add_looks
from .performance import Performance
from .postures import is_at_rest, sketch
from .reworking import rework_take
from .solve import solve, solve_each
from .stretches import blocks_within, constraints_within
from .windows import portion


def stage(model: MotionModel, requests: Sequence[Request], progress: Progress) -> Iterator[Motion]:
    """`solve`, with seats, postures that carry on, layers and looks."""
    staged = [n for n, request in enumerate(requests) if request.take or _has_state(model, request)]
    plain = [n for n in range(len(requests)) if n not in staged]
    layered = sum(len(request.layers) for request in requests)
    done, total = len(plain), len(requests) + layered

    def next_part() -> Progress:
        nonlocal done
        return portion(progress, done, done := done + 1, total)

    bare = [_bare(requests[n]) for n in plain]
    solved = solve_each(model, bare, portion(progress, 0, done, total))
    # Where more work follows, these are finished first, so that progress never goes back.
    solved = solved if done == total else iter([*solved])
    for number, request in enumerate(requests):
        if request.take:
            clip = rework_take(model, request, next_part())
        elif number in staged:
            clip = Performance(model, request, next_part()).whole()
        else:
            clip = next(solved)
        for layer in () if request.take else request.layers:
            clip = _lay_over(model, request, layer, clip, next_part())
        clip = add_looks(request, clip)
        check_met(request, clip)
        yield clip
    progress(1.0)


def _bare(request: Request) -> Request:
    if not request.constraints_of(LookAt):
        return request
    others = tuple(c for c in request.constraints if not isinstance(c, LookAt))
    return replace(request, constraints=others, natural_length=False)


def _has_state(model: MotionModel, request: Request) -> bool:
    if request.constraints_of(Seat):
        return True
    if request.loop or request.once or request.is_paced or not request.chosen.all():
        return False
    if request.source is not None and request.start and is_at_rest(request.source[: request.start]):
        is_plain = not (request.constraints or any(block.prompt for block in request.blocks))
        is_brief = request.end - request.start <= BRIEF * request.fps
        # The gap network sees the posture on both sides, and keeps it.
        return not (is_plain and is_brief and request.end < len(request.source))
    return any(b.prompt and sketch(model, b.prompt).ends_at_rest for b in request.blocks[:-1])


def _lay_over(
    model: MotionModel, request: Request, layer: Block, motion: Motion, progress: Progress
) -> Motion:
    if layer.start >= len(motion):
        return motion
    chosen = chosen_joints(layer.part)
    own = tuple(
        c
        for c in constraints_within(request, layer.start, layer.end)
        if isinstance(c, KeyPose) or (isinstance(c, Pin) and chosen[list(limb_of(c.joint))].all())
    )
    blocks = blocks_within([layer], 0, len(motion))
    edit = Request(blocks, motion.fps, motion, own, clean=request.clean, sampling=request.sampling)
    return solve(model, [edit], progress)[0]
