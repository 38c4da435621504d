"""When the heels and the balls of the feet are on the floor."""

import numpy as np

from .clip import Motion
from .rotations import Array
from .skeleton import FEET
from .smoothing import gaussian
from .spans import drop_short_runs, neighbours, smoothstep

# For our own figure, in metres and seconds; lengths and speeds scale with the legs.
_NEAR_FLOOR = 0.05
_ON_FLOOR = 0.02
_STILL_SPEED, _STILL_SHARE = 0.2, 0.25  # a speed, plus a share of the body's own
_BEARING_SPEED, _BEARING_SHARE = 0.6, 0.6
_ROLLING_SPEED, _LIFTED = 0.05, 0.002
_FALLING = -6.0
_SHORTEST_STEP = 0.22
_SHORTEST_CONTACT = 0.04


def clearances(feet: Array, ankle_rotations: Array, heights: Array) -> Array:
    """(frames, 4) how far each of the feet's joints could sink before it met the floor."""
    above = feet[..., 1] - heights
    # An ankle lies nearer to the floor when the foot is on its side or its back.
    tipped = 1 - smoothstep((ankle_rotations[..., 1, 1] - 0.2) / 0.6)
    above[:, ::2] += 0.5 * heights[::2] * tipped
    return np.asarray(above)


def foot_contacts(
    motion: Motion, *, heights: Array | None = None, floor: Array | None = None
) -> Array:
    """(frames, 4) booleans for `skeleton.FEET`, whose standing `heights` may be given.

    `floor` is the (frames, 4) height under each of them, where that is not zero.
    """
    scale, fps = motion.leg_scale, motion.fps
    heights = motion.foot_heights if heights is None else heights
    feet = motion.joints[:, FEET]
    above = clearances(feet, motion.world_rotations[:, FEET[::2]], heights)
    above = (above if floor is None else above - floor) / scale
    if len(motion) < 3:
        return np.asarray(above < _ON_FLOOR)

    # Everything below is judged for the steps from one frame to the next.
    speed = np.linalg.norm(gaussian(np.diff(feet, axis=0), 0.015 * fps), axis=-1) * fps / scale
    velocity = np.diff(motion.root, axis=0) * fps / scale
    travel = np.linalg.norm(gaussian(velocity[:, ::2], 0.1 * fps), axis=-1, keepdims=True)
    falling = np.gradient(gaussian(velocity[:, 1], 0.03 * fps)) * fps < _FALLING / scale
    height = np.maximum(above[1:], above[:-1])
    # The top of a hop is low and still too, but there the body is in free fall.
    low = height < np.where(falling, _ON_FLOOR, _NEAR_FLOOR)[:, None]
    # A foot that rolls down from its heel, or up onto its ball, rests on that end alone.
    rolling = np.abs(np.diff(above - _by_foot(above), axis=0)) * fps > _ROLLING_SPEED
    low &= height < _by_foot(height) + np.where(rolling, _LIFTED, _ON_FLOOR)

    # Some foot must bear the weight, so the likeliest one counts as planted even if it slides.
    doubt = np.where(low, speed + 10 * np.maximum(height, 0), np.inf)
    bearing = doubt == doubt.min(axis=1, keepdims=True)
    allowed = np.where(
        bearing, _BEARING_SPEED + _BEARING_SHARE * travel, _STILL_SPEED + _STILL_SHARE * travel
    )
    held = low & (speed < allowed)
    # A moment's slip that never leaves the floor is no step, so the contact goes on through it.
    slipping = ~held & low & (speed < 1.5 * (_BEARING_SPEED + _BEARING_SHARE * travel))
    before, after = neighbours(held)
    brief = after - before - 1 < _SHORTEST_STEP * fps
    slip_before, slip_after = neighbours(~slipping)
    held |= brief & (slip_before == before) & (slip_after == after)
    held = drop_short_runs(held, _SHORTEST_CONTACT * fps)

    contacts = np.zeros((len(motion), 4), dtype=bool)
    contacts[1:] |= held
    contacts[:-1] |= held
    return contacts


def _by_foot(heights: Array) -> Array:
    """The lower of each foot's two heights, for both of its joints."""
    return np.repeat(np.minimum(heights[:, ::2], heights[:, 1::2]), 2, axis=1)
