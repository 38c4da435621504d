import re
from random import Random

import numpy as np
import pytest
import torch
from built_clips import flailing, posed, t_pose, walk
from hypothesis import given
from hypothesis import strategies as st

from bad_core.material.actions import Action, Span
from bad_core.material.augment import Augmenter, Cue
from bad_core.material.dataset import Caption
from bad_core.material.frames import Frames, mirror_rows
from bad_core.material.masking import draw_hidden, draw_unknown
from bad_core.material.sides import swap_sides
from bad_core.model.body_parts import BODY_PARTS, from_chest_frame, to_chest_frame
from bad_core.model.layouts import RotationLayout, with_positions
from bad_core.model.tokenizer import Tokenizer
from bad_core.motion import rotations as rot
from bad_core.motion.features import from_features, to_features
from bad_core.training import wording
from bad_core.training.auto_labels import find_events
from bad_core.training.captions import check_caption
from bad_core.training.catalogue import read_catalogue
from bad_core.training.measures import Measures
from bad_core.training.presets import PRESETS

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
    assert swap_sides(text) == swapped


def test_every_entry_of_the_catalogue_gives_plain_english():
    rng, entries = Random(0), read_catalogue().values()
    assert len({entry["name"] for entry in entries if not entry.get("manner")}) >= 300
    assert sum("manner" in entry for entry in entries) >= 40
    for entry in entries:
        assert entry["kind"] in ("once", "held", "cyclic")
        assert {"clips", "events", "gesture"} & {*entry}
        for pattern in entry["say"]:
            text = wording.sentence(wording.phrase([pattern], rng), rng)
            assert text and not re.search(r"[()|*~{}]", text), pattern


@given(seeds)
def test_the_chest_frame_loses_nothing(seed):
    rows = torch.from_numpy(to_features(flailing(seed)))
    assert torch.allclose(from_chest_frame(to_chest_frame(rows)), rows, atol=1e-4)


def test_moving_an_arm_changes_no_other_limbs_tokens():
    tokenizer, rows = Tokenizer(PRESETS["tiny"].tokenizer), []
    for angle in (0, 1):
        motion = posed(walk(), left_elbow=(0, angle, 0))
        rows.append(with_positions(torch.from_numpy(to_features(motion))))
    before, after = tokenizer.encode(torch.stack(rows)).unflatten(2, (len(BODY_PARTS), -1))
    changed = (before - after).abs().amax(dim=(0, 2)) > 1e-4
    assert [part for part, moved in zip(BODY_PARTS, changed, strict=True) if moved] == [
        "left_arm",
        "hands",
    ]


def test_events_tell_directions_apart():
    assert "walk" in events(walk()) and "back" not in events(walk())
    assert "back" in events(walk()[::-1]) and "walk" not in events(walk()[::-1])
    assert "turn" in events(turning_left()) and "turn" not in events(turning_left().mirrored())


def test_captions_that_contradict_their_clip_are_repaired_or_dropped():
    measures = Measures.of(turning_left())
    assert (
        check_caption(Caption("he turns to the right", 0, 80), measures) == "he turns to the left"
    )
    assert check_caption(Caption("he turns left", 0, 80), measures) == "he turns left"
    assert check_caption(Caption("he walks backwards", 0, 80), Measures.of(walk())) is None


@given(seeds)
def test_a_short_walk_is_looped_without_a_jolt(seed):
    rows = to_features(walk(30))
    action = Action("cyclic", (Span(0, False, 0, 30, 0, 30),), speed=(1, 1))
    example = Augmenter(Frames([rows]), []).alone(Cue(action), np.random.default_rng(seed))
    assert len(example.rows) % 4 == 0 and len(example.rows) >= 24
    assert example.rows.diff(dim=0).abs().max() < 1.1 * np.abs(np.diff(rows, axis=0)).max()


@given(seeds)
def test_a_one_off_action_is_shown_once_and_whole(seed):
    action = Action("once", (Span(0, False, 20, 55, 20, 55, once=True),))
    augmenter = Augmenter(Frames([to_features(turning_left())]), [])
    example = augmenter.alone(Cue(action, mirrored=False), np.random.default_rng(seed))
    assert float(example.rows[:, 0].sum()) == pytest.approx(np.pi / 2, abs=0.1)


@given(seeds)
def test_two_actions_come_in_their_order(seed):
    frames = Frames([to_features(walk()), to_features(walk()[::-1])])
    cues = [Cue(Action("cyclic", (Span(clip, False, 0, 80, 0, 80),))) for clip in (0, 1)]
    rows = Augmenter(frames, []).in_turn(*cues, np.random.default_rng(seed)).rows
    assert rows[:8, 2].min() > 0.03 and rows[-8:, 2].max() < -0.03


@given(seeds, st.integers(6, 49))
def test_only_what_the_text_tells_is_hidden_and_the_top_ranks_last(seed, length):
    rng = np.random.default_rng(seed)
    unknown = draw_unknown(length, (8, 18), True, rng)
    hidden, ranks = draw_hidden(unknown, rng)
    assert hidden.any() and set(np.flatnonzero(hidden)) <= {2, 3, 4}
    assert ranks[hidden].min() > ranks[unknown & ~hidden].max(initial=-1)
