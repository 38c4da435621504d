"""The floor along a line: which surface is walked on, where its stairs are, and what bars it.

Lengths are in metres, for our own figure.
"""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import FEET
from ..motion.smoothing import gaussian
from ..motion.spans import envelope
from .mesh import Ground

STEP = 0.35
"""The most that is stepped up or down. What is higher is an obstacle, or a bridge."""
HEADROOM = 1.4
SPACING = 0.02
_LEAST_RISER = 0.06
_TREADS = (0.15, 0.62)
_STEEPEST, _STEEP_OVER = 1.12, 0.8  # rise for each metre, and over what distance
_HIGHEST_JUMP = 0.8


@dataclass(frozen=True, eq=False)
class Profile:
    """One row for each `SPACING` along a line."""

    points: Array
    """(n, 3) on the floor, which goes on level where there is nothing to step to."""
    drops: Array
    """(n,) true where the ground is further down than a step."""
    bare: Array
    """(n,) true where there is no ground below at all."""

    @property
    def heights(self) -> Array:
        return self.points[:, 1]

    @property
    def distances(self) -> Array:
        return np.arange(len(self.points)) * SPACING

    @property
    def risers(self) -> Array:
        """(n,) the height of each stair or kerb, up or down, and zero elsewhere."""
        rises = np.diff(self.heights, prepend=self.heights[0])
        return np.asarray(rises * (np.abs(rises) > _LEAST_RISER))

    @property
    def too_steep(self) -> Array:
        ahead = np.interp(self.distances + _STEEP_OVER, self.distances, self.heights)
        return np.asarray(np.abs(ahead - self.heights) > _STEEPEST * _STEEP_OVER)

    def effort(self, step: float) -> Array:
        """(n,) how far steps of this length would go on the level, to come as far as each row.

        They shorten on a slope, and on stairs each takes a whole number of treads.
        """
        risers = self.risers
        grade = (np.diff(self.heights, prepend=self.heights[0]) - risers) / SPACING
        rate = 1 + np.minimum(np.abs(gaussian(grade, 0.2 / SPACING)), 1)
        at = np.flatnonzero(risers)
        goings = np.diff(at) * SPACING
        flight = (risers[at[1:]] * risers[at[:-1]] > 0) & (np.digitize(goings, _TREADS) == 1)
        for first, last in zip(at[:-1][flight], at[1:][flight], strict=True):
            going, half = float(np.mean(goings[flight])), (last - first) // 2
            treads = max(round(step / going / 2.4), 1)
            rate[max(first - half, 0) : last + half] = max(step / (going * treads), 0.8)
        return np.asarray(np.append(0, np.cumsum(rate[1:])) * SPACING)


def survey(ground: Ground, line: Array, level: float, start: float = 0) -> Profile:
    """Follow the floor both ways along (n, 2) places, from `level` at the distance `start`."""
    along = measure_along(line)
    places = sample_along(line, np.arange(0, along[-1] + SPACING, SPACING))
    owners, found = ground.surfaces(places)
    edges, heights = owners.searchsorted(np.arange(len(places) + 1)).tolist(), found.tolist()
    levels, below = np.empty(len(places)), np.empty(len(places))
    first = min(round(start / SPACING), len(places) - 1)
    for rows in (range(first, len(places)), range(first, -1, -1)):
        now = level
        for row in rows:
            column = heights[edges[row] : edges[row + 1]]
            under = max((height for height in column if height <= now + STEP), default=-np.inf)
            now = under if under >= now - STEP else now
            levels[row], below[row] = now, under
    bare = np.isinf(below)
    return Profile(np.insert(places, 1, levels, axis=1), ~bare & (below < levels), bare)


def follow_floor(ground: Ground, track: Array, level: float) -> tuple[Profile, Array]:
    """The floor under (frames, 2) places that start on `level`, and each one's row."""
    profile = survey(ground, track, level)
    rows = (measure_along(track) / SPACING).round().astype(int)
    return profile, rows.clip(max=len(profile.points) - 1)


def measure_along(line: Array) -> Array:
    return np.asarray(np.append(0, np.cumsum(rot.length(np.diff(line, axis=0)))))


def sample_along(line: Array, distances: Array) -> Array:
    along = measure_along(line)
    return np.stack([np.interp(distances, along, axis) for axis in line.T], axis=-1)


def track_feet(motion: Motion) -> Array:
    """(frames, 2) the place between the feet. Unlike the pelvis, it stays off a seat."""
    return gaussian(motion.joints[:, FEET, ::2].mean(axis=1), 0.08 * motion.fps)


def find_start(ground: Ground, place: Array, height: float = 0) -> float:
    """The floor for a character that is put at this place: it can't stand under a low surface."""
    floor = float(ground.height_below(np.insert(place, 1, height), HEADROOM - 0.1))
    if -np.inf < floor < height - STEP:  # it may be the underside of a hill
        _, heights = ground.surfaces(place[None])
        return float(heights[np.abs(heights - height).argmin()])
    return floor if np.isfinite(floor) else height


def find_levels(ground: Ground, motion: Motion) -> Array:
    """(frames,) the floor under a clip that is on the ground already."""
    feet = motion.joints[:, FEET] - np.outer(motion.foot_heights, (0, 1, 0))
    floors = ground.height_below(feet, 0.1)
    # With no ground near, the floor is as low as the feet come about then.
    lowest = -envelope(-feet[..., 1].min(axis=1), 0.4 * motion.fps)
    near = feet[..., 1] - floors < _HIGHEST_JUMP
    return np.asarray(np.where(near, floors, lowest[:, None]).min(axis=1))
