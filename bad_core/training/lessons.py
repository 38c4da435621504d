"""What the transformer is taught: wordings, and the stretches of motion that show them."""

from dataclasses import dataclass, replace
from typing import Literal

from .wording import swap_sides


@dataclass(frozen=True)
class Span:
    """Frames of a clip. The action lies in `start:end`; `before:after` may be shown with it."""

    clip: int
    mirrored: bool
    start: int
    end: int
    before: int
    after: int

    def flipped(self) -> "Span":
        return replace(self, mirrored=not self.mirrored)


@dataclass(frozen=True, eq=False)
class Action:
    """Stretches that show one thing, and how they may be cut and drawn out.

    A `whole` span is shown nearly whole, and any few seconds of a `sampled` one. A `steady` one is
    cut anywhere or looped. One that happens `once` is shown with what goes before and after.
    """

    kind: Literal["whole", "sampled", "steady", "once"]
    spans: tuple[Span, ...]
    speed: tuple[float, float] = (0.88, 1.13)
    repeats: bool = False
    curved: bool = False  # otherwise a steady action's drift in heading is taken out
    arms: str = ""  # "left", "right" or "both", where the arms alone do it

    def flipped(self) -> "Action":
        spans = tuple(span.flipped() for span in self.spans)
        return replace(self, spans=spans, arms=swap_sides(self.arms))


@dataclass(frozen=True, eq=False)
class Lesson:
    texts: tuple[str, ...]
    actions: tuple[Action, ...]
    """One after the other."""
    weight: float
    body: Action | None = None
    """What the rest of the body does, where only the action's arms are taken."""

    def flipped(self) -> "Lesson":
        texts = tuple(swap_sides(text) for text in self.texts)
        return replace(self, texts=texts, actions=tuple(a.flipped() for a in self.actions))


def weighing(lessons: list[Lesson], total: float) -> list[Lesson]:
    """The lessons with their weights scaled to add up to `total`."""
    own = sum(lesson.weight for lesson in lessons)
    return [replace(lesson, weight=lesson.weight * total / own) for lesson in lessons]
