"""What the user asked for, as plain data."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bad_core.errors import BadMotionError

MAX_MINUTES = 30


class Step(NamedTuple):
    prompt: str
    start: int
    end: int
    seed: int


@dataclass(frozen=True)
class Keying:
    destination: str
    root_motion: str
    plant_feet: bool
    tolerance: float
    """An angle in radians; 0 keys every frame."""


@dataclass(frozen=True)
class Request:
    steps: tuple[Step, ...]
    """Prompts over adjacent ranges of scene frames, both ends included."""
    keying: Keying
    edit: bool = False
    """Arrive where the existing animation resumes. Otherwise the motion ends wherever it leads."""
    loop: bool = False
    fit_length: bool = False
    joints: tuple[str, ...] | None = None
    keep_key_poses: bool = True
    takes: int = 1
    sampling: dict[str, Any] = field(default_factory=dict)

    @property
    def start(self) -> int:
        return self.steps[0].start

    @property
    def end(self) -> int:
        return self.steps[-1].end

    @property
    def title(self) -> str:
        return ", ".join(step.prompt for step in self.steps if step.prompt) or "In-between"


def check_range(start: int, end: int, fps: float) -> None:
    if end <= start:
        raise BadMotionError(f"The end frame ({end}) must come after the start frame ({start}).")
    if end - start > MAX_MINUTES * 60 * fps:
        raise BadMotionError(
            f"Frames {start} to {end} last over {MAX_MINUTES} minutes. Choose a shorter range."
        )
