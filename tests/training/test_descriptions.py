from dataclasses import replace
from random import Random

import numpy as np
import pytest
from built_clips import posed, t_pose

from bad_core.motion import ik
from bad_core.training import descriptions
from bad_core.training.descriptions import describe_poses, wordings
from bad_core.training.wording import phrase, sentence

STANDING = posed(t_pose(30), left_shoulder=(0, 0, -1.4), right_shoulder=(0, 0, 1.4))


def keys(clip):
    return {each.key for each in describe_poses(clip)}


def with_left_wrist_at(*point):
    return ik.reach(STANDING, "left_wrist", np.tile(point, (len(STANDING), 1)))


def test_a_plain_stand_has_no_description():
    assert keys(STANDING) == set()


@pytest.mark.parametrize(
    ("key", "clip"),
    [
        ("hand_to_side", posed(STANDING, left_shoulder=(0, 0, 0))),
        ("hand_in_front", posed(STANDING, left_shoulder=(0, -1.5, 0))),
        ("hand_above_head", posed(STANDING, left_shoulder=(0, 0, 1.4))),
        ("hand_on_head", with_left_wrist_at(0.08, 1.74, 0)),
        ("hand_on_face", with_left_wrist_at(0.03, 1.6, 0.14)),
        ("hand_on_chest", with_left_wrist_at(0.03, 1.34, 0.13)),
        ("hand_on_belly", with_left_wrist_at(0.03, 1.14, 0.13)),
        ("hand_behind_back", with_left_wrist_at(0.05, 1.05, -0.17)),
        ("head_turned", posed(STANDING, head=(0, 1, 0))),
        ("head_tilted", posed(STANDING, head=(0, 0, -0.5))),
        ("leaning_sideways", posed(STANDING, spine1=(0, 0, -0.5))),
        ("trunk_twisted", posed(STANDING, spine2=(0, 0.8, 0))),
        ("knee_lifted", posed(STANDING, left_hip=(-1.5, 0, 0), left_knee=(1.5, 0, 0))),
        ("leg_forward", posed(STANDING, left_hip=(-0.9, 0, 0))),
        ("leg_sideways", posed(STANDING, left_hip=(0, 0, 0.9))),
        ("leg_back", posed(STANDING, left_hip=(0.9, 0, 0))),
    ],
)
def test_the_left_side_is_named_and_the_right_is_not(key, clip):
    assert key in keys(clip.moved(2, (3, 0, -1)))
    assert key not in keys(clip.mirrored())


@pytest.mark.parametrize(
    ("key", "clip"),
    [
        ("hands_to_side", t_pose()),
        ("head_bowed", posed(STANDING, head=(0.8, 0, 0))),
        ("head_raised", posed(STANDING, head=(-0.6, 0, 0))),
        ("leaning_forward", posed(STANDING, spine1=(0.8, 0, 0))),
        ("leaning_back", posed(STANDING, spine1=(-0.5, 0, 0))),
        ("feet_apart", posed(STANDING, left_hip=(0, 0, 0.3), right_hip=(0, 0, -0.3))),
    ],
)
def test_a_symmetric_pose_gets_one_description(key, clip):
    assert keys(clip) == keys(clip.mirrored()) == {key}


@pytest.mark.parametrize(("end", "stretches"), [(16, []), (17, [(5, 17)]), (30, [(5, 30)])])
def test_a_stretch_is_the_frames_that_show_it_and_at_least_twelve(end, stretches):
    rotations = STANDING.rotations.copy()
    rotations[5:end] = posed(STANDING, head=(0, 1, 0)).rotations[5:end]
    found = describe_poses(replace(STANDING, rotations=rotations))
    assert [(each.start, each.end) for each in found] == stretches


def test_every_measured_key_has_wordings_that_make_sentences(monkeypatch):
    monkeypatch.setattr(descriptions, "runs", lambda frames, shortest: [(0, shortest)])
    assert keys(STANDING) == set(wordings())
    rng = Random(0)
    for patterns in wordings().values():
        assert len(set(patterns)) >= 8
        for pattern in patterns:
            assert not set(sentence(phrase([pattern], rng), rng)) & set("(|)*~")
