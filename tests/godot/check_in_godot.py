"""A move set from the panel, played by Godot 4: `python dev.py godot`.

GODOT is the command that starts it. GODOT_CHARACTER and GODOT_SEED replace the mannequin and 0.
"""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest

from bad_core.batch.options import RenderSettings
from blender_addon import rig
from blender_addon.batch.characters import load_character
from blender_addon.batch.scene_setup import open_scene

FPS = 24
SPEEDS = {"walk": (1.4, 0), "run": (3.2, 0), "strafe": (1.0, 90)}
LIST = """name,prompt,loop,speed,direction,once
idle,a person stands still,yes,,,
walk,a person walks,yes,1.4,0,
run,a person runs,yes,3.2,0,
strafe,a person walks,yes,1.0,90,
jump,a person jumps,,,,yes
recycle,a person waves,,,,yes
"""


@pytest.fixture(scope="module")
def game(addon, tmp_path_factory):
    godot = shlex.split(os.environ.get("GODOT", "godot"))
    if not shutil.which(godot[0]):
        pytest.exit("Install Godot 4, or set GODOT to the command that starts it.", 1)
    folder = tmp_path_factory.mktemp("game")
    scene = open_scene(RenderSettings(fps=FPS))
    armature = load_character(scene, os.environ.get("GODOT_CHARACTER", "")).armature
    bpy.context.view_layer.objects.active = armature
    (folder / "set.txt").write_text(LIST)
    scene.bad_motion.seed = int(os.environ.get("GODOT_SEED", "0"))
    bpy.ops.bad_motion.make_move_set(filepath=str(folder / "set.txt"))
    bpy.ops.bad_motion.export_move_set(filepath=str(folder / "set.glb"), engine="GODOT")
    (folder / "project.godot").write_text("config_version=5\n")
    (folder / "asked.json").write_text(json.dumps({"fps": FPS}))
    shutil.copy(Path(__file__).with_name("play.gd"), folder)
    for words in (["--import"], ["-s", "play.gd"]):
        subprocess.run(
            [*godot, "--headless", "--quiet", "--path", folder, *words], check=True, timeout=300
        )
    seen = json.loads((folder / "seen.json").read_text())
    return SimpleNamespace(**seen, armature=armature)


def test_there_is_one_skeleton_under_one_root(game):
    assert (game.skeletons, game.tops) == (1, ["root"])


def test_loops_and_nothing_else_loop(game):
    loops = {name: clip["loops"] for name, clip in game.clips.items()}
    assert loops == dict.fromkeys(["idle", *SPEEDS], True) | {"jump": False, "recycle_once": False}


@pytest.mark.parametrize("name", SPEEDS)
def test_root_motion_has_the_stated_speed(game, name):
    (speed, direction), clip = SPEEDS[name], game.clips[name]
    wanted = speed * np.array([np.sin(np.radians(direction)), 0, np.cos(np.radians(direction))])
    miss = np.linalg.norm(np.divide(clip["steps"][-1]["place"], clip["length"]) - wanted) / speed
    print(f"{name}: root motion is {miss:.2%} off")
    assert miss < 0.02
    assert game.extras["clips"][f"{name}-loop"]["speed"] == pytest.approx(speed, rel=0.02)


def test_joints_are_where_blender_has_them(game):
    armature, worst = game.armature, 0
    bones = {bone.name.replace(":", "_"): bone for bone in armature.pose.bones}
    shared = [place for place, name in enumerate(game.bones) if name in bones and name != "root"]
    for name, clip in game.clips.items():
        action = armature.animation_data.action = bpy.data.actions[name.removesuffix("_once")]
        armature.animation_data.action_slot = action.slots[0]
        for frame, joints in enumerate(clip["joints"]):
            bpy.context.scene.frame_set(frame)
            heads = np.array([armature.matrix_world @ bones[game.bones[at]].head for at in shared])
            misses = np.array(joints)[shared] - heads[:, [0, 2, 1]] * (1, 1, -1)
            worst = max(worst, np.linalg.norm(misses, axis=-1).max())
    print(f"{len(shared)} joints are within {1000 * worst:.2f} mm")
    assert len(shared) >= 19 and worst < 0.001


@pytest.mark.parametrize("name", ["blend", *SPEEDS])
def test_planted_feet_hold_in_each_gait_and_in_a_blend_of_walk_and_run(game, name):
    """A foot is planted while its heel or its ball is within 5 mm of the lowest that it gets."""
    steps = game.blend if name == "blend" else game.clips[name]["steps"]
    times, joints = (np.array([step[key] for step in steps]) for key in ("time", "joints"))
    bones, speeds = rig.find_bone_map(game.armature), []
    for side in ("left", "right"):
        names = [bones[f"{side}_{part}"] for part in ("ankle", "foot")]
        names = [each.replace(":", "_").replace("ORG-", "DEF-") for each in names]
        foot = joints[:, [game.bones.index(each) for each in names]]
        down = foot[..., 1] < foot[..., 1].min(axis=0) + 0.005
        down = down[1:] & down[:-1]
        slides = np.linalg.norm(np.diff(foot[..., ::2], axis=0), axis=-1) / np.diff(times)[:, None]
        planted = down.any(axis=1)
        assert np.diff(times)[planted].sum() > 0.08  # A sprinter's foot is down for as long.
        speeds += np.where(down, slides, np.inf).min(axis=1)[planted].tolist()
    print(f"{name}: planted feet move at {100 * np.mean(speeds):.1f} cm/s")
    assert np.mean(speeds) < 0.05
