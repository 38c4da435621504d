from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from built_clips import angles_between, flailing, posed, stance, t_pose, walk
from built_gaits import knee_bends, skate, upright_walk
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bad_core.motion import ik
from bad_core.motion import rotations as rot
from bad_core.motion.cleanup import clean, trunk_overlap
from bad_core.motion.contacts import foot_contacts
from bad_core.motion.planting import plant_feet
from bad_core.motion.skeleton import FEET, FOOT_HEIGHTS, JOINT, OFFSETS, TIPS
from bad_core.retarget.fitting import fit_to_figure

KNEES = [JOINT["left_knee"], JOINT["right_knee"]]


def stance_speeds(motion):
    down = np.repeat(stance(len(motion), motion.fps), 2, axis=1)
    speeds = np.linalg.norm(np.diff(motion.joints[:, FEET], axis=0), axis=-1) * motion.fps
    return speeds[down[1:] & down[:-1]]


def jerks(motion):
    return np.linalg.norm(np.diff(motion.joints, 3, axis=0), axis=-1)


@pytest.mark.parametrize("end", ik.HINGES)
@given(st.integers(0, 999))
def test_ik_meets_targets_in_reach_and_keeps_the_hand_or_foot_level(end, seed):
    start, middle, last = ik.limb(end)
    clip = posed(
        flailing(seed, 6), **{list(JOINT)[middle]: np.multiply(ik.HINGES[end], seed / 500)}
    )
    aim = rot.unit(np.random.default_rng(seed).normal(size=(6, 3)))
    targets = clip.joints[:, start] + aim * np.linspace(0.2, 0.5, 6)[:, None]
    reached = ik.reach(clip, end, targets)
    assert_allclose(reached.joints[:, last], targets, atol=1e-6)
    assert_allclose(reached.world_rotations[:, last], clip.world_rotations[:, last], atol=1e-9)
    bend = rot.to_rotation_vector(reached.rotations[:, middle])
    assert_allclose(rot.unit(bend), np.tile(ik.HINGES[end], (6, 1)), atol=1e-6)


@pytest.mark.parametrize("bend", [-0.1, 0, 0.05, 1.5])
def test_ik_leaves_a_limb_that_is_already_there(bend):
    clip = posed(t_pose(1), left_knee=(bend, 0, 0))
    same = ik.reach(clip, "left_ankle", clip.joints[:, JOINT["left_ankle"]])
    assert_allclose(same.joints, clip.joints, atol=1e-6)


def test_a_knee_straightens_gently_as_the_target_leaves_its_reach():
    clip = posed(t_pose(200), left_knee=(1, 0, 0))
    targets = clip.joints[:, JOINT["left_hip"]] - np.outer(np.linspace(0.7, 0.9, 200), (0, 1, 0))
    knee = ik.reach(clip, "left_ankle", targets).rotations[:, JOINT["left_knee"]]
    assert np.degrees(angles_between(knee[1:], knee[:-1])).max() < 1.5


def test_contacts_are_the_stances():
    assert (foot_contacts(walk(slide=0.1))[:, ::2] == stance(80))[:-1].mean() > 0.97


@pytest.mark.parametrize(("fps", "size"), [(20, 1), (30, 0.4), (60, 2.5), (120, 1)])
def test_sliding_feet_are_held_on_any_figure_at_any_rate(fps, size):
    clip = walk(3 * fps, fps, slide=0.15)
    clip = replace(clip, root=(clip.root + np.array([0, 0.015, 0])) * size, offsets=OFFSETS * size)
    planted = plant_feet(clip)
    assert stance_speeds(clip).mean() > 0.1 * size
    assert stance_speeds(planted).mean() < 0.002 * size
    heights = planted.joints[:, FEET, 1] / size - FOOT_HEIGHTS
    assert heights.min() > -1e-3
    assert np.median(heights[np.repeat(stance(3 * fps, fps), 2, axis=1)]) < 1e-6
    assert_array_equal(planted.root[:, ::2], clip.root[:, ::2])


def test_planting_adds_no_jerk_and_no_knee_pops():
    clip = walk(slide=0.15)
    planted = plant_feet(clip)
    # The feet now cover 15% more ground in each swing, which is all that may be added.
    assert jerks(planted).mean() < 1.15 * jerks(clip).mean()
    assert jerks(planted)[:, KNEES].max() < 1.3 * jerks(clip)[:, KNEES].max()


def on_a_long_thighed_figure(clip):
    offsets = OFFSETS.copy()
    offsets[KNEES] *= 1.15
    offsets[FEET[::2]] *= 0.85
    offsets[FEET[1::2], 2] = 0.17
    return fit_to_figure(SimpleNamespace(offsets=offsets, foot_heights=FOOT_HEIGHTS), clip)


