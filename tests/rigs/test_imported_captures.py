"""An FBX with no skin rests in its first frame."""

import bpy
import numpy as np
import pytest
from built_clips import angles_between, crawl, posed, walk
from rig_keys import read

from bad_core.motion.skeleton import JOINT
from blender_addon.rig.binding import find_bone_map


@pytest.mark.parametrize(
    "clip",
    [posed(walk(8), spine1=(0.5, 0, 0)), posed(walk(30), spine2=(0.7, 0.5, 0.3)), crawl(10)],
    ids=["stooped", "twisted", "crawling"],
)
def test_the_trunk_and_feet_are_read_as_they_lean(scene, tmp_path, clip):
    clip.save(tmp_path / "clip.bvh")
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "clip.bvh"), global_scale=0.01)
    scene.render.fps, scene.frame_end = 20, len(clip)
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "clip.fbx"), bake_anim_simplify_factor=0)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "clip.fbx"), anim_offset=1)
    (obj,) = bpy.data.objects
    if clip.root[0, 1] > 0.8:
        find_bone_map(obj)  # as the panel does, which may not look at the animation
    first = int(obj.animation_data.action.frame_range[0])
    motion = read(obj, range(first, first + len(clip)))[0]
    joints = [JOINT[name] for name in ("pelvis", "spine3", "head", "left_ankle")]
    turns = [each.placed().world_rotations[:, joints] for each in (motion, clip)]
    assert angles_between(*turns).max() < np.radians(8)
    assert np.abs(motion.root[:, 1] - clip.root[:, 1]).max() < 0.03
