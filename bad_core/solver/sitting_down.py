"""The motion that a seat asks for, whatever the prompts say: walking up, turning, sitting down,
and getting up again, from there or from the floor.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from ..constraints import KeyPose, Path, Pin, Seat, Waypoint
from ..errors import BadMotionError
from ..model.config import CARRY_ON
from ..model.hints import FRAMES_PER_TOKEN
from ..model.motion_model import MotionModel, Window
from ..motion import rotations as rot
from ..motion.blending import blend_into_poses, concatenate, overwrite
from ..motion.cleanup import clean
from ..motion.clip import FPS, Motion
from ..motion.contacts import foot_contacts
from ..motion.ground import bearing, rotate_on_ground, wrap_angle
from ..motion.pins import Pins, hold_pins
from ..motion.planting import plant_feet
from ..motion.rotations import Array
from ..motion.sitting import (
    USUAL_PELVIS,
    is_low,
    is_seated,
    seat_share,
    set_seat_height,
    thighs_heading,
)
from ..motion.skeleton import JOINT
from ..request import Block, Request, chosen_joints
from .hands import add_hands
from .postures import is_at_rest, sketch, unlikeness
from .seats import ON_SEAT, is_on, pelvis_on
from .solve import solve
from .stretches import blocks_within, constraints_within, held_until
from .timeline import floor_height

_SIT, _WALK, _TURN = "sit down on a chair", "walk forward", "turn {}"
_SIDESTEP = "sidestep to the {}"
_OFF_SEAT = "stand up from a chair"
_OFF_FLOOR = (
    "stand up from a crouch",
    "get up from kneeling",
    "get up from sitting on the floor",
    "get up from lying down",
    "get up from lying face down",
)
_TRIES = 3
_KNOWN = 2  # slots
# In seconds, metres and radians.
_DRAWN = 5.0
_LEAD, _SETTLING = 0.25, 1.3
_MOVING = 0.03
_WALKING_SPEED, _STARTING = 1.0, 0.6
_WORTH_WALKING = 0.5
_WORTH_TURNING = 0.8
_GETTING_UP, _QUICKEST_RISE = 2.0, 0.6
_BLEND, _LEANING = 0.7, 0.8


class _Rise(NamedTuple):
    motion: Motion
    up: int
    """How many of its frames it takes to get up."""


def sit_down(model: MotionModel, request: Request, seat: Seat, start: int, floor: float) -> Motion:
    """The frames from `start`, when the body stands before the seat, to the seat's first."""
    count = max(seat.start - start, 1)
    (block,) = blocks_within(request.blocks, start, start + 1)
    drawn = _draw(model, request, seat, block)
    heights = drawn.root[:, 1]
    down = np.argmax(heights < heights[-1] + _MOVING)
    leaves = np.flatnonzero(heights[:down] > heights[0] - _MOVING).max(initial=0)
    head = drawn.joints[:, JOINT["head"], 1]
    last = max(np.flatnonzero(head < head[-1] - _MOVING).max(initial=0), down) + _LEAD * drawn.fps
    last = min(last, down + _SETTLING * drawn.fps, len(drawn) - 1)
    times = np.linspace(last, max(leaves - _LEAD * drawn.fps, 0), count)[::-1]
    clip = drawn.sampled(times, request.fps).resized(request.offsets(model.offsets))

    x, y, z = pelvis_on(seat, clip.leg_scale)
    twist = clip.heading[-1] - thighs_heading(clip[-1:])
    clip = clip.placed(x, z, (seat.heading or 0) + twist, count - 1).moved(shift=(0, floor, 0))
    clip = set_seat_height(clip, count - 1, y, floor, seat_share(clip, count - 1))
    # Kept frames that follow so soon leave no time to shift on the seat, so it is taken their way.
    source, end = request.source, request.end
    is_soon = count > 1 and end - seat.start < _BLEND * request.fps
    if is_soon and source and end < len(source) and is_on(kept := source[end : end + 1], seat):
        clip = blend_into_poses(clip, held_until(kept, count), np.arange(count) >= count - 2, 1.0)
    return _meet_constraints(request, seat, clip, start)


