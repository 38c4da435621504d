"""The states that real scenes are in."""

import subprocess
import sys

import bpy
import numpy as np
import pytest
from addon_scenes import all_keys, fcurves, half_frames, keys_outside, places, poses

from blender_addon import rig
from blender_addon.keys.key_poses import (
    find_posed_frames,
)
from blender_addon.keys.trail import compute_trail

ops = bpy.ops.bad_motion
WALK = "a person walks forward"
WAVE = {"prompt": "a person waves", "frame_start": 30, "frame_end": 70}


def same(expected):
    return pytest.approx(expected, abs=1e-5)


def test_every_frame_rate_gives_the_same_real_speed(character, scene):
    distances = []
    for fps, base in ((24, 1.001), (25, 1), (30, 1), (60, 1), (120, 1)):
        scene.render.fps, scene.render.fps_base = fps, base
        start, end = -fps, int(3 * fps / base) - fps - 1
        ops.generate(prompt=WALK, frame_start=start, frame_end=end, destination="NEW")
        distances.append(np.linalg.norm(np.ptp(places(character, "pelvis", (start, fps)), axis=0)))
        outside = half_frames((-3, -0.5), (fps + 0.5, fps + 3))
        before = poses(character, outside)
        ops.inpaint(frame_start=0, frame_end=fps)
        assert poses(character, outside) == same(before)
        assert scene.render.fps == fps
    assert distances == pytest.approx([distances[1]] * 5, abs=0.05)


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_modes_and_auto_keying_make_no_difference(walker, scene, mode):
    expected = poses(walker, range(1, 97, 5))
    scene.tool_settings.use_keyframe_insert_auto = True
    scene.frame_set(200)
    bpy.ops.object.mode_set(mode=mode)
    ops.generate(prompt=WALK, frame_start=1, frame_end=96)
    assert (walker.mode, scene.frame_current) == (mode, 200)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert poses(walker, range(1, 97, 5)) == pytest.approx(expected, abs=1e-3)
    assert walker.animation_data.action.frame_range[:] == (1, 96)


def test_tweak_mode_keys_the_strip_in_its_own_time(walker):
    data = walker.animation_data
    track = data.nla_tracks.new()
    strip = track.strips.new("Walk", 101, data.action)
    data.action, data.nla_tracks.active, strip.select = None, track, True
    strip.scale, strip.use_sync_length = 1.5, False
    area = bpy.context.window_manager.windows[0].screen.areas[0]
    area.type = "NLA_EDITOR"
    data.use_tweak_mode = True
    assert data.action == strip.action
    outside = half_frames((101, 139.5), (190.5, 240))
    before, middle = poses(walker, outside), poses(walker, [165])
    ops.inpaint(prompt="a person waves", frame_start=140, frame_end=190)
    with pytest.raises(RuntimeError, match="tweaked strip plays on frames 101"):
        ops.inpaint(frame_start=10, frame_end=50)
    data.use_tweak_mode = False
    assert poses(walker, outside) == pytest.approx(before, abs=1e-4)
    assert poses(walker, [165]) != same(middle)


def test_locked_and_driven_channels_and_other_bones_are_left_alone(walker):
    locked = next(fcurve for fcurve in fcurves(walker) if "left_elbow" in fcurve.data_path)
    locked.lock = True
    driven = walker.pose.bones["head"].driver_add("rotation_quaternion", 1)
    driven.driver.expression = "0.1"
    for frame in (1, 50, 96):
        walker.pose.bones["spine1"].keyframe_insert("scale", frame=frame)
    before = all_keys(walker)
    ops.inpaint(**WAVE)
    after = all_keys(walker)
    untouched = {name for name in before if after[name] == before[name]}
    assert {(locked.data_path, index) for index in range(4)} <= untouched
    assert ('pose.bones["spine1"].scale', 0) in untouched
    assert (driven.data_path, 1) in untouched
    assert len(untouched) < len(before) / 2


@pytest.mark.parametrize("own_slot", [False, True])
def test_a_character_that_shares_the_action_is_not_changed(walker, scene, own_slot):
    twin = walker.copy()
    scene.collection.objects.link(twin)
    if own_slot:
        twin.animation_data.action_slot = walker.animation_data.action_slot.duplicate()
    theirs, ours = poses(twin, range(1, 97, 4)), all_keys(walker)
    ops.inpaint(**WAVE)
    ops.variations(**WAVE, seed=3, take_count=2)
    ops.keep_take()
    assert poses(twin, range(1, 97, 4)) == same(theirs)
    assert all_keys(walker) != ours
    assert keys_outside(all_keys(walker), 30, 70) == keys_outside(ours, 30, 70)


