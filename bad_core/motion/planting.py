"""Holding feet still on the floor while they bear weight.

Each foot keeps its own roll from heel to toe. What it slips during a contact is taken away, and
given back during the swing. The pelvis keeps its path over the ground and only rises or sinks.
"""

from dataclasses import dataclass, replace

import numpy as np

from . import rotations as rot
from .clip import Motion
from .contacts import clearances, foot_contacts
from .cycles import filter_cycle
from .legs import fit_legs, solve_legs
from .rotations import Array
from .skeleton import FEET, TIPS
from .spans import distance_to, envelope, fill_gaps, neighbours, smoothstep, soft_clamp

# For our own figure, in metres, seconds and radians; lengths scale with the legs.
_MOST_SLIP = 0.15  # a foot that goes further than this is meant to slide
_MOST_TWIST = 0.3
_LEVEL_WITHIN = 0.25
_LANDING_SPEED = 0.06
_LANDING_SAY = 4
_ROLLING_SPEED = 0.4
_EDGE = 0.2
_STEP_HEIGHT = 0.04
_STEP_CLEARANCE = 0.015
_LONGEST_STEP = 1.0
_FADE = 0.4
_CARRY = 0.2
_EASE = 0.25


@dataclass(frozen=True)
class _Limits:
    """How freely each frame may change."""

    weight: Array
    fixed: Array
    ease: Array
    """The weight, lowered smoothly towards fixed frames."""
    fps: float
    scale: float


def plant_feet(
    motion: Motion,
    contacts: Array | None = None,
    *,
    heights: Array | None = None,
    weight: Array | None = None,
    loop: bool = False,
    straighten: float = 0,
) -> Motion:
    """The clip with its feet held still during `contacts` and never under the floor.

    `heights` are those of `skeleton.FEET` when standing flat. Frames whose `weight` is 0 come
    back unchanged, and a foot that is down in them stays where they have it. With `loop`, the
    first frame follows the last, or equals it in pose. `straighten` is that of `fit_legs`.
    """
    if loop:
        return filter_cycle(
            motion,
            lambda clip, frames: plant_feet(
                clip,
                None if contacts is None else contacts[frames],
                heights=heights,
                weight=None if weight is None else weight[frames],
                straighten=straighten,
            ),
        )
    heights = motion.foot_heights if heights is None else np.asarray(heights)
    contacts = foot_contacts(motion, heights=heights) if contacts is None else contacts
    weight = np.ones(len(motion)) if weight is None else np.asarray(weight, dtype=float)
    limits = _Limits(
        weight, weight <= 0, ease_weights(weight, motion.fps), motion.fps, motion.leg_scale
    )

    down = contacts[:, ::2] | contacts[:, 1::2]
    turned = np.stack([_foot_rotations(motion, side, contacts, limits) for side in (0, 1)], axis=1)
    feet = np.repeat(motion.joints[:, FEET[::2]], 2, axis=1)
    feet[:, 1::2] += rot.rotate(turned, motion.offsets[FEET[1::2]])
    above = clearances(feet, turned, heights)
    shifts = np.zeros((len(motion), 2, 3))
    # A straight leg on its heel has no reach to spare, so a foot is held near where it lands.
    say = 1 + _LANDING_SAY * smoothstep(turned[..., 1, 2] / _LEVEL_WITHIN)
    for side, pair in enumerate((slice(0, 2), slice(2, 4))):
        shifts[:, side, ::2] = _unslip(
            feet[:, pair], above[:, pair], contacts[:, pair], say[:, side], limits
        )
        lowest = above[:, pair].min(axis=1)
        lift = _settle(lowest, down[:, side], limits)
        shifts[:, side, 1] = lift + _step(lowest + lift, shifts[:, side], down[:, side], limits)

    rise, ankles, turned = fit_legs(
        motion, feet[:, ::2] + shifts, turned, down, limits.ease, straighten
    )
    local = solve_legs(motion, rise, ankles, turned)
    balls_above = above[:, 1::2] + shifts[..., 1]
    local[:, FEET[1::2]] = bend_toes(
        local[:, FEET[1::2]], turned, balls_above, limits.scale, limits.ease
    )
    local[limits.fixed] = motion.rotations[limits.fixed]
    return replace(motion, root=motion.root + np.outer(rise, (0, 1, 0)), rotations=local)


