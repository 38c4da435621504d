import json

import acted
import numpy as np
import pytest
from safetensors.numpy import save_file

from bad_core import BadMotionError
from bad_core.cli import main
from bad_core.evaluation.evaluator import BUNDLED, Evaluator, train_evaluator
from bad_core.evaluation.markdown import markdown
from bad_core.evaluation.report import clips_of

MOTIONS = {
    "walks": acted.walk(seconds=2),
    "jumps": acted.jump(),
    "kicks": acted.kick_left()[10:50],
    "waves": acted.wave_left()[:40],
}
PEOPLE = ["a man", "a woman", "a boy", "a girl", "he", "she", "someone", "a figure"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A data set whose val split repeats its train split."""
    folder = tmp_path_factory.mktemp("acted")
    lines = ["file,caption,split"]
    for split in ("train", "val"):
        for verb, motion in MOTIONS.items():
            motion.save(folder / f"{split}-{verb}.npz")
            lines += [f"{split}-{verb}.npz,{who} {verb},{split}" for who in PEOPLE]
        lines.append(f"{split}-walks.npz,{'too long for a prompt ' * 20},{split}")
    (folder / "captions.csv").write_text("\n".join(lines))
    return folder


def test_a_report_puts_real_motion_and_the_lookup_beside_the_model(data, capsys):
    options = "--parts retrieval,baseline,tokenizer --seeds 2 --passes 3 --json"
    assert main(["evaluate", str(data), *options.split()]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["sampling"]["passes"] == 3 and "checks" not in report
    assert report["retrieval"]["captions"] == 32
    model, real, lookup = (report["retrieval"]["summary"][k] for k in ("model", "real", "lookup"))
    assert lookup["top_1"] == real["top_1"]
    assert lookup["fid"]["mean"] < 1e-3 < model["fid"]["mean"]
    assert lookup["nearest_median"]["mean"] < 0.2 < model["nearest_least"]["mean"]
    assert model["fid"]["interval"] > 0 and model["multimodality"]["mean"] > 0
    assert 0 < report["tokenizer"]["latents"]["joint_error"] < 30
    assert f"| FID | {model['fid']['mean']:.3f} ± " in markdown(report)


def test_an_evaluator_learns_its_data_repeatably(data, tmp_path, monkeypatch):
    monkeypatch.setattr("bad_core.evaluation.evaluator._TRAINING_STEPS", 30)
    assert main(["evaluate", str(data), "--train-evaluator", f"{tmp_path}/own.safetensors"]) == 0
    evaluator = Evaluator.load(tmp_path / "own.safetensors")
    motions = evaluator.embed_motions(list(MOTIONS.values()))
    texts = evaluator.embed_texts([f"a person {verb}" for verb in MOTIONS])
    assert (texts @ motions.T).argmax(axis=1).tolist() == [0, 1, 2, 3]
    monkeypatch.setattr("bad_core.evaluation.evaluator._TRAINING_STEPS", 3)
    clips = clips_of([data], "train")
    again = [train_evaluator(clips).embed_motions([acted.jump()]) for _ in range(2)]
    assert np.array_equal(*again)


def test_an_embedding_does_not_depend_on_the_batch_or_the_placement():
    evaluator, jump = Evaluator.load(), acted.jump()
    together = evaluator.embed_motions([acted.walk(seconds=9), jump.moved(2, (5, 0, 1))])
    assert together[1] == pytest.approx(evaluator.embed_motions([jump])[0], abs=1e-4)


def test_a_damaged_or_newer_evaluator_is_refused(tmp_path):
    file = tmp_path / "evaluator.safetensors"
    file.write_bytes(BUNDLED.read_bytes()[:5000])
    with pytest.raises(BadMotionError, match="damaged"):
        Evaluator.load(file)
    save_file({"a": np.zeros(1)}, file, {"format": "bad-motion-evaluator", "version": "2"})
    with pytest.raises(BadMotionError, match="newer"):
        Evaluator.load(file)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--parts chekcs", "Choose from checks"),
        ("--parts baseline", "Add one"),
        ("--parts sheets", "go together"),
        ("--sheets .", "Name a new folder"),
        ("--seeds 0", "--seeds is 0"),
        ("--guidance nan", "guidance is nan"),
        ("--split test", "no clip of a second or more in the test split"),
        ("--limit 5", "at least 32 captions"),
        ("--train-evaluator captions.csv", "exists"),
    ],
)
def test_a_bad_request_names_its_cause(data, capsys, monkeypatch, options, cause):
    monkeypatch.chdir(data)
    assert main(["evaluate", ".", *options.split()]) == 1
    printed = capsys.readouterr()
    assert cause in printed.err and not printed.out