def test_the_active_mesh_stands_for_its_armature(character):
    bpy.context.view_layer.objects.active = character.children[0]
    ops.generate(prompt=WALK, frame_end=24)
    assert character.animation_data.action


def test_a_linked_character_is_refused_and_its_override_keeps_everything(walker, tmp_path):
    name, library, shot = walker.name, str(tmp_path / "hero.blend"), str(tmp_path / "shot.blend")
    walker.bad_motion.blocks.clear()
    bpy.ops.wm.save_as_mainfile(filepath=library)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(library, link=True) as (_, wanted):
        wanted.objects = [name]
    scene, layer, (linked,) = bpy.context.scene, bpy.context.view_layer, wanted.objects
    scene.collection.objects.link(linked)
    layer.objects.active = linked
    with pytest.raises(RuntimeError, match="Override"):
        ops.inpaint(**WAVE)

    hero = linked.override_hierarchy_create(scene, layer, do_fully_editable=True)
    layer.objects.active = hero
    ops.inpaint(**WAVE, seed=7)
    ops.add_block(prompt="a person sits", frame_start=71, frame_end=96)
    ops.add_waypoint(frame=200, location=(1, 2, 0))
    ops.variations(**WAVE, take_count=2)
    ops.show_take(number=0)
    keys = all_keys(hero)
    bpy.ops.wm.save_as_mainfile(filepath=shot)
    bpy.ops.wm.open_mainfile(filepath=shot)
    ops.discard_takes()

    staging = bpy.context.object.bad_motion
    assert all_keys(bpy.context.object) == keys
    blocks = [(block.prompt, block.frame_start, block.seed) for block in staging.blocks]
    assert blocks == [("a person waves", 30, 7), ("a person sits", 71, 0)]
    assert (staging.waypoints[0].frame, staging.waypoints[0].target.name) == (200, "Waypoint")


@pytest.mark.parametrize(
    ("frames", "interpolation", "fps", "expected"),
    [
        ([1, 20, 21, 50], "BEZIER", 24, "all"),
        ([1, 12, 13, 30, 48, 49, 72], "CONSTANT", 24, "all"),
        ([1, 12, 13, 14, 15, 30], "LINEAR", 24, "all"),
        (range(1, 60, 2), "CONSTANT", 60, "all"),
        (range(1, 60, 2), "LINEAR", 30, "all"),
        (range(1, 60, 2), "LINEAR", 60, []),
        (np.arange(1, 60, 1.2).tolist(), "LINEAR", 24, []),
        ([*range(1, 30), 60], "BEZIER", 24, [60]),
        ([*range(1, 30), 33, *range(36, 60)], "LINEAR", 24, []),
        ([*range(1, 30), 40, *range(50, 70)], "LINEAR", 24, [40]),
        ([1, 2], "LINEAR", 24, []),
    ],
)
def test_posed_keys_are_told_from_baked_ones(character, frames, interpolation, fps, expected):
    for frame in frames:
        character.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=frame)
    for fcurve in fcurves(character):
        for key in fcurve.keyframe_points:
            key.interpolation = interpolation
    found = find_posed_frames(character, fcurves(character), 1, 96, fps)
    assert found == (list(frames) if expected == "all" else expected)


def test_one_baked_bone_does_not_hide_the_poses_of_the_others(character):
    for name, frames in (("root", range(1, 60)), ("head", (10, 25, 40))):
        for frame in frames:
            character.pose.bones[name].location.x = frame / 100
            character.pose.bones[name].keyframe_insert("location", frame=frame)
    assert find_posed_frames(character, fcurves(character), 1, 96, 24) == [10, 25, 40]


def test_the_drawn_trail_goes_through_the_hips(walker):
    walker.location, walker.rotation_euler.z = (4, 1, 0), 1
    hips = places(walker, "pelvis", range(1, 97))
    trail = np.array(compute_trail(walker, rig.find_keyed_bones(walker, ["pelvis"]), range(1, 97)))
    assert trail == pytest.approx(hips, abs=1e-4)


def test_disabling_leaves_nothing_and_the_file_plays_without_the_addon(walker, tmp_path):
    expected = places(walker, "left_wrist", [60])[0]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"))
    script = """if True:
        import os, sys, bpy
        def hooks():
            lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
            return [list(found) for found in lists if isinstance(found, list)]
        before = hooks()
        import blender_addon
        blender_addon.register()
        blender_addon.unregister()
        assert hooks() == before and not dir(bpy.ops.bad_motion)
        assert "torch" not in sys.modules
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(60)
        print(*bpy.context.object.pose.bones["left_wrist"].head, flush=True)
        os._exit(0)
    """
    command = [sys.executable, "-c", script, tmp_path / "walk.blend"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    assert list(map(float, run.stdout.split()[-3:])) == same(expected)
