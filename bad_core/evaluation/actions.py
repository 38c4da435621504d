"""The frames in which a figure does something: each function gives a (frames,) mask.

Thresholds are in metres and seconds on the 1.72 m skeleton, and were set on captured motion.
"""

import numpy as np

from ..motion.rotations import Array
from ..motion.smoothing import gaussian
from .signals import LEFT, RIGHT, Signals, lasting, lately, length, rate, spells, strokes

_STANDING_HEIGHT = 0.96  # of the pelvis
_DOWN = 0.05


def on_feet(s: Signals) -> Array:
    return (s.height > 0.78) & (s.upright > 0.6)


def stepping(s: Signals) -> Array:
    """Travelling with the feet taking turns, which neither a glide nor a two-footed jump does."""
    scissor = gaussian(length(rate(s.ankles[:, LEFT] - s.ankles[:, RIGHT])), 4)
    return (s.speed > 0.18) & (scissor > 0.6 * s.speed) & (s.height > 0.6)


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
    return lasting(stepping(s) & (sideways > 1.3 * np.abs(s.forward)), 0.4)


def still(s: Signals) -> Array:
    return on_feet(s) & (s.speed < 0.2) & (s.lift.max(axis=1) < 0.08)


def jumping(s: Signals) -> Array:
    """In free fall above standing height: a run stays lower, and stairs are no free fall."""
    falling = rate(rate(s.height)) < -4
    return falling & (s.lift.min(axis=1) > _DOWN) & (s.height > _STANDING_HEIGHT + 0.08)


def hopping(s: Signals, side: int) -> Array:
    """Bouncing on one leg while the other is held up."""
    held = s.lift[:, 1 - side] > s.lift[:, side] + 0.04
    bounce = (rate(rate(s.height)) < -4) & (s.lift[:, side] > 0.025)
    return lasting(held, 0.9) & bounce & on_feet(s)


def balancing(s: Signals) -> Array:
    one_up = (s.lift.max(axis=1) > 0.1) & (s.lift.min(axis=1) < _DOWN)
    return lasting(one_up & (s.speed < 0.4) & (s.height > 0.7), 1.0)


def _feet_ahead(s: Signals) -> Array:
    return s.ankles[..., 2].mean(axis=1)


def sitting(s: Signals) -> Array:
    """Low, with the weight too far behind the feet to be on them."""
    seated = (s.height < 0.75) & (_feet_ahead(s) > 0.24) & (s.upright > 0.6)
    return lasting(seated & (s.speed < 0.3), 0.5)


def crouching(s: Signals) -> Array:
    over_feet = (np.abs(_feet_ahead(s)) < 0.26) & (s.lift.min(axis=1) < 0.1)
    return lasting((s.height < 0.7) & over_feet & (s.upright > 0.2), 0.3) & ~sitting(s)


def bending_over(s: Signals) -> Array:
    return lasting((s.upright < 0.77) & (s.head[:, 2] > 0.25) & (s.height > 0.7), 0.3)


def reaching_down(s: Signals) -> Array:
    return lasting((s.wrists[..., 1].min(axis=1) < 0.45) & (s.head[:, 1] > 0.45), 0.2) & ~sitting(s)


def crawling(s: Signals) -> Array:
    on_hands = (s.wrists[..., 1].min(axis=1) < 0.2) & (s.wrists[..., 1].max(axis=1) < 0.5)
    return lasting(on_hands & (s.upright < 0.6) & (s.speed > 0.08), 1.0)


def upside_down(s: Signals) -> Array:
    return (s.upright < -0.5) & (s.ankles[..., 1].max(axis=1) > s.height)


def kicking(s: Signals, side: int) -> Array:
    """A nearly straight leg swung fast, high and clear of the other."""
    leg = s.ankles[:, side] - s.hips[:, side]
    fast = lately(length(rate(leg)) > 2.5, 0.15)
    high = s.ankles[:, side, 1] - s.ankles[:, 1 - side, 1] > 0.3
    return fast & high & (length(leg) > 0.72) & (leg[:, 2] > -0.2) & (s.upright > 0.3)


def knee_raised(s: Signals, side: int) -> Array:
    thigh = s.knees[:, side] - s.hips[:, side]
    return (thigh[:, 1] > -0.24) & (s.lift[:, side] > 0.15) & on_feet(s)


def punching(s: Signals, side: int) -> Array:
    """An arm shot out level, from a hand drawn in."""
    arm = s.wrists[:, side] - s.shoulders[:, side]
    reach = length(arm)
    shot = lately(rate(reach) > 1.0, 0.15) & lately(reach < 0.33, 0.35)
    level = (arm[:, 1] > -0.22) & (arm[:, 1] < 0.25) & (arm[:, 2] > 0.2)
    return shot & level & (reach > 0.4) & on_feet(s)


def throwing(s: Signals, side: int) -> Array:
    """A hand drawn back above the shoulder, then whipped ahead."""
    arm = s.wrists[:, side] - s.shoulders[:, side]
    drawn = lately((arm[:, 1] > 0.05) & (arm[:, 2] < 0.1), 0.4)
    whipped = lately(rate(arm[:, 2]) > 1.8, 0.15)
    return drawn & whipped & (arm[:, 2] > 0.3) & (s.upright > 0.5) & (s.lift.min(axis=1) < 0.1)


def waving(s: Signals, side: int) -> Array:
    """A raised hand going to and fro."""
    wrist, elbow = s.wrists[:, side], s.elbows[:, side]
    up = (wrist[:, 1] > s.shoulders[:, side, 1] - 0.12) & (wrist[:, 1] > elbow[:, 1] + 0.05)
    waves = np.zeros_like(up)
    for start, stop in spells(lasting(up & on_feet(s), 0.6)):
        across = (wrist - s.shoulders[:, side])[start:stop]
        mostly_sideways = np.abs(np.diff(across, axis=0)).sum(axis=0)[::2] @ (1, -0.8) > 0
        waves[start:stop] = mostly_sideways and strokes(across[:, 0], 0.06) >= 3
    return waves


def hand_raised(s: Signals, side: int) -> Array:
    return lasting((s.wrists[:, side, 1] > s.shoulders[:, side, 1] + 0.12) & on_feet(s), 0.2)


def hand_at_mouth(s: Signals, side: int) -> Array:
    mouth = s.head + np.array([0, 0, 0.12])
    return lasting(length(s.wrists[:, side] - mouth) < 0.22, 0.5)


def arms_spread(s: Signals) -> Array:
    arms = s.wrists - s.shoulders
    return (arms[:, LEFT, 0] > 0.36) & (arms[:, RIGHT, 0] < -0.36)
