"""Fingers are found by shape, posed from curls and read back, without Blender."""

from dataclasses import replace

import numpy as np
import pytest
from built_rigs import Recipe, build, describe_hand, recipes
from finger_angles import assert_fist, assert_flat, finger_angles
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from bad_core.motion.hands import SHAPES
from bad_core.motion.skeleton import JOINT, to_world
from bad_core.retarget import transforms
from bad_core.retarget.capture import Capture
from bad_core.retarget.figure import Figure


@st.composite
def handed_recipes(draw):
    recipe = replace(
        draw(recipes),
        fingers=draw(st.integers(1, 4)),
        finger_bones=draw(st.integers(2, 3)),
        metacarpals=draw(st.booleans()),
        finger_curl=draw(st.sampled_from([0, 15, 40])),
        hand_roll=draw(st.sampled_from([0, -90, 45, 180])),
    )
    # Nothing shows how a last bone is curled if it has neither an end nor a direction.
    return replace(
        recipe, end_bones=recipe.end_bones or (recipe.stray_axes and recipe.finger_curl > 0)
    )


def figure_of(recipe):
    rig, truth = build(recipe)
    return Figure.of(rig, {slot: name for slot, name in truth.items() if slot in JOINT})


def play(figure, curls):
    """(frames, bones, 4, 4) poses of the rig with both hands at (frames, 5, 3) curls."""
    rig = figure.rig
    above = np.array([np.eye(4) if parent < 0 else rig.rest[parent] for parent in rig.parents])
    local = np.tile(np.linalg.inv(above) @ rig.rest, (len(curls), 1, 1, 1))
    for hand in figure.hands.values():
        local[:, hand.bones] = local[:, hand.bones] @ transforms.compose(hand.pose(curls))
    return np.array([to_world(frame, rig.parents) for frame in local])


def finger_points(rig, pose, digits):
    for names, tip in digits:
        bones = [rig.index[name] for name in names]
        tip = transforms.apply(pose[bones[-1]] @ np.linalg.inv(rig.rest[bones[-1]]), tip)
        yield np.array([*pose[bones, :3, 3], tip])


@settings(max_examples=80, derandomize=True, deadline=None, phases=[Phase.generate])
@given(handed_recipes())
def test_any_hand_closes_opens_and_reads_back(recipe):
    figure = figure_of(recipe)
    curls = np.array([SHAPES["fist"], SHAPES["open"], SHAPES["point"]])
    world = play(figure, curls)
    for side, name in enumerate(("left", "right")):
        axes, digits = describe_hand(recipe, name)
        fist, flat, point = (list(finger_points(figure.rig, pose, digits)) for pose in world)
        assert_fist(fist, axes)
        assert_flat(flat, axes)
        straight = [finger_angles(points, axes)[0].max() < 15 for points in point[1:]]
        assert straight == [recipe.fingers > 1] + [False] * (recipe.fingers - 1)
        hand = figure.hands[side]
        places = [finger.place for finger in hand.fingers]
        assert np.abs(hand.read(world) - curls)[:, places, : recipe.finger_bones].max() < 1e-6


@pytest.mark.parametrize("end_bones", [False, True])
def test_a_hand_without_fingers_has_none(end_bones):
    assert figure_of(Recipe(end_bones=end_bones)).hands == {}


def test_a_capture_has_hands_only_if_its_fingers_were_animated():
    figure = figure_of(Recipe(fingers=4, naming=None, unit=0.01))
    curls = np.linspace(SHAPES["open"], SHAPES["fist"], 6)
    world = play(figure, curls)
    motion = Capture.of(figure.rig, world, 1).motion(world, 6)
    assert np.abs(motion.hands - curls[:, None]).max() < 1e-3
    still = np.tile(figure.rig.rest, (6, 1, 1, 1))
    assert Capture.of(figure.rig, still, 1).motion(still, 6).hands is None
