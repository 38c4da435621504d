"""Blocks, takes and destinations."""

import bpy
import pytest
from addon_scenes import all_keys, fcurves, half_frames, keys_outside, poses

from blender_addon.ui.dragging import drag_spans

ops = bpy.ops.bad_motion
FRAMES = half_frames((-3, 100))[::3]


def same(expected):
    return pytest.approx(expected, abs=1e-5)


def add_blocks(*blocks):
    for prompt, start, end in blocks:
        ops.add_block(prompt=prompt, frame_start=start, frame_end=end)


def test_blocks_reproduce_after_reopening_and_one_is_redone_alone(character, tmp_path):
    add_blocks(("a person walks", 1, 40), ("a person waves", 41, 90), ("a person walks", 101, 140))
    ops.generate_blocks()
    made = poses(character, range(1, 141, 5))
    assert [block.up_to_date for block in character.bad_motion.blocks] == [True] * 4

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    character = bpy.context.object
    ops.generate_blocks()
    assert poses(character, range(1, 141, 5)) == pytest.approx(made, abs=1e-3)

    before, character.bad_motion.active_block = all_keys(character), 1
    ops.redo_block()
    assert all_keys(character) != before
    assert keys_outside(all_keys(character), 41, 90) == keys_outside(before, 41, 90)
    assert character.bad_motion.blocks[1].seed == 1


def test_a_locked_block_stays(character):
    add_blocks(("a person stands", 1, 40), ("a person waves", 41, 70), ("a person stands", 71, 110))
    ops.generate_blocks()
    blocks, kept = character.bad_motion.blocks, poses(character, half_frames((41, 70)))
    before = all_keys(character)
    blocks[1].locked, blocks[0].seed, blocks[2].seed = True, 8, 9
    ops.generate_blocks()
    assert poses(character, half_frames((41, 70))) == same(kept)
    assert keys_outside(all_keys(character), 1, 70) != keys_outside(before, 1, 70)
    assert keys_outside(all_keys(character), 41, 110) != keys_outside(before, 41, 110)
    with pytest.raises(RuntimeError, match="'a person waves' on frames 41 to 70 is locked"):
        ops.inpaint(frame_start=30, frame_end=50)


def test_overlapping_blocks_are_named(character):
    add_blocks(("walk", 1, 40), ("wave", 41, 70))
    character.bad_motion.blocks[1].frame_start = 30
    with pytest.raises(RuntimeError, match="'walk' and 'wave' overlap"):
        ops.generate_blocks()


@pytest.mark.parametrize(
    ("locked", "part", "by", "expected"),
    [
        (False, "END", 5, [(1, 15), (16, 20)]),
        (False, "END", 9, [(1, 18), (19, 20)]),
        (True, "END", 5, [(1, 10), (11, 20)]),
        (True, "BODY", 25, [(26, 35), (11, 20)]),
        (False, "START", 30, [(9, 10), (11, 20)]),
    ],
)
def test_dragging_a_block(locked, part, by, expected):
    assert drag_spans([(1, 10), (11, 20)], [False, locked], 0, part, by) == expected


@pytest.mark.parametrize("destination", ["CURRENT", "NEW", "STRIP"])
def test_takes_are_discarded_without_a_trace_or_kept(walker, destination):
    action, keys, before = walker.animation_data.action, all_keys(walker), poses(walker, FRAMES)
    name = action.name
    request = {"prompt": "a person waves", "frame_start": 30, "frame_end": 70, "seed": 5}

    ops.variations(**request, take_count=2, destination=destination)
    first = poses(walker, FRAMES)
    ops.show_take(number=2)
    second = poses(walker, FRAMES)
    ops.show_take(number=0)
    assert first != same(second)
    assert poses(walker, FRAMES) == same(before)
    ops.discard_takes()
    assert (walker.animation_data.action, all_keys(walker)) == (action, keys)
    assert list(bpy.data.actions) == [action]
    assert not walker.animation_data.nla_tracks
    assert poses(walker, FRAMES) == same(before)

    ops.variations(**request, take_count=2, destination=destination)
    ops.show_take(number=2)
    ops.keep_take()
    assert poses(walker, FRAMES) == same(second)
    assert bpy.context.scene.bad_motion.seed == 6
    names = {name} if destination == "CURRENT" else {name, "a person waves"}
    assert set(bpy.data.actions.keys()) == names