@pytest.mark.parametrize("figure", [lambda clip: clip, on_a_long_thighed_figure])
@pytest.mark.parametrize(("fps", "speed"), [(20, 0.9), (20, 1.15), (30, 1.1), (60, 1)])
def test_planting_once_or_twice_keeps_straight_knees_and_the_heel_strike(figure, fps, speed):
    clip = upright_walk(fps, speed)
    once = plant_feet(figure(clip), foot_contacts(clip))
    source = knee_bends(clip)
    twice = plant_feet(once)
    usual = [np.median(knee_bends(each).min(axis=1)) for each in (clip, once, twice)]
    # From 7 degrees to 12 is three millimetres of the leg's extension.
    assert usual[1] < usual[0] + 5
    assert usual[2] < usual[1] + 1
    for planted in (once, twice):
        bends = knee_bends(planted)
        assert bends.reshape(-1, fps, 2).min(axis=1).max() < 10
        assert np.abs(np.diff(bends, axis=0)).max() < 1.5 * np.abs(np.diff(source, axis=0)).max()
        assert skate(planted) < 0.02
        strikes = planted.world_rotations[fps::fps, FEET[0], 1, 2]
        assert np.degrees(np.arcsin(strikes)).min() > 12


def test_a_swaying_stand_keeps_its_straight_knees():
    sway = np.outer(0.02 * np.sin(np.arange(80) / 6), (1, 0, 1))
    clip = posed(t_pose(80), left_knee=(0.1, 0, 0), right_knee=(0.1, 0, 0))
    planted = plant_feet(replace(clip, root=clip.root + sway))
    assert np.ptp(planted.joints[:, FEET], axis=0).max() < 1e-3
    assert np.median(knee_bends(planted)) < 8


def test_a_foot_pivots_on_its_ball_and_its_toes_stay_out_of_the_floor():
    turn = np.outer(np.linspace(0, 1.5, 20), (0, 1, 0))
    clip = posed(t_pose(), pelvis=turn, left_ankle=(0.6, 0, 0), right_hip=(-1, 0, 0))
    clip = clip.moved(shift=(0, 0.06, 0))
    clip = replace(clip, root=clip.root - clip.joints[:, FEET[1]] * (0.8, 0, 0.8))
    planted = plant_feet(clip)
    assert np.ptp(planted.joints[:, FEET[1]], axis=0).max() < 1e-3
    feet = [motion.world_rotations[:, FEET[0]] for motion in (clip, planted)]
    assert angles_between(*feet).max() < 1e-6
    toes = planted.joints[:, FEET[1]] + planted.world_rotations[:, FEET[1]] @ TIPS["left_foot"]
    assert toes[:, 1].min() > 0.015


def test_a_foot_that_has_to_catch_up_steps_and_does_not_slide():
    clip = posed(t_pose(40), left_hip=(-0.4, 0, 0), left_knee=(0.8, 0, 0), left_ankle=(-0.4, 0, 0))
    clip = posed(clip, right_hip=(-1.5, 0, 0)).moved(shift=(0, -0.065, 0))
    clip = replace(clip, root=clip.root + np.outer(np.arange(40), (0, 0, 0.006)))
    contacts = np.zeros((40, 4), dtype=bool)
    contacts[:17, :2] = contacts[24:, :2] = True
    ball = plant_feet(clip, contacts).joints[:, FEET[1]]
    assert max(np.ptp(ball[:17], axis=0).max(), np.ptp(ball[24:], axis=0).max()) < 1e-6
    assert ball[20, 1] - ball[0, 1] > 0.03


def test_a_brief_slip_does_not_break_a_contact():
    clip = t_pose(30)
    clip = replace(clip, root=clip.root + np.outer(np.clip(np.arange(30) - 14, 0, 2), (0.02, 0, 0)))
    assert foot_contacts(clip).all()


@pytest.mark.parametrize("air_seconds", [0.2, 0.6])
def test_a_jump_stays_in_the_air(air_seconds):
    time = np.arange(40) / 20 - 1
    height = np.maximum(4.9 * ((air_seconds / 2) ** 2 - time**2), 0)
    clip = t_pose(40)
    clip = replace(clip, root=clip.root + np.outer(height, (0, 1, 0)))
    assert clean(clip).joints[20, FEET[1], 1] - 0.02 > 0.85 * height.max()


@pytest.mark.parametrize(
    "clip",
    [
        t_pose().moved(shift=(0, 0.2, 0)),
        posed(t_pose(), pelvis=(-np.pi / 2, 0, 0)).moved(shift=(0, -0.87, 0)),
    ],
    ids=["on a stair", "lying down"],
)
def test_a_figure_that_is_not_standing_on_the_floor_is_left_alone(clip):
    assert np.abs(plant_feet(clip).joints - clip.joints).max() < 0.045


