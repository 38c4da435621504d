"""Whole processes, from start to exit: the commands, and the worker."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from ..errors import BadMotionError
from ..motion.clip import Motion
from ..request import Block, Request
from ..worker import Client
from .timing import Bench, Measurement, new_prompt, peak_mb, seconds_for

_POLL_SHARE = 0.01
_RENDERS = (("glb", "4 s each to glb", (1, 10, 100)), ("mp4", "4 s to mp4", (1,)))


def results(bench: Bench) -> Iterator[Measurement]:
    model = ["--device", bench.device, *(["--model", bench.model] if bench.model else [])]
    runs = 1 if bench.quick else 3
    with tempfile.TemporaryDirectory() as folder:
        yield Measurement("`bad-motion --help`", 1, "", *_run(["--help"], runs))
        generate = ["generate", new_prompt(), "--seconds", "4", "-o", f"{folder}/walk.bvh", *model]
        yield Measurement("`bad-motion generate`, cold", 4, "s", *_run(generate, runs))
        for kind, name, counts in _RENDERS if find_spec("bpy") else ():
            for count in counts[:1] if bench.quick else counts:
                render = ["render", _shot_list(Path(folder), count), "--format", kind, *model]
                measured = _run([*render, "-o", f"{folder}/{kind}{count}"], runs=1)
                yield Measurement(f"`bad-motion render`, {name}", count, "shots", *measured)
    yield _worker(bench)


def _shot_list(folder: Path, count: int) -> str:
    rows = [f"shot{number},a person walks forward,4,{number}\n" for number in range(count)]
    (folder / "shots.csv").write_text("name,prompt,seconds,seed\n" + "".join(rows))
    return str(folder / "shots.csv")


def _run(arguments: list[str], runs: int) -> tuple[float, float | None]:
    """The command's median time, and the peak memory of it and its children together."""
    times, peak = [], 0.0
    for _ in range(runs):
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            command = [sys.executable, "-m", "bad_core", *arguments]
            process = subprocess.Popen(command, stdout=log, stderr=log)
            while process.returncode is None:
                peak = max(peak, _family_mb(process.pid))
                # Seldom in a long run, since looking takes a core from what is timed.
                time.sleep(_POLL_SHARE * (time.perf_counter() - start) + 0.001)
                process.poll()
            times.append(time.perf_counter() - start)
            if process.returncode:
                log.seek(0)
                raise BadMotionError(f"bad-motion {arguments[0]} failed: {log.read()}")
    return statistics.median(times), peak or None


def _family_mb(pid: int) -> float:
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return (peak_mb(pid) or 0) + sum(_family_mb(int(child)) for child in children)
    except OSError:  # it has just ended, or this is not Linux
        return 0


def _worker(bench: Bench) -> Measurement:
    """The time to a new worker's first clip, and its memory after some usual work."""
    with Client(bench.model, bench.device) as client:

        def clips(count: int, start: int, end: int, source: Motion | None = None) -> list[Motion]:
            blocks = [Block(new_prompt(), start, end, seed) for seed in range(count)]
            return client.run([Request((block,), source=source) for block in blocks]).result()

        first = seconds_for(lambda: clips(1, 0, 200))
        clips(1, 80, 120, clips(1, 0, 200)[0])
        clips(8, 0, 80)
        assert client.pid is not None
        return Measurement("Worker: start to first clip", 10, "s", first, peak_mb(client.pid))
