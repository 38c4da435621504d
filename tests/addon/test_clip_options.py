"""Speed, direction, one-off moves and natural lengths, from the operator."""

import bpy
import numpy as np
import pytest
from addon_scenes import places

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
