"""Files in other programs' skeletons, units and axes."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from built_clips import angles_between, crawl, lying, posed, t_pose, walk
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bad_core import BadMotionError, Motion
from bad_core.formats.bvh import Bvh, BvhFile, read_bvh, write_bvh
from bad_core.formats.motion_files import check_replaceable, save_motion
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import JOINT, OFFSETS, PARENTS, local_rotations

WALK = posed(walk(60), left_elbow=(0, -0.8, 0), right_elbow=(0, 0.8, 0))
CLIPS = {"walk": WALK, "crawl": crawl(), "back": lying(), "front": lying(face_down=True)}
Y_UP, Z_UP = np.eye(3), rot.about_axis(0, np.pi / 2)
ANKLES = [JOINT["left_ankle"], JOINT["right_ankle"]]


def export_bvh(path, clip, axes=Y_UP, up=Y_UP, unit=1):
    """The clip as another program would store it, with each joint's own frame turned by `axes`."""
    axes = np.broadcast_to(axes, (22, 3, 3))
    offsets = rot.rotate(rot.inverse(axes[list(PARENTS)]), OFFSETS) * unit
    translations = np.tile(offsets, (len(clip), 1, 1))
    translations[:, 0] = clip.root @ up.T * unit
    rotations = local_rotations(up @ clip.world_rotations @ axes)
    names = tuple(f"j{joint}" for joint in range(22))
    write_bvh(Bvh(names, PARENTS, offsets, {}, rotations, translations, clip.fps), path)
    return path


def square_axes(seed):
    """Quarter turns, so that the zero pose is no pose."""
    random = np.random.default_rng(seed)
    axes = np.array([random.permutation(np.eye(3)) for _ in range(22)])
    return axes * np.linalg.det(axes)[:, None, None]


@settings(max_examples=60)
@given(
    name=st.sampled_from(list(CLIPS)),
    kind=st.sampled_from(["rest", "no rest", "joints", "amass"]),
    z_up=st.booleans(),
    start=st.integers(0, 15),
    frames=st.sampled_from([1, 3, 8, 60]),
    heading=st.sampled_from([0, np.pi / 2, np.pi]) | st.floats(0, 6),
    unit=st.sampled_from([1, 39.37, 100]),
)
def test_any_clip_comes_back_the_right_way_up(
    tmp_path, name, kind, z_up, start, frames, heading, unit
):
    clip, up = CLIPS[name][start : start + frames].placed(heading=heading), Z_UP if z_up else Y_UP
    if kind == "joints":
        np.save(path := tmp_path / "clip.npy", clip.joints @ up.T)
    elif kind == "amass":
        poses = rot.to_rotation_vector(local_rotations(up @ clip.world_rotations))
        trans = clip.root @ up.T - (0, -0.23, 0.03)
        np.savez(path := tmp_path / "clip.npz", poses=poses, trans=trans, fps=20)
    else:
        axes = up.T if kind == "rest" else square_axes(start)
        path = export_bvh(tmp_path / "clip.bvh", clip, axes, up, unit)
    back = Motion.load(path)
    assert_allclose(back.joints, clip.joints, atol=0.1 if kind == "amass" else 0.04)
    trunk_and_feet = [0, JOINT["spine3"], *ANKLES]
    if kind != "joints":
        misses = angles_between(back.world_rotations, clip.world_rotations)[:, trunk_and_feet]
        assert misses.max() < np.radians(8)


@pytest.mark.parametrize(
    ("axes", "up"),
    [(Y_UP, Z_UP), (rot.from_quaternion(np.random.default_rng(0).normal(size=(22, 4))), Y_UP)],
    ids=["Z up in motion only", "stray axes"],
)
def test_odd_skeletons_give_the_same_walk(tmp_path, axes, up):
    motion = Motion.load(export_bvh(tmp_path / "walk.bvh", WALK, axes, up))
    assert_allclose(motion.joints, WALK.joints, atol=0.03)


