"""Gestures laid over a moving body: their timing, their anatomy and where the hands end up."""

import numpy as np
import pytest
from built_clips import angles_between, posed, t_pose, walk

from bad_core.motion import rotations as rot
from bad_core.motion.cleanup import trunk_overlap
from bad_core.motion.skeleton import FEET, JOINT
from bad_core.training import gestures
from bad_core.training.catalogue import read_catalogue

CATALOGUE = read_catalogue()
ENTRIES = {
    key.removeprefix("gestures."): entry
    for key, entry in CATALOGUE.items()
    if key.startswith("gestures.")
}
STAGED = {key: entry["gesture"] for key, entry in CATALOGUE.items() if key.startswith("staging.")}
BASE = walk(200).moved(2.0, (3, 0, -1))
STANDING = posed(t_pose(200), left_shoulder=(0, 0, -1.3), right_shoulder=(0, 0, 1.3)).moved(
    2.0, (3, 0, -1)
)


def performed(key, seed=0, base=BASE):
    return gestures.perform(ENTRIES[key]["gesture"], base, np.random.default_rng(seed))


def palm(motion, side):
    wrist, sign = JOINT[f"{side}_wrist"], 1 if side == "left" else -1
    return motion.joints[:, wrist] + 0.08 * sign * motion.world_rotations[:, wrist, :, 0]


@pytest.mark.parametrize("key", ENTRIES)
def test_a_gesture_shows_on_time_and_within_what_a_body_can_do(key):
    for seed in range(3):
        motion, start, end = performed(key, seed)
        base = BASE[: len(motion)]
        change = np.degrees(angles_between(motion.rotations, base.rotations))
        assert change[:9].max() < 1e-3
        assert change[:, : JOINT["spine1"]].max() < 1e-3
        assert np.array_equal(motion.root, base.root)
        assert change[start:end].sum(axis=1).max() > 15
        if ENTRIES[key]["kind"] == "once":
            assert len(motion) - end >= 10
            assert change[end + 1 :].max() < 1e-3
        else:
            assert end == len(motion) >= start + 80
            assert change[start:].sum(axis=1).min() > 15

        assert np.degrees(angles_between(motion.rotations[1:], motion.rotations[:-1])).max() < 40
        for side, sign in (("left", -1), ("right", 1)):
            elbow = np.degrees(rot.to_rotation_vector(motion.rotations[:, JOINT[f"{side}_elbow"]]))
            assert np.abs(elbow[:, [0, 2]]).max() < 1
            assert 0 < (sign * elbow[:, 1]).min() <= (sign * elbow[:, 1]).max() < 156
            assert motion.rotations[:, JOINT[f"{side}_wrist"], 0, 0].min() > np.cos(np.radians(80))
            assert rot.length(trunk_overlap(motion, f"{side}_wrist")).max() < 0.03


def test_clapping_palms_face_each_other_meet_and_part():
    motion, start, _ = performed("gesture_clap")
    gap = rot.length(palm(motion, "left") - palm(motion, "right"))[start:]
    assert (gap < 0.06).sum() >= 7
    assert gap.max() > 0.3
    pose = motion.world_rotations[start + gap.argmin()]
    assert -pose[JOINT["left_wrist"], :, 1] @ pose[JOINT["pelvis"], :, 0] < -0.9
    assert -pose[JOINT["right_wrist"], :, 1] @ pose[JOINT["pelvis"], :, 0] > 0.9


def test_a_phone_stays_at_the_right_ear_and_leaves_the_other_arm_alone():
    motion, start, end = performed("gesture_phone_call")
    head, arm = JOINT["head"], [JOINT["left_shoulder"], JOINT["left_elbow"]]
    ear = motion.joints[:, head] + motion.world_rotations[:, head] @ (-0.09, 0.07, 0.01)
    assert rot.length(palm(motion, "right") - ear)[start:].max() < 0.08
    assert (
        angles_between(motion.world_rotations[:, arm], BASE.world_rotations[:end, arm]).max() < 0.1
    )


def test_a_seed_repeats_and_other_seeds_differ():
    takes = [performed("gesture_wave", seed)[0] for seed in (0, *range(8))]
    assert np.array_equal(takes[0].rotations, takes[1].rotations)
    assert len({len(take) for take in takes}) >= 4


def staged(key):
    return gestures.perform(STAGED[key], STANDING, np.random.default_rng(0))[0]


@pytest.mark.parametrize("key", STAGED)
def test_a_staged_action_is_smooth_and_stands_on_the_floor(key):
    assert CATALOGUE[STAGED[key].get("over", "idles.idle")]["kind"] in ("held", "cyclic")
    motion = staged(key)
    assert np.degrees(angles_between(motion.rotations[1:], motion.rotations[:-1])).max() < 50
    assert motion.joints[..., 1].min() > 0
    assert motion.joints[:, FEET, 1].min(axis=1).max() < 0.07


def test_the_pelvis_drops_over_planted_feet_and_the_hands_find_the_knees():
    motion = staged("staging.catch_breath")
    assert np.abs(motion.joints[:, FEET] - STANDING.joints[0, FEET]).max() < 0.005
    assert motion.root[0, 1] - motion.root[-1, 1] == pytest.approx(0.12, abs=0.01)
    assert rot.length(palm(motion, "left") - motion.joints[:, JOINT["left_knee"]])[-1] < 0.2


def test_a_foot_is_lifted_to_its_place_and_a_knee_reaches_the_floor():
    joints = staged("staging.propose").placed().joints
    ball = joints[:, JOINT["left_foot"]]
    assert ball[-1] == pytest.approx((0.11, 0.02, 0.51), abs=0.01)
    assert ball[1:, 1][np.diff(ball[:, 2]) > 0.03].min() > 0.05
    assert joints[-1, JOINT["right_knee"], 1] < 0.1


def test_a_cyclic_capture_is_drawn_out_forwards_with_no_jump():
    base = gestures.draw_out(walk(35), True, np.random.default_rng(0))
    assert len(base) == 200
    assert np.diff(base.root[:, 2]) == pytest.approx(0.05)
    assert np.allclose(base.rotations[20:], base.rotations[:-20], atol=1e-6)
