import json

import acted
import numpy as np
import pytest

from bad_core.cli import main
from bad_core.evaluation import posture
from bad_core.evaluation.confirmation import end_to_end
from bad_core.evaluation.markdown import markdown
from bad_core.evaluation.measures import foot_skate
from bad_core.evaluation.reconstruction import errors, surviving_movements
from bad_core.evaluation.signals import Signals
from bad_core.motion import rotations as rot

WAVE = np.sin(np.arange(80) * np.pi / 10)


def striding(knee, toes_up, arm):
    turns = {}
    for side, sign in (("left", 1), ("right", -1)):
        turns[f"{side}_hip"] = 0, 20 * sign * WAVE
        turns[f"{side}_knee"] = 0, knee
        turns[f"{side}_ankle"] = 0, -20 * sign * WAVE - knee - toes_up
        turns[f"{side}_collar"] = 0, -arm * sign * WAVE
    return acted.travelling(acted.posed(80, **turns), 1.1)


def test_strides_read_the_knee_the_heel_and_the_arms():
    upright = posture.stride_figures([striding(5, 15, 20)])
    assert (upright["knees_striding"], upright["toes_up"]) == pytest.approx((5, 15), abs=0.1)
    assert upright["heel_strikes"]["count"] == upright["heel_strikes"]["of"] > 4
    crouched = posture.stride_figures([striding(30, 0, -20), acted.posed(80)])
    assert crouched["knees_striding"] == pytest.approx(30) and not crouched["heel_strikes"]["count"]
    assert crouched["arm_swing"] < -30 and upright["arm_swing"] > 30
    assert crouched["walks_made"]["count"] == 1


def test_the_rig_has_other_proportions_and_its_feet_can_be_seen_to_slide():
    sliding = acted.travelling(acted.posed(40), 0.05)
    raw, planted = (posture.put_on_rig(sliding, plant=plant) for plant in (False, True))
    assert np.abs(raw.offsets - sliding.offsets).max() > 0.04
    assert foot_skate(planted) < foot_skate(raw) == pytest.approx(5, abs=0.2)
    assert posture.knee_bends(Signals(raw)).max() < 1


def test_a_death_ends_low_on_the_floor_and_still():
    lying = acted.posed(20).rotated(rot.about_axis(0, -np.pi / 2), (0, 0.08, 0))
    assert posture.ends_lying_still(lying)
    wrong = acted.posed(20), lying.moved(shift=(0, 0.15, 0)), acted.travelling(lying, 0.3)
    assert not any(map(posture.ends_lying_still, wrong))


def test_actions_are_counted():
    takes = acted.posed(40), acted.jump(), end_to_end(acted.jump(), acted.jump())
    assert [posture.count_action(take, "jump") for take in takes] == [0, 1, 2]


GESTURES = {
    "nods": lambda wave: acted.posed(80, head=(0, 10 * wave)),
    "head_shakes": lambda wave: acted.posed(80, head=(1, 15 * wave)),
    "shrugs": lambda wave: acted.posed(80, left_collar=(2, 9 * wave), right_collar=(2, -9 * wave)),
    "claps": lambda wave: acted.posed(
        80, left_shoulder=(1, -90 - 12 * wave), right_shoulder=(1, 90 + 12 * wave)
    ),
}


@pytest.mark.parametrize("kind", GESTURES)
def test_a_gesture_survives_only_at_its_own_size_and_time(kind):
    def kept(wave):
        return np.mean(surviving_movements(kind, GESTURES[kind](WAVE), GESTURES[kind](wave)))

    assert kept(0.9 * WAVE) == 1
    assert max(kept(0.4 * WAVE), kept(2 * WAVE), kept(np.roll(WAVE, 6))) < 0.3
    assert not surviving_movements(kind, acted.posed(80), acted.posed(80))


def test_hands_that_stay_apart_do_not_clap():
    real, apart = (GESTURES["claps"](WAVE - shift) for shift in (0, 1))
    assert not any(surviving_movements("claps", real, apart))
    figures = errors([real], [apart])
    assert figures["wrist_error"] > 5 * figures["joint_error"]


def test_posture_needs_no_data(capsys):
    assert main(["evaluate", "--parts", "posture", "--limit", "1", "--passes", "2", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    raw, cleaned = report["posture"].values()
    assert cleaned["foot_skate"] < raw["foot_skate"] and cleaned["take_distance_least"] > 0
    assert cleaned["jumps_cut"]["of"] == 3 and "| Figure | Raw | Cleaned |" in markdown(report)
    assert main(["evaluate", "--parts", "tokenizer"]) == 1
    assert "Name a DATA_DIR" in capsys.readouterr().err
