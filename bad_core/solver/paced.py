"""Requests with a speed or a direction: each prompt that takes steps takes them so."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..errors import BadMotionError
from ..model.motion_model import MotionModel
from ..motion.blending import concatenate
from ..motion.clip import Motion
from ..motion.facts import describe_clip
from ..motion.ground import bearing, wrap_angle
from ..motion.rotations import unit
from ..motion.skeleton import FEET
from ..request import SHORTEST_LOOP, Progress, Request
from .gaits import draw_gait
from .stages import fill_timelines
from .timeline import result_of, timeline_of
from .windows import portion

_JOIN_SECONDS = 0.7
_MOST_RETIMING = 4
_ASKEW = 0.9  # radians
_RAISED = 0.15  # metres from zero, beyond which kept feet stand on another floor


def make_paced(model: MotionModel, request: Request, progress: Progress) -> Motion | None:
    """The request's whole result, if any prompt takes steps. The others are generated as ever."""
    source, paced = request.source, False
    clip = source[: request.start] if source is not None and request.start else None
    for number, block in enumerate(request.blocks):
        stage = portion(progress, number, number + 1, len(request.blocks))
        gait = draw_gait(model, request, block, portion(stage, 0, 0.7))
        paced |= gait is not None
        if gait is None and len(request.blocks) == 1:
            return None
        if gait is not None:
            if clip is None:
                clip = gait if source is None else _carry_on(gait, source[:1])
                continue
            clip = concatenate([clip, _carry_on(gait, clip)])
            block = replace(block, end=min(block.start + _join_frames(gait), block.end))
        plain = Request((block,), request.fps, clip, clean=request.clean, sampling=request.sampling)
        timeline = timeline_of(plain, model.offsets)
        (made,) = fill_timelines(model, [timeline], portion(stage, 0.7, 1))
        clip = result_of(plain, timeline, made)
    return clip if paced else None


def play_at_speed(request: Request, make: Callable[[Request], Motion]) -> Motion:
    """For travel without steps, such as a crawl or a swim: its own motion, faster or slower."""
    prompt, speed = request.blocks[0].prompt, request.speed
    refusal = BadMotionError(
        f'"{prompt}" does not travel steadily enough for that speed or direction. Drop them, or '
        'describe a gait, such as "walk" or "run".'
    )
    if speed is None or request.source is not None or len(request.blocks) > 1:
        raise refusal
    plain = replace(request, speed=None, direction=None, in_place=False, mirror=False, layers=())
    clip, steps = make(plain), max(request.end - 1, 1)
    own = describe_clip(clip, loop=False)
    if own.direction is None or not 1 / _MOST_RETIMING < speed / own.speed < _MOST_RETIMING:
        raise refusal
    if request.loop and request.natural_length:
        steps = round((len(clip) - 1) * own.speed / speed)
        steps = max(steps, math.ceil(SHORTEST_LOOP * request.fps), 4)
    else:
        end = max(round(request.end * speed / own.speed), math.ceil(request.fps), 4)
        clip = make(replace(plain, blocks=(replace(plain.blocks[0], end=end),)))
    clip = clip.sampled(np.linspace(0, len(clip) - 1, steps + 1), request.fps)
    wanted = np.radians(own.direction if request.direction is None else request.direction)
    travel = (clip.root[-1] - clip.root[0]) * (1, 0, 1)
    turn = float(wrap_angle(wanted - bearing(travel[::2])))
    if abs(turn) > _ASKEW:
        raise refusal
    extra = unit(travel) * speed * steps / request.fps - travel
    clip = replace(clip, root=clip.root + np.linspace(0 * extra, extra, len(clip))).moved(turn)
    return clip if request.loop else clip[: request.end]


def _join_frames(gait: Motion) -> int:
    return max(round(_JOIN_SECONDS * gait.fps), 1)


def _carry_on(gait: Motion, before: Motion) -> Motion:
    """The gait from where `before` ends, on its figure and at its height."""
    size = before.leg_scale / gait.leg_scale
    gait = Motion(gait.root * size, gait.rotations, gait.fps, before.offsets)
    recent = before[-_join_frames(gait) :]
    gait = gait.moved(float(np.median(recent.heading[-len(recent) // 3 :])))
    floor = float((recent.joints[:, FEET, 1] - recent.foot_heights).min())
    shift = (before.root[-1] - gait.root[0]) * (1, 0, 1) + (0, floor * (abs(floor) > _RAISED), 0)
    if len(gait) > 1 and len(recent) > 1:
        # The pace changes evenly through the join.
        old, new = ((c.root[-1] - c.root[0]) / (len(c) - 1) for c in (recent[-3:], gait))
        shift += (old + (old - new) * _join_frames(gait) / 2) * (1, 0, 1)
    return gait.moved(shift=shift)
