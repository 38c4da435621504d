"""`bad-motion teach`"""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a motion file or a folder of them; captions.csv is optional")
    add("-o", "--output", type=Path, required=True, help="a model folder, or a .taught file")


def run(args: argparse.Namespace) -> int:
    from ..formats.taught_file import read_lessons
    from ..teaching.teacher import teach

    def show(share: float) -> None:
        if sys.stderr.isatty():
            print(f"Teaching: {share:.0%}", end="\r", file=sys.stderr, flush=True)

    file = teach(args.data, args.output, show)
    for lesson in read_lessons(file):
        print(f"{'; '.join(lesson.wordings)} ({'repeats' if lesson.repeats else 'once'})")
    print(f"Wrote {file}. Use it with --model {args.output}")
    return 0
