"""Choosing a device and falling back. The GPUs here are mocks, so these run anywhere."""

import pytest
import torch
from released_files import write_released

from bad_core.errors import BadMotionError
from bad_core.model import devices, motion_model
from bad_core.model.devices import CPU, choose_device
from bad_core.model.motion_model import MotionModel, Window, load_networks
from bad_core.model.transformer import Transformer

WALK = [Window("a person walks", 12, seed=0)]


def pretend(monkeypatch, cuda, mps, fault=None, passes=True):
    def ones(*shape, device):
        if fault:
            raise fault
        return torch.zeros(shape)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(devices, "passes_check", lambda gpu, trial: passes)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_takes_cuda_then_mps_then_the_cpu(monkeypatch, caplog, cuda, mps, expected):
    pretend(monkeypatch, cuda, mps)
    assert choose_device("Auto").type == expected
    assert not caplog.text


def test_a_gpu_that_fails_its_check_is_used_only_by_name(monkeypatch):
    pretend(monkeypatch, False, True, passes=False)
    assert choose_device("auto") == CPU
    assert choose_device("mps").type == "mps"


def test_an_unusable_driver_gives_the_cpu_and_says_why(monkeypatch, caplog):
    pretend(monkeypatch, True, False, RuntimeError("CUDA driver version is insufficient"))
    assert choose_device("auto") == CPU
    assert "driver version is insufficient" in caplog.text


def test_a_missing_gpu_gives_the_cpu_and_says_why(monkeypatch, caplog):
    pretend(monkeypatch, False, False)
    assert choose_device("cuda:1") == CPU
    assert "no such device" in caplog.text


@pytest.mark.parametrize("name", ["tpu", "", "cuda:x", "cpu:0"])
def test_an_unknown_device_is_refused(name):
    with pytest.raises(BadMotionError, match="auto, cpu, cuda, mps"):
        choose_device(name)


def test_a_model_too_large_for_the_gpu_loads_on_the_cpu(tmp_path, monkeypatch, caplog):
    def to(transformer, device):
        if device != CPU:
            raise torch.OutOfMemoryError("out of memory")
        return transformer

    monkeypatch.setattr(Transformer, "to", to)
    model = MotionModel(load_networks(write_released(tmp_path)), torch.device("meta"))
    assert model.device == CPU and "out of memory" in caplog.text
    assert model.decode(model.sample(WALK)[0]).joints.shape == (48, 22, 3)


def test_running_out_of_memory_while_sampling_carries_on_on_the_cpu(tmp_path, monkeypatch, caplog):
    path, sample = write_released(tmp_path), motion_model.sample
    on_cpu = MotionModel.load(path, "cpu")
    expected = on_cpu.sample(WALK)[0]
    faults = [torch.OutOfMemoryError("out of memory"), RuntimeError("a fault of our own")]

    def failing(*arguments):
        if faults:
            raise faults.pop()
        return sample(*arguments)

    monkeypatch.setattr(motion_model, "sample", failing)
    monkeypatch.setattr(motion_model.TextEncoder, "load", lambda *_: on_cpu.text)
    model = MotionModel(load_networks(path), torch.device("meta"))
    with pytest.raises(RuntimeError, match="our own"):
        model.sample(WALK)
    assert torch.equal(model.sample(WALK)[0], expected)
    assert model.device == CPU and "out of memory" in caplog.text
