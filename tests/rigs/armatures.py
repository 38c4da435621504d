"""Armatures for tests, and measures that read their evaluated pose without the add-on's help."""

import bpy
import numpy as np
from built_rigs import build, turn_of
from mathutils import Matrix

from bad_core.motion import rotations as rot
from bad_core.motion.contacts import foot_contacts
from bad_core.motion.skeleton import FEET, JOINT, JOINT_NAMES, PARENTS

ENDS = [
    JOINT[f"{side}_{joint}"]
    for joint in ("knee", "ankle", "elbow", "wrist")
    for side in ("left", "right")
]
ARMS = slice(4, 8)


def add_armature(recipe, lying=False):
    """An object that stands in the world in metres, whatever its bones' axes and units."""
    rig, truth = build(recipe)
    obj = bpy.data.objects.new("Figure", bpy.data.armatures.new("Figure"))
    bpy.context.scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    for name, parent, rest, tail in zip(rig.names, rig.parents, rig.rest, rig.tails, strict=True):
        bone = obj.data.edit_bones.new(name)
        bone.head, bone.tail = rest[:3, 3], tail
        bone.align_roll(rest[:3, 2])
        bone.parent = obj.data.edit_bones[rig.names[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    turn = np.eye(3) if lying else turn_of(recipe.turn).T
    obj.matrix_world = Matrix(turn * recipe.unit).to_4x4()
    bpy.context.scene.render.fps = 20
    return obj, truth


def matrices(obj, names, frames):
    """(frames, bones, 4, 4) in the world."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        found.append([obj.matrix_world @ obj.pose.bones[name].matrix for name in names])
    return np.array(found)


def joints(obj, truth, frames):
    """(frames, 22, 3) in the world, but Y up; NaN where `truth` names no bone."""
    known = [name for name in JOINT_NAMES if name in truth]
    heads = matrices(obj, [truth[name] for name in known], frames)[..., :3, 3]
    points = np.full((len(heads), len(JOINT_NAMES), 3), np.nan)
    points[:, [JOINT[name] for name in known]] = heads[..., [0, 2, 1]] * (1, 1, -1)
    return points


def direction_errors(points, motion):
    """Each limb segment's mean error in degrees, after the one turn that lines the clips up."""
    starts = [PARENTS[end] for end in ENDS]
    ours, theirs = (rot.unit(each[:, ENDS] - each[:, starts]) for each in (motion.joints, points))
    turn = np.einsum("fei,fej->ij", theirs, ours)
    ours = ours @ rot.yaw(np.arctan2(turn[0, 2] - turn[2, 0], turn[0, 0] + turn[2, 2])).T
    return np.degrees(np.arccos(np.clip((ours * theirs).sum(-1), -1, 1))).mean(0)


def planted_speed(points, motion):
    """Mean ground speed, in units a second, of ankles and toes while the source has them down."""
    contacts = foot_contacts(motion)
    speeds = np.linalg.norm(np.diff(points[:, FEET, ::2], axis=0), axis=-1) * motion.fps
    return np.nanmean(speeds[contacts[1:] & contacts[:-1]])


def curves(obj):
    data = obj.animation_data
    return list(data.action.layers[0].strips[0].channelbag(data.action_slot).fcurves)


def keyed_bones(obj):
    return {curve.data_path.split('"')[1] for curve in curves(obj) if '"' in curve.data_path}