@pytest.mark.parametrize("destination", ["CURRENT", "NEW", "STRIP"])
def test_discarding_puts_back_a_pose_that_was_never_keyed(character, destination):
    character.pose.bones["left_elbow"].rotation_quaternion = (0.8, 0.6, 0, 0)
    before = poses(character, [1])
    ops.variations(prompt="a person waves", frame_end=30, take_count=2, destination=destination)
    ops.discard_takes()
    assert character.animation_data is None
    assert not bpy.data.actions
    assert poses(character, [1]) == same(before)


def test_a_strip_covers_its_range_only_and_later_edits_stack_on_it(walker):
    outside = half_frames((-3, 19.5), (80.5, 100))
    before, middle = poses(walker, outside), poses(walker, [40])
    ops.inpaint(prompt="a person waves", frame_start=20, frame_end=50, destination="STRIP")
    ops.inpaint(prompt="a person waves", frame_start=55, frame_end=80)
    assert len(walker.animation_data.nla_tracks) == 3
    assert poses(walker, outside) == same(before)
    assert poses(walker, [40]) != same(middle)


def test_the_range_comes_from_the_timeline(walker, scene):
    settings = scene.bad_motion
    with pytest.raises(RuntimeError, match="Select keys"):
        ops.set_range(source="KEYS")
    for index in (19, 49):
        fcurves(walker)[0].keyframe_points[index].select_control_point = True
    ops.set_range(source="KEYS")
    assert (settings.frame_start, settings.frame_end) == (20, 50)
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 7, 33
    ops.set_range(source="PREVIEW")
    assert (settings.frame_start, settings.frame_end) == (7, 33)


def test_blocks_of_a_newer_version_are_refused(character):
    character.bad_motion.version = 99
    with pytest.raises(RuntimeError, match="newer BAD Motion"):
        ops.generate(prompt="walk")


def test_keeping_a_take_keeps_the_slots_that_were_not_playing(character):
    action = bpy.data.actions.new("Mine")
    for name in ("Hero", "Villain"):
        action.slots.new("OBJECT", name)
    character.animation_data_create().action = action
    character.animation_data.action_slot = None
    ops.variations(prompt="a person waves", frame_end=30, take_count=2)
    ops.keep_take()
    assert {"Hero", "Villain"} < {slot.name_display for slot in bpy.data.actions["Mine"].slots}


@pytest.mark.parametrize("how", ["a new action", "the upper body"])
def test_a_block_keeps_its_recipe_when_something_else_is_made_on_its_frames(walker, how):
    (block,) = walker.bad_motion.blocks
    block.locked = how == "a new action"
    options = {"destination": "NEW"} if block.locked else {"part": "UPPER_BODY"}
    ops.generate(prompt="a person waves", frame_start=1, frame_end=96, seed=9, **options)
    assert (block.prompt, block.seed) == ("a person walks forward", 0)


def test_a_block_after_a_gap_of_one_frame_shows_as_generated(character):
    add_blocks(("a person walks", 1, 40), ("a person waves", 42, 80))
    ops.generate_blocks()
    assert [block.up_to_date for block in character.bad_motion.blocks] == [True, True]


def test_no_block_is_written_when_a_later_one_is_refused(character):
    ops.generate(prompt="a person stands", frame_start=1, frame_end=96)
    character.bad_motion.blocks.clear()
    add_blocks(("a person waves", 1, 40), ("a person stands", 41, 80), ("a person waves", 81, 140))
    character.bad_motion.blocks[1].locked = True
    held = character.pose.bones["root"].constraints.new("LIMIT_LOCATION")
    held.use_min_x, held.min_x = True, 5
    for frame, influence in ((100, 0), (101, 1)):
        held.influence = influence
        held.keyframe_insert("influence", frame=frame)
    before = all_keys(character)
    with pytest.raises(RuntimeError, match="held by the constraint 'Limit Location'"):
        ops.generate_blocks()
    assert all_keys(character) == before


def test_the_bone_map_can_be_corrected_with_the_mesh_active(character):
    bpy.context.view_layer.objects.active = character.children[0]
    ops.edit_bone_map()
    assert character.bad_motion_bones.pelvis == "pelvis"
