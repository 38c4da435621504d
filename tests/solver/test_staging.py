"""Seats, postures that carry on, holds, looks, layers, and bending a take."""

import os
from dataclasses import replace

import numpy as np
import pytest

from bad_core import (
    BadMotionError,
    Block,
    KeyPose,
    LookAt,
    Pin,
    Request,
    Seat,
    Waypoint,
    bend,
    move_hips,
)
from bad_core.evaluation.measures import foot_skate, miss
from bad_core.motion.skeleton import FEET, JOINT

WALK, SIT = "a person walks forward", "a person sits down on a chair"
SEEDS = range(10 if os.environ.get("BAD_SWEEP") else 1)
HEAD = JOINT["head"]


@pytest.fixture(scope="module")
def walk(generator):
    return generator.generate(WALK, 5, seed=1)


@pytest.fixture(scope="module")
def idle(generator):
    return generator.generate("a person stands still", 4)


@pytest.fixture(scope="module")
def seated(generator):
    return generator.generate("a person sits still on a chair", 2)


def faces(motion, points):
    """Degrees between where the face points and the way to the points."""
    way = points - motion.joints[:, HEAD] - (0, 0.09, 0)
    cosine = (way * motion.world_rotations[:, HEAD, :, 2]).sum(axis=1) / np.linalg.norm(way, axis=1)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


@pytest.mark.parametrize("seed", SEEDS)
def test_he_walks_to_a_seat_stays_on_it_and_gets_up_when_told(generator, seed):
    height, heading = (0.75, 0.35, 0.45, 0.55, 0.65)[seed % 5], 2.5 + seed
    seat = Seat(110, 115, (0.5, height, 2.5), heading)
    steps = [(WALK, 6), ("drinks", 2), ("looks around", 1), ("claps", 1), ("stands up", 3)]
    made = generator.sequence(steps, seed, constraints=[seat])
    hips = made.joints[110:200, [JOINT["left_hip"], JOINT["right_hip"]]].mean(axis=1)
    assert np.linalg.norm(np.ptp(hips, axis=0)) < 0.03
    assert np.linalg.norm(hips[0, ::2] - (0.5, 2.5)) < 0.08
    assert 0.04 < hips[0, 1] - height < 0.12
    knees = made.joints[150, [JOINT["left_knee"], JOINT["right_knee"]]].mean(axis=0) - hips[0]
    assert knees[::2] @ (np.sin(heading), np.cos(heading)) > 0.3
    assert made.joints[120:160, 20:22, 1].max() > made.joints[140, JOINT["spine3"], 1]
    assert np.allclose(made.root[0, ::2], 0, atol=0.01)
    assert made.root[-1, 1] > 0.85 and 0 < made.joints[-1, FEET, 1].min() < 0.04
    assert made.joints[..., 1].min() > -0.01 and foot_skate(made) < 3


def test_a_seat_is_moved_with_its_take(generator):
    made = generator.generate("talks", 1, constraints=[Seat(0, 20, (1, 0.45, 1), 1.0)])
    moved = bend(made, [Seat(0, 20, (1.3, 0.6, 1), 1.0)])
    assert np.allclose(moved.root - made.root, (0.3, 0.15, 0), atol=0.02)


@pytest.mark.parametrize("posture", ["kneels down", "lies on the back"])
def test_a_posture_lasts_through_a_block_that_asks_for_no_other(generator, posture):
    made = generator.sequence([(posture, 3), ("waves", 2)])
    assert made.root[60:, 1].max() < 0.65
    assert np.ptp(made.root[65:], axis=0).max() < 0.03
    assert np.ptp(made.joints[60:, 20:22], axis=0).max() > 0.1


def test_an_extension_keeps_its_source_seated_until_it_is_told_to_walk(generator, seated):
    made = generator.extend(seated, [("claps", 1), (WALK, 4)])
    assert np.array_equal(made.rotations[:40], seated.rotations)
    assert np.abs(made.root[40:60] - seated.root[-1]).max() < 0.03
    assert np.linalg.norm(made.root[-1] - seated.root[-1]) > 1
    assert np.abs(np.diff(made.root[:, 1])).max() * made.fps < 1.8


def test_what_follows_getting_up_in_one_prompt_is_done_standing(generator, seated):
    made = generator.extend(seated, "stands up and walks away", 5)
    assert made.root[80:, 1].min() > 0.8
    assert np.linalg.norm(made.root[-1] - seated.root[-1]) > 1.5


def test_what_follows_sitting_down_in_one_prompt_is_done_on_the_seat(generator):
    seat = Seat(0, 60, (0, 0.45, 0), 0.0)
    both, one = (
        generator.generate(prompt, 3, constraints=[seat])
        for prompt in ("sits down and drinks", "drinks")
    )
    assert np.allclose(both.joints[20:], one.joints[20:], atol=0.01)


def test_a_sitting_down_that_is_redone_ends_in_the_pose_that_is_kept(generator):
    seat = Seat(60, 63, (0, 0.45, 0.6), 3.0)
    source = generator.generate("talks", 4, constraints=[seat])
    made = generator.inpaint(source, 5, 63, "sits down", seed=1, constraints=[seat])
    assert np.allclose(made.joints[59], source.joints[63], atol=0.001)


