"""`bad-motion train`"""

import argparse
import math
from pathlib import Path

_DEFAULT_MINUTES = 120
_TOKENIZER_SHARE = 0.15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data", type=Path, nargs="+", help="motion files with a captions.csv, or HumanML3D's layout"
    )
    add("--packs", type=Path, help="a table of the folders' names, weights and credits")
    add(
        "--start-from",
        type=Path,
        metavar="MODEL",
        help="train that model further, keeping its tokens",
    )
    add("-o", "--output", type=Path, required=True, help="the model folder; a rerun resumes")
    add("--minutes", type=float, help=f"for both stages, over all reruns ({_DEFAULT_MINUTES})")
    add("--tokenizer-minutes", type=float, help="the tokenizer's part of that (15%%)")
    add(
        "--steps",
        type=int,
        nargs=2,
        metavar=("TOKENIZER", "TRANSFORMER"),
        help="train for these numbers of steps, which repeats exactly",
    )
    add("--preset", choices=("small", "paper", "tiny"), default="small", help="the model's size")
    add("--seed", type=int, default=0)
    add("--device", default="auto", help="auto, cpu, cuda or mps")
    add("--no-labels", action="store_true", help="use only the data's own captions")
    add("--plain-masking", action="store_true", help="for comparison with BAD's hybrid mask")


def run(args: argparse.Namespace) -> int:
    from ..evaluation.wordings import all_wordings
    from ..material.dataset import read_packs
    from ..training.loop import Budget
    from ..training.trainer import Training, train

    minutes, first = args.minutes, args.tokenizer_minutes
    if minutes is None:
        minutes = math.inf if args.steps else _DEFAULT_MINUTES
    if first is None:
        first = _TOKENIZER_SHARE * minutes
    second = minutes - first if minutes < math.inf else math.inf
    steps = args.steps or (math.inf, math.inf)
    job = Training(
        read_packs(args.data, args.packs),
        args.output,
        tokenizer_budget=Budget(60 * first, steps[0]),
        transformer_budget=Budget(60 * second, steps[1]),
        preset=args.preset,
        seed=args.seed,
        device=args.device,
        labels=not args.no_labels,
        hybrid=not args.plain_masking,
        held_out=all_wordings(),
        start_from=args.start_from,
    )
    for name, value in train(job).items():
        print(f"{name}: {value:.4g}")
    print(f"The model is in {args.output}")
    return 0
