import errno
import os
import time

import pytest
import torch
from safetensors.torch import load_file, save_file

from bad_core import BadMotionError
from bad_core.atomic import atomic_path


def test_the_file_appears_only_when_it_is_whole(tmp_path):
    target = tmp_path / "new" / "clip.bvh"
    with atomic_path(target) as scratch:
        scratch.write_text("whole")
        assert scratch.suffix == ".bvh"
        assert not target.exists()
    assert [path.read_text() for path in target.parent.iterdir()] == ["whole"]


@pytest.mark.parametrize(
    ("fault", "seen"),
    [
        (OSError(errno.ENOSPC, "No space left"), BadMotionError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, fault, seen):
    target = tmp_path / "clip.bvh"
    target.write_text("old")
    with pytest.raises(seen), atomic_path(target) as path:
        path.write_text("half")
        raise fault
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_two_writers_do_not_mix(tmp_path):
    target = tmp_path / "clip.bvh"
    with atomic_path(target) as first, atomic_path(target) as second:
        first.write_text("first")
        second.write_text("second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_a_folder_in_the_way_is_named(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(BadMotionError, match="taken"), atomic_path(tmp_path / "taken") as scratch:
        scratch.write_text("clip")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def refuse_like_windows(monkeypatch, function, refuses):
    """Has `os.replace` or `os.rename` fail as it does on a file in use. Waiting takes no time."""
    real = getattr(os, function)

    def move(source, target):
        if refuses(source, target):
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = 5
            raise error
        real(source, target)

    monkeypatch.setattr(os, function, move)
    monkeypatch.setattr(time, "sleep", lambda _: None)


@pytest.mark.parametrize("held", ["the old file", "the new file"])
def test_a_file_that_stays_in_use_is_kept_and_the_remedy_named(tmp_path, monkeypatch, held):
    target = tmp_path / "clip.bvh"
    target.write_text("old")
    refuse_like_windows(monkeypatch, "replace", lambda *_: True)
    refuse_like_windows(monkeypatch, "rename", lambda *_: held == "the old file")
    with pytest.raises(BadMotionError, match="Close the program"), atomic_path(target) as scratch:
        scratch.write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"clip.bvh": "old"}


def test_a_mapped_file_is_replaced_and_its_reader_is_undisturbed(tmp_path):
    target = tmp_path / "model.safetensors"
    save_file({"weights": torch.zeros(4096)}, target)
    for value in (1, 2, 3):
        mapped = load_file(target)["weights"]
        with atomic_path(target) as scratch:
            save_file({"weights": torch.full((4096,), float(value))}, scratch)
        assert (mapped == value - 1).all()
    assert (load_file(target)["weights"] == 3).all()
    assert len(list(tmp_path.iterdir())) <= 2  # Windows keeps the one that is still mapped.


def test_a_reader_is_waited_for(tmp_path, monkeypatch):
    target = tmp_path / "clip.bvh"
    target.write_text("old")
    with target.open() as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        with atomic_path(target) as scratch:
            scratch.write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]
