import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bad_core import Motion
from bad_core.motion import rotations as rot
from bad_core.motion.blending import blend_into_poses, extrapolate_pose, interpolate_keys, overwrite


def swinging(frames=60, phase=0.0, fps=20):
    time = np.arange(frames) / fps
    angles = 0.4 * np.sin(3 * time[:, None, None] + phase + np.arange(66).reshape(22, 3))
    return Motion(np.outer(time, (0, 0, 1)) + np.eye(3)[1], rot.from_rotation_vector(angles), fps)


@given(st.sets(st.integers(0, 79), min_size=1, max_size=12), st.integers(0, 99))
def test_a_curve_takes_its_values_and_holds_beyond_them(frames, seed):
    frames = np.array(sorted(frames))
    random = np.random.default_rng(seed)
    values, clock = random.normal(size=(len(frames), 2)), np.cumsum(random.uniform(0.1, 2, 80))
    curve = interpolate_keys(frames, values, 80, 10, clock)
    assert np.allclose(curve[frames], values)
    assert np.allclose(curve[: frames[0]], values[0])
    assert np.allclose(curve[frames[-1] :], values[-1])


def test_a_curve_leaves_neighbouring_frames_at_their_speed():
    curve = interpolate_keys(np.array([0, 1, 40]), np.array([[0.0], [0.1], [-1.0]]), 41, 10)
    assert curve[2, 0] == pytest.approx(0.2, abs=0.01)


def test_a_curve_does_not_overshoot_a_stop():
    curve = interpolate_keys(np.array([0, 20, 40]), np.array([[0.0], [2.0], [2.0]]), 41, 40)
    assert curve.max() == pytest.approx(2.0)


def test_meeting_is_exact_on_its_frames_smooth_beside_them_and_local():
    motion, poses, marked = swinging(), swinging(phase=1), np.arange(60) < 10
    met = blend_into_poses(motion, poses, marked, 1.0)
    assert np.array_equal(met.rotations[:10], poses.rotations[:10])
    assert np.allclose(met.rotations[30:], motion.rotations[30:])
    cut = overwrite(motion, 0, poses[:10])
    jolts = [np.abs(np.diff(clip.joints, 2, axis=0)).max() for clip in (met, cut)]
    assert jolts[0] < jolts[1] / 5


def test_the_next_pose_carries_the_motion_on():
    motion = swinging(fps=120)
    assert np.allclose(extrapolate_pose(motion[:-1]).joints[0], motion.joints[-1], atol=1e-3)
