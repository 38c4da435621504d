"""Choosing the few Bezier keys that hold a curve within a tolerance."""

import numpy as np
from bpy.types import Object

from bad_core.motion.rotations import Array


def convert_tolerance(obj: Object, data_path: str, angle: float) -> float:
    """How far a property's values may stray for the error of a turn by `angle`."""
    if data_path.endswith("rotation_quaternion"):
        return angle / 2
    if not data_path.endswith("location"):
        return angle
    # As far as that turn moves the end of a bone a quarter of the rig's size.
    heads = np.array([bone.head_local for bone in obj.data.bones])
    scale = 1.0 if data_path.startswith("pose.") else max(obj.scale)
    return float(angle * scale * np.ptp(heads, axis=0).max() / 4)


def choose_frames(
    times: Array, values: Array, slopes: Array, required: Array, tolerance: float
) -> Array:
    """A mask of frames whose values and slopes, (components, frames), stand for all of them."""
    chosen = required.copy()
    while len(times) > 2:
        knots = np.flatnonzero(chosen)
        segment = np.minimum(np.cumsum(chosen) - 1, len(knots) - 2)
        left, right = knots[segment], knots[segment + 1]
        width = times[right] - times[left]
        share = (times - times[left]) / width
        rise = values[:, right] - values[:, left]
        bulge = (1 - share) * (slopes[:, left] * width - rise)
        bulge -= share * (slopes[:, right] * width - rise)
        fitted = values[:, left] + share * (rise + (1 - share) * bulge)
        errors = np.linalg.norm(fitted - values, axis=0) * ~chosen
        worst = (errors > tolerance) & (errors == np.maximum.reduceat(errors, knots[:-1])[segment])
        if not worst.any():
            break
        chosen |= worst
    return chosen
