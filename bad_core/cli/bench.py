"""`bad-motion bench`"""

import argparse
import json
import sys
from importlib.util import find_spec

SUITES = {
    "api": "bad_core.bench.api",
    "blender": "blender_addon.bench",
    "commands": "bad_core.bench.commands",
    "released": "bad_core.bench.released",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    parser.add_argument("--only", nargs="+", choices=SUITES, help="default: all of these suites")
    parser.add_argument("--quick", action="store_true", help="one run, at the smallest size only")
    parser.add_argument("--model", help="default: the bundled model")
    parser.add_argument("--device", default="auto", help="cpu, cuda or mps")


def run(args: argparse.Namespace) -> int:
    from ..bench import report
    from ..bench.timing import Bench
    from ..worker.process import Process

    bench = Bench(args.model, args.device, args.quick)
    hardware, results = report.machine(bench), []
    for name in dict.fromkeys(args.only or SUITES):
        if name == "blender" and not find_spec("bpy"):
            print("Leaving out what needs Blender: bpy is not installed.", file=sys.stderr)
            continue
        print(f"Measuring: {name}", file=sys.stderr)
        command = [sys.executable, "-m", "bad_core.bench", SUITES[name]]
        with Process(f"The {name} benchmark", command, {}) as suite:
            results += suite.submit(bench).result()
    if args.json:
        print(json.dumps(report.as_data(hardware, results), indent=2))
    else:
        print(report.as_markdown(hardware, results))
    return 0
