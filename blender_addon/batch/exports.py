"""A character and its takes as glb, fbx or bvh."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np

from bad_core.formats.bvh import Bvh, write_bvh
from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array

from .. import rig
from ..figure import TO_BLENDER
from ..rig.evaluated_pose import read_world_poses
from .characters import Character
from .clip_actions import ClipAction

_CENTIMETRES = 100


def export_clips(character: Character, takes: Sequence[ClipAction], path: Path) -> None:
    """Each take becomes an animation of its name, starting at time 0."""
    armature = character.armature
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj == armature or obj in character.meshes)
    tracks = [armature.animation_data.nla_tracks.new() for _ in takes]
    try:
        for track, take in zip(tracks, takes, strict=True):
            track.name = take.action.name
            track.strips.new(take.action.name, take.frames[0], take.action)
        if path.suffix == ".glb":
            _export_glb(path, _has_controls(character))
        else:
            _export_fbx(path, _has_controls(character))
    finally:
        for track in tracks:
            armature.animation_data.nla_tracks.remove(track)


def _has_controls(character: Character) -> bool:
    """A control rig's hundreds of mechanism bones mean nothing to a game engine."""
    return any(bone.constraints for bone in character.armature.pose.bones)


def _export_glb(path: Path, deform_only: bool) -> None:
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        use_selection=True,
        export_def_bones=deform_only,
        export_anim_single_armature=False,
        export_anim_slide_to_zero=True,
        export_reset_pose_bones=False,
        export_optimize_disable_viewport=True,
    )


def _export_fbx(path: Path, deform_only: bool) -> None:
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        use_selection=True,
        use_armature_deform_only=deform_only,
        add_leaf_bones=False,
        apply_scale_options="FBX_SCALE_ALL",
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


def export_bvh(character: Character, frames: range, path: Path) -> None:
    """The character's own skeleton as it plays now, in centimetres with Y up."""
    armature, scene = character.armature, bpy.context.scene
    deform_only = _has_controls(character)
    bones = [bone for bone in armature.data.bones if bone.use_deform or not deform_only]
    place = {bone.name: index for index, bone in enumerate(bones)}
    parents = [
        next((place[above.name] for above in bone.parent_recursive if above.name in place), -1)
        for bone in bones
    ]
    played = []
    for frame in frames:
        scene.frame_set(frame)
        played.append(read_world_poses(armature))
    chosen = [armature.pose.bones.find(bone.name) for bone in bones]
    resting = [armature.matrix_world @ bone.matrix_local for bone in bones]
    rest_turns, rest_heads = _y_up(np.array(resting))
    turns, heads = _y_up(np.array(played)[:, chosen])
    turns = turns @ rot.inverse(rest_turns)
    has_parent = np.array(parents)[:, None] >= 0
    offsets = rest_heads - rest_heads[parents] * has_parent
    undo = np.where(has_parent[..., None], rot.inverse(turns[:, parents]), np.eye(3))
    translations = rot.rotate(undo, heads - heads[:, parents] * has_parent)
    end_sites = {
        index: rest_turns[index, :, 1] * bone.length * resting[index].median_scale * _CENTIMETRES
        for index, bone in enumerate(bones)
        if index not in parents
    }
    names = tuple("_".join(bone.name.split()) for bone in bones)
    fps = rig.scene_fps(scene)
    write_bvh(Bvh(names, tuple(parents), offsets, end_sites, undo @ turns, translations, fps), path)


def _y_up(matrices: Array) -> tuple[Array, Array]:
    """Rotations without their scale, and positions."""
    turned = TO_BLENDER.T @ matrices[..., :3, :]
    return rot.from_6d(rot.to_6d(turned)), turned[..., 3] * _CENTIMETRES
