"""From timelines to motion that meets them: plan, sample, choose, refine and fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..model.choosing import temperature_of
from ..model.config import Sampling
from ..model.motion_model import MotionModel
from ..motion import cleanup
from ..motion.clip import Motion
from ..request import Progress, chosen_joints
from .catching_up import catch_up
from .exact_fit import fit_exactly, smooth_seams
from .feasibility import check_time_to_step
from .guessing import add_guess
from .latent_search import Candidate
from .pins import add_stands
from .root_warp import warp_root
from .route import Route, plan_route
from .timeline import Timeline
from .token_grid import TokenGrid, grid_of, hints_for, wanted_poses, with_key_tokens
from .windows import Draw, portion, sample_draws

_DRAFT_PASSES = 4


@dataclass(eq=False)
class _Edit:
    """One timeline on its way through the solver."""

    timeline: Timeline
    planned: Timeline
    """The timeline with places to stand for its pins."""
    grid: TokenGrid
    route: Route | None = None
    draft: Draw | None = None
    draws: list[Draw] = field(default_factory=list)


def fill_timelines(
    model: MotionModel, timelines: list[Timeline], progress: Progress
) -> Iterator[Motion]:
    """A clip for each timeline. None depends on the others, though they are sampled together."""
    timelines = [add_guess(model, timeline) for timeline in timelines]
    edits = [_Edit(timeline, timeline, grid_of(model, timeline)) for timeline in timelines]
    drafts = [_add_draft(model, edit) for edit in edits if edit.timeline.plan.draft]
    split = 0.2 * bool(drafts)
    sample_draws(model, drafts, portion(progress, 0, split))
    draws = [draw for edit in edits for draw in _add_candidates(model, edit)]
    sample_draws(model, draws, portion(progress, split, 0.8))
    finishing = portion(progress, 0.8, 1)
    for number, edit in enumerate(edits):
        yield _finish(model, edit, portion(finishing, number, number + 1, len(edits)))


def _add_draft(model: MotionModel, edit: _Edit) -> Draw:
    edit.draft = draft = _new_draw(model, edit, 0)
    draft.sampling = replace(draft.sampling, passes=min(draft.sampling.passes, _DRAFT_PASSES))
    return draft


def _new_draw(model: MotionModel, edit: _Edit, number: int) -> Draw:
    timeline = edit.timeline
    guidance = max(model.sampling.guidance, timeline.plan.least_guidance)
    sampling: Sampling = replace(
        model.sampling, **{"guidance": guidance, **timeline.request.sampling}
    )
    if timeline.plan.calm:
        sampling = replace(sampling, temperature=temperature_of(sampling) / 2, repeat_penalty=0.0)
    return Draw(timeline.blocks, edit.grid, sampling, number, edit.grid.known)


def _decode(model: MotionModel, edit: _Edit, draw: Draw) -> Motion:
    return edit.grid.on_timeline(draw.clip(model), edit.timeline)


def _add_candidates(model: MotionModel, edit: _Edit) -> list[Draw]:
    """Plan the edit's route, and add the draws that are steered by it."""
    timeline, grid, plan = edit.timeline, edit.grid, edit.timeline.plan
    # Only a draw that is short enough to be judged whole is worth repeating.
    count = plan.candidates if len(grid) <= 2 * model.max_tokens else 1
    edit.draws = added = [_new_draw(model, edit, number) for number in range(count)]
    if not plan.search_steps:
        return added
    draft, stance = _decode(model, edit, edit.draft) if edit.draft else None, timeline.base
    if draft is not None and timeline.is_prompted:
        check_time_to_step(timeline, draft)
    if timeline.pins and draft is not None:
        edit.planned = add_stands(timeline, warp_root(draft, timeline))
        stance = warp_root(draft, edit.planned)
    edit.route = plan_route(edit.planned, draft if timeline.is_prompted else None)

    known, hints = grid.known, None
    if model.takes_hints:
        wanted = wanted_poses(timeline, stance, model.offsets)
        hints = hints_for(grid, edit.planned, edit.route, wanted)
    else:
        known = with_key_tokens(model, grid, timeline)
    for draw in added:
        draw.known, draw.hints = known, hints
    if plan.one_unhinted and count > 1:
        added[0].hints = None
    return added


def _finish(model: MotionModel, edit: _Edit, progress: Progress) -> Motion:
    timeline = edit.timeline
    if edit.route is None:
        motion = edit.draws[0].clip(model)
    elif (
        timeline.kind == "action in a gap"
        and (latents := catch_up(model, timeline, edit.draws)) is not None
    ):
        motion = model.decode(latents)
    else:
        motion = _search(model, edit, edit.route, progress)
    progress(1)
    motion = cleanup.clean(motion) if timeline.request.clean else motion
    motion = edit.grid.on_timeline(motion, timeline)
    if edit.route is not None:
        return fit_exactly(motion, timeline, edit.planned)
    x, z = timeline.ground[0]
    return smooth_seams(motion, timeline).placed(x, z, np.nan_to_num(timeline.heading[0]))


def _search(model: MotionModel, edit: _Edit, route: Route, progress: Progress) -> Motion:
    """The best candidate, moved nearer to what is asked."""
    timeline, candidates = edit.timeline, []
    for draw in edit.draws:
        stance = timeline.base
        if timeline.pins and timeline.chosen[0]:
            stance = warp_root(_decode(model, edit, draw), edit.planned)
        wanted = wanted_poses(timeline, stance, model.offsets)
        candidates.append(Candidate(model, draw.latents, edit.grid, edit.planned, route, wanted))
    best, draw = min(zip(candidates, edit.draws, strict=True), key=lambda pair: pair[0].cost)
    # Without hints, the latents have to do all of the steering.
    steps = timeline.plan.search_steps * (1 if model.takes_hints else 2)
    motion = model.decode(best.refine(steps, progress))
    if not timeline.plan.keep_upper_body:
        return motion
    upper, sampled = chosen_joints("upper_body")[:, None, None], draw.clip(model)
    return replace(motion, rotations=np.where(upper, sampled.rotations, motion.rotations))
