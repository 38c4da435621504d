"""Editable curves, Tweak, Mirror and Smooth, measured on what Blender evaluates."""

import bpy
import numpy as np
import pytest
from addon_scenes import all_keys, contents, fcurves, poses, push_down
from built_clips import walk
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Matrix
from rig_keys import animate

from bad_core.motion.contacts import foot_contacts
from blender_addon import rig
from blender_addon.keys.fitting import fit_splines

ops = bpy.ops.bad_motion
WALK = {"prompt": "a person walks forward", "frame_start": 1, "frame_end": 96}
FRAMES = range(1, 97)
FEET = ["left_ankle", "left_foot", "right_ankle", "right_foot"]


def joints(obj, slots=None):
    bones = rig.find_bone_map(obj)
    picked = [obj.pose.bones.find(bones[slot]) for slot in slots or bones.keys() - {"root"}]
    return poses(obj, FRAMES)[:, picked][..., :3, 3]


def contacts(obj):
    return foot_contacts(rig.read_motion(obj, FRAMES, rig.find_placement(obj, FRAMES)))


def distances(first, second):
    return np.linalg.norm(first - second, axis=-1)


def accelerations(points):
    return np.linalg.norm(np.diff(points, 2, axis=0), axis=-1)


def keyed_frames(obj):
    return {tuple(frame for frame, _ in keys) for keys in all_keys(obj).values()}


def pose(obj, slot, frame, change, keyed=False):
    bpy.context.scene.frame_set(frame)
    bone = obj.pose.bones[rig.find_bone_map(obj)[slot]]
    bone.matrix = change(bone.matrix)
    for name in ("location", "rotation_quaternion") if keyed else ():
        bone.keyframe_insert(name)
    bpy.context.view_layer.update()
    return np.array([obj.matrix_world @ each.matrix for each in obj.pose.bones])


@given(st.sets(st.integers(1, 29)), st.integers(0, 99))
def test_a_fit_reproduces_any_cubic_and_keeps_a_hold_flat(inner, seed):
    cubic = np.polyval(np.random.default_rng(seed).normal(size=4), np.linspace(-1, 1, 31))
    values = np.c_[cubic, cubic[np.maximum(np.arange(31), 10)]]
    frames = np.array(sorted({0, 10, 30} | inner))
    free, broken = np.full((len(frames), 2, 3), np.nan), np.zeros((len(frames), 2), bool)
    played = fit_splines(values, frames, free, np.zeros(2), broken).play()
    assert played == pytest.approx(values, abs=1e-3)
    assert np.ptp(played[:11, 1]) < 1e-12


def test_editable_curves_share_few_frames_and_stay_close(character):
    ops.generate(**WALK, destination="NEW")
    dense, feet, down = joints(character), joints(character, FEET), contacts(character)
    bpy.context.scene.frame_set(1)
    ops.generate(**WALK, destination="NEW", thin=True)
    (frames,) = keyed_frames(character)
    assert len(frames) < 32
    for fcurve in fcurves(character):
        fcurve.update()
    assert distances(joints(character), dense).max() < 0.015
    assert distances(joints(character, FEET), feet)[down].max() < 0.005
    assert (len(bpy.data.scenes), len(bpy.data.actions)) == (1, 2)


def test_editable_takes_join_an_animation_and_can_be_discarded(walker):
    before, kept = poses(walker, [20, 30, 70, 80]), contents(walker)
    ops.variations(prompt="waves", frame_start=30, frame_end=70, take_count=2, precision=2)
    assert poses(walker, [20, 30, 70, 80]) == pytest.approx(before, abs=1e-4)
    assert max(sum(30 < f < 70 for f in frames) for frames in keyed_frames(walker)) < 25
    ops.discard_takes()
    assert contents(walker) == kept


