"""Ten seeds of seats on a Mixamo rig and on Rigify: `BAD_SWEEPS=1 pytest -s` this file."""

import math
import os

import addon_utils
import bpy
import numpy as np
import pytest
from addon_scenes import poses
from furniture import build, chair

from blender_addon import rig

pytestmark = pytest.mark.skipif(not os.environ.get("BAD_SWEEPS"), reason="BAD_SWEEPS is not set.")
ops = bpy.ops.bad_motion
BLOCKS = (
    ("a person walks and sits down", 1, 110),
    ("a person drinks", 111, 160),
    ("a person looks around", 161, 200),
    ("a person waves", 201, 240),
)


@pytest.mark.parametrize("kind", ["mixamo", "rigify"])
def test_the_hips_stay_on_the_seat_through_three_blocks(scene, shared, kind):
    if kind == "mixamo":
        bpy.ops.import_scene.fbx(filepath=str(shared / "rigs/mixamo_cm.fbx"), use_anim=False)
        obj = next(obj for obj in scene.objects if obj.type == "ARMATURE")
    else:
        addon_utils.enable("rigify", default_set=True)
        bpy.ops.object.armature_human_metarig_add()
        bpy.ops.pose.rigify_generate()
        obj = scene.objects["rig"]
    bpy.context.view_layer.objects.active, scene.render.fps = obj, 24
    names = [rig.find_bone_map(obj)[side] for side in ("left_hip", "right_hip")]
    names = ["ORG-thigh.L", "ORG-thigh.R"] if kind == "rigify" else names
    for prompt, start, end in BLOCKS:
        ops.add_block(prompt=prompt, frame_start=start, frame_end=end)
    ops.add_seat(frame_start=105, frame_end=110)
    found = []
    for seed, height in enumerate(np.linspace(0.35, 0.75, 10)):
        turn = 0.7 * seed
        obj.bad_motion.seats[0].target = build("Chair", chair(height), (0.6, -1.6, 0), turn)
        for block in obj.bad_motion.blocks:
            block.seed = seed
        ops.generate_blocks()
        joints = poses(obj, range(105, 241, 5))[..., :3, 3][:, [*map(obj.pose.bones.find, names)]]
        hips, (x, y, _) = joints.mean(axis=1), (joints[:, 0] - joints[:, 1]).mean(axis=0)
        drift = np.linalg.norm(hips - hips[0], axis=1).max()
        aside = np.linalg.norm(hips[0, :2] - (0.6, -1.6))
        askew = abs(math.remainder(math.atan2(y, x) - turn, math.tau))
        found.append((drift, aside, hips[0, 2] - height, math.degrees(askew)))
        print(kind, f"{height:.2f} m: drift, aside, above, degrees askew", np.round(found[-1], 3))
    assert (np.max(found, axis=0) < (0.03, 0.15, 0.16, 15)).all()
    assert np.min(found, axis=0)[2] > 0.03
