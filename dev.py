"""Run BAD Motion from a checkout. The first command creates `.venv` with all that it needs."""

import argparse
import sys

from building import environment

_COMMANDS = {
    "demo": [["blender_addon.batch.demo"]],
    "test": [["pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]],
    "wine": [["building.wine"]],
    "godot": [["pytest", "tests/godot/check_in_godot.py", "-s"]],
    "setup": [],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=_COMMANDS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="a prompt, or pytest's options")
    args = parser.parse_args()
    environment.prepare()
    statuses = [environment.run("-m", *tool, *args.arguments) for tool in _COMMANDS[args.command]]
    return next(filter(None, statuses), 0)


if __name__ == "__main__":
    sys.exit(main())
