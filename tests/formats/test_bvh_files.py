import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from built_clips import flailing, posed, t_pose, walk
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bad_core import BadMotionError, Motion
from bad_core.formats import limits
from bad_core.formats.bvh import read_bvh, write_bvh
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import FEET, JOINT, JOINT_NAMES, SMPL_OFFSETS

ARM = """HIERARCHY
ROOT Upper Arm
{
  OFFSET 9 9 9
  CHANNELS 5 Yrotation Xposition Zposition Xrotation Zrotation
  JOINT Hand
  {
    OFFSET 0 2 0
    CHANNELS 1 Zrotation
    End Site
    {
      OFFSET 0 1 0
    }
  }
}
MOTION
Frames: 2
Frame Time: .0333333
0 0 0 0 0 0
90 1 3 90 0 -90
"""


@pytest.fixture
def parse_bvh(tmp_path):
    def parse(text):
        (tmp_path / "text.bvh").write_text(text)
        return read_bvh(tmp_path / "text.bvh")

    return parse


@pytest.fixture(scope="module")
def walk_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("bvh") / "walk.bvh"
    walk(6).save(path)
    return path.read_text()


@pytest.mark.parametrize(
    "resave",
    [
        str,
        str.lower,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n\n"),
        lambda text: text.replace(" 0", "\t0").replace("\n  {", "{").rstrip(),
        lambda text: "Exported on Monday\n" + text,
        lambda text: text.replace("Frames: 2", "Frames:1"),
    ],
)
def test_any_skeleton_is_read_however_the_text_was_saved(tmp_path, resave):
    (tmp_path / "arm.bvh").write_bytes(resave(ARM).encode())
    bvh = read_bvh(tmp_path / "arm.bvh")
    assert [name.title() for name in bvh.names] == ["Upper Arm", "Hand"]
    assert (bvh.parents, bvh.fps, list(bvh.end_sites[1])) == ((-1, 0), 30, [0, 1, 0])
    assert_allclose(bvh.translations[1], [(1, 9, 3), (0, 2, 0)])
    assert_allclose(bvh.rotations[1] @ (0, 1, 0), [(1, 0, 0), (1, 0, 0)], atol=1e-12)


