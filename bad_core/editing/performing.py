"""From timelines to motion that meets them: plan, sample, choose, refine, and fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from torch import Tensor

from ..model.choosing import temperature_of
from ..model.config import Sampling
from ..model.motion_model import MotionModel
from ..motion import cleanup
from ..motion.clip import Motion
from .canvas import Canvas, canvas_of, hints_for, wanted_poses, with_key_tokens
from .fitting import fitted, seamless
from .parts import chosen_joints
from .pins import with_stands
from .route import Route, plan_route
from .steering import Candidate
from .timeline import Timeline
from .warping import warped
from .windows import Draw, Window, fill, plan_windows

_CANDIDATES = 3
_STEERING_STEPS = 24
_SEAM_STEPS = 8


@dataclass(frozen=True)
class Options:
    sampling: Sampling
    clean: bool
    progress: Callable[[float], None]

    def during(self, start: float, end: float) -> "Options":
        """The same options for a stage that takes this part of the whole."""
        return Options(
            self.sampling, self.clean, lambda s: self.progress(start + s * (end - start))
        )


@dataclass(eq=False)
class _Take:
    timeline: Timeline
    canvas: Canvas
    planned: Timeline
    """The timeline with places to stand for its pins."""
    route: Route | None = None
    draws: list[Draw] = field(default_factory=list)


def perform(model: MotionModel, timelines: Sequence[Timeline], options: Options) -> list[Motion]:
    """A clip for each timeline. None depends on the others, though they are sampled together."""
    if all(timeline.is_in_between for timeline in timelines):
        options = replace(options, sampling=_likelier(options.sampling))
    takes = [_Take(timeline, canvas_of(model, timeline), timeline) for timeline in timelines]
    # A first try without steering shows how the prompts like to move, and is a candidate too.
    drafted = [take for take in takes if take.timeline.is_steered]
    for take in drafted:
        take.draws = [Draw(_windows(model, take, 0), take.canvas.known)]
    split = 0.2 * bool(drafted)
    fill(model, [t.draws[0] for t in drafted], options.sampling, options.during(0, split).progress)

    draws = [draw for take in takes for draw in _add_candidates(model, take)]
    fill(model, draws, options.sampling, options.during(split, 0.8).progress)
    clips = []
    for number, take in enumerate(takes):
        stage = options.during(0.8, 1).during(number / len(takes), (number + 1) / len(takes))
        clips.append(_finished(model, take, stage))
    return clips


def _likelier(sampling: Sampling) -> Sampling:
    """A plain in-between should be the expected motion, and may well hold still."""
    return replace(sampling, temperature=temperature_of(sampling) / 2, repeat_penalty=0.0)


def _windows(model: MotionModel, take: _Take, number: int) -> list[list[Window]]:
    return plan_windows(take.timeline.blocks, take.canvas, model.max_tokens, number)


def _latents(model: MotionModel, take: _Take, draw: Draw) -> Tensor:
    return take.canvas.with_kept(model.latents(draw.tokens))


def _decoded(model: MotionModel, take: _Take, latents: Tensor) -> Motion:
    return take.canvas.on_timeline(model.decode(latents), take.timeline)


def _add_candidates(model: MotionModel, take: _Take) -> list[Draw]:
    """Plan the take's route, and add the draws that are steered by it."""
    timeline, canvas = take.timeline, take.canvas
    if timeline.is_open:
        take.draws = [Draw(_windows(model, take, 0), canvas.known)]
        return take.draws
    draft = stance = None
    if take.draws:
        draft = _decoded(model, take, _latents(model, take, take.draws[0]))
    if timeline.pins:
        stance = timeline.base
    if timeline.pins and draft is not None:
        take.planned = with_stands(timeline, warped(draft, timeline))
        stance = warped(draft, take.planned)
    take.route = plan_route(take.planned, draft if timeline.is_prompted else None)

    known, hints = canvas.known, None
    if model.takes_hints:
        wanted = wanted_poses(timeline, stance, model.offsets)
        hints = hints_for(canvas, take.planned, take.route, wanted)
    else:
        known = with_key_tokens(model, canvas, timeline)
    first = len(take.draws)
    added = [
        Draw(_windows(model, take, number), known, hints)
        for number in range(first, first + _candidate_count(model, take))
    ]
    if _acts_in_gap(timeline) and len(added) > 1:
        added[0].hints = None
    take.draws += added
    return added


def _candidate_count(model: MotionModel, take: _Take) -> int:
    """Several, where there is a place to arrive at and a draw is short enough to judge whole."""
    timeline = take.timeline
    if len(take.canvas) > 2 * model.max_tokens:
        return 1
    return _CANDIDATES if timeline.is_steered or timeline.is_in_between else 1 + timeline.is_bridge


def _acts_in_gap(timeline: Timeline) -> bool:
    """Hints of an even pace would talk the model out of a kick or a crouch in such a gap."""
    return timeline.is_bridge and timeline.is_prompted and not timeline.is_steered


def _refined(model: MotionModel, take: _Take, route: Route, options: Options) -> Motion:
    """The best candidate, moved nearer to what is asked."""
    timeline = take.timeline
    best = min((_candidate(model, take, route, d) for d in take.draws), key=lambda one: one.cost)
    steps = _STEERING_STEPS if timeline.is_steered else _SEAM_STEPS
    # Without hints, the latents have to do all of the steering.
    steps *= 1 if model.takes_hints else 2
    motion = model.decode(best.refined(steps, options.progress))
    if not _acts_in_gap(timeline) or timeline.pins:
        return motion
    # The legs need the refining, to arrive without sliding. It would only deaden the rest.
    upper, sampled = chosen_joints("upper_body")[:, None, None], model.decode(best.latents)
    return replace(motion, rotations=np.where(upper, sampled.rotations, motion.rotations))


def _finished(model: MotionModel, take: _Take, options: Options) -> Motion:
    timeline = take.timeline
    if take.route is None:
        motion = model.decode(_latents(model, take, take.draws[0]))
    else:
        motion = _refined(model, take, take.route, options)
    options.progress(1)
    motion = take.canvas.on_timeline(cleanup.clean(motion) if options.clean else motion, timeline)
    if timeline.is_open:
        x, z = timeline.ground[0]
        return seamless(motion, timeline).placed(x, z, np.nan_to_num(timeline.heading[0]))
    return fitted(motion, timeline, take.planned, plant=options.clean)


def _candidate(model: MotionModel, take: _Take, route: Route, draw: Draw) -> Candidate:
    timeline, latents = take.timeline, _latents(model, take, draw)
    stance = timeline.base
    if timeline.pins and timeline.chosen[0]:
        stance = warped(_decoded(model, take, latents), take.planned)
    wanted = wanted_poses(timeline, stance, model.offsets)
    return Candidate(model, latents, take.canvas, take.planned, route, wanted)
