import bpy
import numpy as np
import pytest
from addon_scenes import all_keys, fcurves, half_frames, keys_outside, places, poses
from mathutils import Vector

ops = bpy.ops.bad_motion
WALK = "a person walks forward"


def close(expected, tolerance=1e-4):
    return pytest.approx(expected, abs=tolerance)


def key_whole_pose(obj, frame):
    for bone in obj.pose.bones:
        bone.keyframe_insert("location", frame=frame)
        bone.keyframe_insert("rotation_quaternion", frame=frame)


def test_generate_starts_where_the_character_stands_and_repeats(character):
    character.location, character.rotation_euler.z = (10, 3, 0), 2
    ops.generate(prompt=WALK, frame_start=1, frame_end=48, seed=3)
    first = poses(character, range(1, 49))
    assert places(character, "pelvis", [1])[0, :2] == close((10, 3), 0.1)

    ops.generate(prompt=WALK, frame_start=1, frame_end=48, seed=4)
    assert poses(character, range(1, 49)) != close(first, 0.01)
    ops.generate(prompt=WALK, frame_start=1, frame_end=48, seed=3)
    assert poses(character, range(1, 49)) == close(first, 1e-3)
    assert character.animation_data.action.frame_range[:] == (1, 48)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"prompt": " "}, "Type a prompt"),
        ({"frame_start": 50, "frame_end": 20}, "must come after"),
        ({"frame_start": 5, "frame_end": 5}, "must come after"),
        ({"frame_end": 10**6}, "over 30 minutes"),
        ({"prompt": "walk " * 200}, "too long"),
        ({"part": "UPPER_BODY", "loop": True}, "whole body"),
    ],
)
def test_an_absurd_request_is_explained_and_changes_nothing(character, arguments, words):
    with pytest.raises(RuntimeError, match=words):
        ops.generate(**{"prompt": WALK, **arguments})
    assert character.animation_data is None
    assert not character.bad_motion.blocks


def test_no_armature_is_explained(scene):
    with pytest.raises(RuntimeError, match="Select an armature"):
        ops.generate(prompt=WALK)


def test_with_no_end_the_length_suits_the_prompt(character):
    ops.generate(prompt="a person jumps", frame_start=500)
    start, end = character.animation_data.action.frame_range
    assert start == 500
    assert 24 <= end - start <= 240


