"""Seats, looks, body parts and several characters."""

import math
import time

import bpy
import numpy as np
import pytest
from addon_scenes import add_empty, all_keys, places, poses
from furniture import build, chair
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Matrix

from bad_core.errors import BadMotionError
from blender_addon.jobs.generation import generate_blocks
from blender_addon.jobs.runner import TaskRunner
from blender_addon.jobs.seats import find_seat_top
from blender_addon.properties.cast import find_armature, order_cast
from blender_addon.properties.settings import Options

ops = bpy.ops.bad_motion
FAR = np.array([0.0, -9, 0])


def select(*objects):
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


@pytest.fixture
def pair(character):
    ops.add_mannequin()
    other = bpy.context.object
    character.name, other.name = "Ada", "Bo"
    other.location, other.rotation_euler.z = (0.3, -2.4, 0), math.pi
    for obj in (character, other):
        select(obj)
        ops.add_block(prompt="a person stands", frame_start=1, frame_end=40)
    select(character, other)
    return character, other


def test_the_top_and_front_of_any_chair_are_found(scene):
    @given(
        st.floats(0.35, 0.75),
        st.sampled_from([0, 0.05, 0.3]),
        st.floats(0.45, 1.8),
        st.floats(-math.pi, math.pi),
        st.floats(0.8, 1.1),
        st.booleans(),
    )
    def check(height, arms, width, turn, scale, applied):
        obj = build("Chair", chair(height, arms, width), (3, 1, 2), turn, (scale, scale, 1))
        if applied:
            obj.data.transform(obj.matrix_basis)
            obj.matrix_basis = Matrix()
        top = find_seat_top(obj, 1.0, FAR, None)
        bpy.data.objects.remove(obj)
        assert top.point == pytest.approx((3, 1, 2 + height), abs=0.03)
        assert top.facing == pytest.approx((math.sin(turn), -math.cos(turn), 0), abs=0.05)

    check()


def test_seats_with_no_back(scene):
    bench = build("Bench", [((0, 0, 0.2), (2, 0.4, 0.4))])
    assert find_seat_top(bench, 1, np.array([9, 1, 0]), None).facing[1] == pytest.approx(1)
    bed = build("Bed", [((0, 0, 0.25), (2, 2, 0.5))])
    assert find_seat_top(bed, 1, FAR, None).point == pytest.approx((0, -0.73, 0.5), abs=0.04)
    bpy.ops.mesh.primitive_cylinder_add(radius=0.2, depth=0.6, location=(0, 0, 0.3))
    assert find_seat_top(bpy.context.object, 1, FAR, None).facing is None
    bpy.ops.mesh.primitive_cone_add(radius1=0.2, depth=0.6)
    with pytest.raises(BadMotionError, match="'Cone' has no level surface"):
        find_seat_top(bpy.context.object, 1, FAR, None)


def test_a_chair_may_be_an_instance_of_several_parts(scene):
    parts = bpy.data.collections.new("Parts")
    for box in chair():
        parts.objects.link(part := build("Part", [box]))
        scene.collection.objects.unlink(part)
    holder = add_empty("Chair")
    holder.instance_type, holder.instance_collection = "COLLECTION", parts
    holder.location, holder.rotation_euler.z = (1, 0, 0), math.pi / 2
    top = find_seat_top(holder, 1, FAR, None)
    assert [*top.point, *top.facing] == pytest.approx([1, 0, 0.45, 1, 0, 0], abs=0.02)


def test_a_character_sits_on_a_chair_and_drinks_there(character):
    build("Chair", chair(0.5), (0.5, -1.5, 0), turn=2.0)
    ops.add_block(prompt="a person walks and sits down", frame_start=1, frame_end=110)
    ops.add_block(prompt="a person drinks", frame_start=111, frame_end=150)
    ops.add_seat(target="Chair", frame_start=105, frame_end=115)
    ops.generate_blocks()
    hips = places(character, "pelvis", range(105, 151, 5))
    assert np.linalg.norm(hips - hips[0], axis=1).max() < 0.03
    assert np.linalg.norm(hips[0, :2] - (0.5, -1.5)) < 0.15
    assert 0.55 < hips[0, 2] < 0.72
    across = places(character, "left_hip", [110]) - places(character, "right_hip", [110])
    assert math.atan2(across[0, 1], across[0, 0]) == pytest.approx(2.0, abs=0.35)


