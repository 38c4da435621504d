import numpy as np
import pytest

from bad_core import Generator, Motion
from bad_core.cli import main
from bad_core.evaluation.measures import is_kept


@pytest.fixture
def run(generator, monkeypatch, tmp_path):
    """Run a command in an empty folder, with the model that is already loaded."""
    monkeypatch.setattr(Generator, "load", lambda *_: generator)
    monkeypatch.chdir(tmp_path)
    return lambda line: main(line.split())


def test_generate_writes_what_python_gives(run, generator):
    assert run("generate walk --seconds 2 --seed 3 -o walk.npz") == 0
    assert np.allclose(Motion.load("walk.npz").joints, generator.generate("walk", 2, 3).joints)


def test_a_sequence_with_constraints_in_variations(run):
    line = "generate walk --seconds 2 --then wave 1 --fps 30 --waypoint 3 -1 1.5 --variations 2"
    assert run(f"{line} -o take.bvh") == 0
    for name in ("take-0.bvh", "take-1.bvh"):
        clip = Motion.load(name)
        assert len(clip) == 90
        assert np.allclose(clip.root[-1, ::2], (-1, 1.5), atol=1e-3)


def test_edit_redoes_a_range_keeps_one_or_extends(run):
    run("generate walk --seconds 4 -o walk.npz")
    walk = Motion.load("walk.npz")
    assert run("edit walk.npz --start 1.0 --end 2.5 --prompt jump -o out.npz") == 0
    out = Motion.load("out.npz")
    assert np.allclose(out.joints[np.r_[:20, 50:80]], walk.joints[np.r_[:20, 50:80]], atol=1e-6)
    assert not is_kept(out, walk, 0, 0)
    assert run("edit walk.npz --start 1 --end 3 --keep -o out.npz") == 0
    assert np.allclose(Motion.load("out.npz").joints[20:60], walk.joints[20:60], atol=1e-6)
    assert run("edit walk.npz --extend 1 -o out.npz") == 0
    assert len(Motion.load("out.npz")) == 100


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("generate walk -o out.txt", ".bvh"),
        ("generate walk --seconds 0 -o out.npz", "above 0"),
        ("generate walk --seconds 2 --waypoint 1 0 40 -o out.npz", "the waypoint at 1 s"),
        ("generate walk --seconds 2 --waypoint 1 0 far -o out.npz", "'far'"),
        ("generate walk --seconds 2 --path 0 0 1 -o out.npz", "odd count"),
        ("edit missing.bvh --start 1 --end 2 -o out.npz", "missing.bvh"),
        ("edit still.npz --start 2 --end 1 -o out.npz", "lasts 3 s"),
        ("edit still.npz --start 1 --end nan -o out.npz", "nan"),
        ("edit still.npz -o out.npz", "Say what to redo"),
    ],
)
def test_a_bad_command_says_why_and_writes_nothing(run, capsys, tmp_path, line, words):
    Motion(np.ones((60, 3)), np.tile(np.eye(3), (60, 22, 1, 1))).save("still.npz")
    assert run(line) == 1
    assert words in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["still.npz"]


def test_edit_writes_a_bvh_back_on_its_own_skeleton(run, tmp_path):
    run("generate walk --seconds 3 -o walk.bvh")
    path = tmp_path / "walk.bvh"
    path.write_text(path.read_text().replace("left_", "L").replace("right_", "R"))
    before = path.read_text().splitlines()
    assert run("edit walk.bvh --start 1 --end 2 --prompt jump -o walk.bvh") == 0
    same = [old == new for old, new in zip(before, path.read_text().splitlines(), strict=True)]
    assert same == [True] * (len(before) - 40) + [False] * 20 + [True] * 20


def test_an_npy_holds_the_frames_that_are_reported(run, capsys):
    assert run("generate walk --seconds 2 --fps 30 -o walk.npy") == 0
    assert f"{len(np.load('walk.npy'))} frames, 2.00 s at 20 fps" in capsys.readouterr().out
