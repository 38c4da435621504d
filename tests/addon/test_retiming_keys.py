import bpy
import numpy as np
import pytest
from addon_scenes import all_keys, contents, fcurves, poses, push_down

from bad_core.errors import BadMotionError
from blender_addon import rig
from blender_addon.keys.key_poses import find_key_poses
from blender_addon.keys.retiming import retime_keys


def key_poses(obj):
    return find_key_poses(obj, rig.find_keyed_bones(obj), 1, 200, 24)


@pytest.mark.parametrize(("end", "in_strip"), [(77, False), (43, False), (77, True)])
def test_a_stretch_keeps_the_take_and_ripples_the_rest(walker, end, in_strip):
    walker.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=37, keytype="EXTREME")
    for frame, size in ((1, 1.0), (50, 1.2), (96, 0.9)):
        walker.pose.bones["head"].scale = (size,) * 3
        walker.pose.bones["head"].keyframe_insert("scale", frame=frame)
    if in_strip:
        push_down(walker)
    posed = key_poses(walker)
    outside = poses(walker, [*range(1, 21), *range(60, 97)])
    inside = poses(walker, np.arange(20, 60, 0.05))[..., :3, 3]
    time = retime_keys(walker, [(20, 20), (60, end)])
    assert poses(walker, [*range(1, 21), *range(end, end + 37)]) == pytest.approx(outside, abs=1e-4)
    source = np.interp(range(20, end), time.new, time.old)
    expected = inside[((source - 20) * 20).round().astype(int)]
    assert poses(walker, range(20, end))[..., :3, 3] == pytest.approx(expected, abs=0.02)
    assert key_poses(walker) == [time.move(frame) for frame in posed]
    for name, keys in all_keys(walker).items():
        assert "pelvis" not in name[0] or [x for x, _ in keys] == list(range(1, end + 37))


def test_a_move_takes_keys_and_laid_out_strips_along(walker):
    strip = push_down(walker)
    strip.frame_start_ui = 11
    before = poses(walker, range(11, 107, 5))
    retime_keys(walker, [(11, 21), (106, 211)])
    assert poses(walker, range(21, 212, 10)) == pytest.approx(before, abs=1e-4)
    with pytest.raises(BadMotionError, match="in part"):
        retime_keys(walker, [(21, 21), (50, 60)])


def test_a_refused_retime_changes_nothing(walker):
    before = contents(walker)
    with pytest.raises(BadMotionError, match="out of order"):
        retime_keys(walker, [(39, 39), (40, 30)])
    fcurves(walker)[0].lock = True
    with pytest.raises(BadMotionError, match="locked"):
        retime_keys(walker, [(40, 40), (60, 70)])
    assert contents(walker) == before
    assert len(bpy.data.actions) == 1
