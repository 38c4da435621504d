"""Timing one piece of work at several sizes, with the memory that it takes."""

import itertools
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..worker.messages import Call

CLIP_SECONDS = (2, 10, 100)  # small, usual, and ten times usual
_MOST_RUNS = 7
_ENOUGH_SECONDS = 0.6
_takes = itertools.count()

Work = Callable[[], object]


@dataclass(frozen=True)
class Measurement:
    name: str
    size: float
    unit: str
    seconds: float
    peak_mb: float | None


@dataclass(frozen=True)
class Bench(Call[list[Measurement]]):
    """What a suite is asked to measure. `quick` is one run of each thing, at its smallest size."""

    model: str | None
    device: str
    quick: bool

    def measure(
        self,
        name: str,
        prepare: Callable[[int], Work],
        sizes: Sequence[int] = CLIP_SECONDS,
        unit: str = "s",
        *,
        tidy: Work = lambda: None,
    ) -> Iterator[Measurement]:
        """The median time, at each size, of the work that `prepare(size)` returns.

        `tidy` is called after every run, and is not timed.
        """

        def run(work: Work) -> float:
            seconds = seconds_for(work)
            tidy()
            return seconds

        for size in sizes[:1] if self.quick else sizes:
            work = prepare(size)
            if size == sizes[0]:
                run(work)  # warms up
            _reset_peak()
            times = [run(work)]
            while not self.quick and len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
                times.append(run(work))
            yield Measurement(name, size, unit, statistics.median(times), peak_mb(os.getpid()))


def seconds_for(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def new_prompt(action: str = "a person walks forward") -> str:
    """A prompt that no cache has seen."""
    return f"{action}, take {next(_takes)}"


def peak_mb(pid: int) -> float | None:
    """The most memory that a process has had resident. Only Linux tells."""
    if sys.platform != "linux":
        return None
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else None


def _reset_peak() -> None:
    if sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")
