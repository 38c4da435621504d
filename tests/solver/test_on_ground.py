"""Generating on a set. Heights come from each set's own formula, not from its triangles."""

from dataclasses import replace

import numpy as np
import pytest
from built_sets import FLOOR, box, joined, slope, stairs
from hypothesis import given, settings
from hypothesis import strategies as st

from bad_core import BadMotionError, Ground, KeyPose, Pin, Seat, Waypoint, bend
from bad_core.errors import BadMotionWarning
from bad_core.motion.skeleton import FEET, JOINT
from bad_core.terrain.routes import find_route
from bad_core.terrain.stepping import replant, restep, step_off

TABLE = box((-0.8, 0.8), (0.7, 0.75), (2, 3))
STEPS = [box((2, 3.2), (0, 0.17 * (n + 1)), (1 + 0.28 * n, 1.28 + 0.28 * n)) for n in range(13)]
HOUSE = joined(FLOOR, *STEPS, box((-2, 3.2), (2.1, 2.21), (4.64, 7)))


def assert_on_ground(motion, height):
    feet = motion.joints[:, FEET]
    above = feet[..., 1] - height(feet[..., 2]) - motion.foot_heights
    speeds = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1) * motion.fps
    assert above.min() > -0.02
    assert np.percentile(above.min(axis=1), 95) < 0.02
    assert speeds.min(axis=1).mean() < 0.02


@pytest.fixture(scope="module")
def climb(generator):
    ground, height = stairs(0.17)
    return generator.generate("walks up the stairs", 7, ground=ground), ground, height


@pytest.mark.parametrize(
    ("build", "size"), [(slope, 20), (slope, -20), (stairs, 0.12), (stairs, 0.2), (stairs, -0.2)]
)
def test_a_walk_keeps_its_feet_on_the_ground_and_its_pelvis_smooth(generator, build, size):
    ground, height = build(size)
    motion = generator.generate("walk", 6, seed=1, ground=ground)
    assert abs(height(motion.root[-1, 2])) > 0.4
    assert_on_ground(motion, height)
    assert np.abs(np.diff(motion.root[:, 1], 2)).max() * motion.fps**2 < 12


def test_a_walk_takes_a_step_to_each_tread(climb):
    motion, _, height = climb
    balls = motion.joints[:, FEET[1::2]]
    still = np.linalg.norm(np.diff(balls, axis=0), axis=-1) < 1e-3
    treads = np.unique((height(balls[1:][still][:, 2]) / 0.17).round())
    assert len(treads) > 5
    assert (np.diff(treads) == 1).all()


def test_feet_tilt_to_a_slope_and_so_does_a_body_that_lies_on_it(generator):
    ground, height = slope(20, start=-4, length=8)
    ups = generator.generate("stand still", 2, ground=ground).world_rotations[:, FEET[::2], :, 1]
    assert np.degrees(np.median(np.arctan2(-ups[..., 2], ups[..., 1]))) == pytest.approx(20, abs=4)
    joints = generator.generate("lie on the back", 3, ground=ground).joints
    assert (joints[..., 1] - height(joints[..., 2])).min() > -0.04


def test_an_edit_on_stairs_keeps_the_rest_and_joins_it(generator, climb):
    motion, ground, height = climb
    edited = generator.inpaint(motion, 50, 85, "walk", seed=3, ground=ground)
    kept = np.r_[:50, 85 : len(motion)]
    assert np.array_equal(edited.joints[kept], motion.joints[kept])
    assert not np.allclose(edited.joints, motion.joints, atol=0.01)
    assert_on_ground(edited, height)
    jolts = [np.abs(np.diff(clip.root, 2, axis=0)).max() for clip in (edited, motion)]
    assert jolts[0] < 3 * jolts[1]


def test_a_climb_taken_off_its_stairs_is_a_level_walk(climb):
    motion, ground, _ = climb
    level = step_off(motion, ground)
    assert np.ptp(level.root[:, 1]) < 0.2
    assert_on_ground(level, np.zeros_like)


