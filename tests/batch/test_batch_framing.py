import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from blender_addon.batch import camera


@given(st.integers(0, 999), st.floats(0.01, 100), st.floats(0.4, 2.5), st.integers(1, 90))
def test_every_point_is_in_view_and_the_picture_is_well_filled(seed, scale, aspect, frames):
    random = np.random.default_rng(seed)
    path = random.normal(0.05, 0.1, (frames, 1, 3)).cumsum(axis=0) * (1, 1, 0.1)
    points = scale * (path + random.normal(0, 0.4, (frames, 50, 3)))
    axes = camera.aim_camera(random.normal(size=3))
    outlines = np.array([camera.outline(cloud, axes, aspect) for cloud in points])
    seen = (points - camera.camera_path(outlines, axes, aspect, 24, loop=False)[:, None]) @ axes
    picture = seen[..., :2] / (-seen[..., 2:] * camera.HALF_VIEW * np.array([aspect, 1]))
    assert (seen[..., 2] < 0).all()
    assert 0.8 < np.abs(picture).max() < 0.9


def test_the_camera_keeps_pace_and_ignores_the_stride():
    time = np.arange(49) / 24
    path = np.stack([4 * time, 0.1 * np.sin(2 * np.pi * time), np.cos(4 * np.pi * time) / 9], -1)
    outlines = path[:, None] + np.array([[0, 0, 0], [0, 0, 1.7]])
    for loop in (False, True):
        places = camera.camera_path(outlines, camera.aim_camera(np.ones(3)), 1.3, 24, loop=loop)
        assert np.abs(np.diff(places, axis=0) * 24 - (4, 0, 0)).max() < 0.05
