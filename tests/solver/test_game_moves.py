"""Gaits, one-off moves and mirrors. BAD_SEEDS=10 tries more seeds."""

import os
from functools import cache

import numpy as np
import pytest

from bad_core import BadMotionError, Motion
from bad_core.cli import main
from bad_core.evaluation.checks import CHECKS
from bad_core.evaluation.measures import foot_skate, loop_ratio
from bad_core.motion import rotations as rot
from bad_core.motion.facts import describe_clip
from bad_core.motion.skeleton import FEET, FOOT_HEIGHTS, JOINT
from bad_core.motion.travel import remove_travel

SEEDS = range(int(os.environ.get("BAD_SEEDS", 1)))
FPS = 30


@pytest.fixture(scope="module")
def gait(generator):
    @cache
    def gait(prompt, speed, direction=0, seed=0, mirror=False):
        options = {"speed": speed, "direction": direction, "mirror": mirror}
        return generator.generate(prompt, seed=seed, loop=True, fps=FPS, **options)

    return gait


def foot_heights(motion):
    return (motion.joints[:, FEET, 1] - FOOT_HEIGHTS).reshape(-1, 2, 2).min(axis=2)


def velocity_of(motion):
    return (motion.root[-1] - motion.root[0])[::2] * motion.fps / (len(motion) - 1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("prompt", "speed", "direction"),
    [("walk", 1.4, 0), ("run", 3.2, 0), ("walk", 1, 90), ("walk", 1, 180), ("run", 2.6, -135)],
)
def test_a_gait_is_one_stride_at_its_speed_from_the_left_foot(gait, prompt, speed, direction, seed):
    loop, angle = gait(prompt, speed, direction, seed), np.radians(direction)
    assert velocity_of(loop) == pytest.approx([speed * np.sin(angle), speed * np.cos(angle)])
    assert np.allclose(loop.rotations[-1], loop.rotations[0], atol=1e-6)
    assert loop_ratio(loop) < 2
    assert foot_skate(loop) < (2 if prompt == "walk" else 5)
    down = foot_heights(loop)[:-1] < 0.01
    lands = down & ~np.roll(down, 1, axis=0)
    assert lands[0, 0] and lands.sum(axis=0).tolist() == [1, 1]
    face = loop.world_rotations[:, JOINT["head"], :, 2].mean(axis=0)
    assert face[2] > abs(face[0])
    footfalls = describe_clip(loop, loop=True).footfalls
    assert footfalls["left"] == [0]
    assert footfalls["right"] == pytest.approx([lands[:, 1].argmax() / FPS], abs=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_feet_stay_planted_halfway_between_a_walk_and_a_run(gait, seed):
    loops = gait("walk", 1.4, 0, seed), gait("run", 3.2, 0, seed)
    fps = 48 / np.mean([(len(loop) - 1) / FPS for loop in loops])
    walk, run = (loop.sampled(np.linspace(0, len(loop) - 1, 49), fps) for loop in loops)
    blend = Motion((walk.root + run.root) / 2, rot.slerp(walk.rotations, run.rotations, 0.5), fps)
    planted = np.maximum(foot_heights(walk), foot_heights(run)) < 0.004
    planted = planted[1:] & planted[:-1]
    slides = rot.length(np.diff(blend.joints[:, FEET][..., ::2], axis=0)) * fps
    assert planted.mean() > 0.1
    assert slides.reshape(-1, 2, 2).min(axis=2)[planted].mean() < 0.05


def test_a_mirrored_gait_goes_the_other_way_and_still_starts_on_the_left(gait):
    left, right = gait("walk", 1, 90, 0), gait("walk", 1, 90, 0, True)
    assert velocity_of(right) == pytest.approx([-1, 0])
    assert len(right) == len(left)
    assert foot_heights(right)[0, 0] < 0.01 < foot_heights(right)[-2, 0]


def test_in_place_takes_out_an_even_travel_and_nothing_else(gait):
    loop = gait("run", 3.2, 0, 0)
    still = remove_travel(loop, loop=True)
    assert np.allclose(np.diff(loop.root - still.root, axis=0), (0, 0, 3.2 / FPS))
    assert np.ptp(still.root[:, 2]) < 0.1


def test_a_loop_of_a_set_length_keeps_it(generator):
    loop = generator.generate("walk", 3, loop=True, speed=1.2, fps=24)
    assert len(loop) == 72
    assert velocity_of(loop) == pytest.approx([0, 1.2])


def test_a_speed_is_for_the_prompts_that_take_steps(generator):
    motion = generator.sequence([("wave hello", 2), ("walk", 4)], speed=1.5, direction=180)
    assert len(motion) == 120
    assert np.linalg.norm(velocity_of(motion[:40])) < 0.3
    assert np.linalg.norm(velocity_of(motion[60:])) == pytest.approx(1.5, rel=0.04)
    assert motion.root[-1, 2] < -3


def test_what_takes_no_steps_has_no_speed(generator):
    with pytest.raises(BadMotionError, match="does not travel"):
        generator.generate("sit still on a chair", 2, speed=2)


@pytest.mark.parametrize("seed", SEEDS)
def test_one_off_moves_share_an_idle_pose_and_a_death_is_held(generator, seed):
    jump, bow, death = (
        generator.generate(prompt, seed=seed, once=True, mirror=prompt == "take a bow")
        for prompt in ("jump", "take a bow", "fall forward and die")
    )
    assert CHECKS["jump"].passes(jump) and CHECKS["bow"].passes(bow)
    for pose in (jump[-1:], bow[:1], bow[-1:], death[:1]):
        assert np.abs(pose.placed().joints - jump.joints[0]).max() < 0.01
        assert np.allclose(pose.hands, jump.hands[0])
    assert foot_skate(bow) < 2
    assert death.joints[-1, JOINT["head"], 1] < 0.6
    assert np.abs(death.joints[-1] - death.joints[-2]).max() < 0.001


def test_the_command_takes_the_same_options(gait, tmp_path):
    path = tmp_path / "strafe.npz"
    words = ["--loop", "--speed", "1", "--direction", "left", "--mirror", "--fps", str(FPS)]
    assert main(["generate", "walk", *words, "--device", "cpu", "-o", str(path)]) == 0
    assert np.allclose(Motion.load(path).joints, gait("walk", 1, 90, 0, True).joints, atol=1e-4)