def ease_weights(weight: Array, fps: float) -> Array:
    """Per-frame weights lowered smoothly towards the frames where they are zero."""
    return np.asarray(np.minimum(weight, smoothstep(distance_to(weight <= 0) / (_EASE * fps))))


def _foot_rotations(motion: Motion, side: int, contacts: Array, limits: _Limits) -> Array:
    """World rotations of one foot: still while heel and ball are down, and level if nearly so."""
    heel, ball = contacts[:, 2 * side], contacts[:, 2 * side + 1]
    world = motion.world_rotations[:, FEET[2 * side]]
    flat = heel & ball & (world[:, 1, 1] > np.cos(2 * _LEVEL_WITHIN))
    # At either end of that, the roll down from the heel and up onto the ball goes on.
    edge, across = _at_edge(flat, limits), world[1:, :, 0]
    rolling = (edge[1:] | edge[:-1]) & (
        np.abs(np.diff(world[:, 1, 2])) * limits.fps > _ROLLING_SPEED
    )
    even = np.ones(len(flat))
    # Twice, since turns about different axes do not simply add up.
    for _ in range(2):
        steps = rot.to_rotation_vector(world[1:] @ rot.inverse(world[:-1]))
        steps -= across * ((steps * across).sum(axis=1) * rolling)[:, None]
        world = (
            rot.from_rotation_vector(_cancel_steps(steps, flat, _MOST_TWIST, limits, even)) @ world
        )
    flat &= ~(np.append(rolling, False) | np.append(False, rolling))

    up = world[:, :, 1]
    tilt = np.arccos(np.clip(up[:, 1], -1, 1))
    share = 1 - smoothstep(1.25 * tilt / _LEVEL_WITHIN - 0.25)
    turns = rot.unit(up[:, ::-1] * (-1, 0, 1)) * (tilt * share)[:, None]
    turns = fill_gaps(turns, flat, _FADE * limits.fps) * limits.ease[:, None]
    return np.asarray(rot.from_rotation_vector(turns) @ world)


def _at_edge(held: Array, limits: _Limits) -> Array:
    return distance_to(~held) <= _EDGE * limits.fps


def _unslip(foot: Array, above: Array, contacts: Array, say: Array, limits: _Limits) -> Array:
    """The ground shift that holds one foot by whichever of its heel and ball is down."""
    steps = np.diff(foot[..., ::2], axis=0)
    held = contacts[1:] & contacts[:-1]
    ball_is_lower = (above[1:] + above[:-1]) @ (1, -1) > 0
    on_ball = np.where(held[:, 0] == held[:, 1], ball_is_lower, held[:, 1])
    slips = np.where(on_ball[:, None], steps[:, 1], steps[:, 0])
    return _cancel_steps(slips, contacts.any(axis=1), _MOST_SLIP * limits.scale, limits, say)


def _cancel_steps(steps: Array, held: Array, most: float, limits: _Limits, say: Array) -> Array:
    """The least correction that cancels `steps` within each held run, frames weighed by `say`."""
    counted = held[1:] & held[:-1]
    weight = np.maximum(limits.weight[1:], limits.weight[:-1]) * counted
    total = np.zeros((len(held), steps.shape[1]))
    total[1:] = -np.cumsum(steps * weight[:, None], axis=0)

    run = np.concatenate([[0], np.cumsum(~counted)])
    sizes = np.bincount(run)
    firsts, lasts = np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1
    anchor = (np.add.reduceat(total * say[:, None], firsts) / np.bincount(run, say)[:, None])[run]
    if limits.fixed.any():
        # Just beside a fixed frame there is no time to ease a correction in, so start from none.
        room = smoothstep(distance_to(limits.fixed) / (_FADE * limits.fps))
        tight = np.where(room[firsts] < room[lasts], firsts, lasts)[run]
        anchor += (total[tight] - anchor) * (1 - room[tight, None])
        anchor = _fixed_anchor(total, run, limits.fixed, anchor)
    correction = soft_clamp(total - anchor, most)
    return fill_gaps(correction, held | limits.fixed, _FADE * limits.fps, _CARRY * limits.fps)


