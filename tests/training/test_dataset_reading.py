import numpy as np
import pytest
from built_clips import walk

from bad_core import BadMotionError
from bad_core.material.dataset import Caption, load_dataset


@pytest.fixture
def folder(tmp_path):
    walk(80).save(tmp_path / "takes" / "a.bvh")
    walk(120, fps=60).save(tmp_path / "takes" / "b.bvh")
    return tmp_path


def read(folder, table, splits=None):
    (folder / "captions.csv").write_text(table, encoding="utf-8")
    return load_dataset(folder, splits)


def test_spans_are_frames_at_twenty_a_second(folder):
    first, second = read(
        folder,
        "file,start,end,caption,split\ntakes/b.bvh,,,strolls,val\n"
        "takes/a.bvh,0.5,2,walks,train\ntakes/a.bvh,1,99,goes on,\n",
    )
    assert first.captions == (Caption("walks", 10, 40), Caption("goes on", 20, 80))
    assert (first.split, second.split, second.motion.fps) == ("train", "val", 20)
    assert second.captions == (Caption("strolls", 0, 40),)


def test_a_spreadsheet_export_reads_like_a_clean_table(folder):
    (clean,) = read(folder, "file,start,caption,split\ntakes/a.bvh,0.5,walks on,val\n")
    saved = (
        "Our takes\r\n\r\nFile;Start;Caption;Split\r\n;;;\r\ntakes\\a.bvh;0,5;walks  on;Validation"
    )
    (untidy,) = read(folder, saved)
    assert (untidy.name, untidy.split, untidy.captions) == (clean.name, "val", clean.captions)


def test_other_splits_are_not_opened(folder):
    (folder / "takes" / "b.bvh").write_text("not a motion")
    table = "file,caption,split\ntakes/a.bvh,walks,train\ntakes/b.bvh,walks,test\n"
    assert [clip.name for clip in read(folder, table, ["train"])] == ["takes/a.bvh"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("takes/c.bvh,,,walks,", "line 2: there is no file"),
        ("takes/a.bvh,3,1,walks,", "line 2: start and end"),
        ("takes/a.bvh,50,70,walks,", "lasts 4 s"),
        ("takes/a.bvh,,,walks,spare", "Write train, val or test"),
        ("takes/a.bvh,,,walks,train\ntakes/a.bvh,,,goes,test", "Keep a file in one split"),
    ],
)
def test_a_bad_row_is_named(folder, rows, message):
    with pytest.raises(BadMotionError, match=message):
        read(folder, f"file,start,end,caption,split\n{rows}\n")


def test_humanml_layout(tmp_path):
    for part in ("new_joints", "texts"):
        (tmp_path / part).mkdir()
    joints = walk(60).joints
    np.save(tmp_path / "new_joints" / "000007.npy", joints)
    texts = "a man walks.#a/DET man/NOUN#0.0#0.0\n\nhe goes on#he/PRON#1.0#2.0\n"
    (tmp_path / "texts" / "000007.txt").write_text(texts)
    (tmp_path / "val.txt").write_text("000007\nM000007\n")
    (clip,) = load_dataset(tmp_path)
    assert clip.split == "val"
    assert clip.captions == (Caption("a man walks.", 0, 60), Caption("he goes on", 20, 40))
    assert np.linalg.norm(clip.motion.joints - joints, axis=-1).mean() < 0.02
