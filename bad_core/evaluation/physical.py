"""How physically clean a clip is, read from joint positions alone.

Nothing here uses the clean-up's contact detection, so the clean-up does not mark its own work.
"""

from collections.abc import Sequence

import numpy as np

from ..motion.clip import Motion
from ..motion.skeleton import FEET, FOOT_HEIGHTS

_DOWN = 0.025  # metres above its standing height within which a foot joint counts as down
_SUNK = 2.0  # cm
_FLOATING = 0.25  # share of frames with a foot down


def foot_skate(motion: Motion) -> float:
    """The mean ground speed of the stillest foot joint that is down, in cm/s.

    A clip whose feet are never down scores zero: read it beside `grounded_share`.
    """
    feet = motion.joints[:, FEET]
    down = (feet[..., 1] - FOOT_HEIGHTS < _DOWN)[1:]
    speeds = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1) * motion.fps
    stillest = np.where(down, speeds, np.inf).min(axis=1)[down.any(axis=1)]
    return 100 * float(stillest.mean()) if len(stillest) else 0.0


def grounded_share(motion: Motion) -> float:
    """The share of frames in which a foot is down."""
    return float((motion.joints[:, FEET, 1] - FOOT_HEIGHTS < _DOWN).any(axis=1).mean())


def jerk(motion: Motion) -> float:
    """The mean size of the third derivative of joint positions, in m/s³."""
    if len(motion) < 4:
        return 0.0
    return float(np.linalg.norm(np.diff(motion.joints, 3, axis=0), axis=-1).mean() * motion.fps**3)


def floor_penetration(motion: Motion) -> float:
    """How far the lowest joint ever sinks below the floor, in cm."""
    return 100 * max(0.0, -float(motion.joints[..., 1].min()))


def physical_figures(motions: Sequence[Motion]) -> dict[str, float]:
    """The skate and jerk of some clips, and the percentages that sink or never land."""
    skates = [foot_skate(motion) for motion in motions]
    return {
        "foot_skate": float(np.median(skates)),
        "foot_skate_high": float(np.percentile(skates, 90)),
        "jerk": float(np.median([jerk(motion) for motion in motions])),
        "under_floor": 100 * float(np.mean([floor_penetration(m) > _SUNK for m in motions])),
        "floating": 100 * float(np.mean([grounded_share(m) < _FLOATING for m in motions])),
    }
