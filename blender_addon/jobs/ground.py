"""The collection that a character walks on, as triangles in the motion's space."""

from collections.abc import Collection

import bpy
import numpy as np
from bpy.types import Mesh, Object

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms
from bad_core.terrain.mesh import Ground, check_size

from ..rig import Placement
from ..rig.binding import bind

# Metres, on our own figure.
_OFF_FLOOR = 0.15
_THICKEST_SOLE = 0.06


def read_ground(
    obj: Object, placement: Placement, without: Collection[Object] = ()
) -> Ground | None:
    """The character's ground as the viewport has it on the current frame, if one is set."""
    collection = obj.bad_motion.ground
    if collection is None:
        return None
    members = {each for each in collection.all_objects if not _is_on_character(each, obj)}
    members -= {part for each in without for part in (each, *each.children_recursive)}
    depsgraph = bpy.context.evaluated_depsgraph_get()
    to_motion, vertices, triangles, count, size = np.linalg.inv(placement.matrix), [], [], 0, 0
    to_motion[1, 3] -= _measure_soles(obj)
    for instance in depsgraph.object_instances:
        shown = instance.object
        owner = (instance.parent if instance.is_instance else shown).original
        if owner not in members or not instance.show_self:
            continue
        if shown.type != "MESH" or _is_on_character(shown.original, obj):
            continue  # A curve's or a text's faces come again, as an instance of a mesh.
        points, faces = _read_mesh(shown.data)
        check_size(size := size + len(faces))
        vertices.append(transforms.apply(to_motion @ np.array(instance.matrix_world), points))
        triangles.append(faces + count)
        count += len(points)
    if without and not size:
        return None
    if not size:
        raise BadMotionError(
            f"The ground '{collection.name}' has no faces to walk on. Put the set's meshes in it "
            "and enable them in the viewport, or clear Ground."
        )
    return Ground(np.concatenate(vertices), np.concatenate(triangles))


def check_on_floor(obj: Object, name: str, heights: Array) -> list[str]:
    """A warning if, with no ground set, these heights in the motion's space leave the floor."""
    if obj.bad_motion.ground is not None or np.abs(heights).max() < _OFF_FLOOR:
        return []
    return [
        f"The character stays on its own floor, and {name} is above or below that. To take it "
        "up or down, choose the set's collection as its Ground."
    ]


def _measure_soles(obj: Object) -> float:
    """How far the rig's soles are above the floor that its toe bones suggest.

    A character is modelled standing on its origin, but Mixamo's toe bones lie in the very sole.
    """
    origin = float(np.linalg.inv(bind(obj).figure.to_rig)[1, 3])
    return origin if abs(origin) < _THICKEST_SOLE else 0.0


def _read_mesh(mesh: Mesh) -> tuple[Array, Array]:
    """Blender keeps the evaluated mesh and its triangles until the object changes."""
    points = np.empty((len(mesh.vertices), 3), dtype=np.float32)
    faces = np.empty((len(mesh.loop_triangles), 3), dtype=np.int32)
    mesh.vertices.foreach_get("co", points.ravel())
    mesh.loop_triangles.foreach_get("vertices", faces.ravel())
    return points, faces


def _is_on_character(part: Object, obj: Object) -> bool:
    """Whether it is this or another character's skin, or something that it carries."""
    if any(each.type == "ARMATURE" and each.object for each in part.modifiers):
        return True
    while part is not None and part != obj:
        part = part.parent
    return part is not None
