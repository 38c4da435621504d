"""Retiming a block, and the timeline's rows."""

from itertools import pairwise

import bpy
import numpy as np
import pytest
from addon_scenes import all_keys, poses
from hypothesis import given
from hypothesis import strategies as st

from blender_addon.jobs.retiming import plan_key_pose, retime
from blender_addon.ui import key_cache
from blender_addon.ui.lane import Item, stack_rows

ops = bpy.ops.bad_motion


@pytest.fixture
def shot(character):
    for prompt, start, end in (("walks", 1, 48), ("waves", 49, 80), ("stands", 81, 100)):
        ops.add_block(prompt=f"a person {prompt}", frame_start=start, frame_end=end)
    ops.add_waypoint(frame=48, location=(0, -1.5, 0))
    ops.add_look_at(frame_start=60, frame_end=90, location=(1, -4, 1.5))
    ops.generate_blocks()
    character.bad_motion.active_block = 0
    return character


def spans(entries):
    return [(entry.frame_start, entry.frame_end) for entry in entries]


def test_later_blocks_ripple_with_their_constraints(shot):
    stored, later, ends = shot.bad_motion, poses(shot, range(49, 101)), poses(shot, [1, 48])
    for end in (75, 40):
        ops.retime_block(frame_end=end)
        assert spans(stored.blocks) == [(1, end), (end + 1, end + 32), (end + 33, end + 52)]
        assert (stored.waypoints[0].frame, spans(stored.looks)) == (end, [(end + 12, end + 42)])
        assert poses(shot, range(end + 1, end + 53)) == pytest.approx(later, abs=1e-4)
        assert poses(shot, [1, end]) == pytest.approx(ends, abs=1e-4)
        assert all(block.up_to_date for block in stored.blocks)

    stored.active_block, first = 1, poses(shot, range(1, 41))
    ops.retime_block(frame_start=51, frame_end=82)
    assert poses(shot, range(1, 41)) == pytest.approx(first, abs=1e-4)
    ops.retime_block(frame_start=31, frame_end=62)
    assert spans(stored.blocks) == [(1, 30), (31, 62), (63, 82)]
    assert poses(shot, range(31, 83)) == pytest.approx(later, abs=1e-4)

    keys, stored.blocks[0].locked = all_keys(shot), True
    for change, cause in (({"frame_start": 20}, "is locked"), ({"frame_end": 31}, "come after")):
        with pytest.raises(RuntimeError, match=cause):
            ops.retime_block(**change)
    assert (all_keys(shot), spans(stored.blocks)[1]) == (keys, (31, 62))


def test_a_key_pose_moves_between_its_neighbours(shot, scene):
    scene.frame_set(20)
    ops.mark_key_pose()
    before = poses(shot, [1, 20, 48, 70])
    assert plan_key_pose(shot, 20, 90)[1] == (20, 47)
    assert key_cache.key_poses(shot) == [20]
    retime(shot, plan_key_pose(shot, 20, 26))
    assert key_cache.key_poses(shot) == [26]
    assert np.abs(poses(shot, [1, 26, 48, 70]) - before).max() < 1e-4


@given(st.lists(st.tuples(st.sampled_from("AB"), st.booleans()), max_size=9), st.integers(6, 200))
def test_rows_stay_below_the_frame_numbers(kinds, ceiling):
    rows = [[Item(obj, "blocks" if block else "pins", 0, 1, 9)] for obj, block in kinds]
    items = stack_rows(rows, "B", 15, ceiling)
    assert all(0 <= item.bottom < item.top <= ceiling for item in items)
    assert all(lower.top < upper.bottom for lower, upper in pairwise(items))
    if ("B", True) in kinds:
        assert ("B", "blocks") in [(item.obj, item.kind) for item in items]
