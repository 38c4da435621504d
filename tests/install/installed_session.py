"""`python installed_session.py RIVAL.zip OURS.zip [CHARACTER.glb]`: a new user's first minutes."""

import json
import os
import sys
import traceback
from pathlib import Path

import bpy

import addon_utils  # isort: skip  (importing bpy puts it on the path)
import numpy as np


def poses(rig):
    frames = []
    for frame in range(1, 73):
        bpy.context.scene.frame_set(frame)
        frames.append([(rig.matrix_world @ bone.head)[:] for bone in rig.pose.bones])
    return np.array(frames)


def main(rival, ours, character=None):
    for path in (rival, ours):
        bpy.ops.extensions.package_install_files(
            filepath=path, repo="user_default", enable_on_install=True
        )
    bpy.ops.wm.read_homefile(use_empty=True)
    if character:
        bpy.ops.import_scene.gltf(filepath=character)
    else:
        bpy.ops.bad_motion.add_mannequin()
    rig = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    rig.animation_data_clear()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.bad_motion.generate(prompt="a person walks", frame_start=1, frame_end=72, seed=0)
    before = poses(rig)
    bpy.ops.bad_motion.inpaint(prompt="a person jumps", frame_start=25, frame_end=48, seed=0)
    change = np.abs(poses(rig) - before)
    report = {
        "moved": np.ptp(before, axis=0).max(),
        "changed_inside": change[24:48].max(),
        "changed_outside": max(change[:24].max(), change[48:].max()),
        "torch_in_blender": "torch" in sys.modules,
        "warnings": addon_utils._extensions_warnings_get(),
    }
    Path("report.json").write_text(json.dumps(report))


# bpy hangs in an ordinary exit while add-ons are enabled.
try:
    main(*sys.argv[1:])
except Exception:
    traceback.print_exc()
    os._exit(1)
os._exit(0)
