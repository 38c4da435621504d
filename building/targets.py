"""The platforms and Pythons that a zip can be built for."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    name: str
    """As Blender's manifest has it."""
    sys_platform: str
    system: str
    machine: str
    wheel_tags: tuple[str, ...]


# Blender itself needs glibc 2.28. pip takes only the manylinux tags that it is given.
_MANYLINUX = (*(f"manylinux_2_{n}_x86_64" for n in range(28, 16, -1)), "manylinux2014_x86_64")
PLATFORMS = {
    platform.name: platform
    for platform in (
        Platform("linux-x64", "linux", "Linux", "x86_64", _MANYLINUX),
        Platform("windows-x64", "win32", "Windows", "AMD64", ("win_amd64",)),
        Platform("macos-arm64", "darwin", "Darwin", "arm64", ("macosx_14_0_arm64",)),
    )
}
THIS_PLATFORM = next((p.name for p in PLATFORMS.values() if p.sys_platform == sys.platform), None)

# The manifest's keys for the Blenders that have each Python. The maximum is exclusive.
BLENDERS = {
    "3.11": {"blender_version_min": "4.5.0", "blender_version_max": "5.1.0"},
    "3.13": {"blender_version_min": "5.1.0"},
}
THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


@dataclass(frozen=True)
class Target:
    platform: Platform
    python: str

    def __str__(self) -> str:
        return f"{self.platform.name}-py{self.python}"

    @property
    def cache_tag(self) -> str:
        return "cpython-" + self.python.replace(".", "")

    @property
    def pip_options(self) -> list[str]:
        tags = (f"--platform={tag}" for tag in self.platform.wheel_tags)
        return [*tags, f"--python-version={self.python}", "--implementation=cp"]

    @property
    def markers(self) -> dict[str, str]:
        """What a requirement's conditions are judged against."""
        return {
            "os_name": "nt" if self.platform.system == "Windows" else "posix",
            "sys_platform": self.platform.sys_platform,
            "platform_system": self.platform.system,
            "platform_machine": self.platform.machine,
            "python_version": self.python,
            "python_full_version": self.python + ".0",
            "extra": "",
        }
