"""Wine and Windows's Python in a folder of their own. Nothing is installed on the system."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bad_core.errors import BadMotionError

from ..targets import PLATFORMS, Target

# Blender 4.5's Python and NumPy. Until NumPy 2 the default integer has 32 bits on Windows.
TARGET = Target(PLATFORMS["windows-x64"], "3.11")
# pip would choose pytest's dependencies for Linux, so colorama is named.
_PACKAGES = ("numpy==1.26.4", "colorama", "hypothesis", "pytest", "tqdm")
_PROGRAMS = ("apt-get", "dpkg", "ld", "micromamba")
# The C and C++ runtimes that come with this Python. Wine's own lack functions that NumPy calls,
# and crash on torch's exceptions.
_MICROSOFTS = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_atomic_wait"
_UNWANTED = "mscoree,mshtml,winedbg.exe,winemenubuilder.exe"
# Wine 8 lacks this DLL, which safetensors imports. An older function does the same job.
_RANDOM_DLL = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


@dataclass(frozen=True)
class Windows:
    folder: Path

    @property
    def site_packages(self) -> Path:
        return self.folder / "python/Lib/site-packages"

    def prepare(self) -> None:
        """Set it up, unless an earlier run has."""
        stamp, wanted = self.folder / "ready", " ".join([str(TARGET), *_PACKAGES])
        if stamp.exists() and stamp.read_text() == wanted:
            return
        if missing := [program for program in _PROGRAMS if not shutil.which(program)]:
            raise BadMotionError(f"This needs Debian, and {', '.join(missing)} on the path.")
        print(f"Setting up Wine in {self.folder}...", flush=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        self._unpack_wine()
        self._install_python()
        version = "reg", "add", r"HKCU\Software\Wine", "/v", "Version", "/d", "win10", "/f"
        _call(self._wine, *version, **self._environment)
        stamp.write_text(wanted)

    def run_python(self, arguments: list[str], folder: Path, environment: dict[str, str]) -> int:
        """Print what Windows's Python prints, and return its exit status."""
        command = [str(self._wine), str(self.folder / "python/python.exe"), *arguments]
        variables = os.environ | self._environment | environment
        for name in [name for name in variables if name.startswith("PYTHON")]:
            del variables[name]
        # Under Wine, Python starts only if its standard streams are pipes.
        with subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                print(line, end="", flush=True)
        return process.returncode

    @property
    def _libraries(self) -> Path:
        return self.folder / "wine/usr/lib"

    @property
    def _wine(self) -> Path:
        return self._libraries / "wine/wine64"

    @property
    def _environment(self) -> dict[str, str]:
        return {
            "WINEPREFIX": str(self.folder / "prefix"),
            "WINEARCH": "win64",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"{_MICROSOFTS}=n,b;{_UNWANTED}=",
            "WINELOADER": str(self._wine),
            "WINESERVER": str(self._libraries / "wine/wineserver64"),
            "LD_LIBRARY_PATH": str(self._libraries / "x86_64-linux-gnu"),
            "LC_ALL": "C.UTF-8",
            "KMP_AFFINITY": "disabled",  # torch's OpenMP aborts when it asks Wine for the cores
        }

    def _unpack_wine(self) -> None:
        packages = self.folder / "packages"
        (packages / "partial").mkdir(parents=True)
        _call(
            *("apt-get", "install", "-qq", "--download-only", "--no-install-recommends"),
            *("-o", f"Dir::Cache::archives={packages}", "-o", "Debug::NoLocking=true"),
            *("--reinstall", "wine64", "libwine", "libz-mingw-w64"),
        )
        for package in packages.glob("*.deb"):
            _call("dpkg", "--extract", package, self.folder / "wine")
        shutil.rmtree(packages)
        # What the packages' own scripts would do on installing.
        shutil.copy(self._libraries / "wine/wineserver64", self._libraries / "wine/wineserver")
        system = self.folder / "prefix/drive_c/windows/system32"
        system.mkdir(parents=True)
        shutil.copy(self.folder / "wine/usr/x86_64-w64-mingw32/lib/zlib1.dll", system)

    def _install_python(self) -> None:
        python = self.folder / "python"
        _call(
            *("micromamba", "create", "--yes", "--quiet", "--prefix", python, "--platform=win-64"),
            *("--override-channels", "--channel=conda-forge", f"python={TARGET.python}"),
            CONDA_OVERRIDE_WIN="10",
        )
        shutil.rmtree(python / "lib", ignore_errors=True)  # Wine would take it for Lib
        _call(
            *(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"),
            *("--only-binary=:all:", f"--target={self.site_packages}", *TARGET.pip_options),
            *_PACKAGES,
        )
        exports = python / "bcryptprimitives.def"
        exports.write_text(_RANDOM_DLL)
        _call(
            "ld", "-m", "i386pep", "--shared", "-e", "0", exports, "-o", exports.with_suffix(".dll")
        )


def windows_path(path: Path) -> str:
    """Wine shows the whole file system as drive Z."""
    return "Z:" + str(path.resolve()).replace("/", "\\")


def _call(*command: str | Path, **environment: str) -> None:
    if subprocess.call(command, env=os.environ | environment, stdin=subprocess.DEVNULL):
        raise BadMotionError(f"{command[0]} failed. Mend what it reports above and try again.")
