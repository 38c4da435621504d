"""Editable curves and Tweak on generated walks: `python measure_polishing.py RIG SEEDS [PART]`.

RIG is as for `measure_ground.py`, and PART is "curves" or "tweak".
"""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix, Vector

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS), str(TESTS / "rigs"), str(TESTS.parent)]
from addon_scenes import all_keys  # noqa: E402
from armatures import matrices  # noqa: E402
from measure_ground import load_rig  # noqa: E402

import blender_addon  # noqa: E402
from bad_core.motion.contacts import foot_contacts  # noqa: E402
from blender_addon import rig  # noqa: E402

FPS, FRAMES = 24, range(1, 145)
FEET = ["left_ankle", "left_foot", "right_ankle", "right_foot"]
WALKS = ("a person walks forward", "a person walks quickly")
# The mannequin's bone, Rigify's control, the joint that is moved 15 cm, and which way.
TWEAKS = {
    "hips down": ("pelvis", "torso", "pelvis", (0, 0, -1)),
    "hips aside": ("pelvis", "torso", "pelvis", (1, 0, 0)),
    "hand": ("right_shoulder", "hand_ik.R", "right_wrist", (0, -0.8, 0.6)),
    "foot aside": ("left_hip", "foot_ik.L", "left_ankle", (1, 0, 0)),
    "foot ahead": ("left_hip", "foot_ik.L", "left_ankle", (0, -0.95, 0.3)),
}


def read_joints(obj):
    bones = {slot: name for slot, name in rig.find_bone_map(obj).items() if slot != "root"}
    points = matrices(obj, bones.values(), FRAMES)[..., :3, 3]
    return points, list(bones)


def walk(obj, prompt, seed, **options):
    obj.animation_data_create().action = None
    for bone in obj.pose.bones:
        bone.matrix_basis.identity()
    bpy.ops.bad_motion.generate(
        prompt=prompt, frame_start=1, frame_end=FRAMES[-1], seed=seed, destination="NEW", **options
    )


def measure_curves(obj, prompt, seed):
    """Keyed frames a second, the largest miss of a joint and of a planted foot in cm, and the share
    of a resting ankle's frames on which it is still at rest."""
    seen = []
    for thin in (False, True):
        walk(obj, prompt, seed, thin=thin)
        seen.append(read_joints(obj))
        if not thin:
            down = foot_contacts(rig.read_motion(obj, FRAMES, rig.find_placement(obj, [1])))
    misses = 100 * np.linalg.norm(seen[1][0] - seen[0][0], axis=-1)
    feet = misses[:, [seen[0][1].index(slot) for slot in FEET]]
    frames = {frame for keys in all_keys(obj).values() for frame, _ in keys}
    ankles = [seen[0][1].index(slot) for slot in FEET[::2]]
    dense, thin = (np.abs(np.diff(p[:, ankles], axis=0)).max(axis=-1) < 2.5e-4 for p, _ in seen)
    return len(frames) * FPS / len(FRAMES), misses.max(), feet[down].max(), thin[dense].mean()


def move_joint(obj, name, joint, way):
    """By 15 cm: an IK target or the hips are shifted, and an FK limb is turned at its top."""
    bone, end = obj.pose.bones[name], obj.pose.bones[rig.find_bone_map(obj)[joint]].head
    reach = end - bone.head
    if joint == "pelvis" or reach.length < 0.2:
        bone.matrix = Matrix.Translation(0.15 * Vector(way)) @ bone.matrix
    else:
        angle = 2 * np.arcsin(0.075 / reach.length)
        turn = Matrix.Rotation(angle, 4, reach.cross(Vector(way)))
        bone.matrix = (
            Matrix.Translation(bone.head) @ turn @ Matrix.Translation(-bone.head) @ bone.matrix
        )
    bpy.context.view_layer.update()


def measure_tweak(obj, before, frame, name, joint, way):
    """The most that a joint's acceleration grows, and the change's own, by the 95th percentile."""
    take = obj.animation_data.action
    obj.animation_data.action = take.copy()
    bpy.context.scene.frame_set(frame)
    move_joint(obj, name, joint, way)
    bpy.ops.bad_motion.tweak()
    after = read_joints(obj)[0]
    obj.animation_data.action = take
    now, own, change = (
        np.linalg.norm(np.diff(each, 2, axis=0), axis=-1)
        for each in (after, before, after - before)
    )
    return np.array([(now - own).max(), change.max()]) / np.percentile(own, 95)


def main(kind, seeds, *parts):
    blender_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = FPS
    obj, _ = load_rig(kind)
    for prompt in WALKS if "tweak" not in parts else ():
        rows = np.array([measure_curves(obj, prompt, seed) for seed in range(seeds)])
        rates, misses = rows[:, 0].round(1), rows[:, 1:3].max(axis=0).round(2)
        print(f"{prompt}: {rates} frames a second, {misses} cm, {rows[:, 3].mean():.0%} at rest")
    ratios = {label: [] for label in TWEAKS}
    for seed in range(seeds) if "curves" not in parts else ():
        walk(obj, WALKS[0], seed)
        before = read_joints(obj)[0]
        for label, (bone, control, *move) in TWEAKS.items():
            name = control if kind == "rigify" else rig.find_bone_map(obj)[bone]
            ratios[label].append(measure_tweak(obj, before, 64 + 5 * seed, name, *move))
    for label, rows in ratios.items() if "curves" not in parts else ():
        print(f"{label}: gained {{}}, of the change itself {{}}".format(*np.round(rows, 2).T))
    blender_addon.unregister()
    sys.stdout.flush()
    os._exit(0)  # bpy hangs at exit while Rigify is registered.


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), *sys.argv[3:])
