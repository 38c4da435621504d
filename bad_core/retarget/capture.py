"""Motion capture on any humanoid skeleton, as a `Motion`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT, OPPOSITE
from ..slots import BoneMap
from . import transforms
from .figure import LEGS, Figure
from .mapping import MOST_BONES, find_bones
from .posing import Poses, motion_of
from .rig import NO_BONE, Rig

_AXES = np.concatenate([np.eye(3), -np.eye(3)])
_FRAMES_STUDIED = 200
_LEAST_TILT, _MOST_TILT = np.radians(4), np.radians(30)


def motion_from_skeleton(
    names: Sequence[str],
    parents: Sequence[int],
    offsets: Array,
    rotations: Array,
    translations: Array,
    fps: float,
    end_sites: Mapping[int, Array] | None = None,
) -> Motion:
    """Read (frames, joints) local rotations and positions, in any units, axes and rest pose."""
    if len(names) > MOST_BONES:
        raise BadMotionError(f"The skeleton has {len(names)} joints; the limit is {MOST_BONES}.")
    local = transforms.compose(rotations, translations)
    if _starts_with_added_pose(rotations):
        local[0] = local[1]
    rest = _in_world(parents, transforms.compose(np.tile(np.eye(3), (len(names), 1, 1)), offsets))
    tails = rest[:, :3, 3].copy()
    for joint, site in (end_sites or {}).items():
        tails[joint] += site
    rig = Rig(tuple(names), tuple(map(int, parents)), rest, tails, _AXES[1], _AXES[2])

    world = _in_world(parents, local)
    studied = world[:: -(-len(world) // _FRAMES_STUDIED)]
    rig, bones = standing(rig) or posed(rig, studied)
    figure = Figure.of(rig, bones)
    to_figure = _stage(figure, studied)
    figure = Figure.of(_with_flat_feet(figure, studied, rot.unit(to_figure[1, :3])), bones)
    motion = motion_of(figure, Poses.of_matrices(figure, to_figure @ world[:, figure.linked]), fps)
    lowest = (motion.joints[:, FEET, 1] - FOOT_HEIGHTS).min(axis=1)
    floor = min(np.percentile(lowest, 20), np.percentile(motion.joints[..., 1].min(axis=1), 20))
    return motion.moved(shift=(0, -float(floor), 0))


def standing(rig: Rig) -> tuple[Rig, BoneMap] | None:
    """The rig and its map, if its rest pose is a figure that stands, mirrored left and right."""
    with suppress(BadMotionError):
        bones = find_bones(rig)
        figure = Figure.of(rig, bones)
        paired = [joint for joint in figure.bones if OPPOSITE[joint] in figure.bones]
        points = figure.points[[figure.bones[joint] for joint in paired]]
        twins = figure.points[[figure.bones[OPPOSITE[joint]] for joint in paired]]
        if np.abs(points * (-1, 1, 1) - twins).max() < 0.2:
            return rig, bones
    return None


def posed(rig: Rig, world: Array) -> tuple[Rig, BoneMap]:
    """For a skeleton whose zero pose is no pose: the rig in its mean upright pose, and its map.

    `world` is (frames, bones, 4, 4) over some of its motion.
    """
    parents = np.array(rig.parents)
    local = np.where(
        (parents == NO_BONE)[:, None, None], world, transforms.inverse(world[:, parents]) @ world
    )
    # The bones that carry the whole body turn with it, so they have no useful mean.
    carriers = rig.under.sum(axis=0) > max(0.8 * len(rig), 1)
    spread = np.ptp(world[..., :3, 3][:, ~carriers], axis=1).max(axis=-1)
    tallest = np.argsort(-spread, kind="stable")[: max(len(world) // 2, 1)]
    mean = local[tallest].mean(axis=0)
    mean[carriers] = local[tallest[0], carriers]
    rest = _in_world(rig.parents, transforms.compose(transforms.rotation_of(mean), mean[:, :3, 3]))
    tails = transforms.apply(rest @ transforms.inverse(rig.rest), rig.tails)
    rig = replace(rig, rest=rest, tails=tails)
    bones = find_bones(rig)

    figure = Figure.of(rig, bones)
    up = rot.unit(figure.to_rig[:3, 1])
    rig = _tipped(rig, figure.bones[0], _tilt(rig, figure.bones[0], world[tallest], up, up))
    return _with_flat_feet(Figure.of(rig, bones), world, up), bones


def _with_flat_feet(figure: Figure, world: Array, up: Array) -> Rig:
    """Captured feet are often tilted throughout. Take as flat how they stand when lowest."""
    rig, heights = figure.rig, world[..., :3, 3] @ up
    rest_up, leg = rot.unit(figure.to_rig[:3, 1]), transforms.scale_of(figure.to_rig)
    for hip, _, ankle in LEGS:
        foot = figure.bones[ankle]
        stands = heights[:, figure.bones[hip]] - heights[:, foot] > 0.6 * leg
        if stands.any():
            lowest = stands & (heights[:, foot] <= np.percentile(heights[stands, foot], 30))
            tilt = _tilt(rig, foot, world[lowest], up, rest_up)
            rig = (
                _tipped(rig, foot, tilt) if _LEAST_TILT < np.linalg.norm(tilt) < _MOST_TILT else rig
            )
    return rig


def _tilt(rig: Rig, bone: int, world: Array, up: Array, rest_up: Array) -> Array:
    """The rotation vector that tips a bone at rest to how it stands, on average, in these poses."""
    own_up = (rot.inverse(transforms.rotation_of(world[:, bone])) @ up).mean(axis=0)
    return rot.to_rotation_vector(rot.between(rig.rest[bone, :3, :3] @ own_up, rest_up))


def _tipped(rig: Rig, bone: int, tilt: Array) -> Rig:
    turn, pivot = rot.from_rotation_vector(tilt), rig.heads[bone]
    rest, carried = rig.rest.copy(), rig.under[:, bone]
    rest[carried] = transforms.compose(turn, pivot - turn @ pivot) @ rest[carried]
    return replace(rig, rest=rest)


def _stage(figure: Figure, world: Array) -> Array:
    """From the file's world to ours. Up is the rest pose's, unless the motion stands otherwise."""
    to_figure = transforms.compose(np.linalg.inv(figure.to_rig)[:3, :3])
    ankles, shoulders = (
        transforms.apply(
            to_figure, world[..., :3, 3][:, [figure.bones[j] for j in pair]].mean(axis=1)
        )
        for pair in (LEGS[:, 2], (JOINT["left_shoulder"], JOINT["right_shoulder"]))
    )
    axes = rot.unit(_AXES @ to_figure[:3, :3].T)
    standing_along = rot.unit(shoulders - ankles).mean(axis=0) @ axes.T
    up = axes[standing_along.argmax()]
    # A body that lies all the time points along an axis too, but then it is on the floor.
    on_floor = abs(np.median(shoulders[:, 1])) < 0.4 and abs(np.median(ankles[:, 1])) < 0.4
    if standing_along.max() < 0.8 or (on_floor and abs(np.median(ankles @ up)) > 0.3):
        up = axes[axes[:, 1].argmax()]
    return np.asarray(transforms.compose(rot.between(up, _AXES[1])) @ to_figure)


def _starts_with_added_pose(rotations: Array) -> bool:
    """Many converters put a T-pose before the first real frame."""
    if len(rotations) < 4:
        return False
    steps = np.abs(np.diff(rotations[:4], axis=0)).max(axis=(-1, -2)).sum(axis=-1)
    return bool(steps[0] > max(5 * steps[1:].max(), 2))


def _in_world(parents: Sequence[int], local: Array) -> Array:
    world = local.copy()
    for bone, parent in enumerate(parents):
        if parent != NO_BONE:
            world[..., bone, :, :] = world[..., parent, :, :] @ local[..., bone, :, :]
    return world
