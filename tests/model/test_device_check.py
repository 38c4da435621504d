"""The check that `auto` makes of a GPU. The CPU stands in, with a made-up clock."""

import os
from dataclasses import dataclass

import pytest
import torch
from torch.nn import functional

from bad_core.model import device_check, devices, motion_model
from bad_core.model.device_check import passes_check
from bad_core.model.devices import CPU
from bad_core.model.generating_trial import GeneratingTrial
from bad_core.model.motion_model import MotionModel, load_networks
from bad_core.model.training_trial import TrainingTrial

GPU = torch.device("cpu", 1)


@dataclass
class Toy:
    """A trial whose GPU multiplies the answer by `error`, and takes `seconds` to the CPU's one."""

    error: float = 1.0
    seconds: float = 0.5
    name: str = "toy"
    fault: Exception | None = None
    now = 0.0

    def identity(self):
        return self.name

    def answer(self, device):
        if self.fault:
            raise self.fault
        return [torch.ones(3), torch.ones(3) * (self.error if device == GPU else 1)]

    def prepare(self, device):
        def work(run):
            Toy.now += 1 if device == CPU else self.seconds if run else 60

        return work


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(device_check, "cache_dir", lambda: tmp_path)
    monkeypatch.setattr(device_check, "perf_counter", lambda: Toy.now)
    return tmp_path


@pytest.fixture
def quick_gpu(monkeypatch):
    """Real work is done once, and the GPU, which is timed first, is the faster."""
    times = iter([1, 2])

    def seconds(work):
        work(0)
        return next(times)

    monkeypatch.setattr(device_check, "_seconds", seconds)


@pytest.mark.parametrize(
    ("trial", "objection"),
    [
        (Toy(error=1.0001), ""),
        (Toy(error=1.05), "differs"),
        (Toy(error=torch.nan), "differs"),
        (Toy(seconds=3), "takes 3.000 s where the CPU takes 1.000 s"),
        (Toy(seconds=0.95), "takes 0.950 s"),
    ],
)
def test_a_gpu_must_be_right_and_faster_and_is_checked_once(trial, objection, caplog):
    assert passes_check(GPU, trial) == (not objection)
    assert objection in caplog.text
    assert passes_check(GPU, Toy(fault=AssertionError("checked again"))) == (not objection)


@pytest.mark.parametrize("changed", ["model", "torch", "machine", "version", "damage"])
def test_a_verdict_holds_only_for_what_was_checked(changed, cache, monkeypatch):
    assert passes_check(GPU, Toy())
    if changed == "torch":
        monkeypatch.setattr(torch, "__version__", "9.0")
    if changed == "machine":
        monkeypatch.setattr(os, "cpu_count", lambda: 999)
    if changed == "version":
        monkeypatch.setattr(device_check, "VERSION", device_check.VERSION + 1)
    if changed == "damage":
        next(cache.glob("devices/*")).write_text('{"objection": 0')
    assert not passes_check(GPU, Toy(error=2, name="other" if changed == "model" else "toy"))


def test_a_passing_fault_is_not_remembered():
    for _ in range(3):
        with pytest.raises(torch.OutOfMemoryError):
            passes_check(GPU, Toy(fault=torch.OutOfMemoryError()))
    assert passes_check(GPU, Toy())


def test_a_check_that_kills_the_process_is_given_up(cache, monkeypatch, caplog):
    def leave_as_a_crash_would(gpu, trial):
        left.update({file: file.read_bytes() for file in cache.glob("devices/*")})
        return ""

    left = {}
    monkeypatch.setattr(device_check, "_find_objection", leave_as_a_crash_would)
    for _ in range(2):
        assert passes_check(GPU, Toy())
        for file, text in left.items():
            file.write_bytes(text)
    assert not passes_check(GPU, Toy()) and "never finished" in caplog.text


def test_a_cache_that_cannot_be_written_does_not_stop_the_check(cache):
    (cache / "devices").write_text("a file in the way")
    assert passes_check(GPU, Toy())


@pytest.mark.parametrize("fault", [None, "attention", "memory"])
def test_loading_puts_the_real_model_to_the_check(fault, quick_gpu, monkeypatch, caplog):
    sample, attend = MotionModel.sample, functional.scaled_dot_product_attention

    def faulty_sample(model, windows):
        def faulty_attend(query, key, value, *others, **options):
            if fault == "memory" and model.device == GPU:
                raise torch.OutOfMemoryError("out of memory")
            wrong = fault == "attention" and model.device == GPU
            return attend(query, key, value.flip(-1) if wrong else value, *others, **options)

        with monkeypatch.context() as patch:
            patch.setattr(functional, "scaled_dot_product_attention", faulty_attend)
            return sample(model, windows)

    monkeypatch.setattr(MotionModel, "sample", faulty_sample)
    monkeypatch.setattr(motion_model, "is_gpu_fault", lambda _, device: device == GPU)
    monkeypatch.setattr(devices, "_find_gpu", lambda: str(GPU))
    assert MotionModel.load().device == (CPU if fault else GPU)
    said = {"attention": "differs", "memory": "failed during its check"}
    assert said[fault] in caplog.text if fault else not caplog.text


def test_other_weights_get_their_own_verdict():
    networks = load_networks(None)
    before = GeneratingTrial(networks).identity()
    assert GeneratingTrial(load_networks(None)).identity() == before
    next(networks.transformer.parameters()).data += 0.01
    assert GeneratingTrial(networks).identity() != before


@pytest.mark.parametrize("right", [True, False])
def test_training_is_checked_on_its_gradients(right, quick_gpu, monkeypatch):
    scales, gradient = iter([1 if right else 1.1]), torch.autograd.grad

    def first_scaled(*arguments):
        scale = next(scales, 1)
        return [scale * part for part in gradient(*arguments)]

    monkeypatch.setattr(torch.autograd, "grad", first_scaled)
    assert passes_check(GPU, TrainingTrial()) == right
