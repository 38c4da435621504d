"""Whole runs, with the real model and real Blenders."""

import json
import os
import shutil
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import bpy
import numpy as np
import pytest
from PIL import Image

from bad_core import Motion
from bad_core.batch.options import RenderSettings
from bad_core.cli import main
from bad_core.worker import Client
from blender_addon.batch.demo import make_demo

ROOT = Path(__file__).parents[2]
MARKUP = '<img src=x> "walks" & 歩く'
SHOTS = [
    {"prompt": "a person walks", "name": "walk", "loop": True, "in_place": True},
    {"prompt": MARKUP, "name": "../=1+1"},
    {"prompt": "a person jumps", "seed": 3, "variations": 4},
]
OPTIONS = ["--seconds", "1", "--format", "glb,bvh,npz"]


def render(*words):
    return main(["render", *map(str, words)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def manifest_in(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "shots.json").write_text(json.dumps(SHOTS))
    assert render(folder / "shots.json", *OPTIONS, "-o", folder / "out") == 0
    return folder


def test_the_manifest_tells_how_to_make_each_motion_again(unbroken, generator):
    shots = manifest_in(unbroken / "out")["shots"]
    assert [shot["seed"] for shot in shots] == [0, 0, 3, 4, 5, 6]
    assert [shot["frames"] for shot in shots] == [25, 24, 24, 24, 24, 24]
    shot = shots[-1]
    again = generator.generate(shot["prompt"], shot["seconds"], shot["seed"], fps=shot["fps"])
    saved = Motion.load(unbroken / "out" / shot["files"]["npz"])
    assert np.abs(saved.joints - again.joints).max() < 0.001


def test_users_text_stays_text(unbroken):
    assert sorted(path.name for path in unbroken.iterdir()) == ["out", "shots.json"]
    assert manifest_in(unbroken / "out")["shots"][1]["prompt"] == MARKUP
    page, texts, tags = HTMLParser(), [], []
    page.handle_data, page.handle_starttag = texts.append, lambda *tag: tags.append(tag)
    page.feed((unbroken / "out/index.html").read_text(encoding="utf-8"))
    assert MARKUP in texts and "img" not in dict(tags)
    links = {unquote(dict(attributes)["href"]) for tag, attributes in tags if tag == "a"}
    assert links == contents(unbroken / "out").keys() - {"index.html"}


def test_a_killed_shard_resumed_beside_the_other_gives_the_same_files(unbroken, tmp_path):
    words = [str(unbroken / "shots.json"), *OPTIONS, "-o", str(tmp_path)]
    run = subprocess.Popen([sys.executable, "-m", "bad_core", "render", *words], cwd=ROOT)
    while run.poll() is None and not any(tmp_path.glob("walk.*")):
        time.sleep(0.005)
    run.kill()
    assert run.wait() != 0
    assert render(*words, "--shard", "2/2") == 0
    assert "pending" in [shot["status"] for shot in manifest_in(tmp_path)["shots"]]
    assert render(*words, "--jobs", "2") == 0
    assert contents(tmp_path) == contents(unbroken / "out")


def test_a_rerun_redoes_only_what_changed_and_reports_each_fault(unbroken, tmp_path, capsys):
    out = shutil.copytree(unbroken / "out", tmp_path / "out")
    (out / "mine.glb").write_text("my own work")
    before = {path.name: path.stat().st_ino for path in out.glob("*.glb")}
    shots = [
        {"prompt": "a person sits"},
        {"prompt": "walk and " * 60},
        SHOTS[0] | {"seed": 1},
        SHOTS[2],
        {"prompt": "run", "seconds": "long"},
        {"prompt": "run", "name": "mine"},
        {"prompt": "run", "character": "Nobody"},
    ]
    (tmp_path / "shots.json").write_text(json.dumps(shots))
    assert render(tmp_path / "shots.json", *OPTIONS, "--combine", "glb", "-o", out) == 1
    said = capsys.readouterr()
    for place, cause in ((2, "77"), (5, "seconds"), (6, "in the way"), (7, "Nobody")):
        assert any(f"shot {place}" in line and cause in line for line in said.err.splitlines())
    assert "3 made, 4 up to date, 4 failed" in said.out
    assert [name for name in before if (out / name).stat().st_ino != before[name]] == ["walk.glb"]
    manifest = manifest_in(out)
    assert [shot["status"] for shot in manifest["shots"]].count("failed") == 3
    assert [shot["prompt"] for shot in manifest["earlier_shots"]] == [MARKUP]
    assert manifest["combined"] == ["clips.all.glb"]


def test_a_sequence_meets_its_constraints_on_the_character(tmp_path):
    shot = {"prompt": "walk", "name": "a", "then": "wave: 1", "constraints": "waypoint 3 1 1.5"}
    (tmp_path / "shots.json").write_text(json.dumps([shot]))
    assert render(tmp_path / "shots.json", "--seconds=2", "--format=npz,bvh", "-o", tmp_path) == 0
    for name, slack in (("a.npz", 0.001), ("a.bvh", 0.1)):
        clip = Motion.load(tmp_path / name)
        assert len(clip) == 72 and clip.root[-1, ::2] == pytest.approx((1, 1.5), abs=slack)
    assert "walk, then wave" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_the_manifest_has_a_gaits_speed_and_footfalls(tmp_path):
    words = "--prompt", "walk", "--loop", "--in-place", "--speed", "1.2", "--direction", "back"
    assert render(*words, "--format", "npz", "-o", tmp_path) == 0
    (shot,) = manifest_in(tmp_path)["shots"]
    assert shot["loop"] and abs(shot["direction"]) == 180
    assert shot["speed"] == pytest.approx(1.2, rel=0.001)
    assert shot["footfalls"]["left"] == [0]
    assert shot["footfalls"]["right"] == pytest.approx([shot["duration"] / 2], abs=0.15)


def test_a_check_finds_what_a_run_would_and_writes_nothing(tmp_path, capsys):
    faults = {
        "77": {"prompt": "walk and " * 60},
        "less than one frame": {"prompt": "walk", "seconds": 0.001},
        "too short to get there": {"prompt": "walk", "constraints": "waypoint 1 0 40"},
        "gif may last": {"prompt": "walk", "seconds": 50, "then": "run: 20"},
    }
    (tmp_path / "shots.json").write_text(json.dumps([*faults.values(), "sit"]))
    (tmp_path / "page.1.gif").write_text("my own work")
    before = contents(tmp_path)
    assert render(tmp_path / "shots.json", "--check", "--combine", "gif", "-o", tmp_path) == 1
    said = capsys.readouterr()
    assert all(cause in said.err for cause in (*faults, "page.1.gif is in the way"))
    assert "1 to make" in said.out and contents(tmp_path) == before
    assert render("--prompt", "sit", "--check", "-o", tmp_path / "page.1.gif" / "out") == 1


def test_someone_elses_index_stops_the_run_before_any_work(tmp_path, capsys):
    (tmp_path / "index.html").write_text("my site")
    assert render("--prompt", "walk", "-o", tmp_path) == 1
    assert "not written by BAD Motion" in capsys.readouterr().err
    assert contents(tmp_path) == {"index.html": b"my site"}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux servers lack OpenGL.")
def test_pictures_are_made_on_a_machine_without_opengl(tmp_path):
    script = ROOT / "blender_addon/batch/script.py"
    options = "--seconds 1 --fps 3 --size 64x48 --samples 1 --combine gif"
    run = subprocess.run(
        [sys.executable, "-P", script, "--", "--prompt", "run", "-o", tmp_path, *options.split()],
        env=os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and "Cycles" in run.stderr, run.stderr
    with Image.open(tmp_path / "run.gif") as gif, Image.open(tmp_path / "page.1.gif") as page:
        assert (gif.size, gif.n_frames, page.width) == ((64, 48), 3, 64)


def test_the_demo_leaves_an_animated_blend_and_its_video(addon, tmp_path):
    blend, video = make_demo("a person walks forward", tmp_path, RenderSettings(size=(32, 24)))
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    assert bpy.data.objects["Mannequin"].animation_data.action.frame_range[:] == (1, 72)
    assert bpy.data.movieclips.load(str(video)).frame_duration == 72


def test_each_shot_is_told_the_workers_warnings(tmp_path, capsys, monkeypatch):
    run = Client.run

    def run_and_warn(client, requests):
        job = run(client, requests)
        job.warnings.append("It may not know that.")
        return job

    monkeypatch.setattr(Client, "run", run_and_warn)
    (tmp_path / "shots.json").write_text(json.dumps([SHOTS[0], SHOTS[0] | {"name": "again"}]))
    assert render(tmp_path / "shots.json", "--seconds", 1, "--format", "npz", "-o", tmp_path) == 0
    assert "".join(capsys.readouterr()).count("warning: It may not know that.") == 2
