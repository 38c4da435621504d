"""Edits over what the user has built, and constraints that must be met or named."""

import bpy
import numpy as np
import pytest
from addon_scenes import add_empty, all_keys, contents, fcurves, places, poses, push_down

ops = bpy.ops.bad_motion
WALK, STAND = "a person walks forward", "a person stands still"
WAVE = {"prompt": "a person waves", "frame_start": 30, "frame_end": 70}


def same(expected, tolerance=1e-4):
    return pytest.approx(expected, abs=tolerance)


def test_an_edit_of_a_cycle_joins_it_and_shows_once(character):
    ops.generate(prompt=WALK, frame_start=1, frame_end=33, loop=True)
    for fcurve in fcurves(character):
        fcurve.modifiers.new("CYCLES").mode_after = "REPEAT_OFFSET"
    outside = [*range(-20, 41), *range(90, 140, 3), 700]
    before, middle = poses(character, outside), poses(character, [65])
    ops.inpaint(prompt=WALK, frame_start=40, frame_end=90, seed=1)
    assert poses(character, outside) == same(before)
    assert poses(character, [65]) != same(middle)
    assert np.abs(np.diff(places(character, "pelvis", range(35, 95)), axis=0)).max() < 0.2


def test_a_loop_over_the_whole_cycle_replaces_it(character):
    ops.generate(prompt=WALK, frame_start=1, frame_end=33, loop=True, root_motion="IN_PLACE")
    for fcurve in fcurves(character):
        fcurve.modifiers.new("CYCLES")
    ops.generate(prompt=STAND, frame_start=1, frame_end=33, loop=True, root_motion="IN_PLACE")
    assert poses(character, [42]) == same(poses(character, [10]))


def test_a_strip_leaves_an_unkeyed_pose_and_place_alone(character):
    character.location = (3, 4, 0)
    character.pose.bones["left_elbow"].rotation_quaternion = (0.8, 0.6, 0, 0)
    before = poses(character, [1, 29, 71])
    ops.generate(**WAVE, destination="STRIP", root_motion="OBJECT")
    assert poses(character, [1, 29, 71]) == same(before)


def test_key_poses_under_a_strip_are_still_met(walker):
    push_down(walker)
    head = walker.pose.bones["head"]
    head.rotation_quaternion = (0.8, 0, 0.6, 0)
    head.keyframe_insert("rotation_quaternion", frame=50)
    posed = poses(walker, [20, 50, 80])
    for seed in (1, 2):
        ops.inpaint(**WAVE, seed=seed)
        assert poses(walker, [20, 50, 80]) == same(posed, 1e-3)


@pytest.mark.parametrize("by", ["parent", "object constraint", "root constraint"])
def test_a_character_on_a_boat_stays_on_it(character, by):
    boat = add_empty("Boat", {1: (0, 0, 0), 241: (20, 0, 0)})
    bpy.context.scene.frame_set(1)
    if by == "parent":
        character.parent = boat
    else:
        owner = character if by == "object constraint" else character.pose.bones["root"]
        owner.constraints.new("CHILD_OF").target = boat
    ops.generate(prompt=STAND, frame_start=1, frame_end=96)
    ops.inpaint(**WAVE)
    ops.add_waypoint(frame=180, location=(179 / 12, -1, 0))
    ops.generate(prompt=WALK, frame_start=97, frame_end=180)
    frames = np.array([*range(1, 97, 5), 180])
    on_deck = places(character, "pelvis", frames.tolist())[:, :2] - np.outer(
        frames - 1, (1 / 12, 0)
    )
    assert np.abs(on_deck[:-1]).max() < 0.5
    assert on_deck[-1] == same((0, -1), 0.02)


@pytest.mark.parametrize("step", [1, 19])
def test_the_users_object_travel_stays(character, step):
    for frame in range(1, 97, step):
        character.location.y = (1 - frame) / 19
        character.keyframe_insert("location", frame=frame)
    travel = all_keys(character)
    ops.generate(prompt=WALK, frame_start=1, frame_end=96, root_motion="IN_PLACE")
    ops.inpaint(prompt=WALK, frame_start=30, frame_end=70, root_motion="IN_PLACE", seed=1)
    frames = range(1, 97)
    assert (
        np.abs(places(character, "pelvis", frames) - places(character, None, frames))[:, :2].max()
        < 0.4
    )
    if step > 1:
        ops.inpaint(prompt=WALK, frame_start=30, frame_end=70, seed=2)
    assert travel.items() <= all_keys(character).items()


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        ("solo", "track 'NlaTrack' is soloed"),
        ("root", "constraint 'Copy Location' on 'root'"),
        ("object", "constraint 'Copy Location' on 'Mannequin'"),
        ("tweak", "tweaked strip plays on frames 1 to 140, and may be blended"),
        ("stretching", "Time Stretching"),
    ],
)
def test_keys_that_would_not_play_are_taken_back_with_the_cause(walker, scene, obstacle, words):
    if obstacle == "solo":
        push_down(walker)
        walker.animation_data.nla_tracks[0].is_solo = True
    elif obstacle == "tweak":
        data = walker.animation_data
        push_down(walker).select = data.nla_tracks[0].select = False
        for frame in (1, 140):
            walker.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=frame)
        strip = push_down(walker)
        strip.blend_type, strip.select, data.nla_tracks.active = "COMBINE", True, data.nla_tracks[1]
        data.use_tweak_mode = True
    elif obstacle == "stretching":
        scene.render.frame_map_new = 200
    else:
        owner = walker if obstacle == "object" else walker.pose.bones["root"]
        owner.constraints.new("COPY_LOCATION").target = add_empty("Post")
    stored, mode = contents(walker), "OBJECT" if obstacle == "object" else "AUTO"
    with pytest.raises(RuntimeError, match=words):
        ops.generate(prompt=WALK, frame_start=60, frame_end=140, root_motion=mode)
    assert contents(walker) == stored


