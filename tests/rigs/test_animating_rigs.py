from dataclasses import replace

import bpy
import numpy as np
import pytest
from armatures import (
    ARMS,
    add_armature,
    curves,
    direction_errors,
    joints,
    keyed_bones,
    matrices,
    planted_speed,
)
from built_clips import angles_between, flailing, posed, t_pose, walk
from built_rigs import Recipe
from mathutils import Matrix
from rig_keys import animate, read

from bad_core import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import FEET, JOINT, SMPL_OFFSETS
from bad_core.retarget.transforms import rotation_of, twist_angle
from blender_addon import rig

pytestmark = pytest.mark.usefixtures("scene")

FRAMES = range(1, 42)
WALK = walk(len(FRAMES))
RECIPES = {
    "plain": Recipe(),
    "centimetres, Y up": Recipe(
        "unreal",
        arm_drop=45,
        elbow_bend=30,
        root=True,
        unit=0.01,
        turn=(-90, 0, 0),
        stray_axes=True,
        twist="leaf",
    ),
    "nameless chibi": Recipe(
        None, spines=1, necks=0, collars=False, legs=0.5, arms=0.7, knee_bend=25
    ),
    "giant": Recipe(
        "daz", spines=6, necks=2, twist="chain", legs=1.4, splay=8, unit=100, fingers=4
    ),
    "loose feet": Recipe(
        "finnish", loose_feet=True, toes=False, arm_drop=85, turn=(0, 0, 37), clutter=True
    ),
}
every_rig = pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)


def turning(motion, angle):
    """The clip bent round a corner."""
    turns = rot.yaw(np.linspace(0, angle, len(motion)))
    steps = rot.rotate(turns, np.diff(motion.root, axis=0, prepend=motion.root[:1]))
    rotations = motion.rotations.copy()
    rotations[:, 0] = turns @ rotations[:, 0]
    return replace(motion, root=motion.root[0] + np.cumsum(steps, axis=0), rotations=rotations)


def same(first, second, within=1e-4):
    return np.nanmax(np.abs(first - second)) < within


@every_rig
def test_limbs_point_as_in_the_source_and_read_back(recipe):
    obj, truth = add_armature(recipe)
    motion = flailing(frames=len(FRAMES), size=2)
    animate(obj, motion, 1, plant_feet=False)
    points = joints(obj, truth, FRAMES)
    assert direction_errors(points, motion).max() < 0.1

    again, place = read(obj, FRAMES)
    obj.animation_data.action = None
    animate(obj, again, 1, placement=place, plant_feet=False)
    assert same(joints(obj, truth, FRAMES), points, 1e-3)


@every_rig
def test_planted_feet_hold_still_on_the_floor(recipe):
    obj, truth = add_armature(recipe)
    rest = joints(obj, truth, [1])[0, FEET, 1]
    animate(obj, WALK, 1)
    points = joints(obj, truth, FRAMES)
    assert planted_speed(points, WALK) < 0.01 * recipe.legs
    assert direction_errors(points, WALK)[ARMS].max() < 0.1
    assert same(points[:, FEET, 1].min(axis=0), rest, 0.005)
    travel = points[-1, 0] - points[0, 0]
    assert travel == pytest.approx([0, 0, 2 * recipe.legs * 0.84 / 0.822], abs=0.06)


def test_rest_pose_roll_and_units_make_no_difference():
    variants = [
        {},
        {"arm_drop": 45},
        {"arm_drop": 85, "stray_axes": True},
        {"unit": 0.01, "seed": 3},
        {"turn": (-90, 0, 0)},
    ]
    results = []
    for variant in variants:
        obj, truth = add_armature(Recipe(fingers=4, **variant))
        rest = [bone.matrix_local.copy() for bone in obj.data.bones]
        animate(obj, posed(WALK, left_wrist=(0.8, 0, 0.4)), 1)
        results.append(matrices(obj, obj.pose.bones.keys(), FRAMES[::10])[..., :3, 3])
        assert rest == [bone.matrix_local for bone in obj.data.bones]
        assert keyed_bones(obj) >= {truth["head"]}
        assert not any("Finger" in name for name in keyed_bones(obj))
    assert all(same(result, results[0]) for result in results)


