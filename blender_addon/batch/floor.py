"""The floor and the sun of a shot that brings no set of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from bad_core.motion.rotations import Array, unit

from ..materials import add_material

FLOOR_COLOUR = np.array([0.86, 0.9, 0.96])
_TILE_METRES = 0.5
_TILES_AROUND = 8
_TILE_CONTRAST = 0.17
_SHADE = 0.55


@contextmanager
def add_floor_and_sun(scene: Scene, path: Array, scale: float, axes: Array) -> Iterator[None]:
    """A floor under a (frames, 3) path on the ground, and a sun over the camera's shoulder."""
    towards_sun = unit(axes @ (-0.45, 0.9, 0.55))
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.angle = 1.8, 0.12
    sun.rotation_euler = Vector(towards_sun).to_track_quat("Z", "Y").to_euler()
    # Workbench takes its direction with Y up.
    scene.display.light_direction = towards_sun[[0, 2, 1]] * (1, 1, -1)
    floor = bpy.data.objects.new("Floor", _floor(path[:, :2] / scale))
    floor.location.z, floor.scale = path[0, 2], (scale,) * 3
    floor.display.show_shadows = False
    for obj in (sun, floor):
        scene.collection.objects.link(obj)
    try:
        yield
    finally:
        bpy.data.batch_remove([sun, sun.data, floor, floor.data, *floor.data.materials])


@contextmanager
def flatten_shadows(scene: Scene, meshes: Sequence[Object], level: float) -> Iterator[None]:
    """The meshes pressed flat at that height stand in for Workbench's shadows, which are slow."""
    sun = np.array(scene.display.light_direction)[[0, 2, 1]] * (1, -1, 1)
    slant, colour = sun / sun[2], add_material("Shadow", (*FLOOR_COLOUR * _SHADE, 1), roughness=1)
    tree = bpy.data.node_groups.new("Shadow", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")

    def add(kind: str, inputs: dict[int | str, object], **settings: str) -> bpy.types.NodeOutputs:
        node = tree.nodes.new(kind)
        for name, setting in settings.items():
            setattr(node, name, setting)
        for index, value in inputs.items():
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, node.inputs[index])
            else:
                node.inputs[index].default_value = value
        return node.outputs

    joined = add("GeometryNodeJoinGeometry", {})[0]
    for mesh in meshes:
        found = add("GeometryNodeObjectInfo", {0: mesh}, transform_space="RELATIVE")
        tree.links.new(found["Geometry"], joined.node.inputs[0])
    place = add("GeometryNodeInputPosition", {})[0]
    height = add("ShaderNodeSeparateXYZ", {0: place})[2]
    flat = add("ShaderNodeVectorMath", {0: height, 1: -slant, 2: place}, operation="MULTIPLY_ADD")
    shape = add("GeometryNodeSetPosition", {0: joined, 2: flat[0], 3: slant * level})[0]
    shape = add("GeometryNodeRemoveAttribute", {0: shape, "Name": "custom_normal"})[0]
    shape = add("GeometryNodeSetShadeSmooth", {0: shape, 2: False})[0]
    add("NodeGroupOutput", {0: add("GeometryNodeSetMaterial", {0: shape, 2: colour})[0]})
    shadow = bpy.data.objects.new("Shadow", bpy.data.meshes.new("Shadow"))
    shadow.modifiers.new("Shadow", "NODES").node_group = tree
    scene.collection.objects.link(shadow)
    shading = scene.display.shading
    shown, shading.show_shadows = shading.show_shadows, False
    try:
        yield
    finally:
        shading.show_shadows = shown
        bpy.data.batch_remove([shadow, shadow.data, tree, colour])


def _floor(path: Array) -> bpy.types.Mesh:
    """Chequers, which show travel and foot slip, fade out into a plain floor away from the path."""
    visited = np.unique(np.round(path / _TILE_METRES), axis=0)
    reach = np.arange(-_TILES_AROUND, _TILES_AROUND + 1)
    around = np.stack(np.meshgrid(reach, reach), axis=-1).reshape(-1, 2)
    around = around[np.linalg.norm(around, axis=-1).argsort(kind="stable")]
    # Nearest first, so that each tile's first mention has its distance from the path.
    tiles, first = np.unique((around[:, None] + visited).reshape(-1, 2), axis=0, return_index=True)
    shades = _TILES_AROUND - np.linalg.norm(around[first // len(visited)], axis=-1).astype(int)
    dark = (tiles.sum(axis=-1) % 2 == 0) & (shades > 0)

    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    plain = path.mean(axis=0) + square * (2 * np.ptp(path) + 400)
    corners = np.concatenate([plain, ((tiles[dark, None] + square) * _TILE_METRES).reshape(-1, 2)])
    heights = np.where(np.arange(len(corners)) < 4, -0.002, 0)
    mesh = bpy.data.meshes.new("Floor")
    faces = np.arange(len(corners)).reshape(-1, 4)
    mesh.from_pydata(np.column_stack([corners, heights]).tolist(), [], faces.tolist())
    for shade in np.linspace(0, 1, _TILES_AROUND + 1):
        colour = FLOOR_COLOUR * (1 - _TILE_CONTRAST * min(1.4 * shade, 1))
        mesh.materials.append(add_material("Floor", (*colour, 1), roughness=1))
    mesh.polygons.foreach_set("material_index", [0, *shades[dark].tolist()])
    return mesh
