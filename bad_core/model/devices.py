"""Which device runs the model, and what that device is good at."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..errors import BadMotionError
from .device_check import Trial, passes_check
from .training_trial import TrainingTrial

DEVICES = ("auto", "cpu", "cuda", "mps")
CPU = torch.device("cpu")
# torch reports most faults of a GPU or its driver as a plain RuntimeError that names the backend.
_GPU_WORDS = ("cuda", "cublas", "cudnn", "nvidia", "mps", "metal", "out of memory")

_log = logging.getLogger(__name__)


def choose_device(name: str = "auto", trial: Trial | None = None) -> torch.device:
    """A GPU that can't be used gives the CPU, and a log.

    `auto` takes CUDA or MPS only if it beats the CPU at the `trial`, by default a training step.
    """
    name = name.strip().lower()
    kind, _, index = name.partition(":")
    if kind not in DEVICES or (index and not (kind == "cuda" and index.isdecimal())):
        raise BadMotionError(f"There is no device {name!r}. Use one of {', '.join(DEVICES)}.")
    if kind == "auto":
        name = _find_gpu() or "cpu"
    if name == "cpu":
        return CPU
    if kind != "auto" and not _is_present(kind):
        report_fallback(name, "this torch finds no such device")
        return CPU
    try:
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).cpu()
        if kind == "auto" and not passes_check(torch.device(name), trial or TrainingTrial()):
            return CPU
    # torch asserts if it was built without CUDA, and MPS refuses float64 with a TypeError.
    except (RuntimeError, AssertionError, TypeError) as error:
        report_fallback(name, error)
        return CPU
    return torch.device(name)


def _find_gpu() -> str | None:
    return next(filter(_is_present, ("cuda", "mps")), None)


def _is_present(gpu: str) -> bool:
    return bool(torch.cuda.is_available() if gpu == "cuda" else torch.backends.mps.is_available())


def is_gpu_fault(error: Exception, device: torch.device) -> bool:
    """Whether the work that raised `error` on `device` is worth trying again on the CPU."""
    return (
        device.type != "cpu"
        and isinstance(error, RuntimeError)
        and any(word in str(error).lower() for word in _GPU_WORDS)
    )


def report_fallback(device: torch.device | str, cause: Exception | str) -> None:
    _log.warning("Could not use %s (%s). Using the CPU.", device, str(cause).partition("\n")[0])


@contextmanager
def one_thread() -> Iterator[None]:
    """Keeps torch to one CPU thread for a while.

    Its threads wait for one another after every step. When steps are tiny and something else,
    such as Blender's playback, holds a core, that waiting takes ten times as long as the work.
    """
    threads = torch.get_num_threads()
    if threads > 1:  # any change empties torch's cache of kernels
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return (
        has_onednn(device)
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )


def has_onednn(device: torch.device) -> bool:
    """Whether this is an x86 processor that oneDNN's packed kernels run well on."""
    return (
        device.type == "cpu"
        and bool(torch.backends.mkldnn.is_available())
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    )
