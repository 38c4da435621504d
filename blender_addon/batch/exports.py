"""A character and its baked clips as glb, fbx or bvh."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Object

from bad_core.formats import glb
from bad_core.formats.baked_clips import BakedClip, split_poses
from bad_core.formats.bvh import Bvh, write_bvh
from bad_core.motion import rotations as rot
from bad_core.retarget import transforms

from ..figure import TO_BLENDER
from ..keys import Curve, write_curves
from ..rig.evaluated_pose import read_matrices
from .characters import Character
from .game_copy import copy_character
from .game_skeleton import find_free_name, find_game_skeleton
from .presets import Preset
from .scene_setup import override

_CENTIMETRES = 100
_Z_UP = transforms.compose(TO_BLENDER)


class Exporter:
    """For a character that plays nothing. Each clip becomes an animation that starts at time 0."""

    def __init__(self, character: Character, preset: Preset) -> None:
        self.skeleton = find_game_skeleton(character, preset)
        self._character, self._preset = character, preset
        self._name = preset.armature or character.armature.name

    def write(self, clips: Sequence[BakedClip], path: Path) -> None:
        """The suffix gives the format. A BVH file holds the first clip alone."""
        names: list[str] = []
        for clip in clips:
            names.append(find_free_name(self._preset.clean(clip.name), names))
        clips = [
            replace(clip, name=self._preset.name_clip(name, clip.facts.loop))
            for clip, name in zip(clips, names, strict=True)
        ]
        writers = {".glb": self._write_glb, ".fbx": self._write_fbx, ".bvh": self._write_bvh}
        writers[path.suffix](clips, path)

    @cached_property
    def _glb_at_rest(self) -> tuple[bytes, dict[str, str]]:
        """The file, and the name that each mesh has in it."""
        copying = copy_character(self._character, self.skeleton, self._name, _Z_UP)
        with copying as (_, meshes), TemporaryDirectory() as folder:
            path = Path(folder, "rest.glb")
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                use_selection=True,
                use_active_scene=True,
                export_animations=False,
            )
            return path.read_bytes(), {name: mesh.name for name, mesh in meshes.items()}

    def _write_glb(self, clips: Sequence[BakedClip], path: Path) -> None:
        data, names = self._glb_at_rest
        clips = [replace(c, shapes={names[n]: v for n, v in c.shapes.items()}) for c in clips]
        path.write_bytes(glb.add_clips(data, self.skeleton.names, self.skeleton.parents, clips))

    def _write_fbx(self, clips: Sequence[BakedClip], path: Path) -> None:
        """The copy is in the file's own axes and units, so that no node is turned or scaled."""
        skeleton, z_up = self.skeleton, self._preset.z_up_centimetres
        axes = transforms.compose(TO_BLENDER * _CENTIMETRES) if z_up else np.eye(4)
        if z_up:
            skeleton = replace(skeleton, rest=np.concatenate([[_Z_UP.T], skeleton.rest[1:]]))
        units = {"system": "METRIC", "scale_length": 1 / _CENTIMETRES if z_up else 1}
        with ExitStack() as undo:
            undo.enter_context(override(bpy.context.scene.unit_settings, **units))
            armature, meshes = undo.enter_context(
                copy_character(self._character, skeleton, self._name, axes)
            )
            armature.rotation_euler.x = 0 if z_up else np.pi / 2
            armature["clips"] = json.dumps({clip.name: asdict(clip.facts) for clip in clips})
            for mesh in meshes.values():
                mesh.modifiers[0].show_viewport = False  # Baking needs no skinning.
            for clip in clips:
                moved = replace(clip, moves=axes @ clip.moves @ np.linalg.inv(axes))
                action = _add_strip(armature, meshes, skeleton.names, skeleton.parents, moved)
                undo.callback(bpy.data.actions.remove, action)
            bpy.context.view_layer.update()
            bpy.ops.export_scene.fbx(
                filepath=str(path),
                use_selection=True,
                use_custom_props=True,
                use_mesh_modifiers=False,
                mesh_smooth_type="FACE",
                add_leaf_bones=False,
                apply_scale_options="FBX_SCALE_ALL",
                axis_forward="Y" if z_up else "-Z",
                axis_up="Z" if z_up else "Y",
                bake_anim_use_all_actions=False,
                bake_anim_simplify_factor=0,
                path_mode="COPY",
                embed_textures=True,
            )

    def _write_bvh(self, clips: Sequence[BakedClip], path: Path) -> None:
        skeleton, clip = self.skeleton, clips[0]
        parents, heads = skeleton.parents, skeleton.rest[:, :3, 3]
        rest = transforms.compose(np.tile(np.eye(3), (len(heads), 1, 1)), heads)
        poses = clip.moves @ skeleton.rest
        turns = transforms.rotation_of(poses) @ rot.inverse(skeleton.rest[:, :3, :3])
        translations, turns, _ = split_poses(transforms.compose(turns, poses[..., :3, 3]), parents)
        offsets = split_poses(rest[None], parents)[0][0] * _CENTIMETRES
        tips = skeleton.rest[:, :3, 1] * skeleton.lengths[:, None] * _CENTIMETRES
        ends = {bone: tip for bone, tip in enumerate(tips) if bone not in parents}
        names = tuple("_".join(name.split()) for name in skeleton.names)
        translations = translations * _CENTIMETRES
        write_bvh(Bvh(names, tuple(parents), offsets, ends, turns, translations, clip.fps), path)


