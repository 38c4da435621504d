"""The worker's script: `python launch.py MODEL DEVICE TAUGHT [FOLDER OF LIBRARIES]`.

It imports the `bad_core` that it lies in without putting that package's parent on the path. In
Blender the parent is shared by all extensions, and may hold another add-on's torch or NumPy.
"""

import importlib.util
import os
import sys
from pathlib import Path


def main() -> None:
    if sys.hexversion < 0x030B0000:
        sys.exit("BAD Motion needs Python 3.11 or later")
    here = Path(__file__).resolve().parent
    sys.path[:] = sys.argv[4:] + [entry for entry in sys.path if Path(entry).resolve() != here]
    sys.pycache_prefix = os.environ.get("BAD_MOTION_BYTECODE") or sys.pycache_prefix
    spec = importlib.util.spec_from_file_location("bad_core", here.parent / "__init__.py")
    assert spec and spec.loader
    sys.modules["bad_core"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    from bad_core.worker import client, server

    server.serve(lambda: client.load_generator(*sys.argv[1:4]))


if __name__ == "__main__":
    main()
