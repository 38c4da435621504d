"""Requests with a ground: solved on a level floor, then put back on the set."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from ..constraints import KeyPose, Pin
from ..errors import BadMotionError, BadMotionWarning
from ..model.motion_model import MotionModel
from ..motion.blending import blend_into_poses, overwrite
from ..motion.clip import Motion
from ..motion.pins import Pins, hold_pins
from ..motion.rotations import Array
from ..motion.skeleton import FEET
from ..motion.smoothing import smooth_path
from ..motion.spans import fill_gaps, runs
from ..request import Progress, Request
from ..terrain.levels import HEADROOM, SPACING, STEP, Profile, measure_along, survey, track_feet
from ..terrain.mesh import Ground
from ..terrain.stepping import replant, step_onto
from ..terrain.unrolling import roll_up
from .feasibility import check_met
from .levelling import Levelled, context_of, level_request
from .staging import stage

# Actions of the bundled model that leave the floor by themselves, whatever the set is like.
_CLIMBS = (
    "walk up stairs",
    "walk down stairs",
    "walk up a slope",
    "go up some steps and down again",
)
_GAITS = ("walk", "jog", "run")

# In seconds and metres.
_EASE = 0.15
_BLEND = 0.6
_STRIDING = 0.4  # a second
_UPRIGHT = 0.75
_WIDEST_GAP = 0.35


def solve_on_ground(
    model: MotionModel, requests: Sequence[Request], progress: Progress
) -> Iterator[Motion]:
    plans = {
        n: level_request(_without_climbs(model, r), r.ground)
        for n, r in enumerate(requests)
        if r.ground is not None and r.take is None  # A take is bent where it is.
    }
    level = [plans[n].request if n in plans else r for n, r in enumerate(requests)]
    for number, clip in enumerate(stage(model, level, progress)):
        request = requests[number]
        if request.ground is not None and number in plans:
            clip = _put_back(request, request.ground, plans[number], clip)
        yield clip


def _without_climbs(model: MotionModel, request: Request) -> Request:
    """The ground supplies the climb, so the model is asked only for the steps."""
    blocks = list(request.blocks)
    for number, block in enumerate(blocks):
        if block.prompt and set(model.recognise(block.prompt)[1][:1]) & set(_CLIMBS):
            said = model.text.encode([block.prompt, *(f"{gait} on stairs" for gait in _GAITS)])[0]
            likeness = torch.cosine_similarity(said[:1], said[1:])
            blocks[number] = replace(block, prompt=_GAITS[int(likeness.argmax())])
    return replace(request, blocks=tuple(blocks))


def _put_back(request: Request, ground: Ground, plan: Levelled, solved: Motion) -> Motion:
    source, span = request.source, context_of(request)
    frames = np.arange(len(solved))[span]
    kept = (frames < request.start) | (frames >= request.end)
    result = solved
    if source is not None:
        result = overwrite(solved, 0, replace(source, hands=None))
    poses, posed = result[span], kept.copy()
    for key in request.constraints_of(KeyPose):
        poses = overwrite(poses, key.frame - span.start, replace(key.pose, hands=None))
        posed[key.frame - span.start] = True
    placed = posed | ~np.isnan(plan.shifts[span, 0])

    if request.chosen[0]:
        clip = step_onto(solved[span], ground, *_carry(request, ground, plan, solved), placed)
        if posed.any():
            walked, clip = clip, blend_into_poses(clip, poses, posed, _BLEND)
            clip = replant(clip, walked, ground, clip.foot_heights, posed)
    else:
        chosen = request.chosen[:, None, None]
        clip = replace(
            poses,
            root=result.root[span],
            rotations=np.where(chosen, solved.rotations[span], result.rotations[span]),
        )
    targets: dict[str, Array] = {}
    for pin in request.constraints_of(Pin):
        held = targets.setdefault(pin.joint, np.full((len(clip), 3), np.nan))
        held[pin.start - span.start : pin.end - span.start] = pin.positions
    if targets:
        clip = hold_pins(clip, Pins(targets, clip.fps, request.chosen, posed, placed))
    # Adding zero turns -0.0 into 0.0: the same seed must give the same file.
    made = clip[~kept]
    if source is None:
        made = replace(made, root=made.root.round(9) + 0.0, rotations=made.rotations.round(9) + 0.0)
    result = overwrite(result, request.start, made)
    check_met(request, result)
    return result


def _carry(request: Request, ground: Ground, plan: Levelled, flat: Motion) -> tuple[Array, Array]:
    """For the frames in context, the shifts to the ground, and how much each rises by stairs."""
    span, first, last = context_of(request), plan.legs[0], plan.legs[-1]
    shifts = np.tile(first.shifts[0], (len(flat), 1))
    for leg in plan.legs:
        shifts[leg.start : leg.end + 1] = leg.shifts_of(flat)
    tail = slice(last.end, request.end)
    shifts[last.end :] = last.shifts[-1]
    if last.end < request.end - 1:
        shifts[tail] = roll_up(flat[tail], ground, last.shifts[-1])
    if first.start > 0 == request.start:
        shifts[first.start :: -1] = roll_up(flat[first.start :: -1], ground, first.shifts[0])
    needed = plan.shifts.copy()
    needed[[first.start, last.end]] = first.shifts[0], last.shifts[-1]
    if (source := request.source) is not None:
        kept = np.r_[: request.start, request.end : len(source)]
        needed[kept] = shifts[kept] = source.root[kept] - flat.root[kept]
    shifts, needed, flat = shifts[span], needed[span], flat[span]
    shifts = smooth_path(shifts, _EASE * flat.fps)
    shifts += fill_gaps(np.nan_to_num(needed - shifts), ~np.isnan(needed[:, 0]), flat.fps)

    track = track_feet(flat) + shifts[:, ::2]
    gone = measure_along(track)
    profile = survey(ground, track, first.shifts[0, 1], gone[first.start - span.start])
    rows = (gone / SPACING).round().astype(int).clip(max=len(profile.points) - 1)
    shifts[:, 1] = profile.heights[rows]
    _check_way(request, ground, flat, profile, rows)
    stairs = np.cumsum(profile.risers)[rows]
    return shifts, np.diff(stairs, prepend=stairs[0])


def _check_way(request: Request, ground: Ground, flat: Motion, way: Profile, rows: Array) -> None:
    """Refuse a clip that strides into something, up a cliff or off one."""
    frames = np.arange(len(rows)) + context_of(request).start
    speeds = np.diff(rows, prepend=rows[0]) * SPACING * flat.fps
    striding = (speeds > _STRIDING) & (flat.root[:, 1] > _UPRIGHT * flat.leg_scale)
    striding &= (frames >= request.start) & (frames < request.end)
    frame_of = rows.searchsorted(np.arange(len(way.points))).clip(max=len(rows) - 1)
    # A jump passes over things.
    points = way.points + np.outer(flat.joints[:, FEET, 1].min(axis=1)[frame_of], (0, 1, 0))
    barred, drops = np.zeros((2, len(points)), dtype=bool)
    barred[::3] = ground.is_in_the_way(points[::3], 1.5 * SPACING, STEP, HEADROOM)
    for start, end in runs(way.drops, round(_WIDEST_GAP / SPACING)):
        drops[start:end] = True
    for faults, words in (
        (way.too_steep, "comes to a slope that is too steep to walk"),
        (barred, "walks into something that is too high to step onto"),
        (drops, "comes to a drop that is too deep to step down"),
    ):
        if len(found := np.flatnonzero(faults & striding[frame_of])):
            seconds = (frames[frame_of[found[0]]] - request.start) / flat.fps
            raise BadMotionError(
                f"After {seconds:.1f} seconds the character {words}. Give it a waypoint beyond "
                "that, to find a way round, or turn it, move its path or shorten the range."
            )
    if way.bare.all():
        warnings.warn(
            "No part of the ground is under the character, so it stays on its own floor.",
            BadMotionWarning,
            stacklevel=2,
        )
