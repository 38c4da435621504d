"""Exporting the panel's character, from a copy that the user's Blender has saved."""

import math
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from bad_core.atomic import atomic_path
from bad_core.batch.blender_calls import ExportActions
from bad_core.batch.godot_import import write_godot_import
from bad_core.errors import BadMotionError
from bad_core.formats.baked_clips import BakedClip, split_poses
from bad_core.request import Progress

from .. import rig
from ..keys.actions import assign
from ..keys.clip_marks import read_marks
from ..rig.evaluated_pose import save_pose
from .baking import bake_clip, measure_travel
from .characters import Character, silence_animation, skip_skinning
from .exports import Exporter
from .presets import PRESETS

_MOST_FRAMES = 20_000
_SEAM = 0.05  # radians, about


def export_actions(call: ExportActions, progress: Progress) -> list[str]:
    """Returns warnings."""
    character = _open(call)
    armature, exporter = character.armature, Exporter(character, PRESETS[call.preset])
    skeleton, fps = exporter.skeleton, rig.scene_fps(bpy.context.scene)
    actions = [(bpy.data.actions[name], slot) for name, slot in call.actions]
    spans = [
        range(math.floor(a.frame_range[0]), math.ceil(a.frame_range[1]) + 1) for a, _ in actions
    ]
    if (total := sum(map(len, spans))) > _MOST_FRAMES:
        raise BadMotionError(
            f"The actions have {total:,} frames, and a file may hold {_MOST_FRAMES:,}. "
            "Shorten them, or export fewer."
        )
    clips, warnings, restore_pose = list[BakedClip](), list[str](), save_pose(armature)
    with skip_skinning(character):
        for (action, slot), frames in zip(actions, spans, strict=True):
            progress(len(clips) / (len(actions) + 1))
            assign(armature, action, slot)
            facts, in_place = read_marks(action, frames, fps)
            clip = bake_clip(character, skeleton, action.name, frames, facts, in_place)
            facts = facts if in_place else measure_travel(clip, skeleton)
            turns = split_poses(clip.moves[[0, -1]] @ skeleton.rest, skeleton.parents)[1][:, 1:]
            if facts.loop and np.abs(turns[0] - turns[1]).max() > _SEAM:
                warnings.append(f"'{action.name}' is cyclic, but does not end as it starts.")
            clips.append(replace(clip, facts=facts))
            assign(armature, None, None)
            restore_pose()
    with atomic_path(call.path) as partial:
        exporter.write(clips, partial)
    if call.preset == "godot":
        write_godot_import(Path(call.path), fps)
    # A rig's own panel script, such as Rigify's, is held back too, and moves nothing.
    if bpy.app.autoexec_fail and _has_scripted_drivers():
        warnings.append("Drivers that need scripts were not run. Bake what they move to keys.")
    return warnings


def _has_scripted_drivers() -> bool:
    owners = (*bpy.data.objects, *bpy.data.armatures, *bpy.data.shape_keys)
    drivers = (c.driver for o in owners if o.animation_data for c in o.animation_data.drivers)
    return any(each.type == "SCRIPTED" and not each.is_simple_expression for each in drivers)


def _open(call: ExportActions) -> Character:
    bpy.ops.wm.open_mainfile(filepath=call.blend, load_ui=False, use_scripts=False)
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base = call.frame_rate
    scene.unit_settings.scale_length = call.unit
    armature, *meshes = objects = [bpy.data.objects[key] for key in call.objects]
    for obj in objects:
        scene.collection.objects.link(obj)
    silence_animation(armature, meshes)
    if data := armature.animation_data:
        data.use_nla, data.action_influence, data.action_blend_type = False, 1, "REPLACE"
    armature.animation_data_create()
    return Character(armature, meshes, [])
