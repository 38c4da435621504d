import errno

import pytest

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
