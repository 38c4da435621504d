import acted
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bad_core.evaluation.checks import CHECKS
from bad_core.evaluation.confirmation import end_to_end
from bad_core.evaluation.obedience import run_checks
from bad_core.evaluation.signals import Signals, strokes
from bad_core.evaluation.wordings import FORMS, SPLITS, all_wordings, wordings
from bad_core.training.wording import normalised

# Each motion with every check that it should pass: all the others must fail.
ACTED = {
    "stand": (acted.posed(60), "stand_still"),
    "glide": (acted.travelling(acted.posed(60), 1.1), ""),
    "walk": (acted.walk(), "walk_forward keep_walking"),
    "fast": (acted.walk(1.6), "walk_forward keep_walking walk_fast"),
    "slow": (acted.walk(0.6), "walk_forward keep_walking walk_slowly"),
    "run": (acted.walk(2.5), "run"),
    "backward": (acted.walk(-0.8), "walk_backward"),
    "stall": (end_to_end(acted.walk(), acted.posed(40)), "walk_forward walk_and_stop"),
    "corner": (acted.walk(turn=90), "keep_walking turn_left walk_turn_left"),
    "lap": (acted.walk(seconds=9, turn=-360), "keep_walking circle circle_clockwise"),
    "spin": (acted.travelling(acted.posed(40), turn=360), "spin"),
    "sidestep": (acted.sidestep_left(), "sidestep_left"),
    "jump": (acted.jump(), "jump"),
    "unlanded": (acted.jump()[:22], ""),
    "kick": (acted.kick_left(), "kick kick_left"),
    "wave": (acted.wave_left(), "wave wave_left raise_left_hand"),
    "sit": (acted.legs_bent(-90, 90, 0), "sit stand_up"),
    "crouch": (acted.legs_bent(-75, 125, 40), "crouch"),
}


def passed(motion):
    signals = Signals(motion)
    return {name for name, check in CHECKS.items() if check.test(signals)}


def other_side(name):
    swaps = {"left": "right", "clockwise": "counterclockwise"}
    swaps |= {second: first for first, second in swaps.items()}
    return "_".join(swaps.get(word, word) for word in name.split("_"))


@pytest.mark.parametrize("name", ACTED)
def test_a_motion_passes_its_own_checks_and_no_others(name):
    motion, expected = ACTED[name]
    assert passed(motion) == set(expected.split())
    assert passed(motion.mirrored()) == set(map(other_side, expected.split()))


@given(st.sampled_from(list(ACTED)), st.floats(-7, 7), st.floats(-50, 50))
def test_where_a_clip_stands_does_not_matter(name, turn, shift):
    motion, expected = ACTED[name]
    assert passed(motion.moved(turn, (shift, 0, -shift))) == set(expected.split())


def test_order_matters():
    walk, jump = acted.walk(), acted.jump()
    orders = {"walk_forward_then_jump", "jump_then_walk_forward"}
    assert passed(end_to_end(walk, jump)) & orders == {"walk_forward_then_jump"}
    assert passed(end_to_end(jump, walk)) & orders == {"jump_then_walk_forward"}


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_few_frames_of_standing_show_no_action(frames):
    assert passed(acted.posed(frames)) == {"stand_still"}


def test_strokes_ignore_small_wobbles():
    time = np.linspace(0, 4 * np.pi, 200)
    assert len(strokes(np.cos(time) + 0.1 * np.sin(20 * time), 1)) == 4
    assert len(strokes(np.cos(time), 2.1)) == 0


def test_every_check_has_both_forms_and_no_wording_is_used_twice():
    groups = [
        wordings(name, split, [form]) for name in CHECKS for split in SPLITS for form in FORMS
    ]
    assert all(groups)
    distinct = {normalised(text) for group in groups for text in group}
    assert sum(map(len, groups)) == len(distinct) and distinct <= all_wordings()
    assert normalised(" Walk,  then JUMP. ") == "walk then jump"


def test_the_bundled_model_follows_prompts(generator):
    summary = run_checks(generator, "val", seeds=1, lookup=None)["summary"]["model"]
    assert summary["passed"]["mean"] >= 60
