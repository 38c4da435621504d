"""Fingers stay with their frames through every operation on a clip."""

from dataclasses import replace

import numpy as np
import pytest

from bad_core import BadMotionError, Motion
from bad_core.motion.blending import concatenate, overwrite
from bad_core.motion.hands import SHAPES
from bad_core.request import Block


def closing(frames=11):
    """The left hand closes steadily; the right stays flat."""
    hands = np.zeros((frames, 2, 5, 3))
    hands[:, 0] = np.linspace(0, 1, frames)[:, None, None]
    return Motion(np.zeros((frames, 3)), np.tile(np.eye(3), (frames, 22, 1, 1)), hands=hands)


def test_slicing_resampling_and_mirroring_carry_the_hands():
    clip = closing()
    assert clip[2:4].hands[:, 0, 1, 0] == pytest.approx([0.2, 0.3])
    assert clip.resampled(40).hands[:, 0, 1, 0] == pytest.approx(np.linspace(0, 1, 21))
    assert clip.mirrored().hands[-1, :, 1, 0].tolist() == [0, 1]
    assert clip.resized(clip.offsets * 2).on_standard_skeleton().hands is clip.hands


def test_a_clip_without_hands_joins_as_relaxed():
    clip = closing()
    bare = replace(clip, hands=None)
    assert concatenate([bare, bare]).hands is None
    for joined in (concatenate([bare[:8], clip[-3:]]), overwrite(bare, 8, clip[-3:])):
        assert (joined.hands[:8] == SHAPES["relaxed"]).all()
        assert (joined.hands[8:] == clip.hands[8:]).all()
    assert (overwrite(clip, 2, bare[:3]).hands == clip.hands).all()


def test_hands_of_another_length_are_refused():
    with pytest.raises(BadMotionError, match="hands needs shape"):
        replace(closing(), hands=closing(5).hands)


def test_a_block_takes_one_choice_or_two():
    assert Block("walk", 0, 9, hands="fist").hands == ("fist", "fist")
    assert Block("walk", 0, 9, hands=["keep", "grip"]).hands == ("keep", "grip")
    for wrong in ("claw", (), ("fist",) * 3, None, (1, 2)):
        with pytest.raises(BadMotionError, match="auto, relaxed, fist"):
            Block("walk", 0, 9, hands=wrong)
