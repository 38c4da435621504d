import errno
import shutil

import pytest

from bad_core.batch.ledger import Ledger
from bad_core.errors import BadMotionError


@pytest.fixture
def publish(tmp_path):
    def publish(key, frames=2, inputs=()):
        made = tmp_path / key
        (made / "walk.frames").mkdir(parents=True, exist_ok=True)
        (made / "walk.glb").write_text(key)
        for frame in range(frames):
            (made / "walk.frames" / f"{frame}.png").write_text(f"{key}{frame}")
        Ledger(tmp_path / "out").publish("walk", {"glb": key, "png": key}, made, inputs, {})

    return publish


def unfinished(tmp_path, key):
    return Ledger(tmp_path / "out").unfinished("walk", {"glb": key, "png": key})


def test_only_missing_or_changed_work_is_unfinished(tmp_path, publish):
    texture = tmp_path / "skin.png"
    texture.write_text("red")
    publish("a", inputs=[str(texture)])
    assert unfinished(tmp_path, "a") == []
    assert unfinished(tmp_path, "b") == ["glb", "png"]
    (tmp_path / "out/walk.frames/1.png").unlink()
    assert unfinished(tmp_path, "a") == ["png"]
    texture.write_text("blue")
    assert unfinished(tmp_path, "a") == ["glb", "png"]


def test_a_shorter_take_removes_only_our_old_frames(tmp_path, publish):
    publish("a", frames=3)
    (tmp_path / "out/walk.frames/notes.txt").write_text("mine")
    publish("b", frames=1)
    assert sorted(p.name for p in (tmp_path / "out/walk.frames").iterdir()) == [
        "0.png",
        "notes.txt",
    ]


def test_a_file_that_the_user_edited_is_not_replaced(tmp_path, publish):
    publish("a")
    (tmp_path / "out/walk.glb").write_text("polished")
    with pytest.raises(BadMotionError, match="in the way"):
        publish("b")
    assert (tmp_path / "out/walk.glb").read_text() == "polished"
    assert (tmp_path / "out/walk.frames/0.png").read_text() == "a0"


@pytest.mark.parametrize("copies", range(3))
def test_a_full_disk_at_any_file_is_recovered_from(tmp_path, publish, monkeypatch, copies):
    publish("a")
    left = [shutil.copyfile] * copies

    def copy(source, target):
        if not left:
            raise OSError(errno.ENOSPC, "No space left on device")
        left.pop()(source, target)

    with monkeypatch.context() as patch, pytest.raises(BadMotionError, match="No space"):
        patch.setattr(shutil, "copyfile", copy)
        publish("b")
    assert "png" in unfinished(tmp_path, "b")
    publish("c")
    assert unfinished(tmp_path, "c") == []


def test_a_newer_record_is_refused(tmp_path, publish):
    publish("a")
    (tmp_path / "out/.bad-motion/walk.json").write_text('{"version": 99}')
    with pytest.raises(BadMotionError, match="newer"):
        unfinished(tmp_path, "a")
