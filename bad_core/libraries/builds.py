"""The builds of torch, and how to ask pip for one."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import BadMotionError

TORCH_VERSION = "2.13.0"
COMPANIONS = ("safetensors",)
"""What the worker needs beside torch. NumPy is always Blender's own."""


@dataclass(frozen=True)
class CudaVersion:
    """What the build of torch for one CUDA runs on. Cards go by their compute capability."""

    name: str
    oldest_driver: int
    oldest_card: float
    too_new_card: float = math.inf

    @property
    def torch_version(self) -> str:
        return f"{TORCH_VERSION}+cu{self.name.replace('.', '')}"


# The cards are those of `torch.cuda.PYTORCH_RELEASES_CODE_CC`.
DEFAULT_CUDA, OLDER_CUDA = CUDA_VERSIONS = (
    CudaVersion("13.0", oldest_driver=580, oldest_card=7.5),
    CudaVersion("12.6", oldest_driver=528, oldest_card=5.0, too_new_card=10.0),
)


@dataclass(frozen=True)
class Build:
    name: str
    download_bytes: float
    disk_bytes: float

    @property
    def size(self) -> str:
        return f"{self.download_bytes / 1e9:g} GB download, {self.disk_bytes / 1e9:g} GB on disk"

    def requirement(self, platform: str, cuda: CudaVersion = DEFAULT_CUDA) -> str:
        """For a `sys.platform`. The plain version has CUDA on Linux, and elsewhere has not."""
        plain = f"torch=={TORCH_VERSION}"
        if self is CPU:
            return plain + ("+cpu" if platform == "linux" else "")
        if platform == "linux" and cuda is DEFAULT_CUDA:
            return f"{plain},!={TORCH_VERSION}+cpu,!={OLDER_CUDA.torch_version}"
        return f"torch=={cuda.torch_version}"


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
