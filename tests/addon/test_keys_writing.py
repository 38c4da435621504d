import bpy
import numpy as np
import pytest

from blender_addon.keys import Curve, write_curves
from blender_addon.keys.actions import find_current_channels

MODES = ["BEZIER"] * 6 + ["LINEAR", "CONSTANT", "SINE", "BOUNCE", "BACK"]
HANDLES = ["AUTO_CLAMPED"] * 4 + ["AUTO", "VECTOR", "ALIGNED"]


@pytest.fixture
def obj():
    bpy.ops.wm.read_homefile(use_empty=True)
    return new_object("Thing")


def new_object(name):
    made = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(made)
    return made


def location(values, index=0):
    return Curve("location", index, "Thing", np.asarray(values, float))


def fcurve_of(obj, index=0):
    return find_current_channels(obj).fcurves.find("location", index=index)


def sample(fcurve, frames):
    return np.array([fcurve.evaluate(frame) for frame in frames])


def hand_keyed(obj, rng, count):
    obj.animation_data_clear()
    obj.keyframe_insert("location", index=0, frame=0)
    fcurve = fcurve_of(obj)
    fcurve.keyframe_points.clear()
    for frame in np.cumsum(rng.integers(1, 9, count)) - 10:
        fcurve.keyframe_points.insert(frame, rng.normal(), options={"FAST"})
    for key in fcurve.keyframe_points:
        key.interpolation = rng.choice(MODES)
        key.handle_left_type = key.handle_right_type = rng.choice(HANDLES)
    fcurve.extrapolation = rng.choice(["CONSTANT", "LINEAR"])
    fcurve.update()
    # A second channel that spans everything: the first must then be kept on both sides.
    for frame in (-1000, 5000):
        obj.keyframe_insert("location", index=1, frame=frame)
    return fcurve


@pytest.mark.parametrize("count", [1, 2, 8, 300])
@pytest.mark.parametrize("joined", [False, True])
def test_what_plays_outside_the_range_stays(obj, count, joined):
    rng = np.random.default_rng(count)
    for _ in range(60):
        fcurve = hand_keyed(obj, rng, count)
        first = int(rng.integers(-20, 5 * count))
        frames = np.arange(first, first + rng.integers(1, 20))
        halves = np.arange(first - 60, first + 80, 0.5)
        margin = 1 if joined else 0.5
        outside = halves[(halves <= frames[0] - margin) | (halves >= frames[-1] + margin)]
        old = sample(fcurve, outside)
        old_keys = {key.co[:] for key in fcurve.keyframe_points}
        values = rng.normal(size=len(frames))

        write_curves(obj, frames, [location(values), location(values, 1)], joins=(joined,) * 2)

        assert sample(fcurve, frames) == pytest.approx(values, abs=1e-5)
        assert sample(fcurve, outside) == pytest.approx(old, abs=1e-4, rel=1e-4)
        lost = old_keys - {key.co[:] for key in fcurve.keyframe_points}
        assert all(frames[0] <= frame <= frames[-1] for frame, _ in lost)
        fcurve.update()  # as the user's next edit would
        assert sample(fcurve, outside) == pytest.approx(old, abs=1e-4, rel=1e-4)