@pytest.mark.parametrize(("keyed", "thin"), [(False, False), (True, False), (True, True)])
def test_a_tweak_is_met_and_spread_smoothly(character, keyed, thin):
    ops.generate(**WALK, thin=thin)
    before, keys = joints(character), all_keys(character)
    turn = Matrix.Rotation(0.3, 4, "X")
    wanted = pose(character, "right_shoulder", 48, lambda matrix: matrix @ turn, keyed)
    ops.tweak(falloff=14)
    assert poses(character, [48])[0] == pytest.approx(wanted, abs=1e-4)
    change = joints(character) - before
    assert np.abs(change[np.r_[:20, 76:96]]).max() < 1e-5
    assert np.linalg.norm(change[42], axis=-1).max() > 0.05
    assert accelerations(change).max() < np.percentile(accelerations(before), 95)
    changed = {name[0] for name, now in all_keys(character).items() if now != keys.get(name)}
    assert len({path.rpartition(".")[0] for path in changed}) == 1
    assert not thin or max(map(len, keyed_frames(character))) < 40
    with pytest.raises(RuntimeError, match="Pose one first"):
        ops.tweak()


@pytest.mark.parametrize("in_strip", [False, True])
def test_planted_feet_stay_when_the_hips_are_tweaked(walker, in_strip):
    if in_strip:
        push_down(walker)
    feet, hips = joints(walker, FEET), joints(walker, ["pelvis"])
    pose(walker, "pelvis", 48, lambda matrix: Matrix.Translation((0, 0, -0.15)) @ matrix)
    ops.tweak()
    assert distances(joints(walker, ["pelvis"]), hips)[47] == pytest.approx(0.15, abs=1e-3)
    assert distances(joints(walker, FEET), feet).max() < 0.005


def test_a_knee_does_not_snap_when_a_step_is_tweaked_out_of_reach(character):
    bpy.context.scene.render.fps = 20
    stride = walk(len(FRAMES))
    animate(character, stride, 1)
    before, turn = joints(character), Matrix.Rotation(-0.25, 4, "X")

    def swing(matrix):
        return Matrix.Translation(matrix.translation) @ turn @ matrix.to_3x3().to_4x4()

    wanted = pose(character, "left_hip", 47, swing)
    ops.tweak()
    assert poses(character, [47])[0] == pytest.approx(wanted, abs=2e-3)
    added = accelerations(joints(character)) - accelerations(before)
    assert added.max() < np.percentile(accelerations(before), 95)


def test_a_refused_tweak_leaves_the_keys_and_the_pose(walker):
    wanted = pose(walker, "head", 48, lambda m: m @ Matrix.Rotation(0.3, 4, "X"), keyed=True)
    walker.bad_motion.blocks[0].locked, before = True, contents(walker)
    with pytest.raises(RuntimeError, match="locked"):
        ops.tweak()
    assert contents(walker) == before
    assert poses(walker, [48])[0] == pytest.approx(wanted, abs=1e-5)


def test_mirror_swaps_the_sides_and_joins_the_frames_around(walker):
    ends = ["left_wrist", "right_wrist", "left_ankle", "right_ankle"]
    before, heights = joints(walker), joints(walker, ends)[..., 2]
    ops.mirror(frame_start=20, frame_end=80)
    after = joints(walker)
    assert distances(after, before)[np.r_[:20, 79:96]].max() < 1e-5
    assert joints(walker, ends)[38:62, [1, 0, 3, 2], 2] == pytest.approx(heights[38:62], abs=0.03)
    assert distances(after, before).max() > 0.2
    assert accelerations(after).mean(1).max() < 2 * accelerations(before).mean(1).max()


def test_smooth_removes_jitter_and_leaves_planted_feet(walker):
    feet, down, rng = joints(walker, FEET), contacts(walker), np.random.default_rng(0)
    arm = walker.pose.bones[rig.find_bone_map(walker)["left_shoulder"]].path_from_id()
    for key in (k for c in fcurves(walker) if arm in c.data_path for k in c.keyframe_points):
        key.period = key.co.y = key.co.y + rng.normal(0, 0.01)
    shaky = joints(walker, ["left_wrist"])
    ops.smooth(frame_start=20, frame_end=80)
    calm = joints(walker, ["left_wrist"])
    assert accelerations(calm)[35:65].mean() < accelerations(shaky)[35:65].mean() / 3
    assert distances(calm, shaky)[np.r_[:20, 79:96]].max() < 1e-5
    assert distances(joints(walker, FEET), feet)[down].max() < 0.01
