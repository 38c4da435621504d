"""A line on the ground, measured along its length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..motion.rotations import Array

ON_PATH = 0.3
"""How near to a path, in metres, a place must be to count as lying on it."""


@dataclass(frozen=True, eq=False)
class Track:
    """A path, to be followed from frame `start` up to frame `end`."""

    points: Array
    distances: Array
    start: int
    end: int

    @classmethod
    def through(cls, points: Array, start: int, end: int) -> Track:
        steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
        distances = np.append(0, np.cumsum(steps[steps > 0]))
        return cls(points[np.append(True, steps > 0)], distances, start, end)

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    def at(self, distances: Array) -> Array:
        return np.stack([np.interp(distances, self.distances, v) for v in self.points.T], axis=-1)

    def locate(self, place: Array, frame: int) -> tuple[float, float]:
        """How far along the path a place lies, and how far off it.

        Where the path passes it more than once, the time decides.
        """
        starts, steps = self.points[:-1], np.diff(self.points, axis=0)
        lengths = np.diff(self.distances)
        share = (((place - starts) * steps).sum(axis=1) / lengths**2).clip(0, 1)
        off = np.linalg.norm(starts + share[:, None] * steps - place, axis=1)
        along = self.distances[:-1] + share * lengths
        due = self.length * (frame - self.start) / (self.end - 1 - self.start)
        best = np.argmin(off + ON_PATH / 4 * np.abs(along - due) / self.length)
        return float(along[best]), float(off[best])
