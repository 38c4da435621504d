"""Finding the strides of a clip that walks or runs, and cutting them out as a cycle in place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import rotations as rot
from .clip import Motion
from .contacts import clearances
from .ground import rotate_on_ground, to_heading_frame
from .rotations import Array
from .skeleton import FEET, JOINT_COUNT
from .smoothing import gaussian, sample_cubic
from .spans import smoothstep

SAMPLES = 40
"""A cycle's frames to each stride."""

# For our own figure, in metres, seconds and radians.
_PERIODS = 0.35, 3.5
_SLOWEST = 0.2
_LEAST_SWING = 0.12
_LOWEST_HIPS = 0.45
_OVERLAP = 0.3  # of a stride, over which a cycle's two ends are mixed
_DOWN = 0.025
_SHORTEST_STANCE = 0.2  # of a stride


@dataclass(frozen=True, eq=False)
class Strides:
    """Consecutive strides of a clip."""

    clip: Motion
    marks: Array
    """Fractional frames on which the body passes over the left foot: one more than the strides."""

    @property
    def count(self) -> int:
        return len(self.marks) - 1

    @property
    def period(self) -> float:
        return float(np.diff(self.marks).mean()) / self.clip.fps

    @property
    def frames(self) -> slice:
        return slice(round(self.marks[0]), round(self.marks[-1]) + 1)

    @cached_property
    def velocity(self) -> Array:
        """(2,) metres a second, as the body sees it."""
        places, heading = sample_cubic(self.clip.root[:, ::2], self.marks), self.facing(self.marks)
        steps = rotate_on_ground(np.diff(places, axis=0), -(heading[1:] + heading[:-1]) / 2)
        return np.asarray(steps.mean(axis=0) / self.period)

    @cached_property
    def turn(self) -> float:
        """Radians a frame."""
        first, last = sample_cubic(self.clip.heading, self.marks[[0, -1]])
        return float((last - first) / np.ptp(self.marks))

    @cached_property
    def mismatch(self) -> float:
        """Metres between the joints at the start and at the end."""
        around = self.marks[[0, -1], None] + np.array([-0.1, 0, 0.1]) * self.clip.fps
        ends = sample_cubic(self.poses, around.ravel())
        return float(rot.length(ends[:3] - ends[3:]).mean())

    @cached_property
    def slip(self) -> float:
        """How fast a foot slides while it bears the body, as a share of the body's speed."""
        feet = self.clip.joints[self.frames, FEET]
        speeds = rot.length(np.diff(feet[..., ::2], axis=0)).min(axis=1) * self.clip.fps
        return float(np.percentile(speeds, 35) / rot.length(self.velocity))

    @cached_property
    def lurch(self) -> float:
        """Metres by which the hips' bob and surge differ between one step and the next."""
        frames = np.linspace(self.marks[0], self.marks[-1], 16 * self.count + 1)
        root = sample_cubic(self.clip.root, frames)
        sway = root - np.linspace(root[0], root[-1], len(root))
        moves = np.column_stack([sway @ rot.unit(root[-1] - root[0]), root[:, 1]])
        return float(rot.length(moves[8:] - moves[:-8]).mean())

    @cached_property
    def poses(self) -> Array:
        """The whole clip's joints as the body sees them."""
        return to_heading_frame(self.clip, self.clip.joints)

    def facing(self, frames: Array) -> Array:
        """The heading without its sway."""
        mean = self.clip.heading[self.frames].mean()
        return np.asarray(mean + self.turn * (frames - self.marks[[0, -1]].mean()))


