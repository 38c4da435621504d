from dataclasses import replace

import numpy as np
import pytest
from built_clips import angles_between, posed, t_pose, walk
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bad_core.motion import humanml, ik
from bad_core.motion import rotations as rot
from bad_core.motion.positions import motion_from_joints
from bad_core.motion.skeleton import OFFSETS, SMPL_OFFSETS


@pytest.fixture
def vectors(shared):
    return np.load(shared / "method/vectors/features.npz")


def spinning(frames=160):
    return posed(walk(frames), pelvis=np.outer(np.arange(frames) * 0.08, (0, 1, 0)))


@pytest.mark.parametrize("case", ["walk", "spin"])
def test_features_match_the_reference(vectors, case):
    joints, lengths = vectors[f"{case}/joints"], vectors["target_bone_lengths"]
    assert_allclose(humanml.canonicalise(joints, lengths), vectors[f"{case}/canonical"], atol=1e-5)
    features = humanml.to_features(joints, lengths, flip_at_half_turn=True)
    assert_allclose(features, vectors[f"{case}/features"], atol=1e-4)


@pytest.mark.parametrize("case", ["walk", "spin", "arbitrary"])
def test_joints_match_the_reference(vectors, case):
    recovered = humanml.to_joints(vectors[f"{case}/features"])
    assert_allclose(recovered, vectors[f"{case}/recovered"], atol=1e-5)


@pytest.mark.parametrize("case", ["walk", "spin"])
def test_rotations_fit_the_reference_positions(vectors, case):
    joints = vectors[f"{case}/recovered"]
    assert np.linalg.norm(motion_from_joints(joints).joints - joints, axis=-1).mean() < 0.01


def test_features_survive_turning_past_180_degrees():
    joints = spinning().joints
    expected = humanml.canonicalise(joints)[:-1]
    assert_allclose(humanml.to_joints(humanml.to_features(joints)), expected, atol=1e-9)
    flipped = humanml.to_joints(humanml.to_features(joints, flip_at_half_turn=True))
    assert np.abs(flipped - expected).max() > 0.1


@pytest.mark.parametrize("offsets", [OFFSETS, SMPL_OFFSETS * 1.1], ids=["ours", "smpl"])
def test_positions_give_back_the_rotations_through_two_spins(offsets):
    clip = replace(spinning(), offsets=offsets)
    solved = motion_from_joints(clip.joints)
    assert_allclose(solved.joints, clip.joints, atol=1e-6)
    assert np.degrees(angles_between(solved.world_rotations, clip.world_rotations)).max() < 3


@given(st.integers(0, 999))
def test_noisy_positions_keep_hinges_and_never_flip(seed):
    clip = spinning(40)
    joints = clip.joints + np.random.default_rng(seed).normal(scale=0.003, size=(40, 22, 3))
    solved = motion_from_joints(joints)
    assert np.linalg.norm(solved.joints - joints, axis=-1).mean() < 0.01
    assert np.degrees(angles_between(solved.world_rotations, clip.world_rotations)).max() < 30
    for end, hinge in ik.HINGES.items():
        bend = rot.to_rotation_vector(solved.rotations[:, ik.limb(end)[1]])
        assert np.degrees(np.abs(np.cross(bend, hinge))).max() < 3


def test_limbs_that_pass_straight_do_not_spin():
    bend = np.linspace(0.6, -0.15, 30)
    clip = posed(
        t_pose(30), left_knee=np.outer(bend, (1, 0, 0)), right_elbow=np.outer(bend, (0, 1, 0))
    )
    solved = motion_from_joints(clip.joints)
    assert np.degrees(angles_between(solved.world_rotations, clip.world_rotations)).max() < 3


@pytest.mark.parametrize("scale", [0, 1])
def test_positions_that_are_no_figure_still_give_true_rotations(scale):
    rotations = motion_from_joints(
        np.random.default_rng(0).normal(size=(8, 22, 3)) * scale
    ).rotations
    assert_allclose(np.linalg.det(rotations), 1, atol=1e-6)
