"""The checkout's `.venv`. Runs on a bare Python, old ones included, so that it can say so."""

from __future__ import annotations

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

# Each release of bpy is built for one Python only.
_BPY = {(3, 11): "bpy==4.5.*", (3, 13): "bpy>=5.1"}
# What bpy loads on Linux even without a screen, and the Debian package that has it.
_SYSTEM_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libSM.so.6": "libsm6",
    "libX11.so.6": "libx11-6",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXrender.so.1": "libxrender1",
    "libxkbcommon.so.0": "libxkbcommon0",
}


def prepare() -> None:
    """Create or update `.venv`. Does nothing, quickly, once that is done."""
    stamp = VENV / "installed.toml"
    if not (PYTHON.exists() and stamp.exists()):
        bpy_requirement(sys.version_info[:2])
        _step("Creating .venv", sys.executable, "-m", "venv", str(VENV))
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        _step("Installing into .venv", str(PYTHON), "-m", "building.environment")
        stamp.write_bytes(wanted)
    if sys.platform == "linux":
        _provide_system_libraries()


def run(*arguments: str) -> int:
    """Run `.venv`'s Python in the checkout, and return its exit status."""
    return subprocess.call([str(PYTHON), *arguments], cwd=ROOT)


def bpy_requirement(version: tuple[int, int]) -> str:
    if version not in _BPY:
        sys.exit(
            f"Blender's bpy module does not exist for Python {version[0]}.{version[1]}. Run this "
            "with Python 3.11 (Blender 4.5) or 3.13 (Blender 5.1 and later)."
        )
    return _BPY[version]


def _install_packages() -> int:
    """Runs inside `.venv`, whose Python may not be the one that started `dev.py`."""
    from bad_core.libraries.builds import TORCH_VERSION

    pins = f"torch=={TORCH_VERSION}", bpy_requirement(sys.version_info[:2])
    return run("-m", "pip", "install", "--no-compile", "--editable", ".[blender,dev]", *pins)


def _provide_system_libraries() -> None:
    missing = [library for library in _SYSTEM_LIBRARIES if not _loads(library)]
    if not missing:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not all(shutil.which(program) for program in [*sudo, "apt-get"]):
        sys.exit(f"Blender needs {', '.join(missing)} and Mesa. Install them and try again.")
    packages = [*(_SYSTEM_LIBRARIES[library] for library in missing), "libgl1-mesa-dri"]
    _step(f"Blender needs the system's {', '.join(packages)}", *sudo, "apt-get", "update")
    _step("Installing", *sudo, "apt-get", "install", "-y", "--no-install-recommends", *packages)


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _step(title: str, *command: str) -> None:
    print(f"{title}...", flush=True)
    if subprocess.call(command, cwd=ROOT):
        sys.exit(f"`{' '.join(command)}` failed. Mend what it reports above and try again.")


if __name__ == "__main__":
    sys.exit(_install_packages())
