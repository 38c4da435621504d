"""What already animates an object: its curves and its drivers."""

from collections import defaultdict

import numpy as np
from bpy.types import FCurve, Object

from ..keys.actions import current_channels
from ..keys.survey import playing_strips


def curves_by_path(obj: Object) -> dict[str, list[FCurve]]:
    """The curves of the action and of the NLA strips that play."""
    bags = [current_channels(obj)]
    for strip in playing_strips(obj):
        layers = strip.action.layers if strip.action and strip.action_slot else ()
        bags += [part.channelbag(strip.action_slot) for layer in layers for part in layer.strips]
    curves = defaultdict(list)
    for bag in filter(None, bags):
        for curve in bag.fcurves:
            curves[curve.data_path].append(curve)
    return dict(curves)


def keyed_spread(curves: list[FCurve]) -> float:
    """The most that any of the curves' keys differ from one another."""
    spreads = [0.0]
    for curve in curves:
        points = np.empty(2 * len(curve.keyframe_points), dtype=np.float32)
        curve.keyframe_points.foreach_get("co", points)
        spreads += [float(np.ptp(points[1::2]))] if len(points) else []
    return max(spreads)


def driven_paths(obj: Object) -> set[tuple[str, int]]:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return {(driver.data_path, driver.array_index) for driver in drivers if not driver.mute}
