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
    outside = {name: [k for k in run if not start <= k[0] <= end] for name, run in keys.items()}
    return {name: run for name, run in outside.items() if run}


def poses(obj, frames):
    """(frames, bones, 4, 4) evaluated world matrices."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        found.append([obj.matrix_world @ bone.matrix for bone in obj.pose.bones])
    return np.array(found)


def places(obj, bone, frames):
    """A bone's world positions; with None, those of the object's parent, or else its own."""
    if bone is None:
        carrier, scene = obj.parent or obj, bpy.context.scene
        return np.array([scene.frame_set(f) or carrier.matrix_world.translation[:] for f in frames])
    return poses(obj, frames)[:, obj.pose.bones.find(bone), :3, 3]


def half_frames(*ranges):
    return np.concatenate([np.arange(first, last + 0.25, 0.5) for first, last in ranges]).tolist()


def push_down(obj):
    data = obj.animation_data
    strips = data.nla_tracks.new().strips
    strip = strips.new(data.action.name, int(data.action.frame_range[0]), data.action)
    data.action = None
    return strip


def add_empty(name, places=None):
    """`places` has its keys by frame, between which it moves evenly."""
    empty = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(empty)
    for frame, place in (places or {}).items():
        empty.location = place
        empty.keyframe_insert("location", frame=frame)
    for fcurve in fcurves(empty):
        for key in fcurve.keyframe_points:
            key.interpolation = "LINEAR"
    return empty


def contents(obj):
    """Every action in the file, key by key, and how the object plays them."""
    actions = {
        (action.name, action.use_fake_user, curve.data_path, curve.array_index): [
            (key.co[:], key.handle_left[:], key.handle_right[:], key.interpolation, key.type)
            for key in curve.keyframe_points
        ]
        + [sample.co[:] for sample in curve.sampled_points]
        for action in bpy.data.actions
        for layer in action.layers
        for bag in layer.strips[0].channelbags
        for curve in bag.fcurves
    }
    data = obj.animation_data
    stack = (data.action_blend_type, data.action_extrapolation, data.action_influence, data.use_nla)
    tracks = [(track.name, track.mute, track.strips.keys()) for track in data.nla_tracks]
    return actions, sorted(bpy.data.actions.keys()), data.action and data.action.name, stack, tracks