def test_a_rig_that_lies_in_the_world_stands_up():
    obj, truth = add_armature(Recipe(turn=(-90, 0, 0)), lying=True)
    animate(obj, WALK, 1)
    points = joints(obj, truth, FRAMES)
    assert direction_errors(points, WALK)[ARMS].max() < 0.1
    assert points[:, JOINT["left_ankle"], 1].min() == pytest.approx(0.08, abs=0.02)


@pytest.mark.parametrize("mode", ["ROOT", "HIPS", "OBJECT"])
def test_it_starts_where_it_stands_and_retakes_do_not_drift(mode):
    obj, truth = add_armature(RECIPES["centimetres, Y up"])
    obj.parent = bpy.data.objects.new("Holder", None)
    bpy.context.scene.collection.objects.link(obj.parent)
    obj.parent.matrix_world = Matrix.Translation((10, 3, 2)) @ Matrix.Rotation(np.pi / 2, 4, "Z")
    takes = []
    for _ in range(3):
        animate(obj, WALK.moved(1, (4, 0, 4)), 1, root_motion=mode)
        takes.append(joints(obj, truth, FRAMES))
    assert same(takes[0], takes[2])
    assert takes[0][[0, -1], 0] == pytest.approx(np.array([[10, 2.9, -3], [12, 2.9, -3]]), abs=0.1)


def test_a_posed_start_does_not_drift_under_a_fixed_placement():
    obj, truth = add_armature(Recipe())
    hips = obj.pose.bones[truth["pelvis"]]
    hips.matrix = Matrix.Translation((3, 1, 0)) @ Matrix.Rotation(1, 4, "Z") @ hips.matrix
    takes = []
    for _ in range(3):
        animate(obj, WALK.moved(0.05), 1, placement=rig.find_placement(obj, [1]))
        takes.append(joints(obj, truth, FRAMES))
    assert same(takes[0], takes[2], 1e-3)
    assert takes[0][0, 0, ::2] == pytest.approx([3, -1], abs=0.03)


def test_every_carrier_gives_the_same_body_and_replaces_the_last():
    obj, truth = add_armature(Recipe(root=True))
    motion, bodies, roots, objects = turning(WALK, 1.5), {}, {}, {}
    for mode in ("OBJECT", "ROOT", "HIPS"):
        animate(obj, motion, 1, root_motion=mode)
        bodies[mode] = joints(obj, truth, FRAMES)
        roots[mode] = matrices(obj, [truth["root"]], FRAMES)[:, 0]
        objects[mode] = np.array(obj.matrix_world)
    assert same(bodies["ROOT"], bodies["HIPS"]) and same(bodies["OBJECT"], bodies["HIPS"])
    assert same(roots["HIPS"], roots["HIPS"][0]) and same(objects["ROOT"], np.eye(4))
    assert same(roots["ROOT"], roots["OBJECT"]) and not same(objects["OBJECT"], np.eye(4), 1)
    turns = roots["ROOT"][:, :3, :3] @ roots["HIPS"][0, :3, :3].T
    assert same(turns[:, 2, 2], 1) and same(roots["ROOT"][:, 2, 3], 0)
    assert np.arctan2(turns[-1, 1, 0], turns[-1, 0, 0]) == pytest.approx(1.5, abs=0.1)


def test_in_place_loses_the_travel_and_keeps_the_bob():
    obj, truth = add_armature(Recipe(root=True))
    animate(obj, WALK, 1)
    travelling = joints(obj, truth, FRAMES)[:, 0]
    animate(obj, WALK, 1, root_motion="IN_PLACE")
    hips = joints(obj, truth, FRAMES)[:, 0]
    assert np.ptp(hips[:, ::2], axis=0).max() < 0.05
    assert same(hips[:, 1], travelling[:, 1]) and np.ptp(hips[:, 1]) > 0.005


