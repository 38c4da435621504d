"""The way from one place to another: round what stands between, and by the stairs."""

import heapq
from itertools import product

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array
from ..motion.smoothing import smooth_path
from ..motion.spans import envelope
from .levels import HEADROOM, SPACING, STEP, measure_along, sample_along, survey
from .mesh import Ground

# In metres, for our own figure.
_CELL = 0.15
_MOST_CELLS = 200
_MARGINS = (2.5, 10.0)
_HALF_WIDTH, _ROOMY = 0.2, 0.34
_KNEE = 0.55
_EASY_STEP = 0.26
_NEAR_END = 0.7  # a seat, or a place to lean, is itself in the way
_WALL_COSTS = (12.0, 5.0, 1.6)  # of a metre, by the cells between it and an obstacle or an edge
_WAYS = np.array([way for way in product((-1, 0, 1), repeat=2) if any(way)])


def find_route(ground: Ground, start: Array, goal: Array, height: float | None) -> Array | None:
    """(n, 2) places from a point on the floor to (x, z), or None if there is no way.

    Of several floors there, the one under `height` is meant. A straight way has two places.
    """
    floor = _find_meant_floor(ground, goal, height)
    straight = np.array([start[::2], goal])
    if _is_clear(ground, straight, start[1], floor, _HALF_WIDTH, _NEAR_END):
        return straight
    for margin in _MARGINS:
        if (points := _search(ground, start, goal, floor, margin)) is not None:
            line = np.vstack([start[::2], _cut_corners(ground, points)[1:-1], goal])
            length = measure_along(line)[-1]
            even = sample_along(line, np.linspace(0, length, int(length / 0.1) + 3))
            return line if len(line) == 2 else smooth_path(even, 2.0)
    # Only a waypoint's height may be out of reach, as when it lies inside a tall platform.
    return None if floor is None else find_route(ground, start, goal, None)


def _find_meant_floor(ground: Ground, goal: Array, height: float | None) -> float | None:
    if height is None:
        return None
    floor = float(ground.height_below(np.insert(goal, 1, height), _EASY_STEP))
    point = np.insert(goal, 1, floor)[None]
    is_open = np.isfinite(floor) and not ground.is_in_the_way(point, 0, 0.01, HEADROOM)[0]
    return floor if is_open else None


def _is_clear(
    ground: Ground, line: Array, level: float, floor: float | None, room: float, spared: float
) -> bool:
    profile = survey(ground, line, level)
    if floor is not None and abs(profile.heights[-1] - floor) > _EASY_STEP:
        return False
    inner = slice(round(spared / SPACING), len(profile.points) - round(spared / SPACING))
    if (profile.drops | profile.too_steep | (np.abs(profile.risers) > _EASY_STEP))[inner].any():
        return False
    points = profile.points[inner][::5]
    across = np.cross(rot.unit(np.insert(line[1] - line[0], 1, 0)), (0, room, 0))
    beside = ground.height_below(points + np.array([across, -across])[:, None], _KNEE)
    ends = profile.points[round(spared / 2 / SPACING) : -round(spared / 2 / SPACING) or None : 3]
    # The next stair is no obstacle, so things are measured from the highest floor nearby.
    raised = np.insert(
        points[:, ::2], 1, envelope(profile.heights, 2 * room / SPACING)[inner][::5], axis=1
    )
    return not (
        (np.abs(beside - points[:, 1])[np.isfinite(beside)] > STEP).any()
        or ground.is_in_the_way(raised, room, STEP, HEADROOM - STEP).any()
        or ground.is_in_the_way(ends, 2 * SPACING, STEP, HEADROOM).any()
    )


def _cut_corners(ground: Ground, points: Array) -> Array:
    """The (n, 2) places that are left when each goes straight to the last one in plain view."""
    kept, last = [0], len(points) - 1
    while (here := kept[-1]) < last:
        near, far = min(here + 2, last), last + 1
        while far - near > 1:
            middle = (near + far) // 2
            line, levels = points[[here, middle], ::2], points[[here, middle], 1]
            if _is_clear(ground, line, levels[0], levels[1], _ROOMY, 0):
                near = middle
            else:
                far = middle
        kept.append(near)
    return points[kept, ::2]


