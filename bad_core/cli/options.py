"""What `generate` and `edit` share: the model, sampling, constraints and the output file."""

from __future__ import annotations

import argparse
import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import BadMotionError
from ..model.config import ADJUSTABLE

if TYPE_CHECKING:
    from ..constraints import Constraint
    from ..generator import Generator
    from ..motion.clip import Motion

HANDS_HELP = "auto (the default), relaxed, fist, open, point, grip, or keep to leave them alone"
MOVES_HELP = {
    "speed": "metres a second; default: the prompt's own pace",
    "direction": "of travel: forward, left, back-right and so on, or degrees to the left",
    "once": "out of the idle pose, one action, and back to it",
    "mirror": "swap left and right",
}
_CONSTRAINTS = (
    ("waypoint", ("TIME", "X", "Z"), "be over this point at this time"),
    ("key-pose", ("TIME", "FILE", "FILE_TIME"), "take a motion file's pose, where it stands"),
    ("pin", ("JOINT", "START", "END", "X", "Y", "Z"), "hold a wrist, ankle or foot here"),
    ("path", "X Z", "follow these points"),
)


def add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, type=Path, help="a .bvh or .npz file")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--variations", type=int, default=1, metavar="N",
        help="write N clips from successive seeds, each with its seed in its name",
    )  # fmt: skip

    parser.add_argument("--hands", metavar="LEFT[,RIGHT]", help=HANDS_HELP)

    group = parser.add_argument_group("constraints", "Times in seconds, places in metres, Y up.")
    for kind, fields, summary in _CONSTRAINTS:
        count = "+" if isinstance(fields, str) else len(fields)
        group.add_argument(
            f"--{kind}", nargs=count, metavar=fields, action="append", default=[], help=summary
        )
    add_model(parser)
    parser.add_argument("--raw", action="store_true", help="skip the clean-up of feet and floor")


def add_model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model", "The defaults are the model's own.")
    group.add_argument(
        "--model",
        help="a model folder or the authors' trans_best_fid.pth; default: the bundled one",
    )
    group.add_argument("--device", default="auto", help="cpu, cuda or mps")
    for name, (kind, effect) in ADJUSTABLE.items():
        group.add_argument(f"--{name}", type=kind, help=effect)


def load_generator(args: argparse.Namespace) -> Generator:
    gc.disable()  # Importing torch makes many objects and next to no garbage.
    try:
        from ..generator import Generator

        generator = Generator.load(args.model, args.device)
    finally:
        gc.freeze()
        gc.enable()
    print(f"Using {generator.model.name} on {generator.model.device}", file=sys.stderr)
    return generator


def sampling_of(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ADJUSTABLE}


def settings_of(args: argparse.Namespace) -> dict[str, Any]:
    return sampling_of(args) | {"clean": not getattr(args, "raw", False)}


def hands_of(args: argparse.Namespace, default: str = "auto") -> tuple[str, str]:
    from ..motion.hands import parse_hands

    return parse_hands(default if args.hands is None else args.hands)


def outputs_of(args: argparse.Namespace) -> dict[int, Path]:
    """The file for each seed, checked before any work is done."""
    from ..formats.motion_files import check_suffix
    from ..request import MAX_CLIPS

    path: Path = args.output
    check_suffix(path)
    if not 1 <= args.variations <= MAX_CLIPS:
        raise BadMotionError(f"--variations is {args.variations}. Give from 1 to {MAX_CLIPS}.")
    if args.variations == 1:
        return {args.seed: path}
    seeds = range(args.seed, args.seed + args.variations)
    return {seed: path.with_stem(f"{path.stem}-{seed}") for seed in seeds}


def save(
    clips: Sequence[Motion],
    outputs: dict[int, Path],
    source: Path | None = None,
    up: str | None = None,
) -> None:
    from ..formats.motion_files import save_motion

    for clip, path in zip(clips, outputs.values(), strict=True):
        held = save_motion(clip, path, source, up)
        print(f"{path}: {len(held)} frames, {held.seconds:.2f} s at {held.fps:g} fps")


def constraints_of(args: argparse.Namespace, fps: float, end: int) -> list[Constraint]:
    from ..constraint_words import parse_constraint

    return [
        parse_constraint([kind, *words], fps, end)
        for kind, _, _ in _CONSTRAINTS
        for words in getattr(args, kind.replace("-", "_"))
    ]
