"""Whether a GPU gives the CPU's answer, and sooner. Each machine is checked once for each job."""

import hashlib
import json
import logging
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Protocol

import torch
from torch import Tensor

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..paths import cache_dir

VERSION = 1
"""Of the verdicts. Raise it when the check changes."""
_TOLERANCE = 0.01
_LEAST_GAIN = 1.2  # any less may be noise
_TIMED_RUNS = 3
_ATTEMPTS = 2

_log = logging.getLogger(__name__)


class Trial(Protocol):
    """A small piece of the job that a device is wanted for."""

    def identity(self) -> str:
        """Differs wherever the verdict might."""

    def answer(self, device: torch.device) -> list[Tensor]:
        """Results on the CPU, computed in float32."""

    def prepare(self, device: torch.device) -> Callable[[int], object]:
        """The work to time, given the run's number. It returns when the device has finished."""


def passes_check(gpu: torch.device, trial: Trial) -> bool:
    """An error of the GPU's is raised and not remembered: memory may be free next time."""
    key = _key(gpu, trial)
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]
    file = cache_dir() / "devices" / f"{digest}.json"
    objection, attempts = _recall(file)
    if objection is None and attempts >= _ATTEMPTS:
        objection = "its check has never finished"
    if objection is None:
        # Counted first, since a faulty driver can take the whole process with it.
        _remember(file, key, None, attempts + 1)
        try:
            objection = _find_objection(gpu, trial)
        except BaseException:
            _remember(file, key, None, attempts)
            raise
        _remember(file, key, objection, attempts + 1)
    if objection:
        _log.warning("Using the CPU, not %s: %s. Delete %s to check again.", gpu, objection, file)
    return not objection


def _find_objection(gpu: torch.device, trial: Trial) -> str:
    cpu = torch.device("cpu")
    # By default NVIDIA's convolutions round to fewer bits than float32.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        pairs = zip(trial.answer(gpu), trial.answer(cpu), strict=True)
    if not all((found - right).norm() <= _TOLERANCE * right.norm() for found, right in pairs):
        return "its answer differs from the CPU's"
    on_gpu, on_cpu = _seconds(trial.prepare(gpu)), _seconds(trial.prepare(cpu))
    if on_gpu * _LEAST_GAIN > on_cpu:
        return f"it takes {on_gpu:.3f} s where the CPU takes {on_cpu:.3f} s"
    return ""


def _seconds(work: Callable[[int], object]) -> float:
    times = []
    for run in range(1 + _TIMED_RUNS):
        start = perf_counter()
        work(run)
        times.append(perf_counter() - start)
    return median(times[1:])  # the first run loads kernels


def _key(gpu: torch.device, trial: Trial) -> dict[str, object]:
    return {
        "version": VERSION,
        # A Mac's host name changes with its network, so the hardware stands for the machine.
        "machine": [platform.platform(), platform.processor(), os.cpu_count()],
        "gpu": torch.cuda.get_device_name(gpu) if gpu.type == "cuda" else gpu.type,
        "torch": torch.__version__,
        "job": trial.identity(),
    }


def _recall(file: Path) -> tuple[str | None, int]:
    """The objection, which is empty after a pass and None before a verdict, and the attempts."""
    with suppress(OSError, ValueError):
        match json.loads(file.read_bytes()):
            case {"objection": str() | None as objection, "attempts": int(attempts)}:
                return objection, attempts
    return None, 0


def _remember(file: Path, key: dict[str, object], objection: str | None, attempts: int) -> None:
    # A cache that can't be written only costs another check.
    with suppress(BadMotionError), atomic_path(file) as scratch:
        scratch.write_text(json.dumps(key | {"objection": objection, "attempts": attempts}))
