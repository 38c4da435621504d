import re
import tomllib
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from built_clips import flailing, posed, t_pose, walk
from hypothesis import given
from hypothesis import strategies as st

from bad_core.model.layouts import RotationLayout
from bad_core.motion import rotations as rot
from bad_core.motion.features import from_features, to_features
from bad_core.training import labelled, wording
from bad_core.training.captioned import checked
from bad_core.training.dataset import Caption
from bad_core.training.edit_shapes import hidden_tokens
from bad_core.training.events import find_events
from bad_core.training.frames import Frames, mirror_rows
from bad_core.training.lessons import Action, Lesson, Span
from bad_core.training.measures import Measures
from bad_core.training.scenes import Scenes

seeds = st.integers(0, 10_000)


def events(motion):
    return {event.name for event in find_events(Measures.of(motion))}


def turning_left():
    motion = posed(t_pose(80), left_shoulder=(0, 0, -1.4), right_shoulder=(0, 0, 1.4))
    motion.rotations[:, 0] = rot.yaw(np.interp(np.arange(80), [25, 50], [0, np.pi / 2]))
    return motion


@given(seeds)
def test_mirrored_rows_are_the_rows_of_the_mirror_image(seed):
    motion = flailing(seed, size=0.5)
    mirrored = mirror_rows(torch.from_numpy(to_features(motion)))
    assert np.allclose(mirrored, to_features(motion.mirrored()), atol=1e-5)


@given(seeds)
def test_the_losses_see_the_joints_that_users_get(seed):
    rows = to_features(flailing(seed))
    joints = RotationLayout().joints(torch.from_numpy(rows)[None])[0]
    assert np.allclose(joints, from_features(rows).joints, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("Kicks with the LEFT leg, then the right.", "kicks with the right leg, then the left."),
        ("walks counter-clockwise", "walks clockwise"),
        ("stands upright and turns at a right angle", "stands upright and turns at a right angle"),
    ],
)
def test_swapping_sides(text, swapped):
    assert wording.swap_sides(text) == swapped


def test_every_label_gives_plain_english():
    table = tomllib.loads(Path(labelled.__file__).with_name("labels.toml").read_text())
    rng = Random(0)
    for entry in [*table["actions"].values(), *table["manners"].values()]:
        for patterns in filter(None, (entry["say"], entry.get("either"))):
            assert "*" in "".join(patterns)
            for _ in range(20):
                text = wording.sentence(wording.phrase(patterns, rng), rng)
                assert re.fullmatch(r"[a-z0-9,'-]+( [a-z0-9,'-]+)*\.?", text), text


def test_events_tell_directions_apart():
    assert "walk" in events(walk()) and "back" not in events(walk())
    assert "back" in events(walk()[::-1]) and "walk" not in events(walk()[::-1])
    assert "turn" in events(turning_left()) and "turn" not in events(turning_left().mirrored())


def test_captions_that_contradict_their_clip_are_repaired_or_dropped():
    measures = Measures.of(turning_left())
    assert checked(Caption("he turns to the right", 0, 80), measures) == "he turns to the left"
    assert checked(Caption("he turns left", 0, 80), measures) == "he turns left"
    assert checked(Caption("he walks backwards", 0, 80), Measures.of(walk())) is None


@given(seeds)
def test_a_short_walk_is_looped_without_a_jolt(seed):
    rows = to_features(walk(30))
    action = Action("steady", (Span(0, False, 0, 30, 0, 30),), speed=(1, 1))
    scene = Scenes(Frames([rows]), {}).draw(
        Lesson(("",), (action,), 1), np.random.default_rng(seed)
    )
    assert len(scene.rows) % 4 == 0 and len(scene.rows) >= 24
    assert scene.rows.diff(dim=0).abs().max() < 1.1 * np.abs(np.diff(rows, axis=0)).max()


@given(seeds)
def test_two_actions_come_in_their_order(seed):
    frames = Frames([to_features(walk()), to_features(walk()[::-1])])
    span = Span(0, False, 0, 80, 0, 80)
    actions = Action("steady", (span,)), Action("steady", (replace(span, clip=1),))
    scene = Scenes(frames, {}).draw(Lesson(("",), actions, 1), np.random.default_rng(seed))
    assert scene.rows[:8, 2].min() > 0.03 and scene.rows[-8:, 2].max() < -0.03


@given(seeds, st.integers(6, 49))
def test_only_what_the_text_tells_is_hidden(seed, length):
    hidden = hidden_tokens(length, (8, 18), np.random.default_rng(seed))
    assert hidden.any() and set(np.flatnonzero(hidden)) <= {2, 3, 4}
