"""An action, as the frames that show it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """Frames of a clip. The action lies in `start:end`; `before:after` may be shown with it."""

    clip: int
    mirrored: bool
    start: int
    end: int
    before: int
    after: int
    once: bool = False


@dataclass(frozen=True, eq=False)
class Action:
    """Stretches that show one thing, on one side, and how they may be cut and drawn out.

    One that happens `once` is shown whole, then held. A `held` or `cyclic` one, and a `pose`, is
    cut anywhere or looped. A `caption` is shown as it was captured.
    """

    kind: str
    spans: tuple[Span, ...]
    name: str = ""
    patterns: tuple[str, ...] = ()
    weight: float = 1.0
    speed: tuple[float, float] = (0.85, 1.18)
    handed: bool = False  # wordings that name no side mean the side that the spans show
    curved: bool = False  # otherwise a lasting action's drift in heading is taken out
    layer: str = ""  # the part of the body that does it alone
    carries: bool = False  # a gait or a posture that leaves the arms free for a layer
