import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from built_clips import walk
from safetensors.torch import load_file

from bad_core import BadMotionError, Generator, Motion
from bad_core.cli import main
from bad_core.evaluation.hands import shows
from bad_core.model.folder import load_folder
from bad_core.motion.hands import hold_shape
from bad_core.training import loop
from bad_core.training.transformer_stage import TransformerStage


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    fists = hold_shape("fist", 60) * np.linspace(0.9, 1, 60)[:, None, None, None]
    replace(walk(60), hands=fists).save(folder / "ahead.bvh")
    walk(60)[::-1].save(folder / "back.bvh")
    rows = "ahead.bvh,a person walks forward,train\nback.bvh,a person walks backwards,train\n"
    (folder / "captions.csv").write_text("file,caption,split\n" + rows)
    return folder


def train(data, output, *options, steps=(70, 12)):
    fixed = ["--preset", "tiny", "--device", "cpu", "--no-labels", "--steps", *map(str, steps)]
    return main(["train", str(data), "-o", str(output), *fixed, *options])


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    output = tmp_path_factory.mktemp("model")
    assert train(data, output) == 0
    return output


def test_a_trained_model_follows_its_captions(data, tmp_path):
    assert train(data, tmp_path, steps=(200, 200)) == 0
    generator = Generator.load(tmp_path, device="cpu")
    ahead = generator.generate("a person walks forward", seconds=3, seed=0)
    back = generator.generate("a person walks backwards", seconds=3, seed=0)
    assert ahead.root[-1, 2] > 1 and back.root[-1, 2] < -1
    assert shows(ahead, "fist") and shows(back, "relaxed")


def test_a_run_stopped_in_each_stage_resumes_exactly(data, model, tmp_path, monkeypatch):
    stops, save = {("tokenizer", 65), ("transformer", 8)}, torch.save

    def dies_while_writing(state, file):
        stage = "tokenizer" if "1.counts" in state["network"] else "transformer"
        if (stage, state["step"]) in stops:
            stops.remove((stage, state["step"]))
            file.write(b"half a checkpoint")
            raise KeyboardInterrupt
        save(state, file)

    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(torch, "save", dies_while_writing)
    assert [train(data, tmp_path) for _ in range(3)] == [130, 130, 0]
    resumed, unbroken = (load_file(folder / "model.safetensors") for folder in (tmp_path, model))
    assert all(torch.equal(resumed[name], tensor) for name, tensor in unbroken.items())


def test_labels_are_added_to_training_and_never_to_validation(data, tmp_path, monkeypatch):
    seen = {}

    def note(self, config, tokenizer, classifier, names, batches, val, bank):
        seen.update(train=batches.curriculum.texts(), val=val.texts())
        raise KeyboardInterrupt

    monkeypatch.setattr(TransformerStage, "__init__", note)
    main(["train", str(data), "-o", str(tmp_path), "--preset", "tiny", "--steps", "1", "1"])
    assert seen["val"] == {"", "a person walks forward", "a person walks backwards"}
    assert len(seen["train"]) > 100


def test_a_time_budget_ends_the_run(data, tmp_path):
    assert train(data, tmp_path, "--minutes", "0.01", steps=(10**9, 10**9)) == 0
    assert load_folder(tmp_path).transformer.config.width == 32


def test_another_run_or_model_is_never_overwritten(data, model, tmp_path, capsys):
    before = (model / "model.safetensors").read_bytes()
    assert train(data, model, "--seed", "1") == 1
    shutil.copy(model / "model.safetensors", tmp_path)
    assert train(data, tmp_path) == 1
    messages = capsys.readouterr().err
    assert "holds a run with other" in messages and "already holds a model" in messages
    assert all((f / "model.safetensors").read_bytes() == before for f in (model, tmp_path))


def test_packs_are_weighted_and_credited(data, tmp_path, capsys):
    more = shutil.copytree(data, tmp_path / "Studio")
    table = tmp_path / "packs.csv"
    table.write_text("Folder;Weight;Credit\nstudio;0,5;Captured in house\n")
    options = ["-o", str(tmp_path / "model"), "--preset", "tiny", "--steps", "1", "1"]
    assert main(["train", str(data), str(more), "--packs", str(table), *options]) == 0
    assert "**Studio:** Captured in house" in (tmp_path / "model/CREDITS.md").read_text()
    assert json.loads((tmp_path / "model/checkpoints/run.json").read_text())["weights"] == [1, 0.5]
    assert main(["train", str(data), "--packs", str(table), *options]) == 1
    assert "no data folder is named 'studio'" in capsys.readouterr().err


def test_training_goes_on_from_a_finished_model(data, model, tmp_path):
    assert train(data, tmp_path, "--start-from", str(model), steps=(1, 1)) == 0
    before, after = (load_file(folder / "model.safetensors") for folder in (model, tmp_path))
    changed = {
        k.split(".")[1] for k, v in before.items() if "tokenizer." in k and not after[k].equal(v)
    }
    assert changed == {"decoder"}
    changes = [(after[k] - v).abs().max() for k, v in before.items() if "blocks." in k]
    assert 0 < max(changes) < 1e-3


@pytest.fixture
def version_1(tmp_path):
    """What the first release stored for `train data -o run --preset tiny --steps 70 12`."""
    with zipfile.ZipFile(Path(__file__).with_name("version-1-run.zip")) as stored:
        stored.extractall(tmp_path)
    return tmp_path


def test_a_version_1_model_gives_the_motion_that_it_gave(version_1):
    generator = Generator.load(version_1 / "run", device="cpu")
    motion = generator.generate("a person walks forward", 2, temperature=0, clean=False, seed=0)
    assert abs(motion.joints - Motion.load(version_1 / "walk.npz").joints).mean() < 0.01
    edited = generator.inpaint(motion, 10, 30, "a person walks backwards", seed=0)
    assert (edited.root[:10] == motion.root[:10]).all()


@pytest.mark.parametrize("stage", ["tokenizer", "transformer"])
def test_a_version_1_run_resumes(version_1, stage):
    checkpoint = version_1 / f"run/checkpoints/{stage}.pt"
    before = torch.load(checkpoint)
    if stage == "tokenizer":
        checkpoint.with_name("transformer.pt").unlink()
    assert train(version_1 / "data", version_1 / "run", steps=(72, 14)) == 0
    after = torch.load(checkpoint)
    assert after["step"] == before["step"] + 2
    name = "0.decoder.0.weight" if stage == "tokenizer" else "0.head.weight"
    assert 0 < (after["network"][name] - before["network"][name]).abs().max() < 1e-3
    assert load_folder(version_1 / "run").transformer.config.text_encoder == "clip"


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: edit_config(f, lambda c: c.update(format=3)), "newer BAD Motion"),
        (lambda f: edit_config(f, lambda c: c["tokenizer"].update(width=64)), "belong together"),
        (lambda f: edit_config(f, lambda c: c["transformer"].update(blocks=10**9)), "more than"),
        (lambda f: (f / "config.json").write_text(""), "Could not use"),
        (lambda f: (f / "model.safetensors").write_bytes(b"\0" * 99), "cut short or damaged"),
        (lambda f: (f / "model.safetensors").unlink(), "is missing"),
    ],
)
def test_a_damaged_model_folder_is_refused(model, tmp_path, damage, message):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(model / name, tmp_path)
    damage(tmp_path)
    with pytest.raises(BadMotionError, match=message):
        load_folder(tmp_path)
