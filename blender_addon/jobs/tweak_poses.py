"""A stretch of a rig's animation as matrices, the changes made to it, and their curves."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms
from bad_core.retarget.channels import rotation_values

from .. import rig
from ..keys import Curve
from ..rig.evaluated_pose import take_snapshots
from ..rig.fcurves import find_driven_paths, rotation_property

_SAME = 2e-5


@dataclass(frozen=True, eq=False)
class Take:
    frames: Array
    poses: Array
    """(frames, bones, 4, 4) in the world."""
    bases: Array
    """(frames, bones, 4, 4) what the channels amount to."""
    channels: dict[str, Array]

    @classmethod
    def read(cls, obj: Object, frames: Array) -> "Take":
        shots = take_snapshots(obj, frames.tolist(), None)
        return cls(
            frames,
            np.array([shot.world @ shot.poses for shot in shots]),
            np.array([shot.bases[:-1] for shot in shots]),
            {name: np.array([shot.channels[name] for shot in shots]) for name in shots[0].channels},
        )

    def make_keys(self, obj: Object, old: "Take", run: slice, size: float) -> rig.Keys:
        """Curves for the properties that differ from the `old` take's, and for no others."""
        curves, driven = [], find_driven_paths(obj)
        for place in np.flatnonzero((self.bases != old.bases).any(axis=(0, 2, 3))):
            bone = obj.pose.bones[place]
            names = ("location", rotation_property(bone), "scale")
            parts = (_split(take.bases[run, place]) for take in (self, old))
            for name, now, before in zip(names, *parts, strict=True):
                if np.abs(now - before).max() < _SAME:
                    continue
                played, path = old.channels[name][run, place], bone.path_from_id(name)
                if name == names[1]:
                    now = rotation_values(now, bone.rotation_mode, played[0])
                if name == "rotation_quaternion":  # Between Bezier keys they are not of length 1.
                    now = now * rot.length(played)[:, None]
                columns = (each for each in enumerate(now.T) if (path, each[0]) not in driven)
                curves += [Curve(path, index, bone.name, column) for index, column in columns]
        on_rig = size / float(transforms.scale_of(np.array(obj.matrix_world)))
        return rig.Keys(self.frames[run], curves, [], on_rig, None)


@dataclass(frozen=True, eq=False)
class Change:
    """What was done to one bone's channels."""

    shift: Array
    turn: Array
    growth: Array

    @classmethod
    def find(cls, obj: Object, old: Take, at: int, posed: Array) -> dict[str, "Change"]:
        """By bone, how the `posed` bases differ from those on one frame."""
        changes = {}
        for place in np.flatnonzero(np.abs(posed - old.bases[at]).max(axis=(1, 2)) > 10 * _SAME):
            now, before = _split(posed[place]), _split(old.bases[at, place])
            turn = rot.to_rotation_vector(now[1] @ before[1].T)
            changes[obj.pose.bones[place].name] = cls(now[0] - before[0], turn, now[2] - before[2])
        return changes

    def apply(self, bases: Array, weights: Array) -> None:
        """Make that share of the change to (frames, 4, 4) bases, in place."""
        (places, turns, sizes), share = _split(bases), weights[:, None]
        turns = rot.from_rotation_vector(share * self.turn) @ turns
        bases[:, :3, :3] = turns * (sizes + share * self.growth)[:, None]
        bases[:, :3, 3] = places + share * self.shift


def _split(bases: Array) -> tuple[Array, Array, Array]:
    sizes = np.linalg.norm(bases[..., :3, :3], axis=-2).clip(1e-9)
    return bases[..., :3, 3].copy(), bases[..., :3, :3] / sizes[..., None, :], sizes
