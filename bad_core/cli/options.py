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

_LARGEST_NUMBER = 1e12


def add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, type=Path, help="a .bvh or .npz file")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--variations", type=int, default=1, metavar="N",
        help="write N clips from successive seeds, each with its seed in its name",
    )  # fmt: skip

    group = parser.add_argument_group("constraints", "Times in seconds, places in metres, Y up.")
    for flag, fields, summary in (
        ("--waypoint", ("TIME", "X", "Z"), "be over this point at this time"),
        ("--key-pose", ("TIME", "FILE", "FILE_TIME"), "take a motion file's pose, where it stands"),
        ("--pin", ("JOINT", "START", "END", "X", "Y", "Z"), "hold a wrist, ankle or foot here"),
    ):
        group.add_argument(
            flag, nargs=len(fields), metavar=fields, action="append", default=[], help=summary
        )
    group.add_argument("--path", nargs="+", type=float, metavar="X Z", help="follow these points")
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


def frame_at(seconds: str | float, fps: float) -> int:
    from ..request import frames_in

    return frames_in(number(seconds), fps)


def constraints_of(args: argparse.Namespace, fps: float, end: int) -> list[Constraint]:
    """The constraints for frames up to `end`. The very end counts as the last frame."""
    from .. import constraints as kinds
    from ..motion.clip import Motion

    def moment(seconds: str, rate: float, frames: int) -> int:
        frame = frame_at(seconds, rate)
        return frame - (frame == frames)

    found: list[Constraint] = []
    for time, x, z in args.waypoint:
        name = f"the waypoint at {time} s"
        found.append(kinds.Waypoint(moment(time, fps, end), number(x), number(z), name=name))
    for time, file, file_time in args.key_pose:
        source = Motion.load(file)
        frame, name = moment(file_time, source.fps, len(source)), f"the key pose at {time} s"
        found.append(kinds.KeyPose(moment(time, fps, end), source, frame, name))
    for joint, start, stop, *place in args.pin:
        name = f"the {joint} pin from {start} to {stop} s"
        span = frame_at(start, fps), frame_at(stop, fps)
        found.append(kinds.Pin(joint, *span, [number(value) for value in place], name))
    if args.path:
        if len(args.path) % 2:
            raise BadMotionError("--path has an odd count of numbers. Give X and Z for each point.")
        found.append(kinds.Path(list(zip(args.path[::2], args.path[1::2], strict=True))))
    return found


def number(text: str | float) -> float:
    try:
        if abs(float(text)) < _LARGEST_NUMBER:
            return float(text)
    except ValueError:
        pass
    raise BadMotionError(f"{text!r} is not a usable number. Write it like 1.5.")
