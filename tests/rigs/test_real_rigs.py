"""Real characters of many conventions, and a real captured walk."""

import json
import random
from dataclasses import replace

import bpy
import numpy as np
import pytest
from armatures import ARMS, direction_errors, joints, planted_speed
from rig_keys import animate, read

from bad_core import BadMotionError, Motion
from bad_core.retarget.mapping import find_bones
from blender_addon import rig
from blender_addon.rig.binding import find_bone_map
from blender_addon.rig.skin import describe

SLOTS = {"hips": "pelvis", "head": "head"} | {
    f"{side}_{bone}": f"{side}_{joint}"
    for side in ("left", "right")
    for bone, joint in zip(
        ["upper_arm", "forearm", "hand", "thigh", "shin", "foot"],
        ["shoulder", "elbow", "wrist", "hip", "knee", "ankle"],
        strict=True,
    )
}
HUMANOIDS = [
    "mixamo_soldier",
    "mixamo_cm",
    "readyplayerme",
    "vroid_boy",
    "godot_mannequiny",
    "character_creator",
    "daz_names",
    "unreal_names",
    "biped_rocketbox",
    "quaternius_knight",
    "kenney",
    "kaykit_mage",
    "cesium_man",
]


@pytest.fixture(scope="module")
def captured_walk(shared):
    return Motion.load(shared / "bvh" / "accad_walk.bvh").resampled(20)[20:70]


def imported(shared, name):
    entries = json.loads((shared / "rigs" / "rigs.json").read_text())["rigs"]
    entry = next(entry for entry in entries if entry["file"].startswith(name))
    if name == "mixamo_soldier" and bpy.app.version >= (5, 0):
        pytest.skip("The bpy 5 module can't decompress Draco meshes.")
    group, importer = entry["importer"].split(".")
    getattr(getattr(bpy.ops, group), importer)(filepath=str(shared / "rigs" / entry["file"]))
    for obj in bpy.data.objects:
        obj.hide_viewport = obj.type == "MESH"
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 20, 1
    return bpy.data.objects[entry["armature"]], {SLOTS[k]: v for k, v in entry["bones"].items()}


@pytest.mark.parametrize("name", HUMANOIDS)
def test_real_humanoids(shared, scene, captured_walk, name):
    obj, truth = imported(shared, name)
    assert find_bone_map(obj).items() >= truth.items()
    described = describe(obj)
    aliases = [f"{random.Random(bone).getrandbits(48):x}" for bone in described.names]
    found = find_bones(replace(described, names=tuple(aliases)))
    assert {slot: described.names[aliases.index(found[slot])] for slot in truth} == truth

    frames = range(1, len(captured_walk) + 1)
    animate(obj, captured_walk, 1, plant_feet=False)
    assert direction_errors(joints(obj, truth, frames), captured_walk).max() < 0.5
    animate(obj, captured_walk, 1)
    points = joints(obj, find_bone_map(obj), frames)
    again, place = read(obj, frames)
    metre = np.linalg.norm(place.matrix[:3, 1])
    assert direction_errors(points, captured_walk)[ARMS].max() < 0.5
    assert planted_speed(points, captured_walk) < 0.01 * metre

    animate(obj, again, 1, plant_feet=False)
    assert np.nanmax(np.abs(joints(obj, find_bone_map(obj), frames) - points)) < 0.005 * metre


@pytest.mark.parametrize("name", ["fox", "bird"])
def test_animals_are_refused(shared, scene, captured_walk, name):
    obj, _ = imported(shared, name)
    with pytest.raises(BadMotionError, match="not a humanoid"):
        rig.compute_keys(obj, captured_walk, 1)


@pytest.mark.parametrize("name", ["accad_walk", "bandai_bow"])
def test_an_imported_capture_with_no_standing_rest_pose_reads_like_its_file(shared, scene, name):
    path = shared / "bvh" / f"{name}.bvh"
    bpy.ops.import_anim.bvh(filepath=str(path), update_scene_fps=True)
    motion = read(bpy.context.object, range(1, 100, 3))[0]
    assert direction_errors(motion.joints, Motion.load(path)[0:99:3]).max() < 0.5
    assert np.median(motion.joints[..., 1].min(axis=1)) == pytest.approx(0.02, abs=0.03)
