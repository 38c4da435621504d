import io
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from built_clips import flailing, posed, t_pose, walk
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bad_core import BadMotionError, Motion
from bad_core.formats import limits
from bad_core.formats.array_motion import to_amass
from bad_core.motion import humanml
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import SMPL_OFFSETS

WALK = walk(12)


def header_only(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def test_our_npz_is_exact_and_plain(tmp_path):
    clip = replace(flailing(fps=30), offsets=SMPL_OFFSETS)
    clip.save(tmp_path / "clip.NPZ")
    back = Motion.load(tmp_path / "clip.NPZ")
    assert_array_equal(back.rotations, clip.rotations)
    assert_array_equal(back.joints, clip.joints)
    with np.load(tmp_path / "clip.NPZ", allow_pickle=False) as arrays:
        assert_array_equal(arrays["joints"], clip.joints)
        assert arrays["fps"] == arrays["mocap_framerate"] == back.fps == 30
        assert dict(arrays)["poses"].shape == (30, 156)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bad_motion_version": 3, "root": None}, "Update BAD Motion"),
        ({"root": None}, "lacks `root`"),
        ({"root": np.full((12, 3), np.nan)}, "NaN"),
        ({"root": np.zeros((12, 2))}, "shape"),
        ({"root": np.zeros((0, 3))}, "no frames"),
        ({"rotations": WALK.rotations * 2}, "not rotation matrices"),
        ({"joints": WALK.joints + 0.1}, "were changed"),
        ({"fps": -1}, "frame rate"),
        ({"fps": "fast"}, "numbers"),
        ({"fps": np.array({}, dtype=object)}, "pickled"),
        ({"bad_motion_version": None, "trans": None}, "needs `poses`, `trans`"),
        ({"bad_motion_version": None, "poses": np.zeros((12, 135))}, "135 values"),
        ({"bad_motion_version": None, "poses": None, "fps": None}, "holds no motion"),
    ],
)
def test_a_bad_npz_is_refused(tmp_path, change, cause):
    WALK.save(tmp_path / "clip.npz")
    with np.load(tmp_path / "clip.npz") as arrays:
        changed = {name: value for name, value in {**arrays, **change}.items() if value is not None}
    np.savez(tmp_path / "bad.npz", **changed)
    with pytest.raises(BadMotionError, match=rf"bad\.npz.*{cause}"):
        Motion.load(tmp_path / "bad.npz")


def test_arrays_that_unpack_past_the_limit_are_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "claims.npz", "w") as archive:
        archive.writestr("poses.npy", header_only((10**9, 156)))
    (tmp_path / "claims.npy").write_bytes(header_only((10**9, 263)))
    np.savez_compressed(tmp_path / "packed.npz", joints=np.zeros((4000, 22, 3)), fps=20)
    monkeypatch.setattr(limits, "MAX_ARRAY_BYTES", 2**20)
    for path in tmp_path.iterdir():
        with pytest.raises(BadMotionError, match="limit"):
            Motion.load(path)


@pytest.mark.parametrize("suffix", [".npz", ".npy"])
@settings(max_examples=100)
@given(st.integers(-700, 300), st.binary(min_size=1, max_size=4), st.booleans())
def test_a_mangled_file_is_read_or_refused(tmp_path, suffix, place, noise, cut):
    path = tmp_path / f"clip{suffix}"
    WALK[:4].save(path)
    data = path.read_bytes()
    path.write_bytes(data[:place] + (b"" if cut else noise + data[place:][len(noise) :]))
    with suppress(BadMotionError):
        assert len(Motion.load(path)) <= 4
        assert not cut


@pytest.mark.parametrize("batch", [False, True])
def test_joints_and_features_load_from_npy(tmp_path, batch):
    expected = humanml.canonicalise(WALK.joints)[:-1]
    for array in (expected, humanml.to_features(WALK.joints)):
        np.save(tmp_path / "clip.npy", (array[None] if batch else array).astype(np.float32))
        clip = Motion.load(tmp_path / "clip.npy")
        assert clip.fps == 20
        assert_allclose(clip.joints, expected, atol=1e-4)


def test_npy_is_written_at_its_implied_rate_and_npz_may_hold_only_joints(tmp_path):
    WALK.resampled(60).save(tmp_path / "clip.npy")
    np.savez(tmp_path / "clip.npz", joints=np.load(tmp_path / "clip.npy"), fps=25)
    clip = Motion.load(tmp_path / "clip.npz")
    assert clip.fps == 25
    assert_allclose(clip.joints, WALK.joints, atol=1e-5)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((5, 251)), "shape"),
        (np.zeros((2, 5, 22, 3)), "one clip"),
        (np.float64(3), "shape"),
        (np.zeros((0, 263)), "no frames"),
        (np.full((5, 263), np.nan), "NaN"),
        (WALK.joints * 100, "metres"),
        (np.random.default_rng(0).normal(size=(40, 263)), "normalisation"),
        (np.array({"motion": 1}), "pickled"),
    ],
)
def test_a_bad_npy_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "bad.npy", array)
    with pytest.raises(BadMotionError, match=cause):
        Motion.load(tmp_path / "bad.npy")


@pytest.mark.parametrize(
    "clip",
    [WALK, posed(t_pose(), pelvis=(-np.pi / 2, 0, 0)).moved(shift=(0, -0.85, 0))],
    ids=["walking", "lying with the head along Y"],
)
def test_amass_arrays_have_z_up_and_come_back(tmp_path, clip):
    arrays, expected = to_amass(clip), clip.resized(SMPL_OFFSETS)
    up = rot.from_rotation_vector(arrays["poses"][0, :3])[:, 1]
    assert up[2] == pytest.approx(clip.rotations[0, 0, 1, 1])
    np.savez(tmp_path / "amass.npz", **arrays, markers=np.array({}, dtype=object))
    assert_allclose(Motion.load(tmp_path / "amass.npz").joints, expected.joints, atol=1e-9)


def test_smpl_arrays_with_y_up_stand_upright(tmp_path):
    poses = np.pad(rot.to_rotation_vector(WALK.rotations), ((0, 0), (0, 2), (0, 0)))
    np.savez(tmp_path / "y_up.npz", poses=poses, trans=WALK.root + np.array([0, 0.2, 0]), fps=20)
    assert_allclose(Motion.load(tmp_path / "y_up.npz").rotations, WALK.rotations, atol=1e-9)


def test_unknown_suffixes_and_missing_files_are_named(tmp_path):
    with pytest.raises(BadMotionError, match=r"\.bvh or \.npz"):
        WALK.save(tmp_path / "clip.fbx")
    with pytest.raises(BadMotionError, match=r"\.bvh or \.npz"):
        Motion.load(tmp_path / "clip.fbx")
    with pytest.raises(BadMotionError, match="no such file"):
        Motion.load(tmp_path / "clip.bvh")
    assert not list(tmp_path.iterdir())
