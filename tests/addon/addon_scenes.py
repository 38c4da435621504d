"""Reading back what the operators did, with nothing but Blender's own calls."""

import bpy
import numpy as np


def fcurves(obj):
    data = obj.animation_data
    if not (data and data.action_slot):
        return []
    return list(data.action.layers[0].strips[0].channelbag(data.action_slot).fcurves)


def all_keys(obj):
    return {
        (fcurve.data_path, fcurve.array_index): [key.co[:] for key in fcurve.keyframe_points]
        for fcurve in fcurves(obj)
    }


def keys_outside(keys, start, end):
    return {name: [key for key in run if not start <= key[0] <= end] for name, run in keys.items()}


def poses(obj, frames):
    """(frames, bones, 4, 4) evaluated world matrices."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        found.append([obj.matrix_world @ bone.matrix for bone in obj.pose.bones])
    return np.array(found)


def places(obj, bone, frames):
    return poses(obj, frames)[:, obj.pose.bones.find(bone), :3, 3]


def half_frames(*ranges):
    return np.concatenate([np.arange(first, last + 0.25, 0.5) for first, last in ranges]).tolist()