def test_a_clip_that_fits_two_floors_asks_which(tmp_path):
    """With its feet at y = 0 and its back at z = 0, a body may as well stand as lie."""
    body = posed(t_pose(), pelvis=(-0.1, 0, 0), left_ankle=(0.7, 0, 0), right_ankle=(0.7, 0, 0))
    joints = body.joints - body.joints.min(axis=(0, 1)) * (0, 1, 1) + (0, 0.13, 0.03)
    np.save(tmp_path / "clip.npy", joints)
    with pytest.raises(BadMotionError, match=r"clip\.npy.*whether . or . is up.*--up"):
        Motion.load(tmp_path / "clip.npy")
    assert_allclose(Motion.load(tmp_path / "clip.npy", up="Y").joints, joints, atol=1e-4)
    assert_allclose(Motion.load(tmp_path / "clip.npy", up="z").joints, joints @ Z_UP, atol=1e-4)
    with pytest.raises(BadMotionError, match="Give one of"):
        Motion.load(tmp_path / "clip.npy", up="north")


def test_feet_are_levelled_only_where_the_floor_shows_a_false_tilt(tmp_path):
    tilted = posed(t_pose(), left_ankle=(0.35, 0, 0), right_ankle=(0.35, 0, 0))
    levelled = Motion.load(export_bvh(tmp_path / "tilted.bvh", tilted))
    assert angles_between(levelled.world_rotations[:, ANKLES], np.eye(3)).max() < 0.01
    tiptoe = tilted.moved(shift=(0, 0.02 - tilted.joints[..., 1].min(), 0))
    back = Motion.load(export_bvh(tmp_path / "tiptoe.bvh", tiptoe))
    assert_allclose(back.joints, tiptoe.joints, atol=0.005)


def test_a_floor_is_moved_only_if_the_body_stands_on_it(tmp_path):
    raised = Motion.load(export_bvh(tmp_path / "raised.bvh", WALK.moved(shift=(0, 0.5, 0))))
    assert_allclose(raised.joints, WALK.joints, atol=0.01)
    leap = WALK[:3].moved(shift=(0, 0.3, 0))
    back = Motion.load(export_bvh(tmp_path / "leap.bvh", leap))
    assert_allclose(back.joints, leap.joints, atol=0.01)


def test_an_added_t_pose_is_replaced_when_read_and_kept_when_edited(tmp_path):
    clip = WALK[np.full(10, 5)]
    clip.rotations[0] = np.eye(3)
    path = export_bvh(tmp_path / "clip.bvh", clip)
    motion = Motion.load(path)
    assert_allclose(motion.joints[0], WALK.joints[5], atol=0.02)
    save_motion(posed(motion, left_elbow=(0, -2, 0)), tmp_path / "out.bvh", path)
    assert BvhFile.read(tmp_path / "out.bvh").rows[0] == BvhFile.read(path).rows[0]


def test_an_a_pose_at_rest_stays_one(tmp_path):
    a_pose = posed(t_pose(1), left_shoulder=(0, 0, -0.8), right_shoulder=(0, 0, 0.8))
    path = export_bvh(tmp_path / "a.bvh", a_pose, rot.inverse(a_pose.world_rotations[0]))
    assert_allclose(Motion.load(path).joints, a_pose.joints, atol=0.005)


@pytest.mark.parametrize("bend", [(0.6, 0, 0), (0.9, 0.5, 0.2)])
def test_a_rest_pose_that_is_the_first_frame_is_not_taken_for_standing(tmp_path, bend):
    clip = posed(WALK, spine1=np.outer(np.linspace(1, 0, len(WALK)), bend))
    path = export_bvh(tmp_path / "bow.bvh", clip, rot.inverse(clip.world_rotations[0]))
    chest = [motion.world_rotations[:, JOINT["spine3"]] for motion in (Motion.load(path), clip)]
    assert angles_between(*chest).max() < np.radians(12)


def assert_plays(path, motion, frames):
    """Feet are planted on the file's own legs, so they may differ a little."""
    misses = np.linalg.norm(Motion.load(path).joints - motion.joints, axis=-1)[frames]
    assert np.median(misses) < 0.02
    assert misses.max() < 0.08


