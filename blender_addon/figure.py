"""Putting a skinned figure, given as arrays with Y up, into a scene."""

from collections.abc import Sequence

import bpy
import numpy as np

from bad_core.motion.rotations import Array, unit
from bad_core.motion.skeleton import FEET, TIPS

TO_BLENDER = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def add_armature(
    scene: bpy.types.Scene,
    name: str,
    bone_names: Sequence[str],
    parents: Sequence[int],
    heads: Array,
    tip_scale: float,
) -> bpy.types.Object:
    """An armature under a `root` bone at the origin, as the active and only selected object."""
    tails = _find_tails(bone_names, parents, heads, tip_scale)
    to_scene = convert_to_scene(scene)
    in_view = scene == bpy.context.scene
    view_layer = bpy.context.view_layer if in_view else scene.view_layers[0]
    armature = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    with bpy.context.temp_override(scene=scene, view_layer=view_layer):
        if view_layer.objects.active and view_layer.objects.active.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        for other in list(view_layer.objects.selected):
            other.select_set(False, view_layer=view_layer)
        scene.collection.objects.link(armature)
        armature.select_set(True, view_layer=view_layer)
        view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        bones = armature.data.edit_bones
        root = bones.new("root")
        root.tail = to_scene @ (0, 0, -0.3)
        for index, (bone_name, parent) in enumerate(zip(bone_names, parents, strict=True)):
            bone = bones.new(bone_name)
            bone.head, bone.tail = to_scene @ heads[index], to_scene @ tails[index]
            bone.parent = bones[bone_names[parent]] if parent >= 0 else root
            # Z points forward, or up along the feet, so that knees and elbows hinge about X.
            bone.align_roll((0, 0, 1) if index in FEET else (0, -1, 0))
        bpy.ops.object.mode_set(mode="OBJECT")
    armature.data.display_type = "STICK"
    return armature


def convert_to_scene(scene: bpy.types.Scene) -> Array:
    """(3, 3) from metres with Y up to the scene's axes and units."""
    units = scene.unit_settings
    return np.asarray(TO_BLENDER / (1.0 if units.system == "NONE" else units.scale_length))


def _find_tails(
    names: Sequence[str], parents: Sequence[int], heads: Array, tip_scale: float
) -> Array:
    """Each bone ends at its tip, or else at its most central child."""
    tails = np.empty_like(heads)
    for joint, name in enumerate(names):
        children = [heads[child] for child, parent in enumerate(parents) if parent == joint]
        if name in TIPS:
            tails[joint] = heads[joint] + tip_scale * np.array(TIPS[name])
        elif children:
            tails[joint] = min(children, key=lambda child: abs(child[0]))
        else:
            tails[joint] = heads[joint] + 0.025 * unit(heads[joint] - heads[parents[joint]])
    # Blender deletes a bone of no length.
    tails[np.linalg.norm(tails - heads, axis=-1) < 1e-3, 1] += 0.02
    return tails


def add_skin(
    scene: bpy.types.Scene,
    armature: bpy.types.Object,
    vertices: Array,
    faces: list[list[int]],
    bone_names: Sequence[str],
    weights: Array,
) -> bpy.types.Object:
    """A smooth mesh that follows the armature by (vertices, bones) weights."""
    mesh = bpy.data.meshes.new(f"{armature.name} Body")
    mesh.from_pydata((vertices @ convert_to_scene(scene).T).tolist(), [], faces)
    mesh.validate()
    mesh.shade_smooth()
    skin = bpy.data.objects.new(mesh.name, mesh)
    for name, column in zip(bone_names, weights.T, strict=True):
        group = skin.vertex_groups.new(name=name)
        for weight in np.unique(column[column > 0]):
            group.add(np.flatnonzero(column == weight).tolist(), weight, "REPLACE")
    skin.parent = armature
    skin.modifiers.new("Armature", "ARMATURE").object = armature
    scene.collection.objects.link(skin)
    return skin
