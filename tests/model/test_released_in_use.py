"""A checkpoint in the authors' layout, used the ways that the bundled model is."""

import time

import numpy as np
import pytest
from released_files import FULL, write_released

from bad_core import Generator, Motion, Waypoint
from bad_core.bench.timing import peak_mb
from bad_core.cli import main


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_released(tmp_path_factory.mktemp("released"))


@pytest.mark.parametrize("sampler", ["cbs", "oaas"])
def test_it_generates_edits_and_follows_constraints(small, sampler):
    generator = Generator.load(small, device="cpu")
    walk = generator.generate("a person walks", seconds=3, sampler=sampler)
    assert walk.joints.shape == (60, 22, 3)

    edited = generator.inpaint(walk, 20, 40, "a person jumps", sampler=sampler)
    assert np.array_equal(edited.rotations[:20], walk.rotations[:20])
    assert not np.array_equal(edited.rotations[20:40], walk.rotations[20:40])

    aimed = generator.generate("walk", 3, constraints=[Waypoint(59, 0.5, 1)], sampler=sampler)
    assert aimed.root[59, [0, 2]] == pytest.approx([0.5, 1], abs=0.02)


def test_the_command_takes_it(small, tmp_path):
    output = tmp_path / "walk.bvh"
    assert (
        main(["generate", "walk", "--seconds", "2", "--model", str(small), "-o", str(output)]) == 0
    )
    assert len(Motion.load(output)) == 40


@pytest.fixture
def full_size(tmp_path):
    path = write_released(tmp_path, FULL)
    yield path
    path.unlink()  # a gigabyte


def test_a_full_size_checkpoint_animates_an_armature(full_size, scene, monkeypatch):
    """`pytest -s` shows the time to load."""
    import bpy

    from blender_addon.runtime import session

    bpy.ops.bad_motion.add_mannequin()
    session.client()
    with session.new_client(full_size, "cpu") as worker:
        monkeypatch.setattr(session.state, "worker", worker)
        start = time.perf_counter()
        worker.usual_seconds("walk").result()
        seconds = time.perf_counter() - start
        result = bpy.ops.bad_motion.generate(prompt="a person walks", frame_start=1, frame_end=48)
        name, peak = worker.info["model"], peak_mb(worker.pid)
    print(f"Started and loaded in {seconds:.1f} s; peak memory {peak} MB")
    assert result == {"FINISHED"} and full_size.name in name
    assert peak is None or peak < 3000

    def wrist(frame):
        scene.frame_set(frame)
        return bpy.context.object.pose.bones["left_wrist"].head.copy()

    assert (wrist(1) - wrist(30)).length > 1e-4
