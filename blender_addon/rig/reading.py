"""The way back: an armature's evaluated animation as a `Motion`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion.clip import Motion
from bad_core.motion.rotations import Array
from bad_core.retarget.posing import motion_of

from .binding import Binding, bind
from .placement import Placement, place
from .sampling import sample, scene_fps, scene_of, space_on


@dataclass(frozen=True, eq=False)
class Reading:
    motion: Motion
    placement: Placement
    """Writing the motion with this placement puts it back where it was."""


def read(
    obj: Object, frames: Sequence[float] | Array, placement: Placement | None = None
) -> Reading:
    """Read evenly spaced scene frames. By default the first stands over the origin, facing +Z."""
    steps = np.diff(np.asarray(frames, dtype=float))
    if not len(frames) or (len(steps) and (steps.min() <= 0 or np.ptp(steps) > 1e-4)):
        raise BadMotionError("The frames to read must rise in even steps.")
    binding = bind(obj)
    space = placement.space if placement else space_on(obj, frames[0])
    worlds, poses = sample(obj, frames, watched(binding), space)
    bones = body_in_world(obj, binding, worlds, poses)
    placement = placement or replace(placement_of(obj, binding, worlds, poses), space=space)
    fps = scene_fps(scene_of(obj)) / (steps.mean() if len(steps) else 1)
    motion = motion_of(binding.figure, placement.poses(binding.figure, bones), round(float(fps), 9))
    return Reading(motion, placement)


def read_motion(
    obj: Object, frames: Sequence[float] | Array, placement: Placement | None = None
) -> Motion:
    return read(obj, frames, placement).motion


def standing_place(obj: Object, frame: float) -> Placement:
    """Where the character stands and faces on a scene frame."""
    return read(obj, [frame]).placement


def watched(binding: Binding) -> list[str]:
    """The pose bones that the functions below need: the body's, then the root if there is one."""
    return [*binding.witnesses, *filter(None, [binding.root])]


def body_in_world(obj: Object, binding: Binding, worlds: Array, poses: Array) -> Array:
    """(frames, links, 4, 4) frames of the figure's bones."""
    figure = binding.figure
    rests = np.array([binding.rest(obj, name) for name in binding.witnesses])
    to_links = np.linalg.inv(rests) @ figure.rig.rest[figure.linked]
    return np.asarray(worlds[:, None] @ poses[:, : len(rests)] @ to_links)


def placement_of(obj: Object, binding: Binding, worlds: Array, poses: Array) -> Placement:
    carrier = worlds[0]
    if binding.root:
        carrier = carrier @ poses[0, -1] @ np.linalg.inv(binding.rest(obj, binding.root))
    if not abs(np.linalg.det(carrier)) > 1e-18:
        raise BadMotionError(f"'{obj.name}' is scaled to nothing on this frame. Give it a size.")
    bones = body_in_world(obj, binding, worlds, poses)
    # Some characters are resized by their hips bone. Squash and stretch is not that.
    sizes = np.linalg.norm((np.linalg.inv(carrier) @ bones[0, 0])[:3, :3], axis=0)
    if np.ptp(sizes) < 1e-3 * sizes[0] and abs(sizes[0] - 1) > 1e-3:
        carrier = carrier @ np.diag([*sizes, 1])
    return place(binding.figure, carrier, worlds[0, :3, 3], bones)
