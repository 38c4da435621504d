"""Absurd requests and impossible constraints get a message that names the cause."""

import numpy as np
import pytest

from bad_core import BadMotionError, KeyPose, Motion, Path, Pin, Waypoint
from bad_core.motion.blending import concatenate


def standing(frames=80, x=0.0, z=0.0, heading=0.0):
    rotations = np.tile(np.eye(3), (frames, 22, 1, 1))
    return Motion(np.tile((0, 0.96, 0), (frames, 1)), rotations).placed(x, z, heading)


HAND = (0.3, 1.2, 0.3)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Waypoint(1.5, 0, 0), "whole number"),
        (lambda: Waypoint(3, float("nan"), 0), "NaN"),
        (lambda: Waypoint(3, "here", 0), "must be numbers"),
        (lambda: KeyPose(3, standing(5), 5), "frames 0 to 4"),
        (lambda: KeyPose(3, "walk.bvh"), "needs a Motion"),
        (lambda: Path([(0, 0), (0, 0)]), "two different"),
        (lambda: Path([(0, 0, 0), (1, 0, 1)]), r"\(x, z\)"),
        (lambda: Pin("nose", 0, 5, HAND), "left_wrist"),
        (lambda: Pin("left_wrist", 5, 5, HAND), "after its start"),
        (lambda: Pin("left_wrist", 0, 5, [HAND] * 4), "each of its 5 frames"),
    ],
)
def test_a_malformed_constraint(make, words):
    with pytest.raises(BadMotionError, match=words):
        make()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda g: g.generate(" "), "prompt is empty"),
        (lambda g: g.generate(None), "must be text"),
        (lambda g: g.generate("walk " * 100, 2), "too long"),
        (lambda g: g.generate("walk", 0), "above 0"),
        (lambda g: g.generate("walk", float("nan")), "above 0"),
        (lambda g: g.generate("walk", 1e9), "up to 1800"),
        (lambda g: g.generate("walk", 1000, fps=240), "in parts"),
        (lambda g: g.generate("walk", 0.001), "less than one frame"),
        (lambda g: g.generate("walk", 2, fps=0), "frame rate"),
        (lambda g: g.generate("walk", 2, -1), "seed"),
        (lambda g: g.generate("walk", 2, sampler="best"), "cbs or oaas"),
        (lambda g: g.generate("walk", 0.1, loop=True), "loop needs"),
        (lambda g: g.generate("walk", 2, constraints=["left"]), "not a constraint"),
        (lambda g: g.generate_many("walk"), "as a list"),
        (lambda g: g.generate_many(["walk", "run"], 2, [1]), "2 prompts"),
        (lambda g: g.generate_many(["walk"] * 1000, 1000), "Ask for fewer"),
        (lambda g: g.sequence([]), "0 steps"),
        (lambda g: g.sequence(["walk", "run"]), r"\(prompt, seconds\)"),
        (lambda g: g.inpaint(standing(), 50, 20), "after the start"),
        (lambda g: g.inpaint(standing(), 50, 81), "80 frames"),
        (lambda g: g.inpaint(standing(), 5, 20, joints=["tail"]), "upper_body"),
        (lambda g: g.inpaint(standing(), 5, 20, joints=[]), "nothing to redo"),
        (lambda g: g.outpaint(standing(), 0, 80), "nothing is left"),
    ],
)
def test_an_absurd_request(generator, call, words):
    with pytest.raises(BadMotionError, match=words):
        call(generator)


@pytest.mark.parametrize(
    "constraints",
    [
        [Waypoint(80, 0, 1)],
        [Waypoint(20, 0, 30)],
        [Waypoint(40, 0, 1), Waypoint(40, 1, 1, name="the door")],
        [Waypoint(40, 0, 1), Waypoint(42, 3, 1)],
        [Waypoint(40, 0, 1), KeyPose(40, standing(z=2))],
        [Waypoint(40, 0, 0, heading=2), KeyPose(40, standing())],
        [KeyPose(40, standing()), KeyPose(40, standing(heading=1), name="the other pose")],
        [Path([(0, 0), (0, 90)])],
        [Path([(0, 0), (0, 4)]), Waypoint(40, 2, 2)],
        [Path([(0, 0), (0, 4)]), Waypoint(20, 0, 2.5), Waypoint(50, 0, 1.5)],
        [Path([(0, 0), (0, 2)], 0, 50), Path([(0, 2), (0, 4)], 40, 80)],
        [Pin("left_wrist", 20, 30, (0, 5, 0))],
        [Pin("left_foot", 20, 30, (0, -1, 0))],
        [Pin("left_wrist", 20, 30, (0, 1, 40))],
        [Pin("left_wrist", 20, 30, HAND), Pin("left_wrist", 25, 40, (0.3, 1.4, 0.3))],
        [Pin("left_wrist", 20, 30, HAND), Pin("right_wrist", 25, 40, (-3, 1, 0))],
        [Pin("left_wrist", 20, 60, HAND), Waypoint(40, 0, 2.5)],
        [Pin("left_wrist", 20, 60, HAND), KeyPose(40, standing())],
    ],
    ids=lambda constraints: " + ".join(map(str, constraints)),
)
def test_impossible_constraints_are_named(generator, constraints):
    with pytest.raises(BadMotionError) as refusal:
        generator.generate("a person walks", 4, constraints=constraints)
    for constraint in constraints:
        assert str(constraint) in str(refusal.value)


def test_a_gap_too_short_for_its_distance(generator):
    apart = concatenate([standing(40), standing(40, z=6)])
    with pytest.raises(BadMotionError, match=r"6\.0 m, and 1\.05 seconds are too short"):
        generator.inpaint(apart, 30, 50)


def test_constraints_on_what_is_kept(generator):
    for constraint, joints in (
        (Waypoint(10, 0, 0), None),
        (Waypoint(30, 0, 0.5), "upper_body"),
        (Waypoint(30, 0, 0, heading=1), "upper_body"),
        (Path([(0, -1), (0, 1)]), "upper_body"),
        (Pin("left_foot", 30, 35, HAND), "upper_body"),
        (Pin("left_wrist", 30, 35, HAND), "lower_body"),
    ):
        with pytest.raises(BadMotionError, match=str(constraint)):
            generator.inpaint(standing(), 20, 60, constraints=[constraint], joints=joints)
