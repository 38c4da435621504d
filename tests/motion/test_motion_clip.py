from dataclasses import replace

import numpy as np
import pytest
from built_clips import flailing, posed, t_pose, walk
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bad_core import BadMotionError
from bad_core.motion import features, skeleton
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import SMPL_OFFSETS
from bad_core.motion.smoothing import gaussian, sample_cubic

clips = st.builds(flailing, st.integers(0, 999), st.integers(1, 24))
turn, metres = st.floats(-3, 3), st.floats(-20, 20)


def test_the_rest_pose_stands_on_the_floor_facing_z():
    pose = t_pose(1)
    assert_allclose(pose.joints[0, skeleton.FEET, 1], skeleton.FOOT_HEIGHTS, atol=1e-9)
    assert pose.heading[0] == 0
    assert pose.joints[0, skeleton.JOINT["left_wrist"], 0] == pytest.approx(0.7)


@given(clips)
def test_positions_match_a_walk_down_the_tree(clip):
    placed = [(clip.root[-1], clip.rotations[-1, 0])]
    for joint, parent in list(enumerate(skeleton.PARENTS))[1:]:
        at, axes = placed[parent]
        placed.append((at + axes @ clip.offsets[joint], axes @ clip.rotations[-1, joint]))
    assert_allclose(clip.joints[-1], [at for at, _ in placed], atol=1e-9)
    assert_allclose(skeleton.local_rotations(clip.world_rotations), clip.rotations, atol=1e-9)


@given(clips)
def test_mirroring_reflects_the_joints(clip):
    reflected = clip.joints[:, skeleton.OPPOSITE] * (-1, 1, 1)
    assert_allclose(clip.mirrored().joints, reflected, atol=1e-9)


@given(clips, metres, metres, turn)
def test_placing_moves_the_clip_rigidly(clip, x, z, heading):
    placed = clip.placed(x, z, heading)
    assert_allclose(placed.root[0], (x, clip.root[0, 1], z), atol=1e-9)
    assert placed.heading[0] == pytest.approx(heading, abs=1e-9)
    expected = (clip.joints - clip.root[0]) @ rot.yaw(heading - clip.heading[0]).T
    assert_allclose(placed.joints - placed.root[0], expected, atol=1e-9)


@given(clips, st.integers(2, 5))
def test_resampling_keeps_the_original_frames(clip, factor):
    faster = clip.resampled(20 * factor)
    assert len(faster) == (len(clip) - 1) * factor + 1
    assert_allclose(faster.joints[::factor], clip.joints, atol=1e-9)


def test_resampling_takes_the_short_way_through_full_spins():
    spin = posed(t_pose(40), pelvis=np.outer(np.arange(40) * 0.4, (0, 1, 0)))
    assert_allclose(np.diff(spin.resampled(60).heading), 0.4 / 3, atol=2e-3)


def test_the_standard_skeleton_keeps_the_feet_on_the_floor():
    standard = t_pose().resized(SMPL_OFFSETS * 0.6).on_standard_skeleton()
    assert_allclose(standard.joints, t_pose().joints, atol=0.02)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"root": np.full((20, 3), np.nan)}, "NaN"),
        ({"root": np.zeros((19, 3))}, "shape"),
        ({"fps": 0}, "frame rate"),
        ({"root": np.zeros((0, 3)), "rotations": np.zeros((0, 22, 3, 3))}, "one frame"),
    ],
)
def test_a_broken_clip_is_refused(change, cause):
    with pytest.raises(BadMotionError, match=cause):
        replace(t_pose(), **change)


@given(clips, turn, metres)
def test_features_hold_the_clip_but_not_its_place(clip, heading, x):
    rows = features.to_features(clip)
    assert_allclose(features.to_features(clip.moved(heading, (x, 0, 1))), rows, atol=1e-5)
    back = features.from_features(rows)
    assert_allclose(back.placed().joints, clip.placed().joints, atol=1e-4)


def test_features_measure_the_step():
    rows = features.to_features(walk().moved(1.0))
    assert_allclose(rows[:, features.STEP], np.tile((0, 0.05), (80, 1)), atol=1e-3)


@given(st.floats(0.1, 6), st.integers(1, 40))
def test_smoothing_keeps_levels_and_bounds(sigma, frames):
    assert_allclose(gaussian(np.full((frames, 2), 3.0), sigma), 3)
    assert np.abs(gaussian((-1.0) ** np.arange(frames), sigma)).max() <= 1 + 1e-12


def test_smoothing_spreads_a_spike_by_sigma():
    spread = gaussian(np.eye(41)[20], 3)
    assert np.sqrt(spread @ (np.arange(41) - 20) ** 2) == pytest.approx(3, abs=0.01)


@given(st.floats(1, 8))
def test_cubic_samples_follow_a_parabola_and_hold_the_ends(at):
    values = sample_cubic(np.arange(10.0) ** 2, np.array([at, -5, 50]))
    assert_allclose(values, (at**2, 0, 81), atol=1e-9)
