"""Build the Blender extension's zip."""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from building import environment

_TOOLS = ("bpy", "huggingface_hub", "packaging", "pip", "safetensors", "torch")


def main() -> int:
    if not all(map(find_spec, _TOOLS)) and Path(sys.prefix).resolve() != environment.VENV:
        environment.prepare()
        return subprocess.call([str(environment.PYTHON), __file__, *sys.argv[1:]])

    from bad_core import BadMotionError
    from building.targets import BLENDERS, PLATFORMS, THIS_PLATFORM, THIS_PYTHON, Target

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--platform", choices=PLATFORMS, default=THIS_PLATFORM, help="default: this machine's")
    add(
        "--python",
        choices=BLENDERS,
        default=THIS_PYTHON,
        help="3.11 for Blender 4.5 and 5.0, 3.13 for 5.1 and later (default: this Python)",
    )
    add("--slim", action="store_true", help="one zip for every platform and Python, with no torch")
    add("--source", default="", help="an index to use beside pip's own, or a folder of wheels")
    add("--torch", type=Path, metavar="WHEEL", help="a CPU build of torch to pack")
    add("--level", type=int, choices=range(1, 10), default=6, help="compression (default: 6)")
    add("-o", "--output", type=Path, default=environment.ROOT / "dist", help="default: dist/")
    args = parser.parse_args()

    from building.extension import build

    target = None if args.slim else Target(PLATFORMS[args.platform], args.python)
    print(f"Building for {target or 'every platform, without torch'}...", flush=True)
    try:
        path = build(target, args.output, args.source, args.torch, args.level)
    except BadMotionError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")
    return 0


if __name__ == "__main__":
    sys.exit(main())