@pytest.mark.parametrize(("start", "end"), [(30, 70), (1, 40), (60, 96)])
def test_inpaint_changes_its_range_and_nothing_else(walker, start, end):
    outside = [frame for frame in half_frames((1, 96)) if not start <= frame <= end]
    keys, before = all_keys(walker), poses(walker, outside)
    middle = poses(walker, [(start + end) // 2])

    ops.inpaint(prompt="a person waves", frame_start=start, frame_end=end, seed=1)

    assert keys_outside(all_keys(walker), start, end) == keys_outside(keys, start, end)
    assert poses(walker, outside) == close(before, 1e-6)
    assert poses(walker, [(start + end) // 2]) != close(middle, 0.01)
    steps = np.diff(poses(walker, range(1, 97))[..., :3, 3], axis=0)
    seams = [frame - 1 for frame in (start, end - 1) if 1 < frame < 95]
    assert np.linalg.norm(steps[seams] - steps[[s - 1 for s in seams]], axis=-1).max() < 0.08


def test_inpaint_between_bezier_keys(character):
    for frame, distance in ((1, 0), (25, 0.3), (80, 1.2), (100, 1.5)):
        root = character.pose.bones["root"]
        root.location = Vector((0, -distance, 0)) @ root.bone.matrix
        character.pose.bones["left_elbow"].rotation_quaternion = (1, distance / 3, 0, 0)
        key_whole_pose(character, frame)
    outside = half_frames((-5, 39.5), (70.5, 110))
    keys, before = all_keys(character), poses(character, outside)

    ops.inpaint(frame_start=40, frame_end=70)

    assert poses(character, outside) == close(before)
    assert keys_outside(all_keys(character), 40, 70) == keys


def test_generating_on_continues_the_motion(walker):
    before = poses(walker, half_frames((1, 96)))
    ops.generate(prompt=WALK, frame_start=97, frame_end=140)
    assert poses(walker, half_frames((1, 96))) == close(before, 1e-6)
    steps = np.diff(places(walker, "pelvis", (95, 96, 97)), axis=0)
    assert steps[1] == close(steps[0], 0.02)
    assert walker.animation_data.action.frame_range[:] == (1, 140)


def test_a_key_pose_survives_two_generations(walker):
    bpy.context.scene.frame_set(40)
    shoulder = walker.pose.bones["left_shoulder"]
    shoulder.rotation_quaternion = (0.9, 0.3, 0.3, 0.1)
    shoulder.keyframe_insert("rotation_quaternion")
    posed = poses(walker, [40])

    for seed in (1, 2):
        ops.generate(prompt=WALK, frame_start=1, frame_end=96, seed=seed)
        assert poses(walker, [40]) == close(posed, 1e-3)
    wrist = places(walker, "left_wrist", range(38, 43))
    assert np.linalg.norm(np.diff(wrist, 2, axis=0), axis=1).max() < 0.06

    bpy.context.scene.frame_set(40)
    ops.mark_key_pose(release=True)
    ops.generate(prompt=WALK, frame_start=1, frame_end=96, seed=3)
    assert poses(walker, [40]) != close(posed, 0.01)


def test_a_generated_pose_can_be_marked_and_key_poses_can_be_replaced(walker):
    posed = poses(walker, [50])
    ops.mark_key_pose()
    ops.generate(prompt=WALK, frame_start=1, frame_end=96, seed=5)
    assert poses(walker, [50]) == close(posed, 1e-3)
    ops.generate(prompt="a person waves", frame_start=1, frame_end=96, keep_key_poses=False)
    assert poses(walker, [50]) != close(posed, 0.01)


def test_waypoints_are_met_where_they_are_drawn(character):
    character.location, character.rotation_euler.z = (10, 0, 0), 1
    ops.add_waypoint(frame=45, location=(11.2, -0.8, 0))
    ops.add_waypoint(frame=96, location=(13, -0.5, 0))
    ops.generate(prompt=WALK, frame_start=1, frame_end=96)
    hips = places(character, "pelvis", (1, 45, 96))[:, :2]
    assert hips[0] == close((10, 0), 0.1)
    assert hips[1:] == close(np.array([(11.2, -0.8), (13, -0.5)]), 0.005)


def test_an_unreachable_waypoint_is_named(character):
    ops.add_waypoint(frame=10, location=(50, 0, 0))
    with pytest.raises(RuntimeError, match="waypoint 'Waypoint' at frame 10"):
        ops.generate(prompt=WALK)
    ops.remove_constraint(kind="waypoints", index=0)
    assert "Waypoint" not in bpy.data.objects


def test_a_bevelled_curve_is_followed(character, scene):
    bpy.ops.curve.primitive_bezier_circle_add(radius=1.2, location=(3, 3, 0))
    curve, curve.data.bevel_depth = bpy.context.object, 0.2
    bpy.context.view_layer.objects.active = character
    scene.bad_motion.frame_end = 170
    character.bad_motion.path = curve
    ops.generate(prompt=WALK)
    around = places(character, "pelvis", range(1, 171, 4))[:, :2] - (3, 3)
    assert np.linalg.norm(around, axis=1) == close(1.2, 0.08)
    assert abs(np.ptp(np.unwrap(np.arctan2(*around.T)))) > 5.8


def test_a_hand_holds_a_moving_object(character, scene):
    handle = bpy.data.objects.new("Handle", None)
    scene.collection.objects.link(handle)
    for frame, height in ((30, 1.0), (60, 1.3)):
        handle.location = (-0.25, -0.35, height)
        handle.keyframe_insert("location", frame=frame)
    ops.add_pin(limb="right_wrist", target="Handle", frame_start=30, frame_end=60)
    ops.generate(prompt="a person stands", frame_start=1, frame_end=80)
    for frame in (30, 45, 60):
        assert places(character, "right_wrist", [frame])[0] == close(handle.location[:], 0.005)


@pytest.mark.parametrize("part", ["UPPER_BODY", "SELECTED"])
def test_only_the_chosen_bones_are_redone(walker, part):
    for pose in walker.pose.bones:
        chosen = pose.name in ("right_shoulder", "right_elbow", "right_wrist")
        (pose if hasattr(pose, "select") else pose.bone).select = chosen
    before = all_keys(walker)
    ops.inpaint(prompt="a person waves", frame_start=20, frame_end=80, part=part)
    after = all_keys(walker)
    changed = {name[0].split('"')[1] for name in after if after[name] != before.get(name)}
    assert "right_elbow" in changed
    assert not changed & {"root", "pelvis", "left_hip", "right_knee"}
    assert ("left_elbow" in changed) == (part == "UPPER_BODY")


def test_loops_in_place_become_their_own_actions(character):
    for prompt in (WALK, "a person runs"):
        ops.generate(
            prompt=prompt, frame_end=49, loop=True, root_motion="IN_PLACE", destination="NEW"
        )
        assert character.animation_data.action.name == prompt
        assert poses(character, [48]) == close(poses(character, [0]), 2e-3)
        assert np.ptp(places(character, "pelvis", range(1, 50))[:, :2], axis=0).max() < 0.4
    assert [action.use_fake_user for action in bpy.data.actions] == [True, True]


def test_thinned_keys_stay_within_the_tolerance(walker):
    frames = range(1, 97)
    dense = [[fcurve.evaluate(frame) for frame in frames] for fcurve in fcurves(walker)]
    count = sum(map(len, all_keys(walker).values()))
    ops.generate(prompt=WALK, frame_start=1, frame_end=96, tolerance=np.radians(2))
    for fcurve, values in zip(fcurves(walker), dense, strict=True):
        fcurve.update()
        assert [fcurve.evaluate(frame) for frame in frames] == close(values, np.radians(1.05))
    assert sum(map(len, all_keys(walker).values())) < count / 2


def test_a_motion_file_is_applied_at_its_real_speed(character, tmp_path, scene):
    from bad_core import Motion

    root = np.linspace((0, 0.95, 0), (0, 0.95, 2), 41)
    Motion(root, np.tile(np.eye(3), (41, 22, 1, 1))).save(tmp_path / "glide.npz")
    scene.render.fps = 30
    ops.apply_motion(filepath=str(tmp_path / "glide.npz"), frame_start=11, plant_feet=False)
    assert character.animation_data.action.frame_range[:] == (11, 71)
    assert np.ptp(places(character, "pelvis", (11, 71))[:, 1]) == close(2, 0.02)
    with pytest.raises(RuntimeError, match=r"missing\.bvh"):
        ops.apply_motion(filepath=str(tmp_path / "missing.bvh"))