def test_the_head_follows_a_moving_object(character):
    add_empty("Bird", {1: (1.5, -2, 1.6), 60: (-1.5, -2, 1.6)})
    ops.add_look_at(target="Bird", frame_start=1, frame_end=60)
    ops.generate(prompt="a person stands still", frame_start=1, frame_end=60)
    rest, index = character.data.bones["head"].matrix_local, character.pose.bones.find("head")
    for frame in (15, 45):
        head = poses(character, [frame])[0, index]
        gaze = head[:3, :3] @ np.array(rest.to_3x3().inverted()) @ (0, -1, 0)
        wanted = np.array(bpy.data.objects["Bird"].location) - head[:3, 3]
        assert gaze @ wanted / np.linalg.norm(wanted) > math.cos(math.radians(12))


def test_a_block_for_the_upper_body_lies_over_a_walk(walker):
    frames = range(1, 97, 3)
    feet, hand = (places(walker, bone, frames) for bone in ("left_ankle", "right_wrist"))
    ops.add_block(prompt="a person waves", frame_start=25, frame_end=80, part="UPPER_BODY")
    ops.generate_blocks()
    assert places(walker, "left_ankle", frames) == pytest.approx(feet, abs=2e-3)
    moved = np.linalg.norm(places(walker, "right_wrist", frames) - hand, axis=1)
    assert moved[:8].max() < 2e-3
    assert moved.max() > 0.1
    walk, wave = walker.bad_motion.blocks
    assert (walk.up_to_date, wave.up_to_date) == (True, True)
    walker.bad_motion.active_block = 0
    ops.redo_block()
    assert (walk.up_to_date, wave.up_to_date) == (True, False)


def test_a_pin_follows_the_bone_of_a_character_that_is_generated_first(pair):
    ada, bo = pair
    bo.location = (0, -0.6, 0)
    ops.add_pin(limb="right_wrist", target="Bo", bone="left_shoulder", frame_start=25, frame_end=40)
    assert order_cast([ada, bo]) == [bo, ada]
    ops.generate_blocks()
    held = places(ada, "right_wrist", [28, 38])
    assert held == pytest.approx(places(bo, "left_shoulder", [28, 38]), abs=0.02)
    assert ada.bad_motion.blocks[0].up_to_date
    bo.bad_motion.blocks[0].seed = 5
    assert not ada.bad_motion.blocks[0].up_to_date
    with pytest.raises(RuntimeError, match="'Bo' has no bone called 'tail'"):
        ops.add_look_at(target="Bo", bone="tail")


def test_two_characters_meet(pair):
    for obj in pair:
        block = obj.bad_motion.blocks[0]
        block.prompt, block.frame_end = "a person walks", 49
    ops.meet(frame_start=50, frame_end=80)
    ops.generate_blocks()
    hands, hips = (
        [places(obj, bone, [52, 65, 78]) for obj in pair] for bone in ("right_wrist", "pelvis")
    )
    assert np.linalg.norm(hands[0] - hands[1], axis=1) == pytest.approx(0.17, abs=0.03)
    assert np.linalg.norm((hips[0] - hips[1])[:, :2], axis=1) == pytest.approx(0.84, abs=0.15)
    assert all(block.up_to_date for obj in pair for block in obj.bad_motion.blocks)


def test_no_character_is_keyed_when_a_later_one_fails_or_is_cancelled(pair):
    ada, bo = pair
    run = TaskRunner([ada, bo], generate_blocks([ada, bo], Options("CURRENT", "AUTO", True, 0)))
    while not all_keys(ada):
        assert run.advance() is None
        time.sleep(0.005)
    run.cancel()
    assert not bpy.data.actions
    select(bo, ada)
    ops.add_waypoint(frame=10, location=(50, 0, 0))
    with pytest.raises(RuntimeError, match="too short"):
        ops.generate_blocks()
    assert not bpy.data.actions
    assert not ada.bad_motion.blocks[0].made_with


def test_selecting_a_target_keeps_its_character_in_the_panel(pair):
    ada, bo = pair
    ops.meet()
    select(bo)
    ops.add_pin(limb="left_wrist")
    ops.add_pin(limb="left_wrist")
    assert bo.bad_motion.pins[-1].target.name == "Left Hand Pin 2"
    for name, owner in (("Left Hand Pin", bo), ("Meeting", bo), ("Ada Hand", ada)):
        select(bpy.data.objects[name])
        assert find_armature(bpy.context) == owner
    select(table := build("Table", chair()))
    assert find_armature(bpy.context) is None
    select(table, ada)
    ops.add_seat()
    assert ada.bad_motion.seats[0].target == table


def test_on_a_set_the_first_block_is_redone_from_where_it_started(walker):
    walker.bad_motion.ground = bpy.data.collections.new("Set")
    walker.bad_motion.ground.objects.link(build("Floor", [((0, 0, -0.05), (20, 20, 0.1))]))
    start = places(walker, "pelvis", [1])
    ops.inpaint(prompt="a person runs", frame_start=1, frame_end=60)
    assert np.abs(places(walker, "pelvis", [1]) - start)[0, :2].max() < 0.02