def find_strides(clip: Motion, count: int = 1) -> list[Strides]:
    """Every run of that many even strides in which the clip travels on its feet."""
    if len(clip) < clip.fps:
        return []
    fps, scale = clip.fps, clip.leg_scale
    way = rot.unit(gaussian(np.gradient(clip.root[:, ::2], axis=0), 0.3 * fps))
    ahead = ((clip.joints[:, FEET[0], ::2] - clip.root[:, ::2]) * way).sum(axis=1)
    ahead = gaussian(ahead, 0.04 * fps) - gaussian(ahead, 0.7 * fps)
    before = np.flatnonzero((ahead[:-1] > 0) & (ahead[1:] <= 0))
    marks = before + ahead[before] / (ahead[before] - ahead[before + 1])
    found = []
    for first in range(len(marks) - count):
        strides = Strides(clip, marks[first : first + count + 1])
        periods, room = np.diff(strides.marks) / fps, _OVERLAP * strides.period * fps / 2
        if (
            _PERIODS[0] < periods.min() <= periods.max() < min(_PERIODS[1], 1.4 * periods.min())
            and room < strides.marks[0]
            and strides.marks[-1] < len(clip) - 1 - room
            and np.ptp(ahead[strides.frames]) > _LEAST_SWING * scale
            and clip.root[strides.frames, 1].min() > _LOWEST_HIPS * scale
            and np.linalg.norm(strides.velocity) > _SLOWEST * scale
        ):
            found.append(strides)
    return found


def cut_strides(strides: Strides) -> Motion:
    """The strides in place and facing +Z, `SAMPLES` frames each. The first follows the last."""
    clip, marks, count = strides.clip, strides.marks, strides.count
    length, margin = count * SAMPLES, round(_OVERLAP * SAMPLES)
    phases = np.arange(-margin, length + margin) / SAMPLES
    stride = np.floor(phases).astype(int).clip(0, count - 1)

    def spread(at_marks: Array) -> Array:
        steps = np.diff(at_marks, axis=0)[stride]
        return np.asarray(at_marks[stride] + steps * (phases - stride)[:, None])

    frames = spread(marks[:, None])[:, 0]
    poses, undo = clip.sampled(frames, clip.fps), rot.yaw(-strides.facing(frames))
    root = rot.rotate(undo, poses.root - spread(sample_cubic(clip.root, marks) * (1, 0, 1)))
    rotations = poses.rotations.copy()
    rotations[:, 0] = undo @ rotations[:, 0]
    values = np.hstack([root, rot.to_6d(rotations).reshape(len(root), -1)])
    share = smoothstep(np.arange(2 * margin) / (2 * margin))[:, None]
    seam = values[length:] * (1 - share) + values[: 2 * margin] * share
    values = np.vstack([seam[margin:], values[2 * margin : length], seam[:margin]])
    root = values[:, :3] - values[:, :3].mean(axis=0) * (1, 0, 1)
    rotations = rot.from_6d(values[:, 3:].reshape(length, JOINT_COUNT, 6))
    return Motion(root, rotations, SAMPLES / strides.period, clip.offsets)


def find_stances(cycle: Motion, velocity: Array) -> Array:
    """(2, strides, 2) the phases at which each foot lands and leaves, counted in strides."""
    feet, speed = cycle.joints[:, FEET], float(np.linalg.norm(velocity))
    above = clearances(feet, cycle.world_rotations[:, FEET[::2]], cycle.foot_heights)
    steps = (np.roll(feet, -1, axis=0) - np.roll(feet, 1, axis=0))[..., ::2] * cycle.fps / 2
    slips = np.linalg.norm(steps + velocity, axis=-1) / speed
    above, slips = (values.reshape(-1, 2, 2).min(axis=2) for values in (above, slips))
    stances = np.zeros((2, len(cycle) // SAMPLES, 2))
    for side, stride in np.ndindex(stances.shape[:2]):
        # A stride starts over the left foot, so this window holds one whole stance.
        frames = np.arange(SAMPLES) + stride * SAMPLES - (1 - side) * SAMPLES // 2
        height = above[frames, side] - above[frames, side].min()
        doubt = np.maximum(height / (_DOWN * cycle.leg_scale), slips[frames, side] / 0.6)
        middle = int(gaussian(doubt, 2).argmin())
        lifted = np.flatnonzero(np.r_[True, doubt > 1, True]) - 1
        ends = lifted[lifted < middle][-1] + 1, lifted[lifted > middle][0] - 1
        half = max((ends[1] - ends[0]) / SAMPLES, _SHORTEST_STANCE) / 2
        stances[side, stride] = (frames[0] + np.mean(ends)) / SAMPLES + np.array([-half, half])
    return stances
