"""A skinned SMPL, SMPL+H or SMPL-X body from the user's own model file."""

import os
from collections.abc import Sequence

import bpy
import numpy as np

from bad_core.body import Body
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT_COUNT

from .figure import TO_BLENDER, add_armature, add_skin, convert_to_scene


def add_smpl_body(
    scene: bpy.types.Scene,
    path: str | os.PathLike[str],
    betas: Sequence[float] = (),
    *,
    pose_correctives: bool = False,
) -> bpy.types.Object:
    """Stand the body at the origin, facing -Y, and return its armature.

    `pose_correctives` adds SMPL's pose blend shapes as 189 driven shape keys. They round off bent
    joints, and slow playback and exports.
    """
    body = Body.load(path, betas)
    origin = (body.joints[0, 0], body.vertices[:, 1].min(), body.joints[0, 2])
    heads, names = body.joints - origin, body.joint_names
    armature = add_armature(scene, "SMPL", names, body.parents, heads, tip_scale=0.6)
    skin = add_skin(
        scene, armature, body.vertices - origin, body.faces.tolist(), names, body.weights
    )
    if pose_correctives:
        _add_correctives(skin, armature, body, convert_to_scene(scene))
    return armature


def _quaternion_terms() -> dict[str, Array]:
    """A rotation matrix less the identity is the sum of these, each times its two components."""
    turns = {axis: np.cross(np.eye(3), np.eye(3)[index]) for index, axis in enumerate("xyz")}
    terms = {f"w{axis}": 2 * turn for axis, turn in turns.items()}
    for a, b in ("xx", "yy", "zz", "xy", "xz", "yz"):
        terms[a + b] = (turns[a] @ turns[b] + turns[b] @ turns[a]) * (1 if a == b else 2)
    return terms


def _add_correctives(
    skin: bpy.types.Object, armature: bpy.types.Object, body: Body, to_scene: Array
) -> None:
    basis = skin.shape_key_add(name="Basis", from_mix=False)
    rest = np.empty(body.vertices.size, dtype=np.float32)
    basis.data.foreach_get("co", rest)
    for joint in range(1, JOINT_COUNT):
        name = body.joint_names[joint]
        axes = TO_BLENDER.T @ np.array(armature.data.bones[name].matrix_local.to_3x3())
        for components, term in _quaternion_terms().items():
            shift = (
                body.pose_basis[..., 9 * (joint - 1) : 9 * joint] @ (axes @ term @ axes.T).ravel()
            )
            key = skin.shape_key_add(name=f"{name} {components}", from_mix=False)
            key.data.foreach_set("co", rest + (shift @ to_scene.T).ravel().astype(np.float32))
            key.slider_min = -1
            _drive(key, armature, name, components)


def _drive(key: bpy.types.ShapeKey, armature: bpy.types.Object, bone: str, components: str) -> None:
    """A plain product needs no Python, so it also runs where scripts are not trusted."""
    curve = key.driver_add("value")
    curve.keyframe_points.clear()
    for component in sorted(set(components)):
        variable = curve.driver.variables.new()
        variable.name, variable.type = component, "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.bone_target = armature, bone
        target.transform_type, target.transform_space = f"ROT_{component.upper()}", "LOCAL_SPACE"
        target.rotation_mode = "QUATERNION"
    curve.driver.expression = "*".join(components)
