"""Builds the Windows zip, unpacks it as Blender would, and runs pytest on it under Wine."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

from bad_core.errors import BadMotionError
from bad_core.paths import TEXT_ENCODER_FILES, cache_dir

from ..contents import NOT_IN_BLENDER
from ..environment import ROOT
from ..extension import build
from .windows import TARGET, Windows, windows_path

_TESTS = (
    "tests/windows",
    "tests/test_atomic_writes.py",
    "tests/worker",
    "tests/formats",
    "tests/motion",
    "tests/model",
    "tests/solver",
    "tests/training",
)


def unpack(archive: Path, folder: Path) -> None:
    """The zip's `bad_core` and `bundle`, and from the checkout only what no zip holds."""
    with ZipFile(archive) as extension:
        extension.extractall(folder / "extension")
    with ZipFile(next(folder.glob("extension/wheels/bad_motion-*.whl"))) as wheel:
        wheel.extractall(folder)
    for name in (*NOT_IN_BLENDER, "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(Path(__file__).with_name("without_blender.py"), folder)


def run_tests(windows: Windows, folder: Path, options: list[str]) -> int:
    bundle = folder / "extension/bundle"
    (windows.site_packages / "bundle.pth").write_text(windows_path(bundle / TARGET.cache_tag))
    (folder / "pytest.ini").write_text(
        f"[pytest]\npythonpath = tests\ntestpaths = {' '.join(_TESTS)}"
    )
    environment = {
        "BAD_MOTION_TEXT_ENCODER": windows_path(bundle / TEXT_ENCODER_FILES["clip"]),
        "BAD_MOTION_CACHE": windows_path(folder / "cache"),
        "BAD_MOTION_PYTHON": "",
        "BAD_SHARED": windows_path(Path(os.environ.get("BAD_SHARED", ROOT.parent / "shared"))),
    }
    pytest = ["-m", "pytest", "-ra", "-p", "without_blender"]
    temporary = f"--basetemp={windows_path(folder / 'temporary')}"
    return windows.run_python([*pytest, temporary, *options], folder, environment)


def main() -> int:
    windows = Windows(cache_dir().absolute() / "wine")
    try:
        windows.prepare()
        with tempfile.TemporaryDirectory() as scratch:
            print(f"Building for {TARGET}...", flush=True)
            archive = build(TARGET, Path(scratch), level=1)
            unpack(archive, Path(scratch))
            archive.unlink()
            return run_tests(windows, Path(scratch), sys.argv[1:])
    except BadMotionError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
