"""`bad-motion evaluate`"""

import argparse
import json
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import BadMotionError
from . import options

_PARTS = {
    "checks": "prompt checks",
    "retrieval": "R-precision, FID and variety on the split's captions",
    "baseline": "adds the look-up and the distance to the training clips to those two",
    "tokenizer": "the tokenizer's error, and the gestures that survive it",
    "editing": "gaps, constraints, loops and long sequences",
    "confirmation": "the prompt checks on the train split's real clips",
    "posture": "knees, strides, skate, deaths, jumps and one-off actions on a rig, raw and cleaned",
    "familiarity": "which prompts are flagged as not known",
    "hands": "the shapes that prompts call for, and with data the error on captured fingers",
    "sheets": "pictures of takes for blind judging, written to --sheets",
}
_WITHOUT_DATA = {"sheets", "checks", "posture", "familiarity", "hands"}
_MOST_SEEDS = 100
_MOST_CAPTIONS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA_DIR", type=Path, nargs="*",
        help=f"folders that `train` reads; not needed for {', '.join(sorted(_WITHOUT_DATA))}",
    )  # fmt: skip
    parser.add_argument(
        "--split", choices=("val", "test"), default="val",
        help="tune on val (the default) and report on test",
    )  # fmt: skip
    parser.add_argument(
        "--parts", metavar="PART,...",
        help="; ".join(f"{name}: {what}" for name, what in _PARTS.items())
        + ". Default: sheets with --sheets, or else all others that have their data",
    )  # fmt: skip
    parser.add_argument("--seeds", type=int, default=5, metavar="N", help="runs; default: 5")
    parser.add_argument(
        "--limit", type=int, default=1000, metavar="N",
        help="use at most N captions or prompts, and N editing trials of each kind; default: 1000",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown tables")

    judging = parser.add_argument_group("blind judging").add_mutually_exclusive_group()
    judging.add_argument(
        "--sheets", type=Path, metavar="FOLDER",
        help="a new folder for the judge; the key is written beside it, as FOLDER-key.json",
    )  # fmt: skip
    judging.add_argument(
        "--score", type=Path, metavar="FOLDER", help="only score the verdicts.csv in that folder"
    )

    options.add_model(parser)

    group = parser.add_argument_group("evaluator", "The default was trained on the CMU pack.")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--evaluator", type=Path, metavar="FILE", help="judge with this one")
    choice.add_argument(
        "--train-evaluator", type=Path, metavar="FILE",
        help="only train one on DATA_DIR's train split, and write it to this new file",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    for folder in args.data:
        if not folder.is_dir():
            raise BadMotionError(f"There is no folder {folder}. Name the one with captions.csv.")
    if args.train_evaluator:
        return _train_evaluator(args.data, args.train_evaluator)

    from ..evaluation.markdown import markdown

    report = _score(args.score) if args.score else _measure(args)
    print(json.dumps(report, indent=2) if args.json else markdown(report))
    return 0


def _score(folder: Path) -> dict[str, Any]:
    from ..evaluation.sheets import score_verdicts

    return score_verdicts(folder)


def _measure(args: argparse.Namespace) -> dict[str, Any]:
    parts = _chosen_parts(args)
    if args.sheets:
        _check_sheets_folder(args.sheets)
    for flag, most in (("seeds", _MOST_SEEDS), ("limit", _MOST_CAPTIONS)):
        if not 1 <= getattr(args, flag) <= most:
            raise BadMotionError(f"--{flag} is {getattr(args, flag)}. Give from 1 to {most}.")

    from ..evaluation.report import evaluate

    generator = options.load_generator(args)
    changes = {
        name: value for name, value in options.sampling_of(args).items() if value is not None
    }
    generator.model.sampling = replace(generator.model.sampling, **changes)
    return evaluate(
        generator, args.data, args.split, parts, args.seeds, args.limit, args.evaluator, args.sheets
    )


def _chosen_parts(args: argparse.Namespace) -> set[str]:
    possible = set(_PARTS) if args.data else _WITHOUT_DATA
    if args.parts is None:
        return {"sheets"} if args.sheets else possible - {"sheets"}
    parts = set(args.parts.lower().replace(",", " ").split())
    if not parts or not parts <= _PARTS.keys():
        raise BadMotionError(f"--parts is {args.parts!r}. Choose from {', '.join(_PARTS)}.")
    if "baseline" in parts and not parts & {"checks", "retrieval"}:
        raise BadMotionError("The baseline stands beside checks or retrieval. Add one to --parts.")
    if lacking := ", ".join(sorted(parts - possible)):
        raise BadMotionError(f"There is no data for {lacking}. Name a DATA_DIR.")
    if ("sheets" in parts) != bool(args.sheets):
        raise BadMotionError("The part sheets and --sheets FOLDER go together. Give both.")
    return parts


def _check_sheets_folder(folder: Path) -> None:
    from ..evaluation.sheets import key_file

    for path in (folder, key_file(folder)):
        if path.is_file() or any(path.glob("*")):
            raise BadMotionError(
                f"{path} exists, and verdicts may depend on it. Name a new folder."
            )
    if not find_spec("PIL"):
        raise BadMotionError(
            f'Sheets need Pillow. Install it with: "{sys.executable}" -m pip install pillow'
        )


def _train_evaluator(data: list[Path], file: Path) -> int:
    if not data:
        raise BadMotionError("There is no data to train an evaluator on. Name a DATA_DIR.")
    if file.exists():
        raise BadMotionError(f"{file} exists, and figures may depend on it. Name a new file.")

    from ..evaluation.evaluator import train_evaluator
    from ..evaluation.report import clips_of

    train_evaluator(clips_of(data, "train")).save(file)
    print(f"Wrote {file}. Judge with it by adding --evaluator {file}.")
    return 0
