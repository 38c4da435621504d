"""`Motion`: the one form in which animation passes between the parts of the product."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

import bad_core

from ..errors import BadMotionError
from . import rotations as rot
from . import skeleton
from .hands import CURLS, hold_shape
from .rotations import Array
from .skeleton import JOINT, JOINT_COUNT, OPPOSITE
from .smoothing import sample_cubic

FPS = 20
_FLIP_X = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """A clip on the 22-joint SMPL skeleton: metres, Y up, the floor at y = 0.

    Treat the arrays as read-only: methods return new clips, and derived values are cached.
    """

    root: Array
    """(frames, 3) pelvis positions."""
    rotations: Array
    """(frames, 22, 3, 3) rotations relative to the parent; all identity is a T-pose facing +Z."""
    fps: float = FPS
    offsets: Array = field(default_factory=lambda: skeleton.OFFSETS)
    """(22, 3) each joint's rest offset from its parent."""
    hands: Array | None = None
    """(frames, 2, 5, 3) radians of curl: left and right, thumb to little finger, knuckle to tip."""

    def __post_init__(self) -> None:
        frames = len(self.root)
        shapes = {
            "root": (frames, 3),
            "rotations": (frames, JOINT_COUNT, 3, 3),
            "offsets": (JOINT_COUNT, 3),
            **({} if self.hands is None else {"hands": (frames, *CURLS)}),
        }
        for name, shape in shapes.items():
            values = np.asarray(getattr(self, name), dtype=float)
            if values.shape != shape:
                raise BadMotionError(f"A motion's {name} needs shape {shape}, not {values.shape}.")
            if not np.isfinite(values).all():
                raise BadMotionError(f"A motion's {name} holds NaN or infinite values.")
            object.__setattr__(self, name, values)
        if frames == 0:
            raise BadMotionError("A motion needs at least one frame.")
        if not 0 < self.fps < np.inf:
            raise BadMotionError(f"A motion's frame rate must be above zero, not {self.fps}.")

    @classmethod
    def from_world(
        cls,
        root: Array,
        world: Array,
        fps: float = FPS,
        offsets: Array = skeleton.OFFSETS,
        hands: Array | None = None,
    ) -> Motion:
        """Build a clip from rotations relative to the world, which it keeps: leave them alone."""
        clip = cls(root, skeleton.local_rotations(world), fps, offsets, hands)
        vars(clip)["world_rotations"] = np.asarray(world, dtype=float)
        return clip

    def with_root(self, root: Array) -> Motion:
        """The same poses on another path."""
        clip = replace(self, root=root)
        vars(clip)["world_rotations"] = self.world_rotations
        return clip

    @classmethod
    def load(cls, path: str | os.PathLike[str], up: str | None = None) -> Motion:
        """Read a motion file. The suffix decides the format, and the motion which axis is `up`."""
        return bad_core.load_motion(path, up)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a motion file, whole or not at all; the suffix decides the format."""
        bad_core.save_motion(self, path)

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, frames: slice | Array) -> Motion:
        hands = None if self.hands is None else self.hands[frames]
        return replace(self, root=self.root[frames], rotations=self.rotations[frames], hands=hands)

    def __repr__(self) -> str:
        return f"Motion({len(self)} frames at {self.fps:g} fps)"

    @property
    def seconds(self) -> float:
        return len(self) / self.fps

    @property
    def hands_or_relaxed(self) -> Array:
        return hold_shape("relaxed", len(self)) if self.hands is None else self.hands

    @cached_property
    def world_rotations(self) -> Array:
        """(frames, 22, 3, 3)"""
        return skeleton.to_world(self.rotations)

    @cached_property
    def joints(self) -> Array:
        """(frames, 22, 3) world positions."""
        return skeleton.joint_positions(self.root, self.world_rotations, self.offsets)

    @cached_property
    def heading(self) -> Array:
        """(frames,) where hips and shoulders face, in radians from +Z towards +X, unwrapped."""
        return heading_of(self.joints)

    @property
    def leg_scale(self) -> float:
        return skeleton.leg_scale(self.offsets)

    @property
    def foot_heights(self) -> Array:
        return skeleton.foot_heights(self.offsets)

    def moved(self, turn: float = 0.0, shift: Array | tuple[float, ...] = (0, 0, 0)) -> Motion:
        """Turn about the vertical through the origin, then shift."""
        return self.rotated(rot.yaw(turn), shift) if turn else self.with_root(self.root + shift)

    def rotated(self, matrix: Array, shift: Array | tuple[float, ...] = (0, 0, 0)) -> Motion:
        rotations = self.rotations.copy()
        rotations[:, 0] = matrix @ rotations[:, 0]
        return replace(self, root=self.root @ matrix.T + shift, rotations=rotations)

    def placed(self, x: float = 0, z: float = 0, heading: float = 0, frame: int = 0) -> Motion:
        """Move the whole clip so that at `frame` it stands over (x, z) with that heading."""
        turn = heading - float(self.heading[frame])
        stands = rot.yaw(turn) @ self.root[frame]
        return self.moved(turn, (x - stands[0], 0, z - stands[2]))

    def mirrored(self) -> Motion:
        """Swap left and right, reflecting in the plane x = 0."""
        rotations = self.rotations[:, OPPOSITE] * np.outer(_FLIP_X, _FLIP_X)
        offsets = self.offsets[OPPOSITE] * _FLIP_X
        hands = None if self.hands is None else self.hands[:, ::-1]
        return Motion(self.root * _FLIP_X, rotations, self.fps, offsets, hands)

    def resized(self, offsets: Array) -> Motion:
        """The same rotations on another figure, its path scaled to keep the feet on the floor."""
        scale = skeleton.pelvis_height(offsets) / skeleton.pelvis_height(self.offsets)
        return replace(self, root=self.root * scale, offsets=offsets)

    def on_standard_skeleton(self) -> Motion:
        """The same rotations on the standard skeleton, with travel scaled by leg length."""
        if np.allclose(self.offsets, skeleton.OFFSETS):
            return self
        scale = 1 / self.leg_scale
        standard = replace(self, root=self.root * scale, offsets=skeleton.OFFSETS)
        lowest = [clip.joints[..., 1].min(axis=1) for clip in (self, standard)]
        return standard.moved(shift=(0, float(np.median(scale * lowest[0] - lowest[1])), 0))

    def sampled(self, positions: Array, fps: float) -> Motion:
        """The poses at fractional frame positions, as a clip at `fps`. The ends are held."""
        frames = np.asarray(positions).astype(int).clip(0, len(self) - 1)
        if np.array_equal(frames, positions):
            return replace(self[frames], fps=fps)
        quaternions = rot.continuous(rot.to_quaternion(self.rotations))
        rotations = rot.from_quaternion(sample_cubic(quaternions, positions))
        hands = None if self.hands is None else sample_cubic(self.hands, positions)
        return Motion(sample_cubic(self.root, positions), rotations, fps, self.offsets, hands)

    def resampled(self, fps: float, frames: int | None = None) -> Motion:
        """The same motion at another rate; by default with every frame that fits its span."""
        if frames is None:
            frames = int((len(self) - 1) * fps / self.fps + 1e-6) + 1
        if fps == self.fps and frames == len(self):
            return self
        return self.sampled(np.arange(frames) * (self.fps / fps), fps)


def heading_of(joints: Array) -> Array:
    """The unwrapped heading of (frames, 22, 3) positions, from the hips and the shoulders."""
    left = joints[:, JOINT["left_hip"]] + joints[:, JOINT["left_shoulder"]]
    right = joints[:, JOINT["right_hip"]] + joints[:, JOINT["right_shoulder"]]
    across = left - right
    return np.unwrap(np.arctan2(-across[:, 2], across[:, 0]))
