"""The `bad-motion` command.

Each command is a module here with `add_arguments(parser)` and `run(args) -> int`. It imports the
heavy libraries inside `run`, so that `--help` answers at once.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module

from .. import __version__
from ..errors import BadMotionError

_COMMANDS = {
    "generate": "turn a prompt into a motion file",
    "edit": "redo a part of a motion file",
    "render": "turn a shot list into videos and clips",
    "teach": "teach the model moves from your own clips",
    "train": "train a model on captioned motion",
    "evaluate": "measure a model's quality",
    "bench": "measure speed and memory",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="bad-motion", description="Text to character motion.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if words[:1] == [name]:
            module = import_module(f".{name}", __name__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    return exit_status(lambda: args.run(args))


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, and word its failure for the user."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_: print(f"bad-motion: {text}", file=sys.stderr)
            return command()
    except BadMotionError as error:
        print(f"bad-motion: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
