"""The builds of torch, and how to ask pip for one."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import BadMotionError

TORCH_VERSION = "2.13.0"
COMPANIONS = ("safetensors",)
"""What the worker needs beside torch. NumPy is always Blender's own."""


@dataclass(frozen=True)
class Build:
    name: str
    download_bytes: float
    disk_bytes: float

    @property
    def size(self) -> str:
        return f"{self.download_bytes / 1e9:g} GB download, {self.disk_bytes / 1e9:g} GB on disk"

    def requirement(self, platform: str) -> str:
        """For a `sys.platform`. On Linux torch's plain version is the CUDA build."""
        if self is CUDA:
            return f"torch=={TORCH_VERSION},!={TORCH_VERSION}+cpu"
        return f"torch=={TORCH_VERSION}" + ("+cpu" if platform == "linux" else "")


CPU = Build("CPU", 0.2e9, 1e9)
CUDA = Build("CUDA", 3e9, 6e9)
BUILDS = {build.name: build for build in (CPU, CUDA)}


def is_offline(source: str) -> bool:
    """Whether a package source is a folder of wheels, and not an index or pip's own settings."""
    return bool(source) and "://" not in source


def source_options(source: str) -> tuple[list[str], dict[str, str]]:
    """pip's options and environment variables for a package source."""
    if not is_offline(source):
        return [f"--extra-index-url={source}"] if source else [], {}
    path = Path(source).expanduser().absolute()
    if not path.exists():
        raise BadMotionError(
            f"There is nothing at {path}. Give a folder of wheels, or an index's whole address."
        )
    # pip's settings may name places on the network, so they are left out.
    return ["--isolated", "--no-index", f"--find-links={path}"], {"PIP_CONFIG_FILE": os.devnull}
