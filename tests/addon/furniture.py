"""Things to sit on, each with its front along its own -Y."""

import bmesh
import bpy
from mathutils import Matrix


def build(name, boxes, location=(0, 0, 0), turn=0.0, scale=(1, 1, 1)):
    """One mesh of boxes, each given by its middle and its size."""
    shape = bmesh.new()
    for middle, size in boxes:
        bmesh.ops.create_cube(shape, size=1, matrix=Matrix.LocRotScale(middle, None, size))
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    shape.to_mesh(obj.data)
    shape.free()
    obj.location, obj.rotation_euler.z, obj.scale = location, turn, scale
    bpy.context.scene.collection.objects.link(obj)
    return obj


def chair(height=0.45, arms=0.05, width=0.5):
    """The boxes of a chair with a back, and arms of that thickness."""
    side = width / 2
    boxes = [((0, 0, height - 0.03), (width, 0.48, 0.06))]
    boxes += [((0, 0.26, height + 0.22), (width, 0.04, 0.5))]
    for x in (-1, 1):
        boxes += [((x * side * 0.9, y, height / 2), (0.04, 0.04, height)) for y in (-0.2, 0.2)]
        boxes += [((x * (side + arms / 2), 0, height + 0.1), (arms, 0.48, 0.2))] * bool(arms)
    return boxes
