"""The frames in which a figure does something: each function gives a (frames,) mask.

Thresholds are in metres and seconds on the 1.72 m skeleton, and were set on captured motion.
"""

import numpy as np

from ..motion.rotations import Array, length
from ..motion.smoothing import gaussian
from ..motion.spans import runs
from .signals import LEFT, RIGHT, Signals, lasting, lately, rate, strokes, total

_STANDING_HEIGHT = 0.96  # of the pelvis
_DOWN = 0.05


def on_feet(s: Signals) -> Array:
    return (s.height > 0.78) & (s.upright > 0.6)


def _scissor(s: Signals, sigma: float) -> Array:
    """The feet's smoothed speed relative to each other."""
    return gaussian(length(rate(s.ankles[:, LEFT] - s.ankles[:, RIGHT])), sigma)


def stepping(s: Signals) -> Array:
    """Travelling with the feet taking turns, which neither a glide nor a two-footed jump does."""
    return np.asarray((s.speed > 0.18) & (_scissor(s, 4) > 0.6 * s.speed) & (s.height > 0.6))


def _at_a_run(s: Signals) -> Array:
    flight = gaussian((s.lift.min(axis=1) > 0.025).astype(float), 5)
    return (s.speed > 2.2) | ((s.speed > 1.3) & (flight > 0.15))


def running(s: Signals) -> Array:
    return lasting(stepping(s) & _at_a_run(s) & (s.forward > np.abs(s.leftward)), 0.6)


def walking(s: Signals) -> Array:
    return lasting(stepping(s) & ~_at_a_run(s) & (s.forward > np.abs(s.leftward)), 0.8)


def backing(s: Signals) -> Array:
    return lasting(stepping(s) & (-s.forward > np.abs(s.leftward)), 0.8)


def sidestepping(s: Signals, side: int) -> Array:
    sideways = s.leftward if side == LEFT else -s.leftward
    # In a single side step the feet move before and after the pelvis, not with it.
    feet_move = _scissor(s, 8) > 0.5 * s.speed
    steps = feet_move & (sideways > np.maximum(0.1, np.abs(s.forward))) & (s.height > 0.6)
    for start, stop in runs(steps):
        steps[start:stop] = total(sideways, np.arange(start, stop)) > 0.22
    return np.asarray(steps)


def still(s: Signals) -> Array:
    return np.asarray(on_feet(s) & (s.speed < 0.2) & (s.lift.max(axis=1) < 0.08))


def jumping(s: Signals) -> Array:
    """In free fall above standing height: a run stays lower, and stairs are no free fall."""
    falling = rate(rate(s.height)) < -4
    return np.asarray(falling & (s.lift.min(axis=1) > _DOWN) & (s.height > _STANDING_HEIGHT + 0.08))


def hopping(s: Signals, side: int) -> Array:
    """Bouncing on one leg while the other is held up."""
    held = s.lift[:, 1 - side] > s.lift[:, side] + 0.04
    bounce = (rate(rate(s.height)) < -4) & (s.lift[:, side] > 0.025)
    return np.asarray(lasting(held, 0.9) & bounce & on_feet(s))


def balancing(s: Signals) -> Array:
    one_up = (s.lift.max(axis=1) > 0.1) & (s.lift.min(axis=1) < _DOWN)
    return lasting(one_up & (s.speed < 0.4) & (s.height > 0.7), 1.0)


def _feet_ahead(s: Signals) -> Array:
    return np.asarray(s.ankles[..., 2].mean(axis=1))


def sitting(s: Signals) -> Array:
    """Low with the weight behind the feet, or at rest at a chair's height with a straight back."""
    leaning_on_air = (s.height < 0.78) & (_feet_ahead(s) > 0.22) & (s.upright > 0.6)
    perched = (np.abs(s.height - 0.58) < 0.16) & (_feet_ahead(s) > 0.05) & (s.upright > 0.92)
    at_rest = (np.abs(rate(s.height)) < 0.08) & (length(s.ankles[:, 0] - s.ankles[:, 1]) < 0.55)
    return lasting((leaning_on_air | (perched & at_rest)) & (s.speed < 0.25), 0.6)


def _about_a_seat(s: Signals) -> Array:
    """Sitting down and getting up pass through a crouch and a stoop, and count as neither."""
    seated = sitting(s)
    return np.asarray(lately(seated, 2) | lately(seated[::-1], 2)[::-1])