def get_up(
    model: MotionModel, request: Request, done: Motion, block: Block, room: int, stay: int
) -> Motion | None:
    """The frames in which a body that rests at the end of `done` stands up, if they have `room`.

    It then stands on, as far as it was drawn, until they are `stay` frames in all.
    """
    if room < _QUICKEST_RISE * done.fps:
        return None
    pose = done[-1:]
    floor, on_seat = floor_height(done[-round(done.fps) :]), is_seated(pose)[0]
    usual = pose
    if on_seat:
        height = floor + USUAL_PELVIS * pose.leg_scale
        usual = set_seat_height(pose, 0, height, floor, np.ones(1))
    usual = usual.moved(shift=(0, -floor, 0)).resized(model.offsets)
    prompts = [_OFF_SEAT] if on_seat else _OFF_FLOOR
    prompt = min(prompts, key=lambda text: unlikeness(sketch(model, text).motion[:1], pose))
    rises = _draw_rises(model, usual, prompt, block.seed)
    if not rises:
        return None
    drawn, up = min(rises, key=_roughness)
    rising = np.linspace(0, up - 1, min(round(up / drawn.fps * done.fps), room) + 1)
    standing = np.arange(up - 1, len(drawn) - 1, drawn.fps / done.fps)[1:]
    times = np.append(rising, standing)[: max(len(rising), stay + 1)]
    clip, count = drawn.sampled(times, done.fps).resized(pose.offsets), len(times)
    # A lying body has no heading to speak of, but its pelvis has a rotation to match.
    turn = (pose.world_rotations[0] @ rot.inverse(clip.world_rotations[0]))[:3].sum(axis=0)
    clip = clip.moved(np.arctan2(turn[0, 2] - turn[2, 0], turn[0, 0] + turn[2, 2]))
    clip = clip.moved(shift=(pose.root[0] - clip.root[0]) * (1, 0, 1) + (0, floor, 0))
    if on_seat:
        clip = set_seat_height(clip, 0, pose.root[0, 1], floor, seat_share(clip, 0))
    first, contacts = np.arange(count) == 0, foot_contacts(clip, heights=clip.foot_heights + floor)
    clip = blend_into_poses(clip, held_until(pose, count), first, _BLEND)
    if request.clean:
        clip = plant_feet(clip, contacts, heights=clip.foot_heights + floor, weight=1.0 - first)
    whole = concatenate([done, replace(clip, hands=None)[1:]])
    own = Request((replace(block, start=len(done), end=len(whole)),), done.fps, done)
    return add_hands(model, own, whole)[len(done) :]


def _roughness(rise: _Rise) -> float:
    return float(rot.length(np.diff(rise.motion[: rise.up].joints, 2, axis=0)).mean(1).max())


def _draw_rises(model: MotionModel, pose: Motion, prompt: str, seed: int) -> list[_Rise]:
    """Tries at getting up from a pose, each from its first movement. None stays down."""
    slots = min(round(_DRAWN * FPS / FRAMES_PER_TOKEN), model.max_tokens)
    known = torch.full((slots, model.code_dim), torch.nan)
    known[:_KNOWN] = model.encode(replace(held_until(pose, _KNOWN * FRAMES_PER_TOKEN), fps=FPS))
    for attempts in np.arange(_TRIES**2).reshape(_TRIES, -1).tolist():
        windows = [Window(prompt, slots, (seed + 1009 * n) % 2**63, known) for n in attempts]
        draws = (clean(model.decode(latents)) for latents in model.sample(windows))
        if rises := [_cut_rise(drawn) for drawn in draws if not is_low(drawn[-1:])[0]]:
            return rises
    return []


def _cut_rise(drawn: Motion) -> _Rise:
    head = drawn.joints[:, JOINT["head"]]
    first = int(np.argmax(rot.length(head - head[0]) > 2 * _MOVING)) - round(_LEAD * FPS)
    if (seated := is_seated(drawn))[0]:
        first = max(first, int(np.argmin(seated)) - round(_LEANING * FPS))
    first, last = max(first, 0), int(np.argmax(head[:, 1] > head[-1, 1] - _MOVING)) + 1
    up = min(max(last, first + FPS), len(drawn))
    # What follows is of use only while the body stays up, and where it is.
    away = rot.length(drawn.root[up:] - drawn.root[up - 1]) > _WORTH_WALKING
    end = up + int(np.argmax(np.append(away | is_low(drawn)[up:], True)))
    return _Rise(drawn[first:end], up - first)


