"""`bad-motion render` under Blender: blender -b scene.blend -P script.py -- shots.csv -o out"""

import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

import bpy


def _addon_package() -> str:
    """Blender runs this file outside any package: find the installed add-on, or the checkout."""
    folder = Path(__file__).resolve().parent.parent
    for name in bpy.context.preferences.addons.keys():  # noqa: SIM118 (it iterates over values)
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(file).resolve().parent == folder:
            return str(name)
    core = Path(os.environ.get("BAD_MOTION_CORE", folder.parent))
    if not (core / "bad_core").is_dir():
        sys.exit("bad-motion: enable BAD Motion in Preferences, and leave out --factory-startup.")
    sys.path += [str(folder.parent), str(core)]
    return folder.name


if __name__ == "__main__":
    words = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    try:
        status = import_module(f"{_addon_package()}.batch.server").main(words, Path(__file__))
    except Exception:
        # Left to itself, Blender prints the error and exits with 0.
        traceback.print_exc()
        status = 1
    if bpy.app.binary_path:
        sys.exit(status)
    sys.stdout.flush()
    os._exit(status)  # The bpy module can hang on the way out.