def bend(motion, start, end):
    """A stand-in for an edit: the body dips and sways, and an arm bends."""
    share = np.zeros((len(motion), 1))
    share[start:end, 0] = np.sin(np.linspace(0, np.pi, end - start + 2)[1:-1]) ** 2
    rotations = motion.rotations.copy()
    for name, turn in (("pelvis", (0, 0.3, 0)), ("left_elbow", (0, -0.9, 0))):
        rotations[:, JOINT[name]] = rotations[:, JOINT[name]] @ rot.from_rotation_vector(
            share * turn
        )
    return replace(motion, root=motion.root + share * (0.03, 0, 0), rotations=rotations)


@pytest.mark.parametrize(
    "name",
    ["ours", "foreign", "accad_walk", "bandai_bow", "cmu_daz_02_01", "makehuman_zombie_walk"],
)
def test_an_edit_changes_only_its_own_frames_and_joints(request, tmp_path, name):
    source, out = tmp_path / "source.bvh", tmp_path / "out.bvh"
    if name == "ours":
        WALK.save(source)
    elif name == "foreign":
        export_bvh(source, WALK, square_axes(0), Z_UP, 10)
    else:
        source = request.getfixturevalue("shared") / "bvh" / f"{name}.bvh"
    motion, before = Motion.load(source), BvhFile.read(source)
    start, end = len(motion) // 4, len(motion) // 2

    edited = save_motion(bend(motion, start, end), out, source)
    after = BvhFile.read(out)
    assert (after.header, after.newline) == (before.header, before.newline)
    assert after.rows[:start] + after.rows[end:] == before.rows[:start] + before.rows[end:]
    assert np.abs(edited.joints - motion.joints).max() > 0.1
    assert_plays(out, edited, slice(start, end))

    save_motion(posed(motion, left_elbow=(0, -2, 0)), out, source)
    turned = angles_between(read_bvh(out).rotations, read_bvh(source).rotations).max(axis=0) > 1e-6
    assert 1 <= turned.sum() <= 2  # the forearm, and a twist bone if there is one

    longer = motion[np.r_[: len(motion), len(motion) - 2 : len(motion) - 12 : -1]]
    save_motion(longer, out, source)
    assert BvhFile.read(out).rows[: len(motion)] == before.rows
    assert f"{len(longer)}\n" in BvhFile.read(out).header
    assert_plays(out, longer, slice(len(motion), None))


def test_an_edit_that_the_channels_cannot_hold_writes_nothing(tmp_path):
    t_pose().save(path := tmp_path / "clip.bvh")
    file = BvhFile.read(path)
    header = file.header.replace("6 Xposition Yposition Zposition", "3")
    replace(file, header=header, rows=[row.split(maxsplit=3)[3] for row in file.rows]).write(path)
    text = path.read_text()
    with pytest.raises(BadMotionError, match="lacks the channels"):
        save_motion(Motion.load(path).moved(shift=(1, 0, 0)), path, path)
    assert path.read_text() == text


def test_an_edit_never_replaces_arrays_that_it_would_lose(tmp_path):
    np.savez(tmp_path / "hands.npz", poses=np.zeros((5, 156)), trans=np.zeros((5, 3)), fps=20)
    np.save(tmp_path / "features.npy", np.zeros((5, 263)))
    for path in tmp_path.iterdir():
        check_replaceable(path, tmp_path / "other.npz")
        with pytest.raises(BadMotionError, match="another name"):
            check_replaceable(path, path)


@pytest.mark.parametrize("ours", [True, False])
def test_memory_grows_with_the_clip_and_no_faster(tmp_path, ours):
    path, peaks = tmp_path / "long.bvh", []
    WALK.save(path) if ours else export_bvh(path, WALK)
    file = BvhFile.read(path)
    for repeats in (30, 120):
        replace(file, rows=file.rows * repeats).write(path)
        tracemalloc.start()
        motion = Motion.load(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 1.5 * motion.rotations.nbytes
