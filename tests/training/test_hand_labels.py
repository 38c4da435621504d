import numpy as np

from bad_core import Motion
from bad_core.model.hands import LEARNT_SHAPES
from bad_core.motion import rotations as rot
from bad_core.motion.arms import describe_arms
from bad_core.motion.skeleton import JOINT
from bad_core.training.catalogue import read_catalogue
from bad_core.training.hand_labels import find_entries, label_shapes, read_entries


def raising_the_right_arm():
    """Both arms hang, and then the right one is held out."""
    turns = np.zeros((2, 22, 3))
    turns[:, JOINT["left_shoulder"], 2], turns[0, JOINT["right_shoulder"], 2] = -1.45, 1.45
    return Motion(np.zeros((2, 3)), rot.from_rotation_vector(turns))


def test_every_listed_action_is_in_the_catalogue():
    listed = {key for entry in read_entries() for key in entry["actions"].split()}
    assert listed - {key.split(".")[1] for key in read_catalogue()} == set()


def test_a_gesture_shapes_only_the_hand_that_makes_it_and_only_meanwhile():
    arms = describe_arms(raising_the_right_arm())
    for entries in (find_entries("point ahead", ""), find_entries("", "a man points at a wall")):
        names = np.array([*LEARNT_SHAPES])[label_shapes(entries, arms)]
        assert names.tolist() == [["relaxed", "relaxed"], ["relaxed", "point"]]


def test_a_mirror_image_swaps_the_arms_and_a_turn_changes_nothing():
    turns = np.random.default_rng(0).normal(0, 0.5, (9, 22, 3))
    clip = Motion(np.zeros((9, 3)), rot.from_rotation_vector(turns))
    other = clip.mirrored().moved(1.0, (3, 2, 1))
    assert np.allclose(describe_arms(other), describe_arms(clip)[:, ::-1])
