"""Choosing what hands do, and what happens to fingers that the user has keyed."""

import bpy
import numpy as np
import pytest
from addon_scenes import all_keys, fcurves, half_frames, poses

ops = bpy.ops.bad_motion
WALK = {"prompt": "a person walks forward", "frame_start": 1, "frame_end": 60}


def reach(obj, finger, frames):
    """How far the last joint is from the wrist: about 0.15 m when open, and 0.08 m in a fist."""
    side = finger.partition("_")[0]
    joints = [obj.pose.bones.find(name) for name in (f"{side}_wrist", f"{finger}3")]
    return np.linalg.norm(np.diff(poses(obj, frames)[..., :3, 3][:, joints], axis=1)[:, 0], axis=-1)


def keys_of(obj, word):
    return {name: keys for name, keys in all_keys(obj).items() if word in name[0]}


def key_finger(obj, name, angles):
    for frame, angle in angles.items():
        obj.pose.bones[name].rotation_euler = (0, 0, angle)
        obj.pose.bones[name].keyframe_insert("rotation_euler", frame=frame)


def test_each_hand_takes_its_own_shape_and_the_block_remembers_it(character):
    ops.generate(**WALK, left_hand="POINT", right_hand="OPEN")
    frames = range(1, 61, 7)
    assert reach(character, "left_index", frames).min() > 0.145
    assert reach(character, "left_middle", frames).max() < 0.105
    assert reach(character, "right_middle", frames).min() > 0.155
    block = character.bad_motion.blocks[0]
    assert (block.left_hand, block.right_hand, block.up_to_date) == ("POINT", "OPEN", True)
    block.right_hand = "FIST"
    assert not block.up_to_date
    ops.redo_block()
    assert reach(character, "right_middle", frames).max() < 0.105


def test_a_hand_that_is_left_alone_gets_no_keys(character):
    ops.generate(**WALK, left_hand="KEEP")
    assert keys_of(character, "right_index") and not keys_of(character, "left_index")


def test_the_users_fingers_are_left_alone_unless_a_shape_is_chosen(character):
    key_finger(character, "left_index2", {10: 0.3, 40: -0.5})
    before = keys_of(character, "left_index")
    ops.generate(**WALK)
    assert keys_of(character, "left_index") == before and keys_of(character, "left_middle")
    ops.generate(**WALK, left_hand="FIST")
    assert reach(character, "left_index", [10, 40]).max() < 0.105


def test_fingers_under_a_strip_are_left_alone_too(character):
    key_finger(character, "left_index2", {10: 0.3, 40: -0.9})
    before = reach(character, "left_index", range(1, 61, 5))
    ops.generate(**WALK, destination="STRIP")
    assert reach(character, "left_index", range(1, 61, 5)) == pytest.approx(before, abs=1e-5)


def test_imported_keys_that_only_rest_are_not_the_users_work(character):
    key_finger(character, "left_index2", {1: 0, 2: 0})
    for fcurve in fcurves(character):
        for key in fcurve.keyframe_points:
            key.interpolation = "LINEAR"
    ops.generate(**WALK)
    assert keys_of(character, "left_index1")


@pytest.mark.parametrize("destination", ["CURRENT", "STRIP"])
def test_an_edit_eases_its_hands_into_the_frames_around_it(character, destination):
    ops.generate(**WALK, left_hand="OPEN")
    outside = half_frames((1, 15), (45, 60))
    before = poses(character, outside)
    edit = {"frame_start": 15, "frame_end": 45, "destination": destination}
    ops.inpaint(prompt="a person walks", **edit, left_hand="FIST")
    assert poses(character, outside) == pytest.approx(before, abs=1e-4)
    reaches = reach(character, "left_middle", range(14, 47))
    assert reaches.min() < 0.105 and np.abs(np.diff(reaches)).max() < 0.025


def test_one_block_of_a_sequence_can_be_left_alone(character):
    key_finger(character, "left_middle2", {35: 0.2, 50: -0.7})
    before = reach(character, "left_middle", range(31, 61))
    for start, choice in ((1, "FIST"), (31, "AUTO"), (61, "FIST")):
        ops.add_block(prompt="a person walks", frame_start=start, frame_end=start + 29)
        character.bad_motion.blocks[-1].left_hand = choice
    ops.generate_blocks(keep_key_poses=False)
    assert reach(character, "left_middle", range(31, 61)) == pytest.approx(before, abs=1e-5)
    reaches = reach(character, "left_middle", range(1, 91))
    assert max(reaches[[10, 80]]) < 0.105 and np.abs(np.diff(reaches)).max() < 0.025


def test_takes_show_keep_and_discard_their_hands(character):
    ops.generate(**WALK, left_hand="OPEN")
    before = all_keys(character)
    ops.variations(**WALK, take_count=2, left_hand="FIST")
    for number, closed in ((2, True), (0, False), (1, True)):
        ops.show_take(number=number)
        assert (reach(character, "left_middle", [30]) < 0.105) == closed
    ops.discard_takes()
    assert all_keys(character) == before
    ops.variations(**WALK, take_count=2, left_hand="FIST")
    ops.keep_take()
    assert character.bad_motion.blocks[0].left_hand == "FIST"


def test_an_edit_of_the_legs_keeps_the_fingers(walker):
    before = keys_of(walker, "index")
    ops.inpaint(prompt="a person runs", frame_start=20, frame_end=60, part="LOWER_BODY")
    assert keys_of(walker, "index") == before


def test_the_check_after_writing_sees_fingers_that_do_not_play(character):
    ops.generate(**WALK, left_hand="OPEN")
    for fcurve in fcurves(character):
        fcurve.mute = "left_middle" in fcurve.data_path
    ops.generate(**WALK, left_hand="FIST")
    assert character.animation_data.nla_tracks
    assert reach(character, "left_middle", [30]) < 0.105
