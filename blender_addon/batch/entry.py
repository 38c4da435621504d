"""What the script does in Blender: direct a run, or serve one as its studio."""

import argparse
import sys
from pathlib import Path

import bpy

from bad_core.batch.studio import SERVE
from bad_core.cli import render
from bad_core.errors import BadMotionError

from .. import runtime
from .server import serve


def main(words: list[str], script: Path) -> int:
    if words == [SERVE]:
        serve()
        return 0
    parser = argparse.ArgumentParser(prog=f"blender -b [scene.blend] -P {script.name} --")
    render.add_arguments(parser)
    scene = Path(bpy.data.filepath) if bpy.data.filepath else None
    parser.set_defaults(scene=scene, blender=bpy.app.binary_path or None)
    args = parser.parse_args(words)
    args.model = args.model or runtime.preferred_model() or None
    try:
        return render.render(args, script.resolve(), runtime.new_client(args.model, args.device))
    except BadMotionError as error:
        print(f"bad-motion: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
