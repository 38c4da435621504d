"""Two feet over time: their footfalls, and the swings from one foothold to the next."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.contacts import clearances, foot_contacts
from ..motion.rotations import Array
from ..motion.skeleton import FEET
from ..motion.spans import distance_to, envelope, fill_gaps, runs, smoothstep, soft_clamp
from .arching import arch_over
from .footholds import HEEL, TOES, Footholds
from .levels import measure_along
from .mesh import Ground

# For our own figure, in metres and seconds.
_TOUCHING, _FLOATING = 0.012, 0.04
_WALKING = (0.3, 1.8)  # a second
_BRUSHING = 1.0  # a second
_HEEL_PAD = 0.04  # behind the ankle
_MOST_SLIP = 0.15
_LONGEST_STEP = 1.2
_FADE = 0.4
_SUPPLE = 0.05
_CLEARANCE = 0.025


@dataclass(frozen=True, eq=False)
class Feet:
    balls: Array
    """(frames, 2, 3)"""
    turns: Array
    """(frames, 2, 3, 3) in the world."""
    down: Array
    """(frames, 2)"""
    offsets: Array
    """(2, 3) from ankle to ball."""
    heights: Array
    """(2, 2) of each ankle and ball, standing flat."""
    fps: float

    @classmethod
    def of(cls, motion: Motion, down: Array, heights: Array) -> Feet:
        balls, turns = motion.joints[:, FEET[1::2]], motion.world_rotations[:, FEET[::2]]
        offsets = motion.offsets[FEET[1::2]]
        return cls(balls, turns, down, offsets, heights.reshape(2, 2), motion.fps)

    @property
    def ankles(self) -> Array:
        return np.asarray(self.balls - rot.rotate(self.turns, self.offsets))

    @cached_property
    def footfalls(self) -> list[tuple[int, slice]]:
        """The side and frames of each, in order of time."""
        found = [(side, slice(*run)) for side in (0, 1) for run in runs(self.down[:, side])]
        return sorted(found, key=lambda each: each[1].start + each[1].stop)

    @cached_property
    def middles(self) -> tuple[Array, Array]:
        """An index of each footfall's middle frame and side."""
        frames = [(frames.start + frames.stop - 1) // 2 for _, frames in self.footfalls]
        return np.array(frames, dtype=int), np.array([s for s, _ in self.footfalls], dtype=int)

    @property
    def prints(self) -> tuple[Array, Array]:
        """(footfalls, 3) where each ankle is if its foot lies flat, and the way that it points."""
        turns, sides = self.turns[self.middles], self.middles[1]
        ways = rot.unit(np.cross(turns[..., 0], (0, 1, 0)))
        lengths = rot.length(self.offsets[sides, ::2])
        return self.balls[self.middles] - ways * lengths[:, None], ways

    def by_frame(self, values: Array) -> Array:
        """(frames, 2, n) a value of each footfall, eased to the next one's through the swing."""
        spread = np.zeros((*self.down.shape, values.shape[1]))
        for (side, frames), value in zip(self.footfalls, values, strict=True):
            spread[frames, side] = value
        fade = _LONGEST_STEP * self.fps
        return np.stack([fill_gaps(spread[:, s], self.down[:, s], fade) for s in (0, 1)], axis=1)

    def pitched(self, angles: Array) -> Feet:
        """With the heels raised about the balls by (frames, 2) angles."""
        return replace(self, turns=self.turns @ rot.about_axis(0, angles))


def find_down(motion: Motion, floor: Array) -> Array:
    """(frames, 2) when each foot rests on a floor of these (frames, 4) heights under its joints."""
    feet = motion.joints[:, FEET] - floor[..., None] * (0, 1, 0)
    above = clearances(feet, motion.world_rotations[:, FEET[::2]], motion.foot_heights)
    resting = foot_contacts(motion, floor=floor) & (above < _TOUCHING)
    # Where the weight would be on neither foot, it is on the stillest joint that touches.
    speeds = rot.length(np.diff(motion.joints[:, FEET], axis=0)) * motion.fps
    # A walk has no flight, and a stair would magnify what little the model leaves in it.
    travel = rot.length(np.diff(motion.root[:, ::2], axis=0)) * motion.fps
    held = (resting[1:] & resting[:-1]).any(axis=1)
    floats = (~held & (np.digitize(travel, _WALKING) == 1))[:, None]
    speeds[np.maximum(above[1:], above[:-1]) > np.where(floats, _FLOATING, _TOUCHING)] = np.inf
    bears = speeds == speeds.min(axis=1, keepdims=True)
    bears &= speeds < np.where(floats, _WALKING[1], _BRUSHING)
    resting[1:] |= bears
    resting[:-1] |= bears
    down = resting[:, ::2] | resting[:, 1::2]
    for side, ball in enumerate(FEET[1::2]):
        # A foot that has gone nowhere must not get a second foothold.
        for start, end in runs(~down[:, side]):
            way = motion.joints[max(start - 1, 0) : end + 1, ball]
            down[start:end, side] = 0 < end - start < len(down) and np.ptp(way, axis=0).max() < 0.03
    return np.asarray(down)


def move_footfalls(
    feet: Feet, old: Footholds, new: Footholds, carried: Array, fixed: Array, *, retime: bool
) -> Feet:
    """The feet held still on `new` footholds, and swinging from each to the next.

    The body is `carried` by (frames, 3). With `retime`, a swing to another stair is shaped for it.
    """
    tilts = rot.to_rotation_vector(new.tilts @ rot.inverse(old.tilts))
    turns = rot.from_rotation_vector(feet.by_frame(tilts)) @ feet.turns
    shifts = np.zeros_like(feet.balls)
    for number, (side, frames) in enumerate(feet.footfalls):
        level = _hold_still(feet, side, frames, old.points[number], old.tilts[number])
        shift = level @ new.tilts[number].T + new.points[number] - feet.balls[frames, side]
        if len(kept := np.flatnonzero(fixed[frames])):
            every = np.arange(len(shift))
            shift -= np.column_stack([np.interp(every, kept, axis[kept]) for axis in shift.T])
        shifts[frames, side] = shift

    slopes = feet.by_frame(new.tilts[:, :, 1] / new.tilts[:, 1:2, 1])[..., ::2]
    balls = feet.balls.copy()
    for side in (0, 1):
        known = feet.down[:, side] | fixed
        shift = carried + fill_gaps(shifts[:, side] - carried, known, _FADE * feet.fps)
        balls[:, side] += shift
        for start, end in runs(~known):
            if start > 0 and end < len(known) and end - start < _LONGEST_STEP * feet.fps:
                frames = slice(start - 1, end + 1)
                ends = [start - 1, end]
                balls[frames, side] = _swing(
                    feet.balls[frames, side], shift[ends], slopes[ends, side] if retime else None
                )
    return replace(feet, balls=balls, turns=turns)


def _hold_still(feet: Feet, side: int, frames: slice, point: Array, tilt: Array) -> Array:
    """The ball's places as seen from its foothold, with the lower end of the foot at rest on it."""
    balls, turns = (feet.balls[frames, side] - point) @ tilt, tilt.T @ feet.turns[frames, side]
    ankles = balls - turns @ feet.offsets[side]
    ends = np.stack([ankles, balls], axis=1)
    above = clearances(ends, turns[:, None], feet.heights[side])
    on_heel = (above[1:] + above[:-1]) @ (-1, 1) > 0.006
    slips = np.where(on_heel[:, None], np.diff(ankles, axis=0), np.diff(balls, axis=0))
    slip = np.vstack([np.zeros(3), np.cumsum(slips * (1, 0, 1), axis=0)])
    above[:, 0] -= _HEEL_PAD * turns[:, 1, 2].clip(0, 0.4)
    balls[:, 1] -= above.min(axis=1)
    return np.asarray(balls - soft_clamp(slip - slip[(len(slip) - 1) // 2], _MOST_SLIP))


def _swing(path: Array, shifts: Array, slopes: Array | None) -> Array:
    """A swing with its two ends shifted. A foot rises to a stair before it goes forward."""
    time = np.linspace(0, 1, len(path))[:, None]
    gone = measure_along(path[:, ::2])[:, None] + 0.05 * smoothstep(time)
    gone /= gone[-1]
    step, change = path[-1] - path[0], shifts[1] - shifts[0]
    moved = path + shifts[0] + gone * change
    if slopes is None:
        return np.asarray(moved)
    # Where a ramp starts or ends, what the slope of either end explains is no stair.
    rise = np.clip(0, *np.sort(change[1] + slopes @ (step + change)[::2]))
    up, down = smoothstep(np.array([rise, -rise]) / 0.12)
    forward = up * smoothstep((time - 0.17) / 0.83) + down * smoothstep(time / 0.88)
    upward = up * np.sin(np.pi / 2 * np.minimum(time / 0.85, 1)) ** 1.4 + down * smoothstep(
        (time - 0.12) / 0.88
    )
    moved += (forward - (up + down) * gone) * (step + change) * (1, 0, 1)
    # The stair gives a swing room, so the heel is not kicked up as high.
    moved[:, 1:2] -= (0.3 * up + 0.7 * down) * np.maximum(
        path[:, 1:2] - path[0, 1] - gone * step[1], 0
    )
    return np.asarray(moved + (upward - (up + down) * gone) * change * (0, 1, 0))


def clear_ground(feet: Feet, ground: Ground, highest: Array, kept: Array, gap: float = 1) -> Feet:
    """Swings arched over whatever is in their way, up to (frames, 2) heights.

    `gap` is the share of the usual room that is left under them.
    """
    ankles, ahead = feet.ankles, feet.turns[..., 2]
    heels = ankles - feet.turns[..., 1] * feet.heights[:, :1]
    balls = feet.balls - np.outer(feet.heights[:, 1], (0, 1, 0))
    # Toes bend, so they hang less than the foot does.
    level = rot.unit(np.cross(feet.turns[..., 0], (0, 1, 0)))
    room = smoothstep(distance_to(feet.down) / (0.12 * feet.fps))
    toes = rot.unit(level + (ahead - level) * 0.5 * room[..., None])
    sole = [heels - ahead * (HEEL - 0.02), heels, (heels + balls) / 2, balls]
    sole += [balls + toes * TOES / 2, balls + toes * (TOES - 0.01)]
    points = np.stack(sole, axis=2)[~feet.down]
    probes = points.copy()
    probes[..., 1] = highest[~feet.down, None]
    needs = np.zeros(feet.down.shape)
    needs[~feet.down] = (ground.height_below(probes) - points[..., 1]).max(axis=1, initial=-1)
    needs = np.maximum(needs + gap * _CLEARANCE * room - 0.008 * (1 - room), 0)

    needs[kept] = 0

    lifts = np.zeros_like(needs)
    for side in (0, 1):
        for start, end in runs(~feet.down[:, side] & ~kept):
            frames = slice(max(start - 1, 0), end + 1)
            need = needs[frames, side]
            if need.any():
                lifts[frames, side] = _arch(need, feet.fps)
    return replace(feet, balls=feet.balls + lifts[..., None] * (0, 1, 0))


def _arch(needs: Array, fps: float) -> Array:
    if len(needs) > 2 * _LONGEST_STEP * fps:
        return envelope(needs, 0.15 * fps)
    return arch_over(needs, np.zeros(len(needs), dtype=bool), _SUPPLE * fps)
