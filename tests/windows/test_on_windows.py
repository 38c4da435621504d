"""What only Windows shows. Elsewhere, `python dev.py wine` runs these."""

import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from built_clips import walk

from bad_core import BadMotionError, Block, Motion, Request
from bad_core.cli import main
from bad_core.worker import Client

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or Wine")

WALK = Request((Block("a person walks", 0, 60, 0),))


def test_the_worker_generates_as_the_add_on_starts_it(generator):
    with Client(device="auto", libraries=Path(torch.__file__).parents[1]) as client:
        (motion,) = client.run([WALK]).result()
    assert np.ptp(motion.joints, axis=0).max() > 0.1
    np.testing.assert_allclose(motion.joints, generator.run([WALK])[0].joints, atol=1e-4)


def test_previewing_a_model_does_not_stop_its_training(tmp_path):
    data, model = tmp_path / "Мои клипы", tmp_path / "modèle 動"
    walk(60).save(data / "ahead.bvh")
    (data / "captions.csv").write_text("file,caption,split\nahead.bvh,a person walks,train\n")
    train = ["train", str(data), "-o", str(model), "--preset", "tiny", "--no-labels", "--steps"]
    assert main([*train, "2", "2"]) == 0
    before = (model / "model.safetensors").read_bytes()
    with Client(model, "cpu") as preview:
        first = preview.run([WALK]).result()[0]
        assert main([*train, "2", "6"]) == 0
        np.testing.assert_array_equal(preview.run([WALK]).result()[0].joints, first.joints)
    assert (model / "model.safetensors").read_bytes() != before


def test_a_clip_that_another_program_has_open_is_kept(tmp_path, monkeypatch):
    path = tmp_path / "clip.bvh"
    walk(20).save(path)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with path.open(), pytest.raises(BadMotionError, match="Close the program"):
        walk(40).save(path)
    assert len(Motion.load(path)) == 20 and list(tmp_path.iterdir()) == [path]
