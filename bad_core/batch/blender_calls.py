"""What a run asks of Blender, which is a child process so that a crash costs only one shot."""

from dataclasses import dataclass

from ..constraints import Constraint
from ..motion.clip import Motion
from ..motion.facts import ClipFacts
from ..worker.messages import Call
from .options import RenderSettings

SERVE = "--serve"


@dataclass(frozen=True)
class NamedMotion:
    name: str
    motion: Motion
    loop: bool
    in_place: bool
    constraints: tuple[Constraint, ...] = ()


@dataclass(frozen=True)
class Footage:
    frames: int
    fps: float
    inputs: list[str]
    """Other files that it was made from, such as textures and linked libraries."""
    warnings: list[str]
    facts: ClipFacts | None = None
    """Of the first clip, at the character's size."""


@dataclass(frozen=True)
class FrameRate(Call[float]):
    settings: RenderSettings


@dataclass(frozen=True)
class TryOpenGL(Call[None]):
    """Without OpenGL, Blender dies in its first render."""


@dataclass(frozen=True)
class CheckCharacter(Call[float | None]):
    """Answers with the character's size: the metres it covers for each of our own figure's."""

    settings: RenderSettings
    character: str
    formats: tuple[str, ...]


@dataclass(frozen=True)
class Shoot(Call[Footage]):
    """Write `base` with each format's suffix."""

    settings: RenderSettings
    character: str
    formats: tuple[str, ...]
    clips: list[NamedMotion]
    base: str


@dataclass(frozen=True)
class ExportActions(Call[list[str]]):
    """Write a saved character's actions to one file. Answers with warnings."""

    blend: str
    objects: list[str]
    """The armature, then its meshes."""
    actions: list[tuple[str, str]]
    """The name of each, and of its slot."""
    frame_rate: tuple[int, float]
    unit: float
    """Metres in one of the scene's units."""
    preset: str
    path: str
