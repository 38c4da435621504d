"""`Ground`: a set's triangles, and what lies above and below any place among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import BadMotionError
from ..motion.rotations import Array

MAX_TRIANGLES = 2_000_000
_MOST_LINES = 128
_MOST_ENTRIES = 4_000_000
_SEAM = 1e-6  # of a triangle's size, so that no point falls between two


@dataclass(frozen=True, eq=False, repr=False)
class Ground:
    """What the character walks on and goes round, in metres with Y up. Faces have no front."""

    vertices: Array
    """(n, 3)"""
    triangles: Array
    """(m, 3) indices of vertices."""

    def __post_init__(self) -> None:
        try:
            vertices, triangles = np.asarray(self.vertices, float), np.asarray(self.triangles)
        except (TypeError, ValueError):
            raise BadMotionError("The ground's vertices and triangles must be numbers.") from None
        if any(v.ndim != 2 or v.shape[1] != 3 or not len(v) for v in (vertices, triangles)):
            raise BadMotionError(
                "The ground needs (n, 3) vertices and (m, 3) triangles, at least one, not "
                f"{vertices.shape} and {triangles.shape}."
            )
        check_size(len(triangles))
        if not np.isfinite(vertices).all():
            raise BadMotionError("The ground's vertices hold NaN or infinite values.")
        whole = triangles.dtype.kind in "iu"
        if not whole or triangles.min() < 0 or triangles.max() >= len(vertices):
            raise BadMotionError(
                f"The ground's triangles must be whole numbers from 0 to {len(vertices) - 1}, "
                "which count its vertices."
            )
        object.__setattr__(self, "vertices", vertices)
        object.__setattr__(self, "triangles", triangles)

    def __repr__(self) -> str:
        return f"Ground({len(self.triangles)} triangles)"

    def surfaces(self, places: Array) -> tuple[Array, Array]:
        """Every surface over or under (n, 2) places: whose it is, in order, and its height."""
        owners, found = self._grid.near(places, 0)
        first, second, third = self.vertices[self.triangles[found].T]
        u, v, way = second - first, third - first, places[owners] - first[:, ::2]
        area = u[:, 0] * v[:, 2] - u[:, 2] * v[:, 0]
        area[np.abs(area) < 1e-12] = np.nan
        a = (way[:, 0] * v[:, 2] - way[:, 1] * v[:, 0]) / area
        b = (u[:, 0] * way[:, 1] - u[:, 2] * way[:, 0]) / area
        inside = (a > -_SEAM) & (b > -_SEAM) & (a + b < 1 + _SEAM)
        return owners[inside], (first[:, 1] + a * u[:, 1] + b * v[:, 1])[inside]

    def height_below(self, points: Array, above: float = 0) -> Array:
        """The highest surface that is at most `above` each of (..., 3) points; else -inf."""
        flat = points.reshape(-1, 3)
        owners, heights = self.surfaces(flat[:, ::2])
        low = heights <= flat[owners, 1] + above
        highest = np.full(len(flat), -np.inf)
        np.maximum.at(highest, owners[low], heights[low])
        return highest.reshape(points.shape[:-1])

    def is_in_the_way(self, points: Array, radius: float, low: float, high: float) -> Array:
        """Whether anything within `radius` of (n, 3) points is from `low` to `high` above them."""
        owners, found = self._grid.near(points[:, ::2], radius, points[:, 1:2] + (low, high))
        corners = self.vertices[self.triangles[found]] - points[owners, None]
        edges = corners - np.roll(corners, 1, axis=1)
        # From above, an edge that has the triangle on one side and the place on the other.
        across = np.stack([-edges[..., 2], edges[..., 0]], axis=-1)
        sides = across @ corners[..., ::2].swapaxes(1, 2)
        margin = radius * np.abs(across).sum(axis=-1)
        apart = ((sides.min(axis=-1) > margin) | (sides.max(axis=-1) < -margin)).any(axis=1)
        # A ramp spans the heights, but only at some places.
        normals = np.cross(edges[:, 0], edges[:, 1])
        middle = (normals * (corners[:, 0] - (0, (low + high) / 2, 0))).sum(axis=1)
        apart |= np.abs(middle) > np.abs(normals) @ (radius, (high - low) / 2, radius)
        return np.bincount(owners[~apart], minlength=len(points)) > 0

    @cached_property
    def _grid(self) -> "_Grid":
        return _Grid(self.vertices, self.triangles)


def check_size(triangles: int) -> None:
    if triangles > MAX_TRIANGLES:
        raise BadMotionError(
            f"The ground has {triangles:,} triangles, and the limit is {MAX_TRIANGLES:,}. "
            "Leave out what the character does not come near, or use a simpler stand-in."
        )


class _Grid:
    """Triangles sorted into cells from above. The lines lie closer where the triangles do."""

    def __init__(self, vertices: Array, triangles: Array) -> None:
        a, b, c = (np.take(vertices.T, corner, axis=1) for corner in triangles.T)
        self.low, self.high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        ordered = np.sort(a[::2, :: len(triangles) // 4096 + 1], axis=1)
        count = min(int(len(triangles) ** 0.5) + 1, _MOST_LINES)
        while True:
            picked = np.linspace(0, ordered.shape[1] - 1, count).astype(int)
            self.lines = [np.unique(axis[picked]) for axis in ordered]
            first, sizes = self._span(self.low[::2], self.high[::2])
            if count == 1 or (sizes[0] * sizes[1]).sum() < _MOST_ENTRIES + 4 * len(triangles):
                break
            count //= 2
        owners, cells = _list_cells(first, sizes)
        self.entries = owners[np.argsort(cells.astype(np.uint16), kind="stable")]
        self.counts = np.bincount(cells, minlength=(_MOST_LINES + 1) ** 2)
        self.starts = np.cumsum(self.counts) - self.counts

    def near(self, places: Array, radius: float, heights: Array | None = None) -> list[Array]:
        """The pairs of a place and a triangle whose bounds meet, between (n, 2) `heights`."""
        low, high = places.T - radius - 1e-9, places.T + radius + 1e-9
        owners, cells = _list_cells(*self._span(low, high))
        which, steps = _count_out(self.counts[cells])
        owners, found = owners[which], self.entries[self.starts[cells][which] + steps]
        bounds = [] if heights is None else [(1, heights[:, 0], heights[:, 1])]
        for axis, least, most in [*bounds, (0, low[0], high[0]), (2, low[1], high[1])]:
            meet = self.low[axis][found] <= most[owners]
            meet &= self.high[axis][found] >= least[owners]
            owners, found = owners[meet], found[meet]
        return [owners, found]

    def _span(self, low: Array, high: Array) -> tuple[Array, Array]:
        """(2, n) the first cell that each rectangle touches, and how many it does."""
        first, last = (
            np.array([lines.searchsorted(v) for lines, v in zip(self.lines, ends, strict=True)])
            for ends in (low, high)
        )
        return first, last - first + 1


def _list_cells(first: Array, sizes: Array) -> tuple[Array, Array]:
    owners, steps = _count_out(sizes[0] * sizes[1])
    rows, columns = np.divmod(steps, sizes[1][owners])
    return owners, (first[0] * (_MOST_LINES + 1) + first[1])[owners] + (
        rows * (_MOST_LINES + 1) + columns
    )


def _count_out(counts: Array) -> tuple[Array, Array]:
    """Each index as often as its count, and which repeat that is."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
