"""Where one sits on an object, and which way one faces there, from its shape alone."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object
from mathutils.bvhtree import BVHTree

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array

_RAYS = 40  # along each side
_SURFACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_LEVEL = np.cos(np.radians(25))
# Metres, for a character of our own figure's size.
_CUSHION, _LEAST_BACK, _THIGH, _HIGHEST, _ARM_ABOVE = 0.03, 0.08, 0.27, 1.1, 0.35


@dataclass(frozen=True, eq=False)
class SeatTop:
    point: Array
    facing: Array | None
    """None for a round stool, which has no front."""


def find_seat_top(target: Object, size: float, comer: Array, facing: Array | None) -> SeatTop:
    """In the world, on the present frame. `size` is the character's, and `comer` where it is.

    Unless a `facing` is given it faces away from its back, or with none the side nearest `comer`.
    An object with no surface, as an empty, is itself the point, and faces along its -Y.
    """
    corners = _read_triangles(target)
    if not len(corners):
        matrix = np.array(target.matrix_world)
        return SeatTop(matrix[:3, 3], -matrix[:3, 1])
    top = _find_top(corners, size)
    if len(top) < 4:
        raise BadMotionError(
            f"'{target.name}' has no level surface to sit on. Choose another object, "
            "or an empty where the character is to sit."
        )
    axes, middle, halves, fill = _fit_rectangle(top[:, :2])
    height, sides = float(np.median(top[:, 2])), np.concatenate([axes, -axes])
    is_round = fill < 0.87 and halves.max() < 1.2 * halves.min()
    if facing is not None:
        front = facing[:2]
    elif (back := _find_back(corners, height + _LEAST_BACK * size, middle)) is not None:
        front = -back if is_round else sides[np.argmin(sides @ back / np.tile(halves, 2))]
    elif is_round:
        return SeatTop(np.r_[middle, height], None)
    else:
        # A bench is sat on across, and not astride.
        sides = sides[np.tile(halves < 1.5 * halves.min(), 2)]
        front = sides[np.argmax(sides @ (comer[:2] - middle))]
    front = front / max(np.linalg.norm(front), 1e-9)
    # On a deep seat the knees must still clear the edge.
    forward = max(((top[:, :2] - middle) @ front).max() - _THIGH * size, 0)
    return SeatTop(np.r_[middle + forward * front, height], np.r_[front, 0])


def _read_triangles(target: Object) -> Array:
    """(triangles, 3, 3) of the object, its children and its instances, with their modifiers."""
    parts, found = {target, *target.children_recursive}, [np.zeros((0, 3, 3))]
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = each.parent if each.is_instance else each.object
        if owner.original in parts and each.object.type in _SURFACES:
            if (mesh := each.object.to_mesh()) is None:
                continue
            points = np.empty((len(mesh.vertices), 3), np.float32)
            triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
            mesh.vertices.foreach_get("co", points.ravel())
            mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
            matrix = np.array(each.matrix_world)
            found.append((points @ matrix[:3, :3].T + matrix[:3, 3])[triangles])
            each.object.to_mesh_clear()
    return np.concatenate(found)


def _find_top(corners: Array, size: float) -> Array:
    """(points, 3) evenly spread over the widest level surface that is seen from above."""
    points = corners.reshape(-1, 3)
    tree = BVHTree.FromPolygons(points.tolist(), np.arange(len(points)).reshape(-1, 3).tolist())
    axes, middle, halves, _ = _fit_rectangle(points[:: len(points) // 5000 + 1, :2])
    steps = (np.arange(_RAYS) + 0.5) / _RAYS * 2 - 1
    grid = middle + (np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) * halves) @ axes
    # Rays start below any canopy, and clear of a top that is the object's highest point.
    lowest, highest = points[:, 2].min(), points[:, 2].max()
    for start in (min(highest + _CUSHION * size, lowest + _HIGHEST * size), highest + size):
        hits = [tree.ray_cast((x, y, start), (0, 0, -1))[:2] for x, y in grid]
        level = np.array([at[:] for at, normal in hits if at and abs(normal.z) > _LEVEL])
        # The underside of a tall box, or a stool's base, is no seat.
        if len(level) and len(level := level[level[:, 2] >= lowest + (highest - lowest) / 8]):
            break
    else:
        return np.zeros((0, 3))
    near = np.abs(level[:, None, 2] - level[:, 2]) < _CUSHION * size
    # The flat arms and back of an armchair may together be wider than the seat that they enclose.
    counts = near.sum(axis=1)
    widest = np.argmax(counts)
    drop = level[widest, 2] - level[:, 2]
    lower = (drop > _LEAST_BACK * size) & (drop < _ARM_ABOVE * size) & (counts > counts.max() / 2)
    return np.asarray(level[near[np.argmax(counts * lower) if lower.any() else widest]])


def _fit_rectangle(points: Array) -> tuple[Array, Array, Array, float]:
    """The smallest one's (2, 2) axes, middle and half sides, and how square its corners are."""
    angles = np.radians(np.arange(0, 180, 0.5))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    along = points @ directions.T
    low, high = along.min(axis=0).reshape(2, -1), along.max(axis=0).reshape(2, -1)
    areas = (high - low).prod(axis=0)
    best = int(np.argmin(areas))
    axes, halves = directions.reshape(2, -1, 2)[:, best], (high - low)[:, best] / 2
    middle = (high + low)[:, best] / 2 @ axes
    halves = np.maximum(halves, 1e-9)
    return axes, middle, halves, float(np.abs((points - middle) @ axes.T / halves).min(1).max())


def _find_back(corners: Array, above: float, middle: Array) -> Array | None:
    """From `middle` toward what rises over the seat. Two arms cancel, and the back remains."""
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
    weights = areas[:, None] * np.maximum(corners[..., 2] - above, 0)
    offsets = corners[..., :2] - middle
    back = np.einsum("tc,tcx->x", weights, offsets)
    spread = (weights * np.linalg.norm(offsets, axis=-1)).sum()
    return back if np.linalg.norm(back) > 0.1 * spread else None