@pytest.mark.parametrize(
    ("written", "fps"),
    [("0.033", 30), ("0.0083", 120), ("0.041708", 24 / 1.001), ("0.08", 12.5), ("0.03", 100 / 3)],
)
def test_rounded_frame_times_give_the_rate_meant(parse_bvh, written, fps):
    assert parse_bvh(ARM.replace(".0333333", written)).fps == pytest.approx(fps, abs=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (ARM, "", "empty"),
        ("MOTION", "", "MOTION"),
        ("Frames: 2", "Frames: 3", "2 of its 3 frames"),
        ("Frames: 2", "Frames: 900000000", "limits"),
        (".0333333", "0", "Frame Time"),
        (".0333333", "500", "frame rate"),
        (" 0 -90", "", "frame 2 does not have the 6 values"),
        ("-90", "nan", "frame 2 has 'nan'"),
        ("-90", "1,5", "frame 2 has '1,5'"),
        ("OFFSET 0 2 0", "OFFSET 0 inf 0", "'inf'"),
        ("CHANNELS 1 Z", "CHANNELS 1 W", "channel"),
        ("}\nMOTION", "MOTION", "never closed"),
        ("JOINT Hand", "JOINT a { " * (limits.MAX_JOINTS + 1), "joints"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, old, new, cause):
    (tmp_path / "bad.bvh").write_text(ARM.replace(old, new))
    with pytest.raises(BadMotionError, match=rf"bad\.bvh.*{cause}"):
        Motion.load(tmp_path / "bad.bvh")


def test_an_enormous_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(limits.MAX_BVH_BYTES + 1)
    with pytest.raises(BadMotionError, match="limit"):
        Motion.load(tmp_path / "huge.bvh")


WORDS = [
    "",
    "{",
    "}",
    "JOINT",
    "ROOT",
    "End",
    "OFFSET",
    "CHANNELS",
    "-1",
    "0",
    "1e8",
    "1e999",
    "\0",
]


@settings(max_examples=200)
@given(st.lists(st.tuples(st.floats(0, 0.999), st.sampled_from(WORDS) | st.text()), max_size=3))
def test_a_mangled_file_is_read_or_refused(walk_text, tmp_path, edits):
    words = re.split(r"(\s+)", walk_text)
    for place, word in edits:
        words[int(place * len(words))] = word
    (tmp_path / "mangled.bvh").write_text("".join(words), encoding="utf-8")
    with suppress(BadMotionError):
        rotations = Motion.load(tmp_path / "mangled.bvh").rotations
        assert_allclose(np.linalg.det(rotations), 1, atol=1e-6)


def test_a_file_cut_anywhere_before_its_last_number_is_refused(parse_bvh):
    for end in range(len(ARM) - len("90\n")):
        with pytest.raises(BadMotionError):
            parse_bvh(ARM[:end])


@given(st.integers(0, 999), st.integers(1, 9), st.sampled_from([20, 24 / 1.001, 12.5, 120]))
def test_our_files_come_back_as_they_were(tmp_path, seed, frames, fps):
    clip = flailing(seed, frames, fps, size=6)
    clip = replace(clip, offsets=SMPL_OFFSETS) if seed % 2 else clip
    clip.save(tmp_path / "clip.BVH")
    back = Motion.load(tmp_path / "clip.BVH")
    assert back.fps == pytest.approx(fps, abs=1e-9)
    assert_allclose(back.joints, clip.joints, atol=1e-6)
    assert_allclose(back.rotations, clip.rotations, atol=1e-6)


def test_a_joint_that_slides_is_written_with_position_channels(parse_bvh, tmp_path):
    arm = parse_bvh(ARM)
    arm.translations[1, 1] = (4, 5, 6)
    write_bvh(arm, tmp_path / "arm.bvh")
    back = read_bvh(tmp_path / "arm.bvh")
    assert_allclose(back.translations, arm.translations)
    assert_allclose(back.rotations, arm.rotations, atol=1e-6)


def test_written_angles_never_jump(tmp_path):
    turn = np.linspace(0, 1, 100)
    clip = posed(
        t_pose(100), pelvis=np.outer(turn, (0, 13, 0)), left_knee=np.outer(turn, (2.5, 0, 0))
    )
    clip.save(tmp_path / "spin.bvh")
    values = np.loadtxt((tmp_path / "spin.bvh").read_text().splitlines()[-100:])
    assert np.abs(np.diff(values, axis=0)).max() < 10


def test_blender_reads_our_files(empty_scene, tmp_path):
    import bpy

    clip = flailing(frames=3, size=3)
    clip.save(tmp_path / "clip.bvh")
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "clip.bvh"), global_scale=0.01)
    empty_scene.frame_set(3)
    rig = bpy.context.object
    heads = np.array([rig.matrix_world @ rig.pose.bones[name].head for name in JOINT_NAMES])
    assert_allclose(heads @ rot.about_axis(0, np.pi / 2), clip.joints[2], atol=1e-4)


def test_a_skeleton_with_other_names_goes_through_the_mapper(tmp_path):
    clip = walk(20)
    clip.save(tmp_path / "walk.bvh")
    text = (tmp_path / "walk.bvh").read_text()
    for index, name in enumerate(JOINT_NAMES):
        text = text.replace(f" {name}\n", f" Bone.{index:03}\n")
    (tmp_path / "walk.bvh").write_text(text)
    assert_allclose(Motion.load(tmp_path / "walk.bvh").placed().joints, clip.joints, atol=0.03)


@pytest.mark.parametrize(
    "name", ["accad_walk", "bandai_bow", "cmu_daz_02_01", "makehuman_zombie_walk"]
)
def test_captures_of_other_skeletons_stand_on_the_floor(shared, name):
    joints = Motion.load(shared / "bvh" / f"{name}.bvh").joints
    assert 1.3 < np.median(joints[:, JOINT["head"], 1]) < 1.65
    assert abs(np.median(joints[:, FEET, 1].min(axis=1)) - 0.02) < 0.03
