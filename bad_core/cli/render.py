"""`bad-motion render`: a shot list in, videos and game-ready clips out."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..batch.options import (
    ENGINES,
    FORMATS,
    LIBRARIES,
    MONTAGES,
    PRESET_FPS,
    PRESETS,
    BatchOptions,
    RenderSettings,
    ready_lists,
)
from ..errors import BadMotionError
from . import options

if TYPE_CHECKING:
    from ..batch.shots import ShotList
    from ..worker import Client

_PER_SHOT = ["name", "seconds", "seed", "variations", "loop", "in_place", "hands"]
_PER_SHOT += options.MOVES_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("shots", nargs="?", type=Path, help="a shot list: .txt, .csv or .json")
    add("--set", choices=ready_lists(), type=str.lower, help="a ready list, in place of your own")
    add("--prompt", help="one shot, in place of a list")
    add("-o", "--output", type=Path, default=Path("out"), help="a folder; default: out")
    add("--format", type=_some_of(FORMATS), help=f"any of {','.join(FORMATS)}; default: mp4")
    add("--combine", type=_some_of(LIBRARIES + MONTAGES), default=(), metavar="FORMAT",
        help="all shots together too: glb,fbx as named clips; gif,sheet as grids")  # fmt: skip
    add("--preset", choices=PRESETS, type=str.lower,
        help="export with this game engine's names, scale and axes")  # fmt: skip

    group = parser.add_argument_group("shots", "These fill the cells that a list leaves empty.")
    add = group.add_argument
    add("--character", default="", help="a .blend, .glb, .gltf, .vrm, .fbx or SMPL model file, "
        "or an armature's name in the scene; default: the mannequin")  # fmt: skip
    add("--name", help="the file name, with --prompt")
    add("--seconds", help="default: a length that suits the prompt")
    add("--seed", help="default: 0")
    add("--variations", metavar="N", help="takes of each shot, from successive seeds")
    add("--loop", action="store_const", const="yes", help="end on the first pose")
    add("--in-place", action="store_const", const="yes", help="take the travel out")
    for name in ("speed", "direction"):
        add(f"--{name}", help=options.MOVES_HELP[name])
    for name in ("once", "mirror"):
        add(f"--{name}", action="store_const", const="yes", help=options.MOVES_HELP[name])
    add("--hands", metavar="LEFT[,RIGHT]", help=options.HANDS_HELP)

    group = parser.add_argument_group("picture", "A scene's own settings are the defaults.")
    add = group.add_argument
    add("--scene", type=Path, help="a .blend whose set, lights and camera are used")
    add("--fps", type=_between(1, 240), help=f"default: 24, or {PRESET_FPS} with --preset")
    add("--size", type=_size, metavar="WxH", help="default: 640x480")
    add("--engine", choices=ENGINES, default="auto", type=str.lower,
        help="auto is Workbench, or Cycles where there is no OpenGL")  # fmt: skip
    add("--samples", type=_between(1, 65536), help="for EEVEE and Cycles")

    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=_between(1, 128), default=1, help="how many Blenders work at once")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="do part I of N, from 1")
    add("--check", action="store_true", help="find the faults that a run would; write nothing")
    add("--redo", action="store_true", help="make finished shots again too")
    add("--blender", metavar="PROGRAM", help="a Blender to use in place of the bpy module")
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    from ..worker import Client

    addon = find_spec("blender_addon")
    if not (addon and addon.origin and (args.blender or find_spec("bpy"))):
        raise BadMotionError(
            'Rendering needs Blender. Install "bad-motion[blender]", or give --blender PROGRAM.'
        )
    script = Path(addon.origin).parent / "batch" / "script.py"
    return render(args, script, Client(args.model, args.device))


def render(args: argparse.Namespace, script: Path, client: Client) -> int:
    from ..batch.run import run_batch

    if args.blender:
        command = [args.blender, "-b", "--disable-autoexec", "-P", str(script), "--"]
    else:
        command = [sys.executable, "-P", str(script), "--"]
    return run_batch(_listing(args), _options(args), client, command)


def _listing(args: argparse.Namespace) -> ShotList:
    from ..batch.shots import find_character, read_shots, shots_of
    from ..formats.tables import Row

    if [args.shots, args.set, args.prompt].count(None) != 2:
        raise BadMotionError('Give either a shot list, --set NAME or --prompt "a person walks".')
    path = ready_lists()[args.set] if args.set else args.shots
    if path and args.name:
        raise BadMotionError("--name goes with --prompt. In a list, use a column called name.")
    defaults = {column: getattr(args, column) or "" for column in _PER_SHOT}
    defaults["character"] = find_character(args.character, Path())
    prompt = "any" if path else args.prompt
    single = shots_of([Row("the command line", 1, {"prompt": prompt})], Path(), defaults)
    if single.problems:
        raise BadMotionError(single.problems[0])
    return read_shots(path, defaults) if path else single


def _options(args: argparse.Namespace) -> BatchOptions:
    formats = args.format or (() if args.combine else ("mp4",))
    formats = (*formats, *(kind for kind in args.combine if kind not in formats))
    if set(formats) & set(MONTAGES) and not find_spec("PIL"):
        raise BadMotionError(
            f'gif and sheet need Pillow. Install it with: "{sys.executable}" -m pip install pillow'
        )
    if args.combine and args.shard != (1, 1):
        raise BadMotionError(
            "--combine needs every shot. Run it without --shard, after the shards."
        )
    if args.scene and not args.scene.is_file():
        raise BadMotionError(f"There is no scene {args.scene}. Correct the path.")
    scene = args.scene and str(args.scene.resolve())
    fps = args.fps or (PRESET_FPS if args.preset else None)
    return BatchOptions(
        output=args.output,
        formats=formats,
        combine=args.combine,
        render=RenderSettings(scene, fps, args.size, args.engine, args.samples, args.preset),
        model=args.model and Path(args.model),
        sampling=options.sampling_of(args),
        jobs=args.jobs,
        shard=args.shard,
        redo=args.redo,
        check_only=args.check,
    )


def _some_of(choices: Sequence[str] | dict[str, str]) -> Callable[[str], tuple[str, ...]]:
    def parse(text: str) -> tuple[str, ...]:
        chosen = tuple(dict.fromkeys(re.findall(r"[^\s,.]+", text.lower())))
        if not chosen or set(chosen) - set(choices):
            raise argparse.ArgumentTypeError(f"choose among {','.join(choices)}, not {text!r}")
        return chosen

    return parse


def _between(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"give a whole number from {low} to {high}")
        return int(text)

    return parse


def _size(text: str) -> tuple[int, int]:
    sides = [int(side) for side in text.lower().split("x") if side.isdecimal()]
    if len(sides) != 2 or not all(16 <= side <= 8192 and side % 2 == 0 for side in sides):
        raise argparse.ArgumentTypeError("give even sides from 16 to 8192, such as 1280x720")
    return sides[0], sides[1]


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise argparse.ArgumentTypeError("give I/N with I from 1 to N, such as 2/8")
    return int(match[1]), int(match[2])