def test_fixed_frames_are_untouched_and_joined_without_a_slide():
    clip, weight = walk(slide=0.15), np.zeros(80)
    weight[23:63] = 1
    result = plant_feet(clip, weight=weight)
    assert_array_equal(result.joints[weight == 0], clip.joints[weight == 0])
    left = result.joints[:, FEET[1], ::2]
    assert np.ptp(left[22:32], axis=0).max() < 1e-3
    assert np.ptp(left[61:64], axis=0).max() < 1e-3


@pytest.mark.parametrize("frames", [20, 21])
def test_a_loop_comes_out_as_it_would_in_the_middle_of_a_long_walk(frames):
    long = walk(200, slide=0.15).moved(0.7, (3, 0, 1))
    cycle = slice(85, 85 + frames)
    assert_allclose(
        plant_feet(long[cycle], loop=True).joints,
        plant_feet(long, weight=np.ones(200)).joints[cycle],
        atol=1e-3,
    )


@given(st.integers(0, 999), st.integers(1, 30))
def test_nothing_is_left_under_the_floor(seed, frames):
    clip = flailing(seed, frames, size=1.5).moved(shift=(0, -0.6, 0))
    assert clean(clip).joints[..., 1].min() > 0


def test_a_long_stand_does_not_creep_away():
    clip = t_pose(600)
    clip = replace(clip, root=clip.root + np.outer(np.arange(600) / 20, (0.03, 0, 0.01)))
    assert np.ptp(clean(clip).joints, axis=0).max() < 1e-3


def test_buzz_goes_and_the_motion_stays():
    clip = walk()
    shake = np.random.default_rng(0).normal(scale=0.02, size=(80, 22, 3))
    shaky = replace(clip, rotations=clip.rotations @ rot.from_rotation_vector(shake))
    assert jerks(clean(shaky)).mean() < 0.5 * jerks(shaky).mean()
    assert np.linalg.norm(clean(clip).joints - clip.joints, axis=-1).mean() < 0.005


def test_a_hand_is_eased_out_of_the_belly():
    clip = posed(t_pose(40), left_shoulder=(0, 0, -1.3), left_elbow=(0, -1.5, 0))
    way = np.sin(np.linspace(0, np.pi, 40))[:, None] ** 2
    wrist = clip.joints[:, JOINT["left_wrist"]]
    clip = ik.reach(clip, "left_wrist", wrist + way * ((0.02, 1.1, 0.03) - wrist))
    result = clean(clip)
    assert np.abs(trunk_overlap(clip, "left_wrist")).max() > 0.05
    assert np.abs(trunk_overlap(result, "left_wrist")).max() < 0.006
    assert np.hypot(*result.joints[20, JOINT["left_wrist"], ::2]) > 0.095
    assert np.abs(np.diff(result.joints, 2, axis=0)).max() < 0.02


def test_hands_lie_on_the_floor_when_crawling():
    clip = posed(
        t_pose(),
        pelvis=(1.5, 0, 0),
        **{f"{side}_hip": (-1.5, 0, 0) for side in ("left", "right")},
        **{f"{side}_knee": (1.8, 0, 0) for side in ("left", "right")},
        left_shoulder=(0, -1.5, 0),
        right_shoulder=(0, 1.5, 0),
    ).moved(shift=(0, -0.53, 0))
    result, wrist = clean(clip), JOINT["left_wrist"]
    fingers = result.joints[:, wrist] + result.world_rotations[:, wrist] @ TIPS["left_wrist"]
    assert clip.joints[0, wrist, 1] < 0
    assert_allclose(fingers[:, 1], 0.015, atol=0.015)
    assert_allclose(result.joints[:, wrist, 1], 0.025, atol=0.005)


@pytest.mark.parametrize(
    ("height", "rests"), [(0.2, True), (0.6, False)], ids=["lying", "swimming"]
)
@pytest.mark.parametrize("side", [1, -1], ids=["face down", "face up"])
def test_a_body_that_hovers_just_over_the_floor_is_laid_on_it(height, rests, side):
    clip = posed(t_pose(), pelvis=(side * np.pi / 2, 0, 0))
    clip = clip.moved(shift=(0, height - clip.root[0, 1], 0))
    heights = clean(clip).joints[..., 1]
    assert heights.min() > 0
    trunk = heights[:, [JOINT["pelvis"], JOINT["spine3"]]]
    assert_allclose(trunk, 0.11 if rests else height, atol=0.03)


def test_cleaning_straightens_a_slightly_bent_stride():
    clip = upright_walk(extra_bend=10)
    assert np.percentile(knee_bends(clean(clip)), 10) < np.percentile(knee_bends(clip), 10) - 1.5
