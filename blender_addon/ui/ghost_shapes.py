"""Plain bodies to draw as ghosts: one rounded shape for each bone."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from bad_core import Motion
from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT, JOINT_NAMES, OFFSETS, PARENTS, TIPS

from ..rig import Placement

if TYPE_CHECKING:
    from ..jobs.bending import Bend

# Metres: the half width and half depth of the bone that ends at a joint, or that starts at a tip.
_BONES = {
    "spine1": (0.14, 0.1),
    "spine2": (0.125, 0.09),
    "spine3": (0.14, 0.1),
    "neck": (0.16, 0.1),
    "head": (0.045, 0.045),
    "shoulder": (0.05, 0.05),
    "elbow": (0.045, 0.045),
    "wrist": (0.036, 0.036),
    "knee": (0.072, 0.075),
    "ankle": (0.05, 0.052),
    "foot": (0.042, 0.034),
}
_ENDS = {"head": (0.08, 0.095), "wrist": (0.036, 0.02), "foot": (0.04, 0.018)}
# From one end of a bone to the other: how far along each ring is, and how wide.
_RINGS = np.array([(-0.12, 0), (0, 0.72), (0.35, 1), (0.7, 0.95), (1, 0.66), (1.12, 0)])
_SIDES = 7
_LIGHT = rot.unit(np.array([-0.4, -0.6, 0.7]))
_MOST_GHOSTS, _APART = 8, 0.8  # metres between them


@dataclass(frozen=True, eq=False)
class Ghosts:
    """In the world."""

    points: Array
    shades: Array
    """(points,) how brightly each is lit."""
    triangles: Array
    trail: Array
    marked: int = 0
    """How many of the first points belong to the poses that matter most."""


def shape_poses(motion: Motion, frames: list[int], placement: Placement, marked: int = 0) -> Ghosts:
    """The bodies on those frames, the first `marked` of them standing out, and the whole trail."""
    owners, points, normals, triangles = _build_body()
    poses = motion[np.array(frames, dtype=int)]
    turns = poses.world_rotations[:, owners]
    places = poses.joints[:, owners, None] + points @ rot.inverse(turns)
    light = rot.unit(np.linalg.solve(placement.matrix[:3, :3], _LIGHT))
    shades = 0.7 + 0.3 * normals @ (light @ turns)[..., None]
    count = points.size // 3
    faces = triangles + count * np.arange(len(frames))[:, None, None]
    return Ghosts(
        placement.to_world(places.reshape(-1, 3)).astype("f"),
        shades.ravel().astype("f"),
        faces.reshape(-1, 3).astype("i"),
        placement.to_world(motion.root).astype("f"),
        marked * count,
    )


def shape_bent_take(bend: "Bend", motion: Motion) -> Ghosts:
    """A ghost on each moved mark, and others along the way. Their frames don't change in a drag."""
    window, take = bend.window, bend.take
    first, last = window.first - window.opening, window.last - window.opening
    frames = sorted({min(max(frame - window.opening, first), last) for frame in bend.marked_frames})
    marked, gone = (
        len(frames),
        np.cumsum(rot.length(np.diff(take.root, axis=0, prepend=take.root[:1]))),
    )
    apart = max(_APART, (gone[last] - gone[first]) / _MOST_GHOSTS)
    for frame in range(last, first - 1, -1):
        if np.abs(gone[frames] - gone[frame]).min() >= apart:
            frames.append(frame)
    return shape_poses(motion, frames, bend.placement, marked)


@cache
def _build_body() -> tuple[list[int], Array, Array, Array]:
    """The joint that carries each shape, its (shapes, n, 3) points and normals, and triangles."""
    shapes = [
        (PARENTS[joint], OFFSETS[joint], _BONES[part])
        for joint, name in enumerate(JOINT_NAMES)
        if (part := name.rpartition("_")[2]) in _BONES
    ]
    shapes += [(JOINT[n], np.array(tip), _ENDS[n.rpartition("_")[2]]) for n, tip in TIPS.items()]
    angles = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)[:, None]
    points, normals = [], []
    for _, bone, (width, depth) in shapes:
        along = rot.unit(bone)
        across = rot.unit(np.cross(along, (0, 0, 1) if abs(along[1]) > 0.8 else (0, 1, 0)))
        ring = np.cos(angles) * across * width + np.sin(angles) * np.cross(along, across) * depth
        # The short bones of the trunk run into each other.
        spare = max(1.6 * width - float(np.linalg.norm(bone)), 0) * along
        middles = _RINGS[:, :1] * (bone + spare) - spare / 2
        points.append(middles[:, None] + _RINGS[:, 1, None, None] * ring)
        outward = _RINGS[:, 1, None, None] * rot.unit(ring)
        normals.append(rot.unit(outward + (_RINGS[:, 0, None, None] - 0.5) * along))
    grid = np.arange(np.size(points) // 3).reshape(len(shapes), len(_RINGS), _SIDES)
    low, high = grid[:, :-1], grid[:, 1:]
    low_next, high_next = np.roll(low, -1, axis=2), np.roll(high, -1, axis=2)
    triangles = np.stack([low, low_next, high_next, low, high_next, high], axis=-1).reshape(-1, 3)
    flat = (len(shapes), -1, 3)
    owners = [owner for owner, *_ in shapes]
    return owners, np.reshape(points, flat), np.reshape(normals, flat), triangles
