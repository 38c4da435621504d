"""Fetching the wheels that a zip is made from."""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import PackageMetadata, PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from bad_core.errors import BadMotionError
from bad_core.libraries.builds import COMPANIONS, CPU, source_options

from .targets import Target

_GPU_LIBRARIES = ("torch_cuda", "torch_hip", "torch_xpu")
_GIVE_TORCH = (
    "Give PyTorch's CPU index with --source (its install page has the address), "
    "or a CPU wheel with --torch."
)


@dataclass(frozen=True)
class Fetcher:
    folder: Path
    source: str = ""
    """An index or a folder of wheels, as in the add-on's preferences."""

    def runtime(self, target: Target, torch: Path | None = None) -> list[Path]:
        """CPU torch and all that the worker needs with it, but for NumPy.

        The dependencies are followed here because pip judges their conditions by the machine that
        it runs on: on Linux it would fetch CUDA for a Windows zip.
        """
        wanted = str(torch.absolute()) if torch else CPU.requirement(target.platform.sys_platform)
        try:
            wheels = self.fetch([wanted], target)
        except BadMotionError:
            raise BadMotionError(f"Found no {wanted} for {target}. {_GIVE_TORCH}") from None
        _refuse_gpu_build(wheels[0])
        needs = [Requirement(name) for name in COMPANIONS]
        while True:
            needs += [need for wheel in wheels for need in _requirements(wheel, target)]
            have = {"numpy", *(parse_wheel_filename(wheel.name)[0] for wheel in wheels)}
            missing = {
                f"{n.name}{n.specifier}" for n in needs if canonicalize_name(n.name) not in have
            }
            if not missing:
                return wheels
            wheels += self.fetch(sorted(missing), target)

    def fetch(self, requirements: Sequence[str], target: Target | None = None) -> list[Path]:
        """Those wheels alone, without their dependencies."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        options, environment = source_options(self.source)
        command = [
            *(sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"),
            *("--no-deps", "--only-binary=:all:", f"--dest={folder}", *options),
            *(target.pip_options if target else []),
            *requirements,
        ]
        if subprocess.call(command, env=os.environ | environment):
            raise BadMotionError(f"pip could not fetch {', '.join(requirements)}: see above.")
        return sorted(folder.glob("*.whl"))


def metadata(wheel: Path) -> PackageMetadata:
    with zipfile.ZipFile(wheel) as archive:
        folders = zipfile.Path(archive).iterdir()
        info = next(folder for folder in folders if folder.name.endswith(".dist-info"))
        return PathDistribution(info).metadata


def _requirements(wheel: Path, target: Target) -> list[Requirement]:
    listed = map(Requirement, metadata(wheel).get_all("Requires-Dist") or [])
    return [need for need in listed if not need.marker or need.marker.evaluate(target.markers)]


def _refuse_gpu_build(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        libraries = [name for name in archive.namelist() if name.startswith("torch/lib/")]
    if not libraries or any(gpu in name for name in libraries for gpu in _GPU_LIBRARIES):
        raise BadMotionError(f"{wheel.name} is not a CPU build of torch. {_GIVE_TORCH}")
