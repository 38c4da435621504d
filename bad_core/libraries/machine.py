"""Whether torch runs on this machine and its NVIDIA card, and what to do where it does not."""

import platform
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass

from ..errors import BadMotionError
from .builds import CUDA_VERSIONS, TORCH_VERSION, CudaVersion

_OLDEST_MACOS = 14
_DRIVER_SECONDS = 15
_STAY_ON_CPU = "Nothing was downloaded, and the generator works without the card."


@dataclass(frozen=True)
class Card:
    name: str
    driver: int
    capability: float | None
    """NVIDIA's compute capability. Old drivers do not tell it."""


def why_unsupported() -> str:
    """Why there is no torch for this system. Empty if there is one."""
    if sys.platform == "darwin":
        if platform.machine() != "arm64":
            return (
                f"torch {TORCH_VERSION} does not exist for Intel Macs. If this Mac has Apple "
                "silicon, use the Apple silicon build of Blender."
            )
        macos = platform.mac_ver()[0]
        if macos and int(macos.partition(".")[0]) < _OLDEST_MACOS:
            return (
                f"torch {TORCH_VERSION} needs macOS {_OLDEST_MACOS} or later, and this is "
                f"{macos}. Update macOS."
            )
    if sys.platform == "win32" and sysconfig.get_platform() == "win-arm64":
        return f"pip has no torch {TORCH_VERSION} for Windows on ARM. Use the x64 build of Blender."
    return ""


def why_not_loading(error: str) -> str:
    """The cause and the remedy, where the system is why importing torch gave this error."""
    if re.search(r"WinError (126|1114)\]", error):
        return (
            "torch needs Microsoft's Visual C++ runtime, which is missing or too old. Install the "
            "latest Visual C++ Redistributable (x64) from Microsoft, and restart Blender."
        )
    return why_unsupported()


def find_card() -> Card:
    """The most capable NVIDIA card, which is the one that CUDA takes."""
    rows = _ask_driver("name,driver_version,compute_cap") or _ask_driver("name,driver_version")
    if not rows:
        raise BadMotionError(
            f"NVIDIA's driver reports no card. Update it and restart. {_STAY_ON_CPU}"
        )
    cards = [
        Card(name, int(driver), float(level) if level else None) for name, driver, level in rows
    ]
    return max(cards, key=lambda card: card.capability or 0)


def choose_cuda(card: Card) -> CudaVersion:
    """The newest CUDA build of torch that runs on the card with its driver."""
    level = card.capability
    suited = [c for c in CUDA_VERSIONS if level is None or c.oldest_card <= level < c.too_new_card]
    if not suited:
        oldest = min(cuda.oldest_card for cuda in CUDA_VERSIONS)
        raise BadMotionError(
            f"The {card.name} is too old for torch {TORCH_VERSION}: its compute capability is "
            f"{level}, and torch needs {oldest}. {_STAY_ON_CPU}"
        )
    for cuda in suited:
        if level and card.driver >= cuda.oldest_driver:
            return cuda
    raise BadMotionError(
        f"The {card.name} has driver {card.driver}, which is too old for torch {TORCH_VERSION}. "
        f"Update it to {suited[0].oldest_driver} or later. {_STAY_ON_CPU}"
    )


def _ask_driver(fields: str) -> list[tuple[str, str, str]]:
    try:
        answer = subprocess.run(
            ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_DRIVER_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r"^(.+?), (\d+)[\d.]*(?:, (\d+\.\d+))?$", answer.stdout, re.MULTILINE)
