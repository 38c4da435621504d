"""Reading an armature's evaluated pose on any frame, and leaving the scene as it was."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object, Scene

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


def scene_fps(scene: Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def scene_of(obj: Object) -> Scene:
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
def evaluating(obj: Object) -> Iterator[None]:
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


def visit(obj: Object, frames: Sequence[float] | Array) -> Iterator[None]:
    """Stop on each frame in turn, then go back, to any pose that was not keyed yet too."""
    scene = scene_of(obj)
    home = scene.frame_current + scene.frame_subframe
    with evaluating(obj):
        if not _may_move(obj):
            yield from (None for _ in frames)
            return
        posed = _channels(obj)
        try:
            for frame in frames:
                _go(scene, float(frame))
                yield
        finally:
            if scene.frame_current + scene.frame_subframe != home:
                _go(scene, home)
            _restore(obj, posed)


def sample(
    obj: Object, frames: Sequence[float] | Array, names: Sequence[str]
) -> tuple[Array, Array]:
    """The object's (frames, 4, 4) world matrices, and these bones' poses in its space."""
    bones = obj.pose.bones
    picked = [bones.find(name) for name in names]
    taken = [
        (np.array(obj.matrix_world), matrices(bones, "matrix")[picked]) for _ in visit(obj, frames)
    ]
    return np.array([world for world, _ in taken]), np.array([poses for _, poses in taken])


def snapshots(obj: Object, frames: Sequence[float]) -> list[Snapshot]:
    bones = obj.pose.bones
    return [
        Snapshot(
            np.array(obj.matrix_world),
            matrices(bones, "matrix"),
            np.concatenate([matrices(bones, "matrix_basis"), [np.array(obj.matrix_basis)]]),
            _channels(obj),
        )
        for _ in visit(obj, frames)
    ]


def tried(obj: Object, values: Iterable[tuple[str, int, float]]) -> Array:
    """Every bone's pose with these (path, index, value) channels, which are then put back."""
    with evaluating(obj):
        posed = _channels(obj)
        try:
            for path, index, value in values:
                obj.path_resolve(path)[index] = value
            obj.update_tag()
            _update(obj)
            return matrices(obj.pose.bones, "matrix")
        finally:
            _restore(obj, posed)
            _update(obj)


def poses_of_action(obj: Object, names: Sequence[str]) -> Array:
    """Poses from all over the object's action."""
    action = obj.animation_data.action
    first, last = action.frame_range if action else (0, 0)
    return sample(obj, np.linspace(first, last, _POSES_STUDIED), names)[1]


def matrices(items: bpy.types.bpy_prop_collection, name: str) -> Array:
    """(items, 4, 4) one matrix property of a whole collection."""
    return np.asarray(vectors(items, name, 16).reshape(-1, 4, 4).transpose(0, 2, 1))


def vectors(items: bpy.types.bpy_prop_collection, name: str, size: int) -> Array:
    values = np.empty(len(items) * size, dtype=np.float32)
    items.foreach_get(name, values)
    return values.reshape(-1, size).astype(float)


def _channels(obj: Object) -> dict[str, Array]:
    return {
        name: np.concatenate([vectors(obj.pose.bones, name, size), [getattr(obj, name)[:]]])
        for name, size in _CHANNELS.items()
    }


def _restore(obj: Object, channels: dict[str, Array]) -> None:
    owners = [*obj.pose.bones, obj]
    for name, values in _channels(obj).items():
        for place in np.flatnonzero((values != channels[name]).any(axis=1)):
            setattr(owners[place], name, channels[name][place])


def _update(obj: Object) -> None:
    scene = scene_of(obj)
    layers = [bpy.context.view_layer] if scene == bpy.context.scene else scene.view_layers
    for layer in layers:
        layer.update()
    if not any(obj.name in layer.objects for layer in layers):
        raise BadMotionError(f"'{obj.name}' is in an excluded collection. Include it first.")


def _go(scene: Scene, frame: float) -> None:
    whole = math.floor(frame + 1e-6)
    scene.frame_set(whole, subframe=max(frame - whole, 0))


def _may_move(obj: Object) -> bool:
    """Changing frames evaluates the whole scene, which a still character has no need of."""
    constrained = obj.constraints or any(bone.constraints for bone in obj.pose.bones)
    return bool(obj.animation_data or constrained or obj.parent)