def crouching(s: Signals) -> Array:
    over_feet = (np.abs(_feet_ahead(s)) < 0.26) & (s.lift.min(axis=1) < 0.1)
    return lasting((s.height < 0.7) & over_feet & (s.upright > 0.2), 0.3) & ~_about_a_seat(s)


def bending_over(s: Signals) -> Array:
    bent = (s.upright < 0.85) & (s.head[:, 2] > 0.28) & (s.height > 0.75) & (s.speed < 0.35)
    return lasting(bent, 0.3) & ~_about_a_seat(s)


def reaching_down(s: Signals) -> Array:
    return lasting((s.wrists[..., 1].min(axis=1) < 0.45) & (s.head[:, 1] > 0.45), 0.2) & ~sitting(s)


def crawling(s: Signals) -> Array:
    on_hands = (s.wrists[..., 1].min(axis=1) < 0.2) & (s.wrists[..., 1].max(axis=1) < 0.5)
    return lasting(on_hands & (s.upright < 0.6) & (s.speed > 0.08), 1.0)


def upside_down(s: Signals) -> Array:
    return np.asarray((s.upright < -0.5) & (s.ankles[..., 1].max(axis=1) > s.height))


def kicking(s: Signals, side: int) -> Array:
    """A nearly straight leg swung fast and high, or low and very hard as at a ball."""
    leg = s.ankles[:, side] - s.hips[:, side]
    swing, clearance = length(rate(leg)), s.ankles[:, side, 1] - s.ankles[:, 1 - side, 1]
    high = lately(swing > 2.5, 0.15) & (clearance > 0.3) & (leg[:, 2] > -0.2)
    hard = lately(swing > 5.5, 0.2) & (clearance > 0.05) & (leg[:, 2] > 0.25) & (s.speed < 2)
    return np.asarray((high | hard) & (length(leg) > 0.72) & (s.upright > 0.3))


def knee_raised(s: Signals, side: int) -> Array:
    thigh = s.knees[:, side] - s.hips[:, side]
    return np.asarray((thigh[:, 1] > -0.28) & (s.lift[:, side] > 0.09) & on_feet(s))


def punching(s: Signals, side: int) -> Array:
    """An arm shot out level, from a hand drawn in."""
    arm = s.wrists[:, side] - s.shoulders[:, side]
    reach = length(arm)
    shot = lately(rate(reach) > 1.0, 0.15) & lately(reach < 0.33, 0.35)
    level = (arm[:, 1] > -0.22) & (arm[:, 1] < 0.25) & (arm[:, 2] > 0.2)
    return np.asarray(shot & level & (reach > 0.4) & on_feet(s))


def throwing(s: Signals, side: int) -> Array:
    """A hand drawn back above the shoulder, then whipped ahead."""
    arm = s.wrists[:, side] - s.shoulders[:, side]
    drawn = lately((arm[:, 1] > 0.05) & (arm[:, 2] < 0.1), 0.4)
    whipped = lately(rate(arm[:, 2]) > 1.8, 0.15)
    return np.asarray(
        drawn & whipped & (arm[:, 2] > 0.3) & (s.upright > 0.5) & (s.lift.min(axis=1) < 0.1)
    )


def waving(s: Signals, side: int) -> Array:
    """A hand raised beside the body, going from side to side."""
    wrist, elbow = s.wrists[:, side], s.elbows[:, side]
    up = (wrist[:, 1] > s.shoulders[:, side, 1] - 0.12) & (wrist[:, 1] > elbow[:, 1] + 0.05)
    waves = np.zeros_like(up)
    for start, stop in runs(lasting(up & on_feet(s), 0.5)):
        outward = (wrist - s.shoulders[:, side])[start:stop, 0] * (1 if side == LEFT else -1)
        waves[start:stop] = outward.mean() > 0.03 and len(strokes(outward, 0.04)) >= 3
    return np.asarray(waves)


def hand_raised(s: Signals, side: int) -> Array:
    return lasting((s.wrists[:, side, 1] > s.shoulders[:, side, 1] + 0.12) & on_feet(s), 0.2)


def hand_at_mouth(s: Signals, side: int) -> Array:
    mouth = s.head + np.array([0, 0, 0.12])
    near = length(s.wrists[:, side] - mouth) < 0.26
    return lasting(near & (length(rate(s.wrists[:, side])) < 0.4), 0.5)


def arms_spread(s: Signals) -> Array:
    arms = s.wrists - s.shoulders
    return (arms[:, LEFT, 0] > 0.36) & (arms[:, RIGHT, 0] < -0.36)
