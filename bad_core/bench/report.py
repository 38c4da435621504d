"""The results beside their targets, as data and as Markdown."""

import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from ..evaluation.markdown import markdown_table
from .timing import Bench, Measurement

# What is aimed at on two CPU cores: the goal, the result and size that show it, and the most time.
_TIME_TARGETS = (
    ("Prompt to keys, 10-second clip", "Operator: generate", 10, 0.12),
    ("Inpaint 2 s of a 10-second action", "Operator: inpaint 2 s of an action", 10, 0.17),
    ("Inpaint 2 s of a 10-minute action", "Operator: inpaint 2 s of an action", 600, 0.17),
    ("A key pose and a waypoint, 10 s, in Python", "A key pose and a waypoint", 10, 0.3),
    ("A key pose and a waypoint, 10 s, to keys", "Operator: a key pose and a waypoint", 10, 0.3),
    ("Sixteen variations of a 4-second clip", "Operator: variations of 4 s", 16, 0.6),
    ("100 four-second shots to glb", "`bad-motion render`, 4 s each to glb", 100, 12.0),
    ("A four-second preview video", "`bad-motion render`, 4 s to mp4", 1, 4.0),
    ("`bad-motion generate`, whole process", "`bad-motion generate`, cold", 4, 4.0),
    ("`bad-motion --help`", "`bad-motion --help`", 1, 0.15),
)
_LEAST_SPEED_UP = 6.0
_MOST_WORKER_MB = 700


@dataclass(frozen=True)
class Goal:
    name: str
    measured: float
    target: float
    unit: str
    met: bool


def machine(bench: Bench) -> dict[str, Any]:
    import torch

    from ..model.devices import choose_device
    from ..model.precision import choose_precision

    device = choose_device(bench.device)
    cpu = f"{platform.machine()} CPU with {torch.backends.cpu.get_cpu_capability()}"
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "processor": cpu,
        "cores": os.cpu_count(),
        "precision": choose_precision(device, allow_int8=True),
        "torch": torch.__version__,
        "system": platform.system(),
    }


def targets(results: Sequence[Measurement]) -> list[Goal]:
    """Those of the targets that `results` can show."""
    found = {(result.name, result.size): result for result in results}
    rows = [
        Goal(goal, result.seconds, most, "s", result.seconds <= most)
        for goal, name, size, most in _TIME_TARGETS
        if (result := found.get((name, size)))
    ]
    if tuned := found.get(("Released size: sampling", 49)):
        gain = found["Released size: baseline", 49].seconds / tuned.seconds
        goal = "Sampling at the released size, against the baseline"
        rows.append(Goal(goal, gain, _LEAST_SPEED_UP, "times", gain >= _LEAST_SPEED_UP))
    worker = found.get(("Worker: start to first clip", 10))
    if worker and (peak := worker.peak_mb):
        rows.append(Goal("Worker's memory", peak, _MOST_WORKER_MB, "MB", peak <= _MOST_WORKER_MB))
    return rows


def as_data(hardware: dict[str, Any], results: Sequence[Measurement]) -> dict[str, Any]:
    return {
        "machine": hardware,
        "targets": [asdict(target) for target in targets(results)],
        "results": [asdict(result) for result in results],
    }


def as_markdown(hardware: dict[str, Any], results: Sequence[Measurement]) -> str:
    parts = [" ".join(f"{key.capitalize()}: {value}." for key, value in hardware.items())]
    goals = [
        [t.name, f"{t.measured:.3g} {t.unit}", f"{t.target:g} {t.unit}", "yes" if t.met else "NO"]
        for t in targets(results)
    ]
    if goals:
        parts.append(markdown_table(["Goal", "Measured", "Target", "Met"], goals))
    rows = [_row(list(sizes)) for _, sizes in groupby(results, key=lambda result: result.name)]
    parts.append(markdown_table(["Work", "Sizes", "Small", "Usual", "Large", "Peak memory"], rows))
    return "\n\n".join(parts)


def _row(results: list[Measurement]) -> list[str]:
    name, unit = results[0].name, results[0].unit
    sizes = ", ".join(f"{result.size:g}" for result in results) + f" {unit}" if unit else ""
    times = [_duration(result.seconds) for result in results]
    peak = max(result.peak_mb or 0 for result in results)
    return [name, sizes, *(times if times[1:] else ["", *times, ""]), f"{peak:.0f} MB" * bool(peak)]


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
