"""The demo: a prompt goes through the panel's operator, into a .blend and a short video."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import bpy

from bad_core.atomic import atomic_path
from bad_core.batch.options import RenderSettings

from .. import register, rig, unregister
from . import scene_setup
from .characters import load_character
from .clip_actions import ClipAction
from .footage import film

_FRAMES = range(1, 73)


def make_demo(prompt: str, folder: Path, settings: RenderSettings) -> list[Path]:
    """The add-on must be registered."""
    scene = scene_setup.open_scene(settings)
    bpy.ops.bad_motion.add_mannequin()
    character = load_character(scene, "")
    armature = character.armature
    placement = rig.find_placement(armature, [_FRAMES[0]])
    bpy.ops.bad_motion.generate(
        prompt=prompt, frame_start=_FRAMES[0], frame_end=_FRAMES[-1], seed=0
    )
    take = ClipAction(armature.animation_data.action, _FRAMES, False, placement, [])
    files = [folder / "demo.blend", folder / "demo.mp4"]
    with tempfile.TemporaryDirectory() as scratch:
        film(character, take, Path(scratch, "demo"), ["blend", "mp4"])
        for file in files:
            with atomic_path(file) as partial:
                shutil.copyfile(Path(scratch, file.name), partial)
    return files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="a person walks forward")
    parser.add_argument("-o", "--output", type=Path, default=Path("out/demo"))
    args = parser.parse_args()
    print(f"Animating and filming {args.prompt!r} ...", flush=True)
    # Blender prints a line or more for every frame.
    terminal = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    try:
        register()
        print(*make_demo(args.prompt, args.output, RenderSettings()), sep="\n", file=terminal)
    except Exception as error:
        print(f"The demo failed: {scene_setup.explain_error(error)}", file=sys.stderr)
        return 1
    finally:
        unregister()
    return 0


if __name__ == "__main__":
    os._exit(main())  # The bpy module can hang on the way out.
