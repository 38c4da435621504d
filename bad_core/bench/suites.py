"""Runs each suite in its own process, so that none inherits another's memory or caches.

That process is `python -m bad_core.bench.suites SUITE SETTINGS FILE`.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from ..errors import BadMotionError
from .timing import Bench, Result

SUITES = {
    "api": "bad_core.bench.api",
    "blender": "blender_addon.bench",
    "commands": "bad_core.bench.commands",
    "released": "bad_core.bench.released",
}


def run_suite(name: str, bench: Bench) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "results.json")
        command = [sys.executable, "-m", __name__, name, json.dumps(asdict(bench)), str(file)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if not file.exists():
            raise BadMotionError(f"The {name} benchmark failed: {done.stderr.strip()[-2000:]}")
        return [Result(**fields) for fields in json.loads(file.read_text())]


def _main(name: str, settings: str, file: str) -> None:
    try:
        results = import_module(SUITES[name]).results(Bench(**json.loads(settings)))
        Path(file).write_text(json.dumps([asdict(result) for result in results]))
    except BadMotionError as error:
        print(error, file=sys.stderr, flush=True)
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
    os._exit(0)  # bpy can hang in an ordinary exit


if __name__ == "__main__":
    _main(*sys.argv[1:])
