"""Gaits: the model draws ways of going, and the strides nearest to what is asked are paced."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..model.hints import Hints
from ..model.motion_model import MotionModel, Window
from ..motion import cleanup
from ..motion.clip import Motion
from ..motion.cycles import repeat_cycle
from ..motion.ground import bearing, rotate_on_ground, wrap_angle
from ..motion.pacing import pace_strides, period_at
from ..motion.rotations import Array, length
from ..motion.skeleton import JOINT, JOINT_COUNT
from ..motion.strides import Strides, find_strides
from ..request import SHORTEST_LOOP, Block, Progress, Request

_TOKENS = 26
_MOST_STRIDES = 4  # that differ; a longer clip repeats them
_CURVING = 0.3  # rad/s
_UNEVEN = 0.1  # metres of mismatch
_ASKEW = 0.3  # radians
_BACK_TO_FRONT = 0.45  # the cost of playing strides in reverse
_POSTURE = [JOINT[name] for name in ("pelvis", "head", "left_wrist", "right_wrist")]
# Travel hints alone don't turn a walk into a strafe, so the model is told in words as well.
_WAYS = (
    "forward",
    "diagonally forward and left",
    "sideways to the left",
    "diagonally backward and left",
    "backward",
    "diagonally backward and right",
    "sideways to the right",
    "diagonally forward and right",
)


def loop_gait(
    model: MotionModel, request: Request, draft: Motion, progress: Progress
) -> Motion | None:
    """The draft as a loop at its own pace, if it is a straight gait."""
    found = find_strides(draft)
    if sum(each.period for each in found) < 0.25 * draft.seconds:
        return None
    velocity, turn = _usual_velocity(found), np.median([each.turn for each in found])
    if abs(turn) * draft.fps > _CURVING:
        return None
    if steady := [each for each in found if each.mismatch < _UNEVEN]:
        best = min(steady, key=lambda each: _cost(each, velocity))
        return _pace(request, request.end, best, _squared(best.velocity))
    # Uneven strides that keep going one way are a gait that was drawn badly, not a dance.
    way = length(draft.root[-1] - draft.root[0]) / draft.seconds
    goes_on = way > 0.8 * np.mean([length(each.velocity) for each in found])
    return draw_gait(model, request, request.blocks[0], progress) if goes_on else None


def draw_gait(
    model: MotionModel, request: Request, block: Block, progress: Progress
) -> Motion | None:
    """The block at the request's speed and direction, or None if its prompt takes no steps."""
    (plain,) = _draw(model, request, block, [(block.prompt, None)], 0, lambda _: progress(0))
    own = find_strides(plain)
    if not own and len(request.blocks) > 1:
        return None
    usual = _squared(_usual_velocity(own)) if own else np.array([0.0, 1.0])
    speed = request.speed or float(length(usual))
    angle = float(bearing(usual) if request.direction is None else np.radians(request.direction))
    if request.direction is None and own:
        tries = [(block.prompt, _velocity(speed, angle))] * 2
    else:
        way = round(angle / (np.pi / 4)) % 8
        ways = (0, 0) if way == 0 else (0, way, 4 if way in (3, 5) else way)
        tries = [(f"{block.prompt} {_WAYS[w]}", _velocity(speed, w * np.pi / 4)) for w in ways]
    drafts = [plain, *_draw(model, request, block, tries, 1, progress)]

    velocity = _velocity(speed, angle)
    posture = np.median([_posture(each) for each in own], axis=0) if own else None
    choices = [(each, 0.0) for draft in drafts for each in find_strides(draft)]
    choices += [
        (each, _BACK_TO_FRONT)
        for draft in drafts
        if abs(wrap_angle(np.array(angle))) > np.pi / 2
        for each in find_strides(draft[::-1])
    ]
    if not choices:
        return None
    best, _ = min(choices, key=lambda choice: choice[1] + _cost(choice[0], velocity, posture))
    if request.speed is None:
        velocity = _velocity(float(length(best.velocity)), angle)
    best = replace(best, clip=cleanup.clean(best.clip)) if request.clean else best
    return _pace(request, block.end - block.start, best, velocity)


def _draw(
    model: MotionModel,
    request: Request,
    block: Block,
    tries: Sequence[tuple[str, Array | None]],
    first: int,
    progress: Progress,
) -> list[Motion]:
    """A clip for each prompt and hinted velocity. They are the block's draws from `first` on."""
    count, windows = min(_TOKENS, model.max_tokens), []
    for number, (prompt, velocity) in enumerate(tries, start=first):
        hints = None
        if velocity is not None:
            travel = np.tile([0, *velocity], (count, 1))
            hints = Hints(travel, np.full((count, JOINT_COUNT, 3), np.nan))
        seed = int(np.random.SeedSequence([block.seed, number]).generate_state(1)[0])
        windows.append(Window(prompt, count, seed, None, hints))
    sampling = replace(model.sampling, **request.sampling)
    return [model.decode(latents) for latents in model.sample(windows, sampling, progress)]


def _velocity(speed: float, angle: float) -> Array:
    return rotate_on_ground(np.array([0.0, speed]), angle)


def _usual_velocity(found: Sequence[Strides]) -> Array:
    return np.asarray(np.median([each.velocity for each in found], axis=0))


def _squared(velocity: Array) -> Array:
    """Along an axis, if it nearly is."""
    askew = float(wrap_angle(4 * bearing(velocity))) / 4
    return rotate_on_ground(velocity, -askew * (abs(askew) < _ASKEW))


def _posture(strides: Strides) -> Array:
    return np.asarray(strides.poses[strides.frames, _POSTURE].mean(axis=0))


def _cost(strides: Strides, velocity: Array, posture: Array | None = None) -> float:
    """How much the strides would have to be changed, and how far they are from the prompt's own."""
    turn = abs(float(wrap_angle(bearing(velocity) - bearing(strides.velocity))))
    stretch = abs(float(np.log(length(velocity) / length(strides.velocity))))
    unlike = 0 if posture is None else float(length(_posture(strides) - posture).mean())
    veer = abs(strides.turn) * strides.clip.fps
    faults = 5 * strides.mismatch + 8 * strides.lurch + 2 * strides.slip + 0.4 * veer
    return 0.3 * turn + 0.4 * turn**2 + stretch + 3 * unlike + faults


def _pace(request: Request, frames: int, best: Strides, velocity: Array) -> Motion:
    """Whole strides for a loop. Otherwise that many frames, at the natural cadence."""
    fps, lead = request.fps, int(request.mirror)  # the mirror's left foot is to land first
    natural = period_at(best, float(length(velocity))) * fps
    # An even count, so that the other foot lands on a frame too.
    even = 2 * max(round(natural / 2), math.ceil(SHORTEST_LOOP * fps / 2), 2)
    if request.loop and request.natural_length:
        return pace_strides(best, velocity, 1, even, fps, lead=lead)
    count = max(round((frames - 1) / natural), 1)
    for several in range(min(count, _MOST_STRIDES), 1, -1):
        alike = [
            each
            for each in find_strides(best.clip, several)
            if _cost(each, best.velocity) < _cost(best, best.velocity) + 0.25
        ]
        if alike and not (request.loop and count % several):
            best = min(alike, key=lambda each: _cost(each, best.velocity))
            break
    if request.loop:
        return pace_strides(best, velocity, count, frames - 1, fps, lead=lead)
    loop = pace_strides(best, velocity, best.count, best.count * even, fps, lead=lead)
    repeated, _, own = repeat_cycle(loop, frames / fps)
    return repeated[own.start : own.start + frames]