def test_the_users_object_animation_stays():
    obj, truth = add_armature(Recipe())
    for frame, x in ((1, 0), (41, 5)):
        obj.location.x = x
        obj.keyframe_insert("location", frame=frame)
    animate(obj, WALK, 1)
    assert joints(obj, truth, [41])[0, 0, ::2] == pytest.approx([0, 2], abs=0.1)
    animate(obj, WALK, 1, root_motion="IN_PLACE")
    assert joints(obj, truth, [41])[0, 0, ::2] == pytest.approx([5, 0], abs=0.1)
    assert len(curves(obj)[0].keyframe_points) == 2


@pytest.mark.parametrize("mode", ["ROOT", "IN_PLACE"])
def test_loops_stay_seamless(mode):
    obj, _ = add_armature(replace(RECIPES["nameless chibi"], root=True))
    bpy.context.scene.render.fps = 30
    keys = animate(obj, walk(41, slide=0.1), 1, 61, loop=True, root_motion=mode)
    for curve in keys.curves:
        steps = np.diff(curve.values)
        travels = mode == "ROOT" and curve.group == rig.find_keyed_bones(obj)[0]
        assert travels or curve.values[0] == pytest.approx(curve.values[-1], abs=1e-4)
        assert abs(steps[0] - steps[-1]) <= 1.05 * np.abs(np.diff(steps)).max() + 1e-5


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "YZX", "AXIS_ANGLE"])
def test_two_spins_have_no_flips_and_modes_stay(mode):
    obj, truth = add_armature(Recipe(root=True))
    for bone in obj.pose.bones:
        bone.rotation_mode = mode
    motion = turning(WALK, 4 * np.pi)
    animate(obj, motion, 1, root_motion="HIPS", plant_feet=False)
    assert {bone.rotation_mode for bone in obj.pose.bones} == {mode}
    assert all(curve.group.name in curve.data_path for curve in curves(obj))
    assert direction_errors(joints(obj, truth, FRAMES), motion).max() < 0.1
    turns = rotation_of(matrices(obj, [truth["pelvis"]], np.arange(1, 41, 0.5)))
    assert angles_between(turns[1:], turns[:-1]).max() < 0.4


@pytest.mark.parametrize("fps", [24, 25, 60])
def test_any_scene_rate_plays_at_real_speed(fps):
    obj, truth = add_armature(Recipe())
    bpy.context.scene.render.fps = fps
    keys = animate(obj, WALK, -10)
    assert keys.frames[-1] == 2 * fps - 10 and bpy.context.scene.render.fps == fps
    assert joints(obj, truth, [fps - 10])[0, 0, 2] == pytest.approx(1.02, abs=0.03)
    assert read(obj, np.arange(10) * fps / 20)[0].fps == 20


@pytest.mark.parametrize("twist", ["chain", "leaf"])
def test_twist_spreads_over_twist_bones(twist):
    obj, truth = add_armature(Recipe(None, twist=twist))
    names = [truth[slot] for slot in ("left_elbow", "twist of left_elbow", "left_wrist")]
    rest = matrices(obj, names, [1])[0, :, :3, :3]
    animate(obj, posed(t_pose(2), left_wrist=(1.2, 0, 0)), 1)
    turns = matrices(obj, names, [1])[0, :, :3, :3] @ rot.inverse(rest)
    assert twist_angle(turns, np.array([1.0, 0, 0])) == pytest.approx([0, 0.6, 1.2], abs=0.01)


def test_unusual_inheritance_is_allowed_for():
    obj, truth = add_armature(Recipe(loose_feet=True))
    for slot in ("left_shoulder", "head", "right_knee"):
        obj.data.bones[truth[slot]].use_inherit_rotation = False
    for slot in ("pelvis", "left_ankle"):
        obj.data.bones[truth[slot]].use_local_location = False
    motion = flailing(frames=len(FRAMES), size=2)
    animate(obj, motion, 1, plant_feet=False)
    assert direction_errors(joints(obj, truth, FRAMES), motion).max() < 0.1


