"""Where a motion's space lies in the world, and an armature's animation read back into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object
from numpy.typing import ArrayLike

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.clip import Motion, heading_of
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import FEET
from bad_core.retarget import transforms
from bad_core.retarget.figure import Figure
from bad_core.retarget.posing import Poses, joints_of, motion_of

from .binding import Binding, bind
from .evaluated_pose import find_scene, read_parent_space, sample, scene_fps

SQUARE_ON = np.radians(6)
"""Hips and shoulders swing this much about the way that a body is going."""

# In figure space, where the legs are 0.82 m long.
_NEAR_FLOOR = 0.15
_HIGHEST_JUMP = 0.7


@dataclass(frozen=True, eq=False)
class Placement:
    matrix: Array
    """(4, 4) from motion space to the world. Its scale makes our legs as long as the rig's."""
    square: bool
    """Whether +Z is the way that the rig itself faces, rather than just its present pose."""
    space: Array | None = None
    """Where the object's parent was. "The world" is then the one that moves with the parent."""

    def to_world(self, points: ArrayLike) -> Array:
        return transforms.apply(self.matrix, points)

    def to_motion(self, points: ArrayLike) -> Array:
        return transforms.apply(np.linalg.inv(self.matrix), points)

    def heading_to_motion(self, direction: ArrayLike) -> float:
        x, _, z = np.linalg.solve(self.matrix[:3, :3], np.asarray(direction, dtype=float))
        return float(np.arctan2(x, z))

    def poses(self, figure: Figure, bones: Array) -> Poses:
        """The poses of (frames, links, 4, 4) bone frames that are given in the world."""
        return Poses.of_matrices(figure, np.linalg.inv(self.matrix) @ bones)


def find_placement(obj: Object, frames: Sequence[float] | Array) -> Placement:
    """Where the character stands and faces on the first scene frame, over the floor of them all."""
    binding, space = bind(obj), read_parent_space(obj, frames[0])
    worlds, poses = sample(obj, frames, list_read_bones(binding), space)
    return replace(compute_placement(obj, binding, worlds, poses), space=space)


def read_motion(obj: Object, frames: Sequence[float] | Array, placement: Placement) -> Motion:
    """Evenly spaced scene frames. Keying them with the same placement puts them back."""
    steps = np.diff(np.asarray(frames, dtype=float))
    if not len(frames) or (len(steps) and (steps.min() <= 0 or np.ptp(steps) > 1e-4)):
        raise BadMotionError("The frames to read must rise in even steps.")
    binding = bind(obj)
    figure, body = binding.figure, list_read_bones(binding)
    fingers = [bone for hand in figure.hands.values() for bone in (hand.wrist, *hand.bones)]
    names = body + [figure.rig.names[bone] for bone in fingers]
    worlds, poses = sample(obj, frames, names, placement.space)
    bones = compute_body_frames(obj, binding, worlds, poses)
    fps = scene_fps(find_scene(obj)) / (steps.mean() if len(steps) else 1)
    motion = motion_of(figure, placement.poses(figure, bones), round(float(fps), 9))
    if not fingers:
        return motion
    seen = np.empty((len(frames), len(figure.rig), 4, 4))
    seen[:, fingers] = poses[:, len(body) :]
    return replace(motion, hands=figure.read_hands(seen))


def list_read_bones(binding: Binding) -> list[str]:
    """The pose bones that the functions below need: the body's, then the root if there is one."""
    return [*binding.read_bones, *filter(None, [binding.root])]


def compute_body_frames(obj: Object, binding: Binding, worlds: Array, poses: Array) -> Array:
    """(frames, links, 4, 4) frames of the figure's bones."""
    figure = binding.figure
    rests = np.array([binding.rest(obj, name) for name in binding.read_bones])
    to_links = np.linalg.inv(rests) @ figure.rig.rest[figure.linked]
    return np.asarray(worlds[:, None] @ poses[:, : len(rests)] @ to_links)


def compute_placement(obj: Object, binding: Binding, worlds: Array, poses: Array) -> Placement:
    """The placement in which the first pose stands over the origin, facing +Z."""
    figure, carrier = binding.figure, worlds[0]  # The carrier takes the rig at rest to the world.
    if binding.root:
        carrier = carrier @ poses[0, -1] @ np.linalg.inv(binding.rest(obj, binding.root))
    if not abs(np.linalg.det(carrier)) > 1e-18:
        raise BadMotionError(f"'{obj.name}' is scaled to nothing on this frame. Give it a size.")
    bones = compute_body_frames(obj, binding, worlds, poses)
    # Some characters are resized by their hips bone. Squash and stretch is not that.
    sizes = np.linalg.norm((np.linalg.inv(carrier) @ bones[0, 0])[:3, :3], axis=0)
    if np.ptp(sizes) < 1e-3 * sizes[0] and abs(sizes[0] - 1) > 1e-3:
        carrier = carrier @ np.diag([*sizes, 1])

    base = carrier @ figure.to_rig
    base[:3, :3] = rot.between(base[:3, 1], np.array([0.0, 0.0, 1.0])) @ base[:3, :3]
    upright = Placement(base, square=True)
    joints = joints_of(figure, upright.poses(figure, bones))

    heading = float(heading_of(joints[:1])[0])
    square = abs(heading) < SQUARE_ON
    lowest = float(np.percentile((joints[:, FEET, 1] - figure.foot_heights).min(axis=1), 20))
    floor = _floor(lowest, upright.to_motion([worlds[0, :3, 3], np.zeros(3)])[:, 1].tolist())
    start = joints[0, 0] * (1, 0, 1) + (0, floor, 0)
    return Placement(base @ transforms.compose(rot.yaw(0 if square else heading), start), square)


def _floor(feet: float, others: list[float]) -> float:
    """The level of the rig's soles at rest; failing that another that the feet could stand on.

    An imported capture, for one, rests with its hips at the origin but walks on the origin's level.
    """
    levels = [0.0, *(level for level in others if abs(level) > _NEAR_FLOOR)]
    if abs(feet) < _NEAR_FLOOR:
        return 0.0
    below = [level for level in levels if -_NEAR_FLOOR < feet - level < _HIGHEST_JUMP]
    return max(below, default=feet)
