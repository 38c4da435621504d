"""Fingers through npz, BVH, SMPL's poses, data sets and shot lists."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bad_core import BadMotionError, Motion
from bad_core.batch.shots import read_shots
from bad_core.formats import finger_bones
from bad_core.formats.array_motion import to_amass
from bad_core.formats.bvh import read_bvh
from bad_core.formats.motion_files import is_capture, save_motion
from bad_core.material.dataset import load_dataset
from bad_core.motion import skeleton
from bad_core.motion.hands import SHAPES, hold_shape


def standing(hands):
    frames = len(hands)
    root = np.tile((0, skeleton.pelvis_height(skeleton.OFFSETS), 0), (frames, 1))
    return Motion(root, np.tile(np.eye(3), (frames, 22, 1, 1)), hands=hands)


def wriggling(seed=0):
    return standing(np.random.default_rng(seed).uniform(-0.2, 1.4, (12, 2, 5, 3)))


@given(st.integers(0, 2**32))
def test_curls_survive_becoming_rotations(seed):
    hands = wriggling(seed).hands
    assert np.allclose(finger_bones.read_curls(finger_bones.pose_fingers(hands)), hands)


@pytest.mark.parametrize("suffix", [".npz", ".bvh"])
def test_our_files_hold_fingers_only_if_the_clip_has_them(tmp_path, suffix):
    clip, path = wriggling(), tmp_path / f"clip{suffix}"
    clip.save(path)
    assert np.allclose(Motion.load(path).hands, clip.hands, atol=1e-5)
    replace(clip, hands=None).save(path)
    assert Motion.load(path).hands is None


def test_smpl_fingers_bend_towards_the_palm_and_are_read_back(tmp_path):
    hands = np.zeros((4, 2, 5, 3))
    hands[:, :, 1, 1] = 0.5
    arrays = to_amass(standing(hands))
    # SMPL+H's second index joints. Its palms face -Y, and its left fingers point along +X.
    poses = arrays["poses"].reshape(4, 52, 3)
    assert np.allclose(poses[:, [23, 38]], [(0, 0, -0.5), (0, 0, 0.5)], atol=1e-3)
    smpl_x = np.insert(poses, [22] * 3, 0, axis=1)
    for kind in (poses, smpl_x):
        np.savez(tmp_path / "amass.npz", **arrays | {"poses": kind.reshape(4, -1)})
        assert np.allclose(Motion.load(tmp_path / "amass.npz", up="Z").hands, hands, atol=1e-6)


def test_an_edit_of_another_skeleton_changes_only_the_redone_fingers(tmp_path):
    source, result = tmp_path / "capture.bvh", tmp_path / "edited.bvh"
    standing(hold_shape("grip", 12)).save(source)
    numbers = iter(range(99))
    source.write_text(re.sub(r"JOINT \w+", lambda _: f"JOINT b{next(numbers)}", source.read_text()))
    clip = Motion.load(source)
    assert is_capture(source)
    assert np.allclose(clip.hands, SHAPES["grip"], atol=1e-4)

    hands = clip.hands.copy()
    hands[4:8, 1] = SHAPES["point"]
    save_motion(replace(clip, hands=hands), result, source)
    assert np.allclose(Motion.load(result).hands, hands, atol=1e-4)
    changed = np.abs(read_bvh(result).rotations - read_bvh(source).rotations).max(axis=(2, 3)) > 0
    assert changed.any(axis=1).nonzero()[0].tolist() == [4, 5, 6, 7]
    assert changed.any(axis=0).sum() == 15


def test_a_data_set_brings_fingers_from_its_clips_or_from_beside_them(tmp_path):
    clip = wriggling()
    clip.save(tmp_path / "a.bvh")
    replace(clip, hands=None).save(tmp_path / "b.bvh")
    (tmp_path / "captions.csv").write_text("file,caption\na.bvh,one\nb.bvh,two\n")
    (tmp_path / "fingers").mkdir()
    np.savez(tmp_path / "fingers/b.npz", curl=clip.hands)
    both = [read.motion.hands for read in load_dataset(tmp_path)]
    assert np.allclose(both, [clip.hands] * 2, atol=1e-5)
    np.savez(tmp_path / "fingers/b.npz", curl=clip.hands[1:])
    with pytest.raises(BadMotionError, match=r"b\.npz.*\(12, 2, 5, 3\)"):
        load_dataset(tmp_path)


def test_a_shot_list_names_the_hands(tmp_path):
    path = tmp_path / "shots.csv"
    path.write_text('prompt,hands\nwalk,\nrun,Fist\nwave,"keep, open"\njump,claw\n')
    listing = read_shots(path)
    asked = [shot.request(20, {}, lambda _: 1).blocks[0].hands for shot in listing.shots]
    assert asked == [("auto", "auto"), ("fist", "fist"), ("keep", "open")]
    assert "hands" not in listing.shots[0].columns
    assert "claw" in listing.problems[0]