def _fixed_anchor(total: Array, run: Array, fixed: Array, free_anchor: Array) -> Array:
    """Anchor a run on its fixed frames; between two that disagree, the foot has to glide."""
    before, after = (np.clip(side, 0, len(run) - 1).astype(int) for side in neighbours(fixed))
    has_before, has_after = (fixed[side] & (run[side] == run) for side in (before, after))
    progress = smoothstep((np.arange(len(run)) - before) / np.maximum(after - before, 1))
    share = np.where(has_before & has_after, progress, has_after)[:, None]
    anchor = total[before] * (1 - share) + total[after] * share
    return np.where((has_before | has_after)[:, None], anchor, free_anchor)


def _settle(above: Array, down: Array, limits: _Limits) -> Array:
    """The lift that puts one foot on the floor when it is down, and above it otherwise."""
    # At the edges of a contact the foot may still be on its way down, or already rising.
    moving = np.abs(np.diff(above)) * limits.fps > _LANDING_SPEED * limits.scale
    higher = np.append(moving & (above[:-1] > above[1:]), False)
    higher[1:] |= moving & (above[1:] > above[:-1])
    down = down & ~(higher & (above > 0) & _at_edge(down, limits))
    lift = fill_gaps(-above[:, None], down, _FADE * limits.fps)[:, 0]
    # A foot passes over the floor in a step, also where a long one would brush it.
    before, after = neighbours(down)
    gap = _STEP_CLEARANCE * limits.scale * (~down & (after - before < _LONGEST_STEP * limits.fps))
    gap *= smoothstep(distance_to(down) / (0.1 * limits.fps))
    clear = envelope(np.maximum(gap - above - lift, 0), 0.1 * limits.fps)
    clear *= smoothstep(distance_to(down) / (0.1 * limits.fps))
    return np.asarray(np.maximum(lift + clear, -above) * limits.ease)


def _step(above: Array, shift: Array, down: Array, limits: _Limits) -> Array:
    """The lift that makes a step of it where a foot would give back its slip along the floor."""
    lift = np.zeros(len(down))
    before, after = neighbours(down)
    frames = np.flatnonzero(~down & (after - before < _LONGEST_STEP * limits.fps))
    start, end = before[frames].astype(int), after[frames].astype(int)
    peaks = np.zeros(len(down))
    np.maximum.at(peaks, start, above[frames])
    given_back = np.linalg.norm((shift[end] - shift[start])[:, ::2], axis=-1)
    missing = np.minimum(0.4 * given_back, _STEP_HEIGHT * limits.scale) - peaks[start]
    lift[frames] = np.maximum(missing, 0) * np.sin(np.pi * (frames - start) / (end - start)) ** 2
    return np.asarray(lift * limits.ease)


def bend_toes(toes: Array, feet: Array, balls_above: Array, scale: float, ease: Array) -> Array:
    """Local rotations of the toes, bent up where they would dig in as the heel rises."""
    world = feet @ toes
    pitch = np.arctan2(-world[..., 1, 2], world[..., 1, 1])
    length = TIPS["left_foot"][2] * scale
    # Letting go over twice their length spares the toes a flick as the foot leaves the floor.
    allowed = np.arcsin(np.clip(balls_above / (2 * length), 0, 1))
    sole_down = smoothstep(feet[..., 1, 1] / 0.4)
    bend = np.clip(pitch - allowed, 0, 1) * sole_down * ease[:, None]
    return np.asarray(toes @ rot.about_axis(0, -bend))