def _search(
    ground: Ground, start: Array, goal: Array, floor: float | None, margin: float
) -> Array | None:
    """A* over the places to stand on a grid round both ends."""
    low, high = np.minimum(start[::2], goal) - margin, np.maximum(start[::2], goal) + margin
    points, neighbours, costs = _list_stands(ground, low, high, start[1])
    left = rot.length(points[:, ::2] - goal)
    ends = (left < _NEAR_END) & (floor is None or np.abs(points[:, 1] - floor) < _KNEE)
    away = rot.length((points - start) * (1, 3, 1))
    if not ends.any() or away.min() > 2 * _NEAR_END:
        return None
    first = int(away.argmin())
    links, prices, estimates = neighbours.tolist(), costs.tolist(), left.tolist()
    queue, came_from = [(0.0, 0.0, first, first)], dict[int, int]()
    while queue and -1 not in came_from:
        _, spent, here, before = heapq.heappop(queue)
        if here in came_from:
            continue
        came_from[here] = before
        if ends[here]:
            total = spent + 2 * _WALL_COSTS[0] * estimates[here]
            heapq.heappush(queue, (total, total, -1, here))
        for there, price in zip(links[here], prices[here], strict=True):
            if there >= 0 and there not in came_from:
                heapq.heappush(
                    queue, (spent + price + estimates[there], spent + price, there, here)
                )
    if -1 not in came_from:
        return None
    way = [came_from[-1]]
    while way[-1] != first:
        way.append(came_from[way[-1]])
    return points[way[::-1]]


def _list_stands(
    ground: Ground, low: Array, high: Array, level: float
) -> tuple[Array, Array, Array]:
    """(n, 3) places to stand, their (n, 8) neighbours or -1, and the cost of going to each."""
    cell = max(_CELL, float((high - low).max()) / _MOST_CELLS)
    shape = ((high - low) / cell).astype(int) + 1
    squares = np.indices(tuple(shape)).reshape(2, -1).T
    owners, heights = ground.surfaces(low + squares * cell)
    # Where the set has no floor, the character's own goes on.
    bare = np.setdiff1d(np.arange(len(squares)), owners[heights < level + STEP])
    owners, heights = np.append(owners, bare), np.append(heights, np.full(len(bare), level))
    order = np.lexsort((heights, owners))
    owners, heights = owners[order], heights[order]
    points = np.insert(low + squares[owners] * cell, 1, heights, axis=1)
    free = np.append((np.diff(owners) > 0) | (np.diff(heights) > HEADROOM), True)
    free[free] = ~ground.is_in_the_way(points[free], cell / 2, max(STEP, 2 * cell), HEADROOM)
    owners, points = owners[free], points[free]
    if not len(points):
        return points, points, points

    # One sorted key finds the stand at the right height in a neighbouring square.
    span = np.ptp(points[:, 1]) + 4 * STEP + 4 * cell
    keys, reach = owners * span + points[:, 1], max(STEP, 1.5 * cell)
    beside = squares[owners, None] + _WAYS
    wanted = (beside @ (shape[1], 1)) * span + points[:, 1:2]
    neighbours = keys.searchsorted(wanted - reach).clip(max=len(keys) - 1)
    linked = (np.abs(keys[neighbours] - wanted) <= reach) & (beside >= 0).all(axis=-1)
    linked &= (beside < shape).all(axis=-1)

    rises = np.abs(points[neighbours, 1] - points[:, 1:2])
    near, rates = ~(linked & (rises < _EASY_STEP)).all(axis=1), np.ones(len(points))
    for cost in _WALL_COSTS:
        rates[near] = np.maximum(rates[near], cost)
        near = near | (near[neighbours] & linked).any(axis=1)
    costs = rot.length(_WAYS) * cell * rates[neighbours] + 2 * rises + 5 * (rises > _EASY_STEP)
    return points, np.where(linked, neighbours, -1), costs