def test_the_check_evaluates_as_few_frames_in_a_long_action(walker):
    visits = []

    def count(_scene):
        visits[-1] += 1

    bpy.app.handlers.frame_change_pre.append(count)
    for end in (200, 20_000):
        for fcurve in fcurves(walker):
            fcurve.keyframe_points.insert(end, fcurve.evaluate(96))
        visits.append(0)
        ops.inpaint(**WAVE)
    bpy.app.handlers.frame_change_pre.remove(count)
    assert visits[0] == visits[1] < 130


def test_a_waypoint_on_a_seam_is_met_or_named(walker):
    ops.add_waypoint(frame=70, location=places(walker, "pelvis", [70])[0])
    ops.inpaint(**WAVE)
    walker.bad_motion.waypoints[0].target.location.x += 1
    with pytest.raises(RuntimeError, match="does not meet the waypoint 'Waypoint' at frame 70"):
        ops.inpaint(**WAVE)


def test_a_waypoint_steers_only_the_action_that_it_was_used_in(character):
    ops.add_waypoint(frame=33, location=(0.5, -1.5, 0))
    for seed in (0, 1):
        ops.generate(prompt=WALK, frame_start=1, frame_end=40, destination="NEW", seed=seed)
        assert places(character, "pelvis", [33])[0, :2] == same((0.5, -1.5), 0.01)
    bpy.context.scene.frame_set(1)
    for destination in ("NEW", "CURRENT"):
        ops.generate(prompt=STAND, frame_start=1, frame_end=40, destination=destination)
        assert np.linalg.norm(places(character, "pelvis", [33])[0, :2]) < 0.5


def test_a_block_is_hollow_once_its_constraints_change_and_names_its_model(character, generator):
    ops.add_pin(limb="left_wrist", frame_start=200, frame_end=210)
    add_empty("Mark", {1: (0, -1, 0), 96: (0, -2, 0)})
    ops.add_waypoint(frame=60, target="Mark")
    ops.generate(prompt=WALK, frame_start=1, frame_end=96)
    staging = character.bad_motion
    (block,) = staging.blocks
    assert block.model.startswith(generator.model.name)

    bpy.context.scene.frame_set(77)
    staging.pins[0].target.location.z += 1
    assert block.up_to_date
    staging.waypoints[0].frame += 1
    assert not block.up_to_date
    staging.waypoints[0].frame -= 1
    assert block.up_to_date
    fcurves(bpy.data.objects["Mark"])[0].keyframe_points[0].co.y += 1
    assert not block.up_to_date


def test_a_block_is_hollow_once_its_key_poses_change(walker):
    (block,), head = walker.bad_motion.blocks, walker.pose.bones["head"]
    for turn in (0.3, 0.4):
        head.rotation_quaternion = (1, 0, turn, 0)
        head.keyframe_insert("rotation_quaternion", frame=40)
        assert not block.up_to_date
        ops.redo_block()
        assert (block.up_to_date, block.seed) == (True, 0)


def test_sampled_curves_are_edited_in_place_and_come_back_as_samples(walker):
    for fcurve in fcurves(walker):
        fcurve.convert_to_samples(1, 97)
    walker.animation_data.action.update_tag()  # or Blender goes on playing the keys
    outside = [1, 12.5, 30, 70, 95.5, 96]
    before, stored = poses(walker, outside), contents(walker)
    ops.variations(**WAVE, take_count=2)
    assert not walker.animation_data.nla_tracks
    assert poses(walker, outside) == same(before)
    ops.discard_takes()
    assert contents(walker) == stored


def test_a_block_of_the_library_file_is_not_removed_from_an_override(walker, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "hero.blend"), link=True) as (_, wanted):
        wanted.objects = ["Mannequin"]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.collection.objects.link(wanted.objects[0])
    hero = wanted.objects[0].override_hierarchy_create(scene, layer, do_fully_editable=True)
    layer.objects.active = hero
    with pytest.raises(RuntimeError, match="from its library file"):
        ops.remove_block()


def test_resting_fingers_in_stepped_blocking_are_part_of_the_poses(scene):
    ops.add_mannequin()
    obj, frames = bpy.context.object, (1, 20, 40)
    for frame in frames:
        obj.pose.bones["left_elbow"].rotation_quaternion = (1, 0, 0, frame / 100)
        for bone in obj.pose.bones:
            euler = bone.rotation_mode != "QUATERNION"
            bone.keyframe_insert("rotation_euler" if euler else "rotation_quaternion", frame=frame)
    for key in (key for fcurve in fcurves(obj) for key in fcurve.keyframe_points):
        key.interpolation = "CONSTANT"
    before = poses(obj, frames)
    ops.generate(prompt="a person punches", frame_start=1, frame_end=48)
    assert abs(poses(obj, frames) - before).max() < 1e-3