def _draw(model: MotionModel, request: Request, seat: Seat, block: Block) -> Motion:
    for attempt in range(_TRIES):
        seed = (block.seed + 1009 * attempt) % 2**63
        own = replace(block, prompt=_SIT, start=0, end=round(_DRAWN * FPS), seed=seed)
        (drawn,) = solve(model, [Request((own,), clean=request.clean)], lambda _: None)
        seated = is_seated(drawn)
        if seated[-1] and not seated[0]:
            return drawn
    raise BadMotionError(
        f"This model does not sit down on a chair, so it can't take {seat}. Key a seated pose."
    )


def _meet_constraints(request: Request, seat: Seat, clip: Motion, start: int) -> Motion:
    posed, poses = np.zeros(len(clip), dtype=bool), clip
    pins: dict[str, Array] = {}
    for constraint in constraints_within(request, start, start + len(clip)):
        if isinstance(constraint, KeyPose):
            posed[constraint.frame - start] = True
            poses = overwrite(poses, constraint.frame - start, constraint.pose)
        elif isinstance(constraint, Pin):
            held = pins.setdefault(constraint.joint, np.full((len(clip), 3), np.nan))
            held[constraint.start - start : constraint.end - start] = constraint.positions
        elif isinstance(constraint, Path) or (
            isinstance(constraint, Waypoint)
            and np.hypot(*(seat.point[::2] - (constraint.x, constraint.z))) > 3 * ON_SEAT
        ):
            raise BadMotionError(
                f"There is no way to meet both {constraint} and {seat}: the body is sitting down "
                "by then. Move one, or drop it."
            )
    clip = blend_into_poses(clip, poses, posed, 1.0) if posed.any() else clip
    free = ~chosen_joints("pelvis")
    return hold_pins(clip, Pins(pins, clip.fps, free, posed, posed)) if pins else clip


def approach_blocks(
    model: MotionModel,
    request: Request,
    start: int,
    turn: int,
    sit: int,
    done: Motion | None,
    down: Motion,
) -> list[Block]:
    """The request's blocks from `start` to `sit`, with the walk and the turn that they lack."""
    blocks = [*blocks_within(request.blocks, start, turn)]
    arrival = next(c for c in request.constraints_of(Waypoint)[::-1] if c.frame == turn)
    marks = [c for c in request.constraints_of(Waypoint) if start <= c.frame < turn]
    before = done[-1:] if done else request.source
    origin = np.zeros(2) if before is None else before.root[0, ::2]
    last = max(marks, key=lambda mark: mark.frame, default=Waypoint(start, *origin))
    way = np.array([arrival.x - last.x, arrival.z - last.z])
    distance = float(np.linalg.norm(way)) / down.leg_scale

    # Blocks that would sit down by themselves leave that to the seat.
    is_down = done is not None and is_at_rest(done)
    for number in reversed(range(len(blocks))):
        drawn = sketch(model, blocks[number].prompt or CARRY_ON)
        if not (drawn.ends_at_rest and is_seated(drawn.motion[-1:])[0]):
            break
        if is_down and drawn.starts_low:
            break
        blocks[number] = replace(blocks[number], prompt=CARRY_ON)
        if number and not drawn.travels:
            blocks[number - 1 : number + 1] = [replace(blocks[number - 1], end=blocks[number].end)]
    walks = (b for b in blocks if b.end > last.frame and b.prompt not in ("", CARRY_ON))
    if distance > _WORTH_WALKING and not any(sketch(model, b.prompt).travels for b in walks):
        seconds = distance / _WALKING_SPEED + _STARTING + _GETTING_UP * is_down
        first = max(turn - round(seconds * request.fps), start)
        own = replace(blocks[-1], prompt=_WALK, start=first) if blocks else None
        blocks = [*blocks_within(blocks, start, first), *filter(None, [own])]

    came = float(bearing(way)) if distance > _WORTH_WALKING else last.heading
    came = came if came is not None else 0 if before is None else float(before[:1].heading[0])
    angle = float(wrap_angle(down.heading[:1] - came)[0])
    prompt = _TURN.format("around" if abs(angle) > 2.4 else "left" if angle > 0 else "right")
    aside = rotate_on_ground(down.root[0, ::2] - (arrival.x, arrival.z), -came)[0]
    if abs(angle) < _WORTH_TURNING:
        sidestep = _SIDESTEP.format("left" if aside > 0 else "right")
        prompt = sidestep if abs(aside) > ON_SEAT * down.leg_scale else CARRY_ON
    (own,) = blocks_within(request.blocks, turn, turn + 1)
    return [*blocks, replace(own, prompt=prompt, end=sit)]
