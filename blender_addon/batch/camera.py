"""A camera that follows a clip smoothly, and never cuts any of the character off. Z is up."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from bad_core.motion.rotations import Array, unit
from bad_core.motion.smoothing import smooth_path
from bad_core.retarget import transforms

from .. import rig
from ..keys import Curve, write_curves
from ..rig.evaluated_pose import read_vectors

HALF_VIEW = np.tan(np.radians(11))
"""The tangent of half the vertical view. It is less than the pitch, so floor fills the picture."""
_PITCH = np.radians(15)
_FROM_THE_SIDE = np.radians(38)
_FILL = 0.86
_LAG_SECONDS = 0.45


def aim_camera(facing: Array) -> Array:
    """Columns right, up and back, for a three-quarter view of a figure that faces that way."""
    angle = np.arctan2(facing[1], facing[0]) + _FROM_THE_SIDE
    back = np.append(np.cos(_PITCH) * np.array([np.cos(angle), np.sin(angle)]), np.sin(_PITCH))
    right = unit(np.cross([0, 0, 1], back))
    return np.stack([right, np.cross(back, right), back], axis=-1)


def outline(points: Array, axes: Array, aspect: float) -> Array:
    """The few of a frame's points that come nearest each edge of the picture and each wall."""
    edges = np.concatenate([_edges(aspect) @ axes.T, np.eye(3), -np.eye(3)])
    return np.asarray(points[(points @ edges.T).argmax(axis=0)])


def camera_path(outlines: Array, axes: Array, aspect: float, fps: float, *, loop: bool) -> Array:
    """(frames, 3) camera positions for (frames, points, 3). A loop's last frame is its first."""
    centres = (outlines.min(axis=1) + outlines.max(axis=1)) / 2
    # Level like a dolly, so that jumps and crouches show as such.
    centres[:, 2] = (outlines[..., 2].min() + outlines[..., 2].max()) / 2
    targets = smooth_path(centres, _LAG_SECONDS * fps, loop=loop)
    seen = (outlines - targets[:, None]) @ axes
    return np.asarray(targets + (seen @ _edges(aspect).T).max() * axes[:, 2])


def _edges(aspect: float) -> Array:
    """Times a point in camera axes, each row gives how far back the camera must be to hold it."""
    across, up = 1 / (_FILL * HALF_VIEW * aspect), 1 / (_FILL * HALF_VIEW)
    return np.array([[across, 0, 1], [-across, 0, 1], [0, up, 1], [0, -up, 1]])


def read_aspect(scene: Scene) -> float:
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
        found.append(outline(np.concatenate(points), axes, read_aspect(scene)))
    return np.array(found)


def _vertices(obj: Object) -> Array:
    return transforms.apply(np.array(obj.matrix_world), read_vectors(obj.data.vertices, "co", 3))


@contextmanager
def follow(
    scene: Scene, outlines: Array, frames: range, axes: Array, *, loop: bool
) -> Iterator[None]:
    positions = camera_path(outlines, axes, read_aspect(scene), rig.scene_fps(scene), loop=loop)
    distance = np.linalg.norm(positions[0] - outlines[0].mean(axis=0))
    lens = bpy.data.cameras.new("Following Camera")
    lens.sensor_fit = "VERTICAL"
    lens.lens = lens.sensor_height / (2 * HALF_VIEW)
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