def test_constraints_on_the_stairs_are_met(generator, climb):
    motion, ground, _ = climb
    hand = motion.joints[45, JOINT["left_wrist"]]
    given = [KeyPose(70, motion, 70), Pin("left_wrist", 45, 46, hand), Waypoint(129, 0.5, 4.5)]
    made = generator.generate("walk", 6.5, seed=2, ground=ground, constraints=given)
    assert made.joints[70] == pytest.approx(motion.joints[70], abs=1e-6)
    assert made.joints[45, JOINT["left_wrist"]] == pytest.approx(hand, abs=0.02)
    assert made.root[-1] == pytest.approx((0.5, 1.7 + 0.9, 4.5), abs=0.1)
    assert made.root[-1, ::2] == pytest.approx((0.5, 4.5), abs=1e-3)


def test_the_way_to_a_seat_on_a_platform_goes_round_the_table(generator):
    platform, chair = box((-4, 4), (0, 0.15), (1, 7)), box((-0.25, 0.25), (0.15, 0.6), (5, 5.5))
    ground, seat = joined(FLOOR, platform, TABLE, chair), Seat(180, 200, (0, 0.6, 5.25), np.pi)
    motion = generator.sequence([("walk", 7), ("sit down", 3)], ground=ground, constraints=[seat])
    x, y, z = motion.root.T
    assert not ((np.abs(x) < 0.95) & (np.abs(z - 2.5) < 0.65)).any()
    assert (y[180:] > 0.6).all() and (y[180:] < 0.8).all()
    assert motion.joints[180:, FEET[1::2], 1] == pytest.approx(0.17, abs=0.03)


@pytest.mark.parametrize(("height", "by_stairs"), [(None, False), (0, False), (2.21, True)])
def test_a_waypoints_height_picks_its_floor(height, by_stairs):
    line = find_route(HOUSE, np.zeros(3), np.array([0.0, 6.0]), height)
    beside_steps = line[(line[:, 1] > 1.3) & (line[:, 1] < 4.5), 0]
    assert bool(len(beside_steps)) == by_stairs
    assert ((beside_steps > 2.1) & (beside_steps < 3.1)).all()


@settings(max_examples=5, deadline=None)
@given(st.floats(-1, 1), st.floats(0.3, 2), st.floats(0.01, 1), st.floats(0.45, 2.5))
def test_a_route_keeps_clear_of_any_box(x, half_width, depth, top):
    ground = joined(FLOOR, box((x - half_width, x + half_width), (0, top), (2, 2 + depth)))
    line = find_route(ground, np.zeros(3), np.array([0.0, 5.0]), None)
    points = np.linspace(line[:-1], line[1:], 60).reshape(-1, 2)
    outside = np.abs(points - (x, 2 + depth / 2)) - (half_width, depth / 2)
    assert outside.max(axis=1).min() > 0.15


def test_a_bridge_is_not_the_ground(generator):
    ground = joined(FLOOR, box((-5, 5), (2, 2.2), (-1, 3)))
    assert_on_ground(generator.generate("walk", 4, ground=ground), np.zeros_like)


@pytest.mark.parametrize(
    ("ground", "words"),
    [
        (slope(55)[0], "too steep"),
        (joined(FLOOR, box((-9, 9), (0, 3), (1.5, 1.51))), "too high"),
        (stairs(-1.0, count=1)[0], "too deep"),
    ],
)
def test_what_cannot_be_walked_is_named(generator, ground, words):
    with pytest.raises(BadMotionError, match=words):
        generator.generate("walk", 4, ground=ground)


def test_a_waypoint_that_is_shut_off_is_named(generator):
    shut = joined(FLOOR, box((-2, 2), (0, 3), (2, 6)))
    with pytest.raises(BadMotionError, match="no way to walk to the waypoint at frame 79"):
        generator.generate("walk", 4, ground=shut, constraints=[Waypoint(79, 0, 4)])


