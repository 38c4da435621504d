"""Sets to walk on, ahead of the origin along +Z, each with its true height as a formula."""

import numpy as np

from bad_core import Ground

_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
_BOX = np.array([tri for a, b, c, d in _FACES for tri in ((a, b, c), (a, c, d))])


def box(xs, ys, zs):
    return np.array([(x, y, z) for x in xs for y in ys for z in zs], dtype=float), _BOX


def joined(*parts):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in parts)])
    triangles = [faces + start for (_, faces), start in zip(parts, starts, strict=False)]
    return Ground(np.concatenate([vertices for vertices, _ in parts]), np.concatenate(triangles))


FLOOR = box((-30, 30), (-0.2, 0), (-30, 30))


def stairs(rise, going=0.28, count=10, start=1.2, half_width=8):
    def height(z):
        return rise * np.clip(np.floor((z - start) / going) + 1, 0, count)

    edges = [-30, *(start + going * np.arange(count)), 30]
    treads = [
        box((-half_width, half_width), (-9, rise * n), edges[n : n + 2]) for n in range(count + 1)
    ]
    return joined(*treads), height


def slope(degrees, start=1.2, length=4):
    def height(z):
        return np.tan(np.radians(degrees)) * np.clip(z - start, 0, length)

    parts = [
        box((-30, 30), (-9, 0), zs)
        for zs in ((-30, start), (start, start + length), (start + length, 30))
    ]
    for vertices, _ in parts:
        vertices[:, 1] += height(vertices[:, 2])
    return joined(*parts), height
