"""What already animates an object: its curves and its drivers."""

from collections import defaultdict

import numpy as np
from bpy.types import FCurve, Object

from ..keys.strips import playing_curves


def curves_by_path(obj: Object) -> dict[str, list[FCurve]]:
    """The curves of the action and of the NLA strips that play."""
    curves = defaultdict(list)
    for curve in playing_curves(obj):
        curves[curve.data_path].append(curve)
    return dict(curves)


def keyed_spread(curves: list[FCurve]) -> float:
    """The most that any of the curves' keys differ from one another."""
    spreads = [0.0]
    for curve in curves:
        keys = curve.keyframe_points or curve.sampled_points
        points = np.empty(2 * len(keys), dtype=np.float32)
        keys.foreach_get("co", points)
        spreads += [float(np.ptp(points[1::2]))] if len(points) else []
    return max(spreads)


def driven_paths(obj: Object) -> set[tuple[str, int]]:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return {(driver.data_path, driver.array_index) for driver in drivers if not driver.mute}
