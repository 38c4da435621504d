import json

import torch
from small_transformer import request_of, small_transformer

from bad_core.bench import report
from bad_core.bench.released import Baseline
from bad_core.bench.timing import Bench, Measurement
from bad_core.cli import main
from bad_core.model.config import Sampling
from bad_core.model.sampling import sample


def test_the_baseline_samples_the_same_tokens_at_full_cost():
    transformer, slots = small_transformer(parts=1), []
    requests = [request_of(12, unprompted=None)]
    expected = sample(transformer, requests, Sampling())[0]
    transformer.head.register_forward_pre_hook(lambda _, rows: slots.append(rows[0].shape[1]))
    assert torch.equal(sample(Baseline(transformer), requests, Sampling())[0], expected)
    assert slots == [50] * 10


def test_a_missed_target_is_shown_as_missed():
    results = [
        Measurement("Operator: generate", 10, "s", 0.13, 500),
        Measurement("Released size: baseline", 49, "tokens", 2.0, None),
        Measurement("Released size: sampling", 49, "tokens", 0.3, None),
        Measurement("Worker: start to first clip", 10, "s", 2.0, 701),
    ]
    assert [target.met for target in report.targets(results)] == [False, True, False]
    assert "| 0.13 s | 0.12 s | NO |" in report.as_markdown({}, results)


def test_each_size_is_prepared_once_and_only_its_work_is_timed():
    runs = []
    results = Bench(None, "cpu", quick=False).measure("", lambda n: lambda: runs.append(n), (1, 5))
    assert [result.size for result in results] == [1, 5]
    assert runs == [1] * 8 + [5] * 7


def test_the_command_measures_stages_and_features(capsys):
    assert main(["bench", "--json", "--quick", "--only", "api"]) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    assert {"Sampling", "Decoding", "Generate", "Loop"} <= {result["name"] for result in results}
    assert all(result["seconds"] > 0 for result in results)


def test_a_failing_suite_says_why(tmp_path, capsys):
    assert main(["bench", "--only", "api", "--model", str(tmp_path)]) == 1
    assert "There is no model at" in capsys.readouterr().err