@pytest.mark.parametrize("slot", ["root", "pelvis"])
def test_a_character_resized_by_a_bone_takes_longer_strides(slot):
    obj, truth = add_armature(Recipe(root=True))
    obj.pose.bones[truth[slot]].scale = (2, 2, 2)
    animate(obj, WALK, 1)
    points = joints(obj, truth, FRAMES)
    assert planted_speed(points, WALK) < 0.02
    assert points[-1, 0, 2] == pytest.approx(4.1, abs=0.1)


def test_stretch_left_in_a_leg_does_not_make_the_foot_slide():
    obj, truth = add_armature(Recipe())
    obj.pose.bones[truth["left_hip"]].scale = (1, 1.05, 1)
    obj.pose.bones[truth["head"]].scale = (1.2, 1, 1.2)
    animate(obj, WALK, 1)
    assert planted_speed(joints(obj, truth, FRAMES), WALK) < 0.005
    assert obj.pose.bones[truth["head"]].scale[:] == pytest.approx((1.2, 1, 1.2))


def test_a_motion_on_other_offsets_keeps_its_directions():
    obj, truth = add_armature(Recipe())
    offsets = SMPL_OFFSETS * 2
    offsets[JOINT["left_knee"], 0] = 0.1
    motion = WALK.resized(offsets)
    animate(obj, motion, 1, plant_feet=False)
    points = joints(obj, truth, FRAMES)
    assert direction_errors(points, motion).max() < 0.1
    assert points[:, JOINT["right_ankle"], 1].min() == pytest.approx(0.08, abs=0.02)


@pytest.mark.parametrize("mode", ["EDIT", "POSE"])
def test_the_mode_frame_and_visibility_are_left_as_they_were(mode):
    obj, truth = add_armature(Recipe())
    animate(obj, WALK, 1)
    bpy.context.scene.frame_set(7)
    obj.data.pose_position = "REST"
    bpy.ops.object.mode_set(mode=mode)
    assert read(obj, FRAMES)[0].root[-1, 2] == pytest.approx(2, abs=0.05)
    animate(obj, WALK, 41)
    assert (obj.mode, obj.data.pose_position, bpy.context.scene.frame_current) == (mode, "REST", 7)
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.hide_viewport = True
    assert read(obj, [1, 81])[0].root[-1, 2] == pytest.approx(4, abs=0.1)
    assert obj.hide_viewport and truth


def test_reading_spares_a_pose_that_is_not_keyed_yet():
    obj, truth = add_armature(Recipe())
    animate(obj, WALK, 1)
    bpy.context.scene.frame_set(5)
    head = obj.pose.bones[truth["head"]]
    head.rotation_quaternion = (0.5, 0.5, 0.5, 0.5)
    read(obj, FRAMES)
    bpy.context.view_layer.update()
    assert head.rotation_quaternion[:] == (0.5, 0.5, 0.5, 0.5)


def test_drivers_and_locks_are_reported():
    obj, truth = add_armature(Recipe())
    obj.pose.bones[truth["head"]].driver_add("rotation_quaternion", 1)
    obj.pose.bones[truth["left_knee"]].lock_rotation = (True, True, True)
    warnings = " ".join(animate(obj, posed(WALK, head=(0.3, 0, 0)), 1).warnings)
    assert "driver" in warnings and truth["left_knee"] in warnings
    path = obj.pose.bones[truth["head"]].path_from_id("rotation_quaternion")
    assert (path, 1) not in {(curve.data_path, curve.array_index) for curve in curves(obj)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frame_end": 0}, "before the start"),
        ({"frame_end": 10**9}, "too many"),
        ({"part": ["tail"]}, "no joint"),
    ],
)
def test_bad_requests_change_nothing(arguments, message):
    obj, _ = add_armature(Recipe())
    with pytest.raises(BadMotionError, match=message):
        animate(obj, WALK, 1, **arguments)
    assert obj.animation_data is None