def test_a_place_that_he_could_only_glide_to_is_refused(generator, seated):
    door = Waypoint(59, 2, 0, name="the door")
    with pytest.raises(BadMotionError, match="no time to walk to the door"):
        generator.generate("a person sits still on a chair", 3, constraints=[door])
    with pytest.raises(BadMotionError, match=r'no time to walk to the door.*"claps"'):
        generator.extend(seated, "claps", 1, constraints=[door])


@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ([Seat(10, 40, (0, 0.45, 2))], "turning and sitting down alone"),
        ([Seat(70, 80, (0, 0.45, 30))], "too short to get there"),
        ([Seat(70, 80, (0, 1.6, 1))], "1.60 m over the floor"),
        ([Seat(0, 40, (0, 0.45, 0)), Seat(30, 80, (1, 0.45, 0))], "overlap"),
        ([LookAt(70, 90, (0, 1, 1))], "outside"),
    ],
)
def test_seats_and_looks_that_cannot_be_are_refused(generator, constraints, words):
    with pytest.raises(BadMotionError, match=words):
        generator.generate(WALK, 4, constraints=constraints)


def test_the_same_key_pose_twice_is_a_hold_unless_the_prompt_lies_between(generator, idle, seated):
    keys = [KeyPose(frame, seated) for frame in (30, 50)]
    held = generator.inpaint(idle, 5, 75, constraints=keys)
    assert np.abs(held.joints[30:51] - seated.joints[0]).max() < 1e-6
    ends = [KeyPose(frame, idle) for frame in (0, 59)]
    waving = generator.generate("a person waves", 3, constraints=ends)
    assert np.ptp(waving.joints[:, 20:22, 1], axis=0).max() > 0.3


def test_the_head_follows_a_moving_point_and_a_pin_holds_another(generator):
    points = np.linspace((-1.5, 1.2, 2), (1.5, 2.2, 2), 30)
    pin = Pin("right_wrist", 25, 55, np.linspace((-0.2, 1.0, 0.35), (-0.1, 1.2, 0.4), 30))
    made = generator.generate("stands still", 4, constraints=[LookAt(25, 55, points), pin])
    assert faces(made[25:55], points).max() < 4
    assert miss(made, pin) < 0.5


def test_a_look_is_eased_and_stays_within_a_necks_range(idle):
    angles = np.linspace(2, 2 * np.pi - 2, 40)
    behind = np.stack([2 * np.sin(angles), np.full(40, 1.6), 2 * np.cos(angles)], axis=1)
    made = bend(idle, [LookAt(20, 60, behind)])
    face = made.world_rotations[:, HEAD, :, 2]
    turned = np.degrees(np.arctan2(face[:, 0], face[:, 2]) - idle.heading)
    assert 60 < turned.max() < 100 and -100 < turned.min() < -60
    assert np.abs(np.diff(turned)).max() < 25
    assert np.abs(made.joints[:9] - idle.joints[:9]).max() < 0.005


def test_a_layer_changes_its_own_part_and_frames_only(generator, walk):
    layer = Block("a person drinks", 20, 90, part=("upper_body",))
    (made,) = generator.run([Request((Block(WALK, 0, 100, 1),), layers=(layer,))])
    assert np.allclose(made.joints[:, FEET], walk.joints[:, FEET])
    assert np.array_equal(made.rotations[:20], walk.rotations[:20])
    assert made.joints[20:90, 20:22, 1].max() > walk.joints[:, 20:22, 1].max() + 0.25
    with pytest.raises(BadMotionError, match="must stay within their frames"):
        Request((Block(WALK, 0, 50),), layers=(layer,))


def test_an_action_inside_a_walk_is_reached_without_lunges(generator, walk):
    def widest(motion):
        return np.linalg.norm(np.diff(motion.joints[:, FEET[::2], ::2], axis=1), axis=-1).max()

    takes = generator.inpaint_many(walk, 10, 90, "a person bows", seeds=range(2))
    assert np.mean([widest(take) for take in takes]) < 1.4 * widest(walk)


@pytest.mark.parametrize(("shift", "most"), [((0.3, 0), 0.03), ((0, 0.3), 0.03), ((0, 0.9), 0.06)])
def test_a_bent_take_is_the_same_take_over_the_new_mark(generator, walk, shift, most):
    marks = (Waypoint(50, *(walk.root[50, ::2] + shift)), Waypoint(99, *walk.root[99, ::2]))
    request = Request((Block(WALK, 0, 100, 77),), constraints=marks, take=walk)
    for made in (bend(walk, marks), *generator.run([request])):
        assert max(miss(made, mark) for mark in marks) < 0.05
        poses = [clip.joints - clip.root[:, None] for clip in (made, walk)]
        assert np.linalg.norm(poses[0] - poses[1], axis=-1).mean() < most
        assert foot_skate(made) < 2 and np.array_equal(made.hands, walk.hands)
    with pytest.raises(BadMotionError, match="100 frames"):
        replace(request, take=walk[:50])


def test_dragged_hips_go_there_and_the_kept_frames_stay(walk):
    place = walk.root[50] + (0.1, -0.15, 0)
    made = bend(walk, [move_hips(walk, 50, place)], 20, 80)
    assert np.allclose(made.root[50], place)
    assert made.joints[:, FEET, 1].min() > 0
    assert np.array_equal(made.rotations[80:], walk.rotations[80:])
