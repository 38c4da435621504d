"""The default character: a jointed artist's mannequin, skinned to the product's own skeleton."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import bpy
import numpy as np

from bad_core.formats import finger_bones
from bad_core.motion import skeleton
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT_COUNT, JOINT_NAMES, PARENTS
from bad_core.motion.smoothing import sample_cubic

from ..figure import add_armature, add_skin
from ..materials import add_material

_Ring = tuple[float, float, float, float, float]

_COLOURS = {
    "Wood": (0.80, 0.52, 0.27, 1.0),
    "Joints": (0.16, 0.085, 0.045, 1.0),
    "Front": (0.015, 0.20, 0.27, 1.0),
}
_X, _Y, _Z = range(3)
_BONES = JOINT_NAMES + finger_bones.NAMES


@dataclass(frozen=True)
class _Part:
    """A closed shape lofted through rings. Parts on the left are repeated on the right."""

    joint: str
    axis: int
    rings: tuple[_Ring, ...]
    """Centre (x, y, z) from the joint, then radii along the two other axes, in centimetres."""
    material: str = "Wood"
    squareness: float = 2.0
    sides: int = 12
    bends_with: tuple[str, ...] = ()
    """Spine joints, from the lowest up, that share the part by height."""


def _ball(joint: str, radius: float) -> _Part:
    angles = np.radians([-62, -22, 22, 62])
    rings = tuple((0, radius * np.sin(a), 0, *(radius * np.cos(a),) * 2) for a in angles)
    return _Part(joint, _Y, rings, "Joints")


# fmt: off
_PARTS = (
    _Part("pelvis", _Y, ((0, -11, -1, 3.5, 5), (0, -5, -1.4, 10.5, 9.2), (0, 1, -1.2, 14.6, 10.2),
                         (0, 7.5, -.5, 12.6, 8.8)), squareness=2.3, sides=20),
    _Part("spine1", _Y, ((0, -6, 0, 10.5, 7.4), (0, 0, .3, 10.6, 7.6), (0, 6, .3, 10.4, 7.6),
                         (0, 13, 0, 10.5, 7.4)), "Joints", sides=16,
          bends_with=("pelvis", "spine1", "spine2")),
    _Part("spine3", _Y, ((0, -11, .3, 11.6, 8.6), (0, -3, .8, 13.6, 10.2), (0, 5, .4, 15.2, 11),
                         (0, 12, -1.6, 15, 8.6), (0, 16, -2.4, 8.5, 5.6)), squareness=2.4, sides=20,
          bends_with=("spine1", "spine2", "spine3")),
    _Part("spine3", _Z, ((0, 4.5, 9.5, 2.8, 2.8), (0, 4.5, 11.3, 2.6, 2.6)), "Front"),
    _Part("neck", _Y, ((0, -2, 0, 4.8, 4.8), (0, 4, .6, 3.9, 4.1), (0, 11, 1.6, 4.1, 4.3)),
          "Joints"),
    _Part("head", _Y, ((0, -3.2, 5.2, 2.8, 3), (0, .5, 3.2, 5.8, 6.8), (0, 6.5, 1.4, 7.5, 9.3),
                       (0, 12.5, .7, 7.7, 9.7), (0, 17, .4, 5.4, 7), (0, 18.7, .3, 2.8, 3.7)),
          sides=20),
    _Part("head", _Y, ((0, 6.9, 5, 6.5, 6), (0, 8.6, 5, 7.1, 6.7), (0, 10.3, 4.8, 6.7, 6.2)),
          "Front", squareness=2.2, sides=20),
    _Part("head", _Y, ((0, 3.4, 10.3, 1.3, 1.7), (0, 7, 9.8, .7, 1.1)), sides=8),
    _ball("left_shoulder", 5.2),
    _Part("left_shoulder", _X, ((3.4, 0, 0, 4.3, 4.3), (9, 0, 0, 4.9, 4.8), (18, 0, 0, 4.3, 4.3),
                                (25.4, 0, 0, 3.3, 3.4))),
    _ball("left_elbow", 3.6),
    _Part("left_elbow", _X, ((2.6, 0, 0, 3.2, 3.4), (7.5, 0, 0, 3.8, 4), (15, 0, 0, 3, 3.3),
                             (22.6, 0, 0, 2.1, 2.5))),
    _ball("left_wrist", 2.4),
    _Part("left_wrist", _X, ((1.8, 0, 0, 1.6, 2.6), (5, -.1, 0, 1.7, 3.8), (8.2, 0, -.3, 1.2, 4)),
          squareness=2.7),
    _ball("left_hip", 7.2),
    _Part("left_hip", _Y, ((0, -37, 0, 4.7, 4.9), (0, -27, .4, 6.2, 6.6), (0, -14, .5, 7.6, 8.1),
                           (.3, -4.6, .2, 7, 7.4)), sides=16),
    _ball("left_knee", 4.9),
    _Part("left_knee", _Y, ((0, -39.4, 0, 2.8, 3), (0, -28, -.3, 3.7, 4), (0, -13, -1, 5.3, 5.9),
                            (0, -3.4, -.1, 4.5, 4.7)), sides=16),
    _ball("left_ankle", 3.3),
    _Part("left_ankle", _Z, ((0, -4.9, -5.4, 2.7, 2.4), (0, -4.3, -1.5, 3.6, 3.2),
                             (0, -4.4, 4, 4, 3.1), (0, -5.5, 11.8, 4.6, 2)), squareness=3),
    _Part("left_foot", _X, ((-3.7, 0, 0, 1.7, 1.7), (3.7, 0, 0, 1.7, 1.7)), "Joints", sides=8),
    _Part("left_foot", _Z, ((0, -.1, 1, 4.5, 1.9), (-.2, -.3, 3.8, 4.2, 1.7),
                            (-.6, -.6, 6, 3, 1.2)), squareness=3),
)
# fmt: on


def add_mannequin(scene: bpy.types.Scene) -> bpy.types.Object:
    """Stand a mannequin at the origin, facing -Y, as the active and only selected object."""
    joints = skeleton.ANCESTRY @ skeleton.OFFSETS
    joints[:, 1] += skeleton.pelvis_height(skeleton.OFFSETS) - joints[0, 1]
    for parent, offset in zip(finger_bones.PARENTS, finger_bones.OFFSETS, strict=True):
        joints = np.vstack([joints, joints[parent] + offset])
    parents = PARENTS + finger_bones.PARENTS
    armature = add_armature(scene, "Mannequin", _BONES, parents, joints, tip_scale=1)
    for name in _BONES[JOINT_COUNT:]:  # A finger's curl is then a single curve.
        armature.pose.bones[name].rotation_mode = "XYZ"
    _add_body(scene, armature, joints)
    return armature


def _add_body(scene: bpy.types.Scene, armature: bpy.types.Object, joints: Array) -> None:
    points: list[Array] = []
    weights: list[Array] = []
    faces: list[list[int]] = []
    materials: list[int] = []
    for part in _both_sides():
        vertices, polygons = _loft(part)
        vertices = vertices + joints[_BONES.index(part.joint)]
        first = sum(map(len, points))
        faces += [[first + corner for corner in polygon] for polygon in polygons]
        materials += [list(_COLOURS).index(part.material)] * len(polygons)
        points.append(vertices)
        weights.append(_weights(part, vertices[:, 1], joints))

    vertices, shares = np.concatenate(points), np.concatenate(weights)
    mesh = add_skin(scene, armature, vertices, faces, _BONES, shares).data
    for name, colour in _COLOURS.items():
        mesh.materials.append(add_material(f"Mannequin {name}", colour, roughness=0.55))
    mesh.polygons.foreach_set("material_index", materials)


def _list_finger_parts() -> Iterator[_Part]:
    for place, name in enumerate(finger_bones.NAMES):
        if name.startswith("left"):
            end = finger_bones.TIPS[name] if place % 3 == 2 else finger_bones.OFFSETS[place + 1]
            x, y, z = 100 * end
            radius = (1.25 if "thumb" in name else 0.95) * 0.9 ** (place % 3)
            rings = tuple(
                (share * x, share * y, share * z, size * radius, size * radius)
                for share, size in ((0.15, 1), (0.88, 0.9))
            )
            yield _Part(name, _X, rings, sides=8)
            yield replace(_ball(name, 0.85 * radius), sides=6)


def _both_sides() -> Iterator[_Part]:
    for part in (*_PARTS, *_list_finger_parts()):
        yield part
        twin = part.joint.replace("left", "right")
        if twin != part.joint:
            rings = tuple((-x, y, z, first, second) for x, y, z, first, second in part.rings)
            yield replace(part, joint=twin, rings=rings[::-1] if part.axis == _X else rings)


def _loft(part: _Part) -> tuple[Array, list[list[int]]]:
    """Vertices in metres from the joint, and faces that look outwards."""
    given = np.array(part.rings, dtype=float) / 100
    rings = sample_cubic(given, np.linspace(0, len(given) - 1, 2 * len(given) - 1))
    # A smaller ring and a point beyond each end round it off.
    ends = rings[[0, -1]]
    bulge = np.outer(0.22 * ends[:, 3:].min(axis=1) * (-1, 1), np.eye(5)[part.axis])
    shoulders = (ends + 0.7 * bulge) * (1, 1, 1, 0.72, 0.72)
    rings = np.concatenate([shoulders[:1], rings, shoulders[1:]])

    angles = np.linspace(0, 2 * np.pi, part.sides, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    outline = circle / np.linalg.norm(circle, part.squareness, axis=-1, keepdims=True)
    across = np.delete(np.eye(3), part.axis, axis=0)
    surface = rings[:, None, :3] + (rings[:, None, 3:] * outline) @ across
    vertices = np.concatenate([surface.reshape(-1, 3), (ends + bulge)[:, :3]])

    grid = np.arange(len(rings) * part.sides).reshape(len(rings), part.sides)
    if part.axis == _Y:
        grid = grid[:, ::-1]  # X, Z, Y is the one left-handed order of the three.
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=-1).reshape(-1, 4)
    start = np.stack([beside[0], grid[0], np.full(part.sides, grid.size)], axis=-1)
    end = np.stack([grid[-1], beside[-1], np.full(part.sides, grid.size + 1)], axis=-1)
    return vertices, quads.tolist() + start.tolist() + end.tolist()


def _weights(part: _Part, heights: Array, joints: Array) -> Array:
    """(vertices, bones) skin weights; each vertex's add up to 1."""
    owners = [_BONES.index(name) for name in part.bends_with or (part.joint,)]
    weights = np.zeros((len(heights), len(_BONES)))
    for owner, peak in zip(owners, np.eye(len(owners)), strict=True):
        weights[:, owner] = np.interp(heights, joints[owners, 1] + 0.03, peak)
    return weights
