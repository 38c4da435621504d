"""Reading an armature's evaluated pose on any frame, and leaving the scene as it was."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

import bpy
import numpy as np
from bpy.types import Object, PoseBone, Scene

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array

_CHANNELS = {
    "location": 3,
    "scale": 3,
    "rotation_quaternion": 4,
    "rotation_euler": 3,
    "rotation_axis_angle": 4,
}
_POSES_STUDIED = 40
_MANY_FRAMES = 5
_DEFORMING = ("ARMATURE", "SUBSURF", "CORRECTIVE_SMOOTH")
_PARENTING = ("CHILD_OF", "ARMATURE", "FOLLOW_PATH")


def scene_fps(scene: Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def find_scene(obj: Object) -> Scene:
    scenes = obj.users_scene
    if not scenes:
        raise BadMotionError(f"'{obj.name}' is in no scene. Link it to one first.")
    return bpy.context.scene if bpy.context.scene in scenes else scenes[0]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An armature on one frame. Bones are in the order of `obj.pose.bones`."""

    world: Array
    poses: Array
    """(bones, 4, 4) in the armature's space."""
    bases: Array
    """(bones + 1, 4, 4) what the channels amount to; the object's own comes last."""
    channels: dict[str, Array]
    """By property, (bones + 1, size) values."""


@contextmanager
def ensure_evaluated(obj: Object) -> Iterator[None]:
    """Make sure that the armature is evaluated: posed, shown, and not in edit mode."""
    with ExitStack() as undo:
        if obj.mode == "EDIT":
            bpy.ops.object.mode_set(mode="OBJECT")
            undo.callback(bpy.ops.object.mode_set, mode="EDIT")
        wanted = [(obj, "hide_viewport", False), (obj.data, "pose_position", "POSE")]
        wanted += [(collection, "hide_viewport", False) for collection in obj.users_collection]
        for owner, name, value in wanted:
            if getattr(owner, name) != value:
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        _update(obj)
        yield


def visit(obj: Object, frames: Sequence[float] | Array, always: bool = False) -> Iterator[None]:
    """Stop on each frame of the keys' time in turn, then go back, to any unkeyed pose too.

    Unless `always`, only the armature is sure to be on the frame: its meshes may be at rest.
    """
    scene = find_scene(obj)
    home = scene.frame_current + scene.frame_subframe
    stretch = scene.render.frame_map_new / scene.render.frame_map_old
    with ensure_evaluated(obj):
        if not (always or _may_move(obj)):
            yield from (None for _ in frames)
            return
        posed = _channels(obj)
        try:
            with nullcontext() if always or len(frames) < _MANY_FRAMES else _unskinned(obj, scene):
                for frame in frames:
                    _set_frame(scene, float(frame) * stretch)
                    yield
        finally:
            if scene.frame_current + scene.frame_subframe != home:
                _set_frame(scene, home)
            _restore(obj, posed)


@contextmanager
def _unskinned(obj: Object, scene: Scene) -> Iterator[None]:
    """Deforming the character's meshes is most of the cost of a frame, and moves no bone."""
    skins = [each for each in scene.objects if each.type == "MESH" and each.find_armature() == obj]
    modifiers = [each for skin in skins for each in skin.modifiers if each.type in _DEFORMING]
    with ExitStack() as undo:
        for modifier in (each for each in modifiers if each.show_viewport):
            undo.callback(setattr, modifier, "show_viewport", True)
            modifier.show_viewport = False
        yield


def save_pose(obj: Object) -> Callable[[], None]:
    """A function that puts every channel back to the value that it has now."""
    return partial(_restore, obj, _channels(obj))


def find_parented_root(obj: Object) -> PoseBone | None:
    """The rig's top bone, if a constraint gives it a parent outside the rig."""
    tops = [bone for bone in obj.pose.bones if not bone.parent]
    parented = [
        bone
        for bone in tops
        for constraint in bone.constraints
        if constraint.type in _PARENTING
        and any(
            each.target not in (None, obj) for each in getattr(constraint, "targets", [constraint])
        )
    ]
    top = max(tops, key=lambda bone: len(bone.children_recursive)) if parented else None
    return top if top in parented else None


def parent_space(obj: Object, root: PoseBone | None) -> Array:
    """Where parents and constraints put the object's own channels, on the present frame."""
    return np.asarray(
        np.array(obj.matrix_world) @ _read_root_offset(root) @ obj.matrix_basis.inverted_safe()
    )


def _read_root_offset(root: PoseBone | None) -> Array:
    """What the constraints of a `find_parented_root` do to it, in the armature's space."""
    if root is None:
        return np.eye(4)
    return np.array(root.matrix @ (root.bone.matrix_local @ root.matrix_basis).inverted_safe())


def _poses(obj: Object, root: PoseBone | None) -> Array:
    poses = read_matrices(obj.pose.bones, "matrix")
    return np.linalg.inv(_read_root_offset(root)) @ poses if root else poses


