"""Generated hands: by the prompt, by name, around kept frames and in loops."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from bad_core import BadMotionError, Block, Generator, KeyPose, Motion, Request
from bad_core.cli import main
from bad_core.evaluation.hands import see_shapes, shows
from bad_core.model.folder import load_folder
from bad_core.model.motion_model import MotionModel
from bad_core.motion.hands import SHAPES, hold_shape
from bad_core.paths import bundled_model


def largest_step(motion):
    return np.abs(np.diff(motion.hands, axis=0)).max()


@pytest.fixture(scope="module")
def walk(generator):
    return generator.generate("a person walks forward", 3)


@pytest.fixture(scope="module")
def fists(walk):
    return replace(walk, hands=hold_shape("fist", len(walk)))


@pytest.mark.parametrize(
    ("prompt", "shape"),
    [("throw a jab", "fist"), ("slash with a sword", "grip"), ("walk forward", "relaxed")],
)
def test_the_prompt_shapes_the_hands(generator, prompt, shape):
    takes = generator.generate_many([prompt] * 3, 2)
    assert sum(shows(take, shape) for take in takes) >= 2
    assert max(map(largest_step, takes)) < 0.5


@pytest.mark.parametrize("shape", SHAPES)
def test_the_judge_sees_each_named_shape_and_no_other(shape):
    assert [name for name, seen in see_shapes(hold_shape(shape, 1)).items() if seen.all()] == [
        shape
    ]


def test_named_hands_leave_the_body_as_it_is(generator, walk):
    named = generator.generate("a person walks forward", 3, hands=("point", "grip"))
    bare = generator.generate("a person walks forward", 3, hands="keep")
    assert np.allclose(named.hands, [SHAPES["point"], SHAPES["grip"]])
    assert bare.hands is None
    for other in (named, bare):
        assert np.array_equal(other.joints, walk.joints)


def test_each_block_has_its_own_hands_and_a_loop_closes(generator):
    blocks = Block("walk", 0, 30, hands="open"), Block("walk", 30, 60, hands=("fist", "auto"))
    once, loop = generator.run([Request(blocks, 30), Request(blocks, 30, loop=True)])
    for clip in (once, loop):
        assert np.allclose(clip.hands[[15, 45], 0], [SHAPES["open"], SHAPES["fist"]])
        assert largest_step(clip) < 0.35
    assert np.array_equal(loop.hands[0], loop.hands[-1])


def test_hands_ease_out_of_kept_frames_and_back(generator, fists):
    edit = generator.inpaint(fists, 15, 45, "walk forward", hands=("open", "keep"))
    assert np.array_equal(edit.hands[np.r_[:15, 45:60]], fists.hands[:30])
    assert np.array_equal(edit.hands[:, 1], fists.hands[:, 1])
    assert np.allclose(edit.hands[30, 0], SHAPES["open"])
    assert largest_step(edit) < 0.4


def test_hands_that_nothing_asks_about_stay_as_they_were(generator, fists):
    assert np.allclose(generator.inpaint(fists, 15, 45).hands, fists.hands)
    assert np.allclose(generator.extend(fists, seconds=1).hands, SHAPES["fist"])
    edit = generator.inpaint(fists, 10, 50, "wave hello", joints="right_arm")
    assert np.array_equal(edit.hands[:, 0], fists.hands[:, 0])
    assert not np.allclose(edit.hands[:, 1], fists.hands[:, 1], atol=0.3)


def test_a_key_pose_brings_its_hands(generator, fists):
    clip = generator.generate("walk forward", 3, constraints=[KeyPose(30, fists, 30)])
    assert np.array_equal(clip.hands[30], fists.hands[30])
    assert largest_step(clip) < 0.4


def test_a_model_with_no_hand_network_gives_relaxed_hands(generator):
    model = MotionModel(replace(generator.model.networks, hands=None), torch.device("cpu"))
    assert np.allclose(Generator(model).generate("throw a jab", 1).hands, SHAPES["relaxed"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": torch.tensor(2)}, "newer"), ({"centre": torch.zeros(3)}, "delete it")],
)
def test_a_hand_network_that_does_not_fit_is_refused(tmp_path, change, cause):
    file = shutil.copytree(bundled_model(), tmp_path / "model") / "hands.safetensors"
    save_file({name: t.clone() for name, t in load_file(file).items()} | change, file)
    with pytest.raises(BadMotionError, match=cause):
        load_folder(file.parent)


def test_the_command_line_takes_hands(tmp_path, capsys):
    asked = ["generate", "walk", "--seconds", "1", "-o", str(tmp_path / "walk.bvh"), "--hands"]
    assert main([*asked, "claw"]) != 0
    assert "relaxed, fist" in capsys.readouterr().err
    assert main([*asked, "Open,fist"]) == 0
    hands = Motion.load(tmp_path / "walk.bvh").hands
    assert np.allclose(hands, [SHAPES["open"], SHAPES["fist"]], atol=1e-5)