def _add_strip(
    armature: Object,
    meshes: dict[str, Object],
    names: list[str],
    parents: list[int],
    clip: BakedClip,
) -> bpy.types.Action:
    """The strip lies after the present frame, whose pose FBX stores as the bones' own."""
    bones = armature.data.bones
    rest = read_matrices(bones, "matrix_local")[[bones.find(name) for name in names]]
    offsets, rest_turns, _ = split_poses(rest[None], parents)
    translations, turns, scales = split_poses(clip.moves @ rest, parents)
    channels = {
        "location": rot.rotate(rot.inverse(rest_turns), translations - offsets),
        "rotation_quaternion": rot.continuous(rot.to_quaternion(rot.inverse(rest_turns) @ turns)),
        "scale": np.repeat(scales[..., None], 3, axis=-1),
    }
    curves = [
        Curve(armature.pose.bones[name].path_from_id(channel), index, name, column)
        for place, name in enumerate(names)
        for channel, values in channels.items()
        if channel == "rotation_quaternion"
        or np.abs(values[:, place] - (channel == "scale")).max() > 1e-6
        for index, column in enumerate(values[:, place].T)
    ]
    for number, (name, values) in enumerate(clip.shapes.items()):
        keys = meshes[name].data.shape_keys.key_blocks[1:]
        path = _drive_shapes(armature, f"shapes{number}", keys)
        curves += [Curve(path, index, "", column) for index, column in enumerate(values.T)]
    start = bpy.context.scene.frame_current + 1
    write_curves(armature, start + np.arange(len(clip.moves)), curves)
    data = armature.animation_data
    action, data.action = data.action, None
    strip = data.nla_tracks.new().strips.new(clip.name, start, action)
    strip.name, strip.extrapolation = clip.name, "NOTHING"
    return action


def _drive_shapes(armature: Object, name: str, keys: Sequence[bpy.types.ShapeKey]) -> str:
    """The path of a property that sets the keys. FBX takes one object's strip at a time."""
    if name not in armature:
        armature[name] = [0.0] * len(keys)
        for index, key in enumerate(keys):
            driver = key.driver_add("value").driver
            driver.type, target = "SUM", driver.variables.new().targets[0]
            target.id, target.data_path = armature, f'["{name}"][{index}]'
    return f'["{name}"]'