def read_parent_space(obj: Object, frame: float) -> Array | None:
    """The parent space on that frame; None for an object that stands in the world itself."""
    root = find_parented_root(obj)
    if not (obj.parent or obj.constraints or root):
        return None
    (space,) = [parent_space(obj, root) for _ in visit(obj, [frame])]
    return space


def sample(
    obj: Object, frames: Sequence[float] | Array, names: Sequence[str], space: Array | None = None
) -> tuple[Array, Array]:
    """The object's (frames, 4, 4) world matrices, and these bones' poses in its space.

    With a parent `space`, the parent is taken to stay there, so that riding on it is no motion.
    """
    bones = obj.pose.bones
    picked = [bones.find(name) for name in names]
    root = None if space is None else find_parented_root(obj)
    taken = [(_world(obj, space), _poses(obj, root)[picked]) for _ in visit(obj, frames)]
    return np.array([world for world, _ in taken]), np.array([poses for _, poses in taken])


def sample_target(obj: Object, target: Object, frames: Sequence[int], space: Array | None) -> Array:
    """Another object's (frames, 4, 4) matrices, as seen from a parent that stays in `space`."""
    moves = target.animation_data or target.constraints or target.parent or target.rigid_body
    if space is None and not moves:
        return np.tile(np.array(target.matrix_basis), (len(frames), 1, 1))
    found, root = [], find_parented_root(obj)
    for _ in visit(obj, frames, always=True):
        held = np.eye(4) if space is None else space @ np.linalg.inv(parent_space(obj, root))
        found.append(held @ np.array(target.matrix_world))
    return np.array(found)


def take_snapshots(obj: Object, frames: Sequence[float], space: Array | None) -> list[Snapshot]:
    bones, root = obj.pose.bones, None if space is None else find_parented_root(obj)
    return [
        Snapshot(
            _world(obj, space),
            _poses(obj, root),
            np.concatenate([read_matrices(bones, "matrix_basis"), [np.array(obj.matrix_basis)]]),
            _channels(obj),
        )
        for _ in visit(obj, frames)
    ]


def _world(obj: Object, space: Array | None) -> Array:
    return np.array(obj.matrix_world) if space is None else space @ np.array(obj.matrix_basis)


def try_channels(obj: Object, values: Iterable[tuple[str, int, float]]) -> Array:
    """Every bone's pose with these (path, index, value) channels, which are then put back."""
    with ensure_evaluated(obj):
        posed = _channels(obj)
        try:
            for path, index, value in values:
                obj.path_resolve(path)[index] = value
            obj.update_tag()
            _update(obj)
            return _poses(obj, find_parented_root(obj))
        finally:
            _restore(obj, posed)
            _update(obj)


def sample_action(obj: Object, names: Sequence[str]) -> Array:
    """Poses from all over the object's action."""
    action = obj.animation_data.action
    first, last = action.frame_range if action else (0, 0)
    return sample(obj, np.linspace(first, last, _POSES_STUDIED), names)[1]


def read_world_poses(obj: Object) -> Array:
    return np.asarray(np.array(obj.matrix_world) @ read_matrices(obj.pose.bones, "matrix"))


def read_matrices(items: bpy.types.bpy_prop_collection, name: str) -> Array:
    """(items, 4, 4) one matrix property of a whole collection."""
    return np.asarray(read_vectors(items, name, 16).reshape(-1, 4, 4).transpose(0, 2, 1))


def read_vectors(items: bpy.types.bpy_prop_collection, name: str, size: int) -> Array:
    values = np.empty(len(items) * size, dtype=np.float32)
    items.foreach_get(name, values)
    return values.reshape(-1, size).astype(float)


def _channels(obj: Object) -> dict[str, Array]:
    return {
        name: np.concatenate([read_vectors(obj.pose.bones, name, size), [getattr(obj, name)[:]]])
        for name, size in _CHANNELS.items()
    }


def _restore(obj: Object, channels: dict[str, Array]) -> None:
    owners = [*obj.pose.bones, obj]
    for name, values in _channels(obj).items():
        for place in np.flatnonzero((values != channels[name]).any(axis=1)):
            setattr(owners[place], name, channels[name][place])


def _update(obj: Object) -> None:
    scene = find_scene(obj)
    layers = [bpy.context.view_layer] if scene == bpy.context.scene else scene.view_layers
    for layer in layers:
        layer.update()
    if not any(obj.name in layer.objects for layer in layers):
        raise BadMotionError(f"'{obj.name}' is in an excluded collection. Include it first.")


def _set_frame(scene: Scene, frame: float) -> None:
    whole = math.floor(frame + 1e-6)
    scene.frame_set(whole, subframe=max(frame - whole, 0))


def _may_move(obj: Object) -> bool:
    """Changing frames evaluates the whole scene, which a still character has no need of."""
    constrained = obj.constraints or any(bone.constraints for bone in obj.pose.bones)
    return bool(obj.animation_data or constrained or obj.parent)
