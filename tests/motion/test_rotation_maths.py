from itertools import permutations

import numpy as np
import pytest
from built_clips import angles_between
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from bad_core.motion import rotations as rot

ORDERS = ["".join(order) for order in permutations("XYZ")]
# Right angles are where conversions break: gimbal lock and half turns.
angle = st.floats(-7, 7) | st.sampled_from([0, np.pi / 2, -np.pi / 2, np.pi])
triples = arrays(float, (6, 3), elements=angle)
turns = st.builds(rot.from_euler, triples, st.sampled_from(ORDERS))


def test_turns_are_right_handed_and_listed_as_in_bvh():
    assert_allclose(rot.yaw(np.pi / 2) @ (0, 0, 1), (1, 0, 0), atol=1e-12)
    z_then_x = rot.from_euler(np.radians([90, 90, 0]), "ZXY")
    assert_allclose(z_then_x @ (0, 0, 1), (1, 0, 0), atol=1e-12)
    assert_allclose(rot.to_quaternion(rot.about_axis(0, 1.0)), (np.cos(0.5), np.sin(0.5), 0, 0))


@pytest.mark.parametrize("order", ORDERS)
@given(turns)
def test_euler_round_trip(order, matrices):
    assert_allclose(rot.from_euler(rot.to_euler(matrices, order), order), matrices, atol=1e-7)


@given(turns)
def test_other_round_trips(matrices):
    assert_allclose(rot.from_quaternion(rot.to_quaternion(matrices)), matrices, atol=1e-9)
    assert_allclose(rot.from_rotation_vector(rot.to_rotation_vector(matrices)), matrices, atol=1e-9)
    assert_allclose(rot.from_6d(rot.to_6d(matrices)), matrices, atol=1e-9)


@given(turns, st.sampled_from([-1, 1, None]))
def test_between_is_the_shortest_turn(matrices, sign):
    source = matrices[:, 0]
    target = source[::-1] if sign is None else sign * source
    turn = rot.between(3 * source, target)
    assert_allclose(rot.rotate(turn, source), target, atol=1e-4)
    apart = np.arccos(np.clip((source * target).sum(axis=-1), -1, 1))
    assert_allclose(angles_between(np.eye(3), turn), apart, atol=1e-4)


@given(turns, turns, st.floats(0, 1))
def test_slerp_covers_its_share_of_the_way(start, end, share):
    middle, whole = rot.slerp(start, end, share), angles_between(start, end)
    assert_allclose(angles_between(start, middle), share * whole, atol=1e-7)
    assert_allclose(angles_between(middle, end), (1 - share) * whole, atol=1e-7)


@given(turns)
def test_continuous_changes_only_signs(matrices):
    quaternions = rot.continuous(rot.to_quaternion(matrices))
    assert ((quaternions[1:] * quaternions[:-1]).sum(axis=-1) >= -1e-12).all()
    assert_allclose(rot.from_quaternion(quaternions), matrices, atol=1e-9)
