"""`bad-motion evaluate`"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from ..errors import BadMotionError
from . import options

_PARTS = {
    "checks": "prompt checks, which read no data",
    "retrieval": "R-precision, FID and variety on the split's captions",
    "baseline": "adds the look-up and the distance to the training clips to those two",
    "tokenizer": "the tokenizer's error",
    "editing": "gaps, constraints, loops and long sequences",
    "confirmation": "the prompt checks on the train split's real clips",
}
_MOST_SEEDS = 100
_MOST_CAPTIONS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA_DIR", type=Path, help="a folder that `train` reads")
    parser.add_argument(
        "--split", choices=("val", "test"), default="val",
        help="tune on val (the default) and report on test",
    )  # fmt: skip
    parser.add_argument(
        "--parts", default=",".join(_PARTS), metavar="PART,...",
        help="; ".join(f"{name}: {what}" for name, what in _PARTS.items()) + ". Default: all",
    )  # fmt: skip
    parser.add_argument("--seeds", type=int, default=5, metavar="N", help="runs; default: 5")
    parser.add_argument(
        "--limit", type=int, default=1000, metavar="N",
        help="use at most N captions, and N editing trials of each kind; default: 1000",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown tables")

    options.add_model(parser)

    group = parser.add_argument_group("evaluator", "The default was trained on the CMU pack.")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--evaluator", type=Path, metavar="FILE", help="judge with this one")
    choice.add_argument(
        "--train-evaluator", type=Path, metavar="FILE",
        help="only train one on DATA_DIR's train split, and write it to this new file",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    if not args.data.is_dir():
        raise BadMotionError(f"There is no folder {args.data}. Name the one with captions.csv.")
    if args.train_evaluator:
        return _train_evaluator(args.data, args.train_evaluator)
    parts = _chosen_parts(args.parts)
    for flag, most in (("seeds", _MOST_SEEDS), ("limit", _MOST_CAPTIONS)):
        if not 1 <= getattr(args, flag) <= most:
            raise BadMotionError(f"--{flag} is {getattr(args, flag)}. Give from 1 to {most}.")

    from ..evaluation.markdown import markdown
    from ..evaluation.report import evaluate
    from ..generator import Generator

    generator = Generator.load(args.model, args.device)
    asked = {name: getattr(args, name) for name in ("sampler", "guidance", "temperature", "passes")}
    changes = {name: value for name, value in asked.items() if value is not None}
    generator.model.sampling = replace(generator.model.sampling, **changes)
    report = evaluate(
        generator, args.data, args.split, parts, args.seeds, args.limit, args.evaluator
    )
    print(json.dumps(report, indent=2) if args.json else markdown(report))
    return 0


def _chosen_parts(text: str) -> set[str]:
    parts = set(text.lower().replace(",", " ").split())
    if not parts or not parts <= _PARTS.keys():
        raise BadMotionError(f"--parts is {text!r}. Choose from {', '.join(_PARTS)}.")
    if "baseline" in parts and not parts & {"checks", "retrieval"}:
        raise BadMotionError("The baseline stands beside checks or retrieval. Add one to --parts.")
    return parts


def _train_evaluator(data: Path, file: Path) -> int:
    if file.exists():
        raise BadMotionError(f"{file} exists, and figures may depend on it. Name a new file.")

    from ..evaluation.evaluator_training import train_evaluator
    from ..evaluation.report import clips_of

    train_evaluator(clips_of(data, "train")).save(file)
    print(f"Wrote {file}. Judge with it by adding --evaluator {file}.")
    return 0
