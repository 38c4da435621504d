"""Constraints are met, by the model as far as it can and by geometry exactly."""

import copy

import numpy as np
import pytest

from bad_core import Generator, KeyPose, Motion, Path, Pin, Waypoint
from bad_core.evaluation.measures import floor_penetration, foot_skate, is_kept, miss
from bad_core.solver import stages

WALK = "a person walks forward"
EXACT = 0.05  # cm


@pytest.fixture(scope="module")
def walk(generator):
    return generator.generate(WALK, 4, seed=7)


@pytest.fixture(scope="module", params=["hints", "no hints"])
def either(request, generator):
    """The bundled model, and the same steered as the authors' must be."""
    if request.param == "hints":
        return generator
    model = copy.copy(generator.model)
    model.takes_hints = False
    return Generator(model)


def test_all_kinds_at_once(either, walk):
    given = [
        KeyPose(30, walk.placed(0.2, 1.2, 0.3, frame=10), 10),
        Waypoint(79, 1.0, 3.0),
        Pin("right_wrist", 60, 70, (0.5, 1.2, 2.8)),
    ]
    made = either.generate(WALK, 4, constraints=given)
    assert max(miss(made, constraint) for constraint in given) < EXACT
    assert np.linalg.norm(np.diff(made.joints, axis=0), axis=-1).max() < 0.35
    assert floor_penetration(made) < 3


def test_the_model_does_most_of_the_work(either, monkeypatch):
    """Before any geometry, the clip already goes most of the way to a waypoint off to the side."""
    monkeypatch.setattr(stages, "fit_exactly", lambda motion, *_, **__: motion.placed())
    goal = Waypoint(79, -2.5, 1.5)
    steered = either.generate_many([WALK] * 2, 4, constraints=[goal])
    free = either.generate_many([WALK] * 2, 4)
    assert sum(miss(clip, goal) for clip in steered) < sum(miss(clip, goal) for clip in free) / 3


@pytest.mark.parametrize("fps", [20, 30])
def test_a_path_is_walked_facing_the_way(generator, fps):
    angles = np.linspace(0, np.pi, 30)
    path = Path(np.stack([5 + 2 * np.cos(angles), 2 * np.sin(angles)], axis=1))
    made = generator.generate(WALK, 6, constraints=[path], fps=fps)
    assert miss(made, path) < 3.5
    assert np.allclose(made.root[[0, -1], ::2], [(7, 0), (3, 0)])
    way = np.gradient(made.root[:, ::2], axis=0)
    assert np.median(np.cos(np.arctan2(*way.T) - made.heading)) > 0.95
    assert foot_skate(made) < 30


def test_a_waypoint_times_a_path_and_sets_a_heading(generator):
    given = [Path([(0, 0), (0, 4)], 0, 80), Waypoint(30, 0.1, 2), Waypoint(109, 0, 4.2, heading=2)]
    made = generator.generate(WALK, 5.5, constraints=given)
    assert max(miss(made, point) for point in given[1:]) < EXACT
    assert np.cos(made.heading[109] - 2) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "pins",
    [
        [Pin("left_wrist", 0, 60, (0.3, 1.3, 0.4))],
        [Pin("right_wrist", 45, 55, (0.5, 0.3, 1.2))],
        [Pin("left_foot", 30, 50, (0.3, 0.3, 0.8))],
        [Pin("right_wrist", 20, 50, np.linspace((-0.3, 1.1, 0.5), (-0.3, 1.3, 1.5), 30))],
        [Pin("left_wrist", 30, 50, (0.3, 1, 1)), Pin("right_wrist", 35, 60, (-0.3, 1, 1))],
    ],
    ids=["all along", "low", "foot on a step", "moving", "both hands"],
)
def test_pins_are_held(generator, pins):
    made = generator.generate("a person stands", 3, constraints=pins)
    assert max(miss(made, pin) for pin in pins) < EXACT
    assert floor_penetration(made) < 3


def test_constraints_inside_an_edit(generator, walk):
    source = walk.resampled(30)
    hand = source.joints[60, 0] + (0.2, 0.3, 0.2)
    pin = Pin("left_wrist", 57, 63, hand)
    upper = generator.inpaint(source, 30, 90, constraints=[pin], joints="upper_body")
    assert miss(upper, pin) < EXACT
    assert np.array_equal(upper.root, source.root)

    key = KeyPose(61, source.moved(shift=(0.3, 0, 0)), 61)
    whole = generator.inpaint(source, 30, 90, constraints=[key])
    assert miss(whole, key) < EXACT
    assert is_kept(whole, source, 30, 90)


def test_a_key_pose_brings_its_own_skeleton(generator, walk):
    tall = Motion(walk.root * 1.3, walk.rotations, offsets=walk.offsets * 1.3)
    key = KeyPose(30, tall, 35)
    assert miss(generator.generate(WALK, 3, constraints=[key]), key) < EXACT


def test_loops_meet_constraints_too(generator, walk):
    for given in (
        KeyPose(0, walk.placed(frame=20), 20),
        KeyPose(59, walk.placed(0, 3, frame=20), 20),
        Waypoint(59, 0.5, 3),
        Pin("left_wrist", 0, 60, (0.3, 1.3, 0.4)),
    ):
        loop = generator.generate(WALK, 3, constraints=[given], loop=True)
        assert miss(loop, given) < EXACT
        assert np.allclose(loop[:1].placed().joints, loop[-1:].placed().joints, atol=1e-6)


def test_what_the_kept_joints_meet_already_does_not_stop_an_edit(generator, walk):
    given = [
        Waypoint(40, *walk.root[40, ::2] + 0.01, heading=walk.heading[40]),
        Path(walk.root[25:75:5, ::2]),
        Pin("left_foot", 30, 40, walk.joints[30:40, 10]),
    ]
    edit = walk, 20, 70, "a person waves"
    made = generator.inpaint(*edit, joints="upper_body", constraints=given)
    assert np.allclose(made.joints, generator.inpaint(*edit, joints="upper_body").joints)
