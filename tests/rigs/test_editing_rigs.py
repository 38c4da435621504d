from dataclasses import replace

import bpy
import numpy as np
import pytest
from armatures import add_armature, curves, joints, matrices
from built_clips import posed, t_pose, walk
from built_rigs import Recipe
from rig_keys import animate, read

from bad_core import BadMotionError, Pin
from bad_core.motion.skeleton import JOINT
from blender_addon import rig

pytestmark = pytest.mark.usefixtures("scene")

RECIPE = Recipe(spines=5, root=True, legs=0.7, arms=0.7, arm_drop=45, twist="leaf")
FRAMES = range(1, 81)


def edit(obj, change, **options):
    """Redo frames 30 to 50, from a window round them."""
    again, place = read(obj, range(20, 61))
    options |= {"placement": place, "motion_start": 20, "keep": [29, 51]}
    return animate(obj, change(again), 30, 50, **options)


def swerve(motion):
    shift = np.zeros((len(motion), 3))
    shift[9:32, 0] = 0.3 * np.hanning(23)
    return replace(motion, root=motion.root + shift)


@pytest.mark.parametrize("carrier", ["ROOT", "HIPS", "OBJECT"])
def test_an_edit_stays_in_place_and_with_its_carrier(carrier):
    obj, truth = add_armature(RECIPE)
    obj.location, obj.rotation_euler = (5, 5, 1), (0, 0, 2)
    animate(obj, walk(), 1, root_motion=carrier)
    before = joints(obj, truth, FRAMES)
    root = matrices(obj, [truth["root"]], FRAMES)

    edit(obj, lambda motion: motion)
    assert np.nanmax(np.abs(joints(obj, truth, FRAMES) - before)) < 0.005
    assert np.abs(matrices(obj, [truth["root"]], FRAMES) - root).max() < 0.02

    edit(obj, swerve)
    moved = np.nanmax(np.linalg.norm(joints(obj, truth, FRAMES) - before, axis=-1), axis=1)
    assert max(moved[:29].max(), moved[50:].max()) < 1e-5
    assert max(moved[29], moved[49]) < 0.02 < 0.15 < moved[39]
    root_moved = np.linalg.norm(matrices(obj, [truth["root"]], [40])[0, 0] - root[39, 0])
    assert (root_moved > 0.08) == (carrier != "HIPS")


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ"])
def test_new_keys_continue_the_signs_and_turns_of_the_old(mode):
    obj, truth = add_armature(RECIPE)
    obj.pose.bones[truth["left_hip"]].rotation_mode = mode
    animate(obj, walk(), 1)
    thigh = [curve for curve in curves(obj) if curve.group.name == truth["left_hip"]]
    for curve in thigh:
        for key in curve.keyframe_points:
            key.co.y = -key.co.y if mode == "QUATERNION" else key.co.y + 4 * np.pi
    edit(obj, swerve)
    assert max(np.abs(np.diff([curve.evaluate(f) for f in FRAMES])).max() for curve in thigh) < 0.5


def test_only_the_chosen_joints_get_keys():
    obj, truth = add_armature(RECIPE)
    animate(obj, walk(), 1)
    arm = ["left_shoulder", "left_elbow", "left_wrist"]
    keys = edit(obj, lambda motion: motion, part=arm)
    expected = {truth[slot] for slot in (*arm, "twist of left_shoulder", "twist of left_elbow")}
    assert {curve.group for curve in keys.curves} == expected == set(rig.find_keyed_bones(obj, arm))
    assert rig.find_moved_joints(obj, expected) == arm


def test_a_key_pose_is_met_on_every_bone_without_a_pop():
    obj, truth = add_armature(RECIPE)
    animate(obj, walk(), 1)
    bpy.context.scene.frame_set(40)
    body = rig.find_keyed_bones(obj)[1:]
    for name in body[1:]:
        obj.pose.bones[name].rotation_quaternion.x += 0.05
        obj.pose.bones[name].keyframe_insert("rotation_quaternion")
    wanted = matrices(obj, body, [40])
    animate(obj, walk(), 1, placement=rig.find_placement(obj, [1]), keep=[40])
    assert np.abs(matrices(obj, body, [40]) - wanted).max() < 1e-4
    head = joints(obj, truth, FRAMES)[:, JOINT["head"]]
    assert np.linalg.norm(np.diff(head, 2, axis=0), axis=-1).max() < 0.03


@pytest.mark.parametrize(
    ("joint", "point"),
    [
        ("left_wrist", (3.25, 1.0, -1.8)),
        ("left_wrist", (3.18, 1.0, -1.55)),
        ("right_foot", (2.9, 0.15, -1.85)),
    ],
)
def test_pins_are_met_on_the_rigs_own_limbs(joint, point):
    obj, truth = add_armature(RECIPE)
    obj.location = (3, 2, 0)
    place = rig.find_placement(obj, [1])
    x, y, z = point
    pin = Pin(joint, 15, 25, place.to_motion((x, -z, y)))
    motion = posed(t_pose(40), left_shoulder=(0, -1, -0.5), left_elbow=(0, -0.5, 0))
    assert not animate(obj, motion, 1, placement=place, pins=[pin]).warnings
    assert np.abs(joints(obj, truth, range(16, 26))[:, JOINT[joint]] - (x, y, z)).max() < 0.002


@pytest.mark.parametrize("carrier", ["ROOT", "HIPS"])
def test_a_key_pose_keeps_its_channels(carrier):
    obj, _ = add_armature(RECIPE)
    animate(obj, walk(), 1, root_motion=carrier)
    before = [curve.evaluate(50) for curve in curves(obj)]
    animate(obj, walk(slide=0.05), 1, placement=rig.find_placement(obj, [1]), keep=[50])
    assert [curve.evaluate(50) for curve in curves(obj)] == pytest.approx(before, abs=1e-5)


def test_a_pin_out_of_reach_is_reported():
    obj, _ = add_armature(RECIPE)
    pin = Pin("left_wrist", 5, 10, (3, 1, 0), name="the pin 'Door'")
    assert "'Door'" in animate(obj, t_pose(), 1, pins=[pin]).warnings[0]


def test_uneven_frames_are_refused():
    with pytest.raises(BadMotionError, match="even steps"):
        read(add_armature(RECIPE)[0], [1, 2, 4])
