"""What a run was asked for, apart from its shots."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMATS = {
    "mp4": ".mp4",
    "gif": ".gif",
    "png": ".frames",
    "sheet": ".sheet.png",
    "glb": ".glb",
    "fbx": ".fbx",
    "bvh": ".bvh",
    "npz": ".npz",
    "blend": ".blend",
}
"""Each format, and what it adds to a shot's stem. PNG frames go in a folder."""
RENDERED = ("mp4", "gif", "png", "sheet")
LIBRARIES = ("glb", "fbx")
MONTAGES = ("gif", "sheet")
ENGINES = ("auto", "workbench", "eevee", "cycles")
PRESETS = ("godot", "unity", "unreal")
PRESET_FPS = 30


def ready_lists() -> dict[str, Path]:
    """The shot lists that ship with the package, by name."""
    return {path.stem: path for path in sorted(Path(__file__).with_name("sets").glob("*.csv"))}


@dataclass(frozen=True)
class RenderSettings:
    """Where shots are played and how they are filmed. None is the scene's own, or our default."""

    scene: str | None = None
    fps: int | None = None
    size: tuple[int, int] | None = None
    engine: str = "auto"
    samples: int | None = None
    preset: str | None = None
    """The game engine whose names, scale and axes exported files follow."""


@dataclass(frozen=True)
class BatchOptions:
    output: Path
    formats: tuple[str, ...]
    combine: tuple[str, ...] = ()
    render: RenderSettings = RenderSettings()
    model: Path | None = None
    sampling: Mapping[str, Any] = field(default_factory=dict)
    jobs: int = 1
    shard: tuple[int, int] = (1, 1)
    redo: bool = False
    check_only: bool = False