def test_a_ground_that_is_elsewhere_gets_a_warning(generator):
    with pytest.warns(BadMotionWarning, match="No part of the ground"):
        motion = generator.generate("walk", 2, ground=joined(box((50, 51), (0, 1), (0, 1))))
    assert_on_ground(motion, np.zeros_like)


@pytest.mark.parametrize(
    ("vertices", "triangles", "words"),
    [
        (np.eye(3), [], "at least one"),
        (np.eye(3), [(0, 1, 2, 0)], r"\(m, 3\)"),
        (np.eye(3), [(0, 1, 3)], "from 0 to 2"),
        (np.eye(3), [(0, 1, 1.5)], "whole numbers"),
        (np.eye(3) * np.nan, [(0, 1, 2)], "NaN"),
        ("floor", [(0, 1, 2)], "must be numbers"),
        (np.eye(3), np.broadcast_to((0, 1, 2), (2_000_001, 3)), "limit"),
    ],
)
def test_a_bad_ground_is_refused(vertices, triangles, words):
    with pytest.raises(BadMotionError, match=words):
        Ground(vertices, triangles)


@pytest.mark.parametrize("shift", [(0.3, 0), (0, 0.3)])
def test_a_climb_that_is_bent_is_the_same_climb_and_stays_on_its_treads(generator, climb, shift):
    motion, ground, height = climb
    mark = Waypoint(70, *(motion.root[70, ::2] + shift))
    bent = bend(motion, [mark], 1, ground=ground)
    assert np.allclose(bent.root[70, ::2], (mark.x, mark.z), atol=0.02)
    assert_on_ground(bent, height)
    poses = [clip.joints - clip.root[:, None] for clip in (bent, motion)]
    assert np.linalg.norm(poses[0] - poses[1], axis=-1).mean() < 0.04
    (again,) = generator.inpaint_many(
        motion, 1, len(motion), seeds=[0], constraints=[mark], ground=ground, take=motion
    )
    assert np.allclose(again.joints, bent.joints)


def test_a_bent_take_still_goes_round_the_table_or_is_refused(generator):
    ground = joined(FLOOR, TABLE)
    take = generator.generate("walk", 6, ground=ground, constraints=[Waypoint(119, 0, 6)])
    side = np.sign(take.root[np.abs(take.root[:, 2] - 2.5).argmin(), 0])
    x, _, z = bend(take, [Waypoint(119, -side, 6)], 1, ground=ground).root.T
    assert np.abs(x[(z > 2) & (z < 3)]).min() > 0.9
    with pytest.raises(BadMotionError, match="walks into something"):
        bend(take, [Waypoint(55, 0, 2.5), Waypoint(119, 0, 6)], 1, ground=ground)


def test_a_seated_figure_with_short_shins_is_not_pulled_down_to_its_feet(generator):
    ground = joined(FLOOR)
    seated = generator.generate("talks", 1, constraints=[Seat(0, 20, (0, 0.4, 0), 0.0)])
    offsets = seated.offsets.copy()
    offsets[FEET[::2]] *= 0.88
    short = replace(seated, offsets=offsets)
    planted = replant(short, seated, ground, seated.foot_heights, np.zeros(20, dtype=bool))
    assert np.abs(planted.root - seated.root).max() < 0.015


def test_toes_that_touch_the_risers_do_not_lift_a_climb_that_is_bent(climb):
    """A take that was read from a rig has that rig's feet, which may be longer than ours."""
    motion, ground, _ = climb
    take = motion.moved(shift=(0, 0, 0.02))
    again = restep(take, take, ground, np.zeros(len(take)), np.zeros(len(take), dtype=bool))
    assert np.abs(again.joints - take.joints)[..., 1].max() < 0.17 / 2
