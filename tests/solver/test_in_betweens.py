"""Plain in-betweens, and the gap network behind them."""

import shutil

import numpy as np
import pytest
import torch

from bad_core import Generator
from bad_core.errors import BadMotionError
from bad_core.evaluation.measures import foot_skate, joint_error, splined
from bad_core.material.dataset import Clip
from bad_core.model.gaps import GapNetwork
from bad_core.motion.blending import concatenate
from bad_core.paths import MODEL_GAPS, bundled_model
from bad_core.training.gap_stage import GapStage
from bad_core.training.loop import Budget, Run


def between_poses(generator, first, last, frames):
    held = [pose[np.zeros(count, int)] for pose, count in ((first, 30 + frames), (last, 30))]
    return generator.inpaint(concatenate(held), 30, 30 + frames)


@pytest.fixture(scope="module")
def standing(generator):
    return generator.generate("stand still", 2)[10:11].placed()


@pytest.mark.parametrize("fps", [20, 60])
def test_a_gap_in_a_gait_is_a_quarter_nearer_the_truth_than_a_spline(generator, fps):
    errors = []
    for prompt in ("walk forward", "jog", "walk backward", "walk in a circle"):
        clip = generator.generate(prompt, 5).resampled(fps).placed(400, -900, 2.0)
        gap = slice(round(1.7 * fps), round(3.2 * fps))
        fills = generator.inpaint(clip, gap.start, gap.stop), splined(clip, gap.start, gap.stop)
        errors.append([joint_error(fill[gap], clip[gap]) for fill in fills])
    ours, spline = np.mean(errors, axis=0)
    assert ours < 0.75 * spline


@pytest.mark.parametrize("prompt", ["stand still", "sit down on a chair", "lie down"])
def test_a_body_that_is_still_on_both_sides_stays_still(generator, prompt):
    pose = generator.generate(prompt, 5)[-1:]
    assert np.abs(between_poses(generator, pose, pose, 40).joints - pose.joints).max() < 0.04


@pytest.mark.parametrize(("place", "frames"), [((0.5, 2, 0), 55), ((0, 0, 3.1), 40)])
def test_between_two_stands_it_steps_and_turns_at_a_human_pace(generator, standing, place, frames):
    made = between_poses(generator, standing, standing.placed(*place), frames)
    assert foot_skate(made[29 : 31 + frames]) < 8
    assert np.abs(np.diff(made.heading)).max() * made.fps < 7


def test_training_learns_a_gait_and_a_model_uses_its_own_file(generator, tmp_path):
    walk = generator.generate("walk forward", 8)
    torch.manual_seed(0)
    stage = GapStage([Clip("walk", "train", walk, ())], batch=16)

    def loss():
        return stage.loss(0, np.random.default_rng(99)).item()

    untrained = loss()
    Run(stage, tmp_path / "gaps.pt", 0).train(Budget(steps=30), lambda _: None)
    assert loss() < 0.9 * untrained

    folder = shutil.copytree(bundled_model(), tmp_path / "model")
    GapNetwork().save(folder / MODEL_GAPS)
    fills = [own.inpaint(walk, 40, 60) for own in (generator, Generator.load(folder, "cpu"))]
    assert joint_error(*fills) > 0.1
    shutil.copy(folder / "hands.safetensors", folder / MODEL_GAPS)
    with pytest.raises(BadMotionError, match="not this model's gap network"):
        Generator.load(folder, "cpu")
