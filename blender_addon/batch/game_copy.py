"""A short-lived copy of a character on its game skeleton, for Blender's exporters to read."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np
from bpy.types import ID, Object
from mathutils import Matrix

from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .characters import Character
from .game_skeleton import GameSkeleton, find_free_name
from .scene_setup import override


@contextmanager
def copy_character(
    character: Character, skeleton: GameSkeleton, name: str, axes: Array
) -> Iterator[tuple[Object, dict[str, Object]]]:
    """The armature and, by their originals' names, the meshes: at rest, and all that is selected.

    `axes` is (4, 4) from the skeleton's space to theirs.
    """
    layer, originals = bpy.context.view_layer, {mesh.name: mesh for mesh in character.meshes}
    with ExitStack() as undo:
        undo.enter_context(override(layer.objects, active=None))
        for obj in list(layer.objects.selected):
            obj.select_set(False)
            undo.callback(obj.select_set, True)
        armature = _add_armature(skeleton, axes, undo)
        with override(character.armature.data, pose_position="REST"):
            meshes = {
                name: _copy_mesh(mesh, character.armature, skeleton, axes, undo)
                for name, mesh in originals.items()
            }
        taken = list(skeleton.names)
        for wanted, obj in [(name, armature), *meshes.items()]:
            taken.append(find_free_name(wanted, taken))
            _borrow_name(obj, taken[-1], bpy.data.objects, undo)
            obj.select_set(True)
        for wanted, mesh in meshes.items():
            _borrow_name(mesh.data, originals[wanted].data.name, bpy.data.meshes, undo)
            mesh.parent = mesh.modifiers.new("Armature", "ARMATURE").object = armature
        yield armature, meshes


def _borrow_name(new: ID, name: str, among: bpy.types.bpy_prop_collection, undo: ExitStack) -> None:
    if owner := among.get((name, None)):
        undo.callback(owner.rename, name, mode="ALWAYS")
    new.rename(name, mode="ALWAYS")


def _add_object(data: ID, undo: ExitStack) -> Object:
    obj = bpy.data.objects.new("Export", data)
    undo.callback(bpy.data.batch_remove, [obj, data])
    bpy.context.scene.collection.objects.link(obj)
    return obj


def _add_armature(skeleton: GameSkeleton, axes: Array, undo: ExitStack) -> Object:
    armature = _add_object(bpy.data.armatures.new("Skeleton"), undo)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    bones, frames = armature.data.edit_bones, axes @ skeleton.rest
    for name, parent, frame, length in zip(
        skeleton.names, skeleton.parents, frames, skeleton.lengths, strict=True
    ):
        bone = bones.new(name)
        bone.tail.y = max(length * transforms.scale_of(axes), 1e-3)  # Shorter ones are deleted.
        bone.matrix = Matrix(transforms.compose(transforms.rotation_of(frame), frame[:3, 3]))
        bone.parent = bones[skeleton.names[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature


def _copy_mesh(
    mesh: Object, armature: Object, skeleton: GameSkeleton, axes: Array, undo: ExitStack
) -> Object:
    with override(mesh, hide_viewport=False):
        graph = bpy.context.evaluated_depsgraph_get()
        shown = mesh.evaluated_get(graph)
        # Applying modifiers, such as a mirror, would lose the shape keys.
        if mesh.data.shape_keys or all(each.type == "ARMATURE" for each in mesh.modifiers):
            data = mesh.data.copy()
        else:
            data = bpy.data.meshes.new_from_object(
                shown, preserve_all_data_layers=True, depsgraph=graph
            )
        place = armature.matrix_world.inverted_safe() @ shown.matrix_world
    matrix = Matrix(axes @ skeleton.from_armature @ place)
    data.transform(matrix, shape_keys=True)
    if matrix.is_negative:
        data.flip_normals()
    if data.shape_keys:
        data.shape_keys.animation_data_clear()
    for index, slot in enumerate(mesh.material_slots[: len(data.materials)]):
        data.materials[index] = slot.material
    copy = _add_object(data, undo)
    _bind(copy, mesh, armature, skeleton)
    return copy


def _bind(copy: Object, mesh: Object, armature: Object, skeleton: GameSkeleton) -> None:
    """Keep the weights that deform. Other vertices go with the bone that carries the mesh."""
    names = dict(zip(skeleton.sources, skeleton.names, strict=True))
    skinned = any(each.type == "ARMATURE" for each in mesh.modifiers)
    skinned |= mesh.parent_type == "ARMATURE"
    groups = [(group, group.name) for group in copy.vertex_groups]
    for group, name in groups:
        if not (skinned and name in names and armature.data.bones[name].use_deform):
            copy.vertex_groups.remove(group)
    for group in copy.vertex_groups:
        group.name = names[group.name]
    while mesh.parent and mesh.parent != armature:
        mesh = mesh.parent
    carrier = names.get(mesh.parent_bone) if mesh.parent_type == "BONE" else None
    carrier = carrier or skeleton.names[0]
    weights = np.array([sum(g.weight for g in vertex.groups) for vertex in copy.data.vertices])
    if len(loose := np.flatnonzero(weights < 1e-4)):
        group = copy.vertex_groups.get(carrier) or copy.vertex_groups.new(name=carrier)
        group.add(loose.tolist(), 1, "REPLACE")
