"""Speed, direction, one-off moves and natural lengths, from the operator."""

import bpy
import numpy as np
import pytest
from addon_scenes import places

from blender_addon.keys.clip_marks import read_marks

ops = bpy.ops.bad_motion
WALK = "a person walks"


def test_a_natural_cycle_travels_at_the_speed_and_in_the_direction_asked(character, scene):
    character.scale = (1.3, 1.3, 1.3)
    ops.generate(prompt=WALK, frame_start=1, loop=True, speed=1.0, direction=90, destination="NEW")
    first, last = character.animation_data.action.frame_range
    assert (first, scene.bad_motion.frame_end) == (0, last + 1)
    assert 12 < last < 48
    travel = np.diff(places(character, "pelvis", [first, last]), axis=0)[0] * 24 / last
    assert travel == pytest.approx((1, 0, 0), abs=0.03)
    with pytest.raises(RuntimeError, match="Turn One-Off off"):
        ops.generate(prompt=WALK, once=True, part="UPPER_BODY")


def test_a_kept_take_of_a_loop_tells_a_game_what_a_generated_one_does(character):
    clip = {"prompt": "walks", "frame_start": 1, "frame_end": 30, "loop": True, "speed": 1.2}
    clip |= {"destination": "NEW", "root_motion": "IN_PLACE"}
    bpy.ops.bad_motion.variations(seed=0, take_count=2, **clip)
    bpy.ops.bad_motion.show_take(number=2)
    bpy.ops.bad_motion.keep_take()
    kept = read_marks(character.animation_data.action, range(30), 24)
    bpy.ops.bad_motion.generate(seed=1, **clip)
    assert kept == read_marks(character.animation_data.action, range(30), 24)
    assert kept[0].loop and kept[0].speed == pytest.approx(1.2, abs=0.02)
