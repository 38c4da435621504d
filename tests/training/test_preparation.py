from dataclasses import replace

import numpy as np
import pytest
from built_clips import flailing, posed, t_pose, walk
from built_gaits import knee_bends, skate, upright_walk
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bad_core.material.preparation import prepare_clip
from bad_core.motion.skeleton import FEET, FOOT_HEIGHTS


def velocity(clip):
    return (clip.root[-1] - clip.root[0])[::2] * clip.fps / (len(clip) - 1)


def standing(degrees, spread=0.0):
    half, turns = np.radians(degrees) / 2, {}
    for side, out in (("left", spread), ("right", -spread)):
        turns |= {f"{side}_hip": (-half, 0, out), f"{side}_knee": (2 * half, 0, 0)}
        turns |= {f"{side}_ankle": (-half, 0, -out)}
    clip = posed(t_pose(40), left_shoulder=(0, 0, -1.3), right_shoulder=(0, 0, 1.3), **turns)
    return clip.moved(shift=(0, -(clip.joints[0, FEET, 1] - FOOT_HEIGHTS).min(), 0))


@pytest.mark.parametrize("turn", [0, 2])
def test_a_walk_in_place_gets_the_travel_of_its_steps(turn):
    prepared = prepare_clip(walk(slide=-1).moved(turn), in_place=True)
    assert_allclose(velocity(prepared), (np.sin(turn), np.cos(turn)), atol=0.05)
    assert skate(prepared) < 0.02


def test_a_clip_with_no_support_stays_where_it_is():
    swimming = posed(walk(slide=-1), pelvis=(1.5, 0, 0))
    assert_allclose(prepare_clip(swimming, in_place=True).root, swimming.root, atol=1e-6)


@pytest.mark.parametrize("slide", [-0.3, 0, 0.8])
def test_travel_is_matched_to_the_steps(slide):
    prepared = prepare_clip(walk(slide=slide), in_place=False)
    assert_allclose(velocity(prepared), (0, 1), atol=0.05)
    assert skate(prepared) < 0.02


def test_a_sagging_stand_is_straightened_over_unmoved_feet():
    clip = standing(20)
    prepared = prepare_clip(clip, in_place=False)
    assert_allclose(knee_bends(prepared), 7.5, atol=2.5)
    assert_allclose(prepared.joints[:, FEET], clip.joints[:, FEET], atol=1e-4)


def test_a_sagging_walk_is_straightened():
    clip = upright_walk(extra_bend=14)
    prepared = prepare_clip(clip, in_place=False)
    assert knee_bends(clip).min() > 17
    assert knee_bends(prepared).reshape(-1, 20, 2).min(axis=1).max() < 11
    assert skate(prepared) < 0.02


@pytest.mark.parametrize(
    "clip",
    [
        standing(45),
        standing(22, spread=0.22),
        posed(standing(22, spread=0.1), left_shoulder=(0, -1.4, 0), right_shoulder=(0, 1.4, 0)),
        standing(100),
        posed(standing(20), pelvis=(-np.pi / 2, 0, 0)).moved(shift=(0, -0.8, 0)),
    ],
    ids=["crouch", "wide stance", "guard", "sitting", "lying"],
)
def test_knees_that_are_meant_to_bend_stay_bent(clip):
    assert_allclose(knee_bends(prepare_clip(clip, in_place=False)), knee_bends(clip), atol=1)


@given(st.integers(0, 999), st.integers(1, 30), st.booleans())
def test_the_upper_body_of_any_clip_is_left_alone(seed, frames, in_place):
    clip = flailing(seed, frames)
    clip = replace(clip, root=clip.root - (0, 0.2, 0))
    assert_allclose(prepare_clip(clip, in_place).rotations[:, 12:], clip.rotations[:, 12:])


def test_a_body_on_its_back_with_its_legs_up_stays_on_the_floor():
    motion = posed(t_pose(20), pelvis=(-1.57, 0, 0), left_hip=(-1, 0, 0), right_hip=(-1, 0, 0))
    motion.root[:, 1] = 0.1
    assert prepare_clip(motion, in_place=False).root[:, 1].max() < 0.15
