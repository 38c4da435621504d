"""A camera that follows a take, with the whole of the character's meshes in view."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from bad_core.batch import framing
from bad_core.motion.rotations import Array

from .. import rig
from ..keys import Curve, write_curves


def aspect_of(scene: Scene) -> float:
    render = scene.render
    width = render.resolution_x * render.pixel_aspect_x
    return float(width / (render.resolution_y * render.pixel_aspect_y))


def outlines(scene: Scene, meshes: Sequence[Object], frames: range, axes: Array) -> Array:
    """(frames, points, 3): where the skin reaches, for a picture of the scene's shape."""
    found = []
    for frame in frames:
        scene.frame_set(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        points = [_vertices(mesh.evaluated_get(graph)) for mesh in meshes]
        found.append(framing.outline(np.concatenate(points), axes, aspect_of(scene)))
    return np.array(found)


def _vertices(obj: Object) -> Array:
    local = np.empty((len(obj.data.vertices), 3), dtype=np.float32)
    obj.data.vertices.foreach_get("co", local.ravel())
    world = np.array(obj.matrix_world)
    return np.asarray(local @ world[:3, :3].T + world[:3, 3])


@contextmanager
def follow(
    scene: Scene, outlines: Array, frames: range, axes: Array, *, loop: bool
) -> Iterator[None]:
    positions = framing.follow(outlines, axes, aspect_of(scene), rig.scene_fps(scene), loop=loop)
    distance = np.linalg.norm(positions[0] - outlines[0].mean(axis=0))
    lens = bpy.data.cameras.new("Following Camera")
    lens.sensor_fit = "VERTICAL"
    lens.lens = lens.sensor_height / (2 * framing.HALF_VIEW)
    lens.clip_start, lens.clip_end = distance / 10, distance * 100
    camera = bpy.data.objects.new(lens.name, lens)
    camera.rotation_euler = Matrix(axes).to_euler()
    scene.collection.objects.link(camera)
    curves = [Curve("location", axis, "Object Transforms", positions[:, axis]) for axis in range(3)]
    write_curves(camera, np.array(frames), curves)
    scene.camera = camera
    try:
        yield
    finally:
        bpy.data.batch_remove([camera.animation_data.action, camera, lens])
