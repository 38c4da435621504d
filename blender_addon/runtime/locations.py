"""Where the add-on's copies of torch lie. None of them is ever on Blender's own path."""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

import bpy

from bad_core.libraries.builds import CPU, CUDA, Build
from bad_core.paths import TEXT_ENCODER_FILES, cache_dir

ADDON = __name__.rsplit(".", 2)[0]
BUNDLE = Path(__file__).parents[1] / "bundle"
"""What the zip brings beside the code. A checkout has no such folder."""
_PYTHON = sys.implementation.cache_tag


def user_folder() -> Path:
    if ADDON.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(ADDON))
    return cache_dir()


def install_folder(build: Build) -> Path:
    return user_folder() / f"{build.name.lower()}-{_PYTHON}"


def libraries(device: str) -> Path | None:
    """The best folder with torch in it. The CUDA build starts slowly, but runs on a CPU too."""
    cpu, cuda = [BUNDLE / _PYTHON, install_folder(CPU)], [install_folder(CUDA)]
    return next(filter(Path.is_dir, cpu + cuda if device == "cpu" else cuda + cpu), None)


def pip_wheel() -> Path | None:
    return next(BUNDLE.glob("pip-*.whl"), None)


def worker_environment(folder: Path | None) -> dict[str, str]:
    environment = {}
    if BUNDLE.is_dir():
        environment["BAD_MOTION_TEXT_ENCODER"] = str(BUNDLE / TEXT_ENCODER_FILES["clip"])
        environment["BAD_MOTION_CACHE"] = str(user_folder())
    if folder and not (os.access(folder, os.W_OK) or (folder / "torch/__pycache__").is_dir()):
        # A zip built under another Python has no bytecode, and here none can be added.
        environment["BAD_MOTION_BYTECODE"] = str(user_folder() / "bytecode")
    return environment


@cache
def has_nvidia_card() -> bool:
    return shutil.which("nvidia-smi") is not None
