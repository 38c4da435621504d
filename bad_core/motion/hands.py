"""Fingers: a track of curls beside the 22 joints, and the shapes that can be asked for by name.

A hand is (5, 3) radians of flexion: thumb to little finger, knuckle to tip, 0 when flat. The
thumb's first angle is its lift out of the palm's plane.
"""

import re
from collections.abc import Iterable

import numpy as np

from ..errors import BadMotionError
from .rotations import Array

SIDES = ("left", "right")
FINGERS = ("thumb", "index", "middle", "ring", "little")
CURLS = (len(SIDES), len(FINGERS), 3)
"""The shape of one frame."""

_CLOSED = (1.4, 1.5, 1.2)
SHAPES: dict[str, Array] = {
    name: np.array(curls, dtype=float)
    for name, curls in {
        "relaxed": [
            (0.5, 0.35, 0.2),
            (0.18, 0.3, 0.25),
            (0.28, 0.38, 0.33),
            (0.3, 0.5, 0.38),
            (0.3, 0.5, 0.48),
        ],
        "fist": [(0.7, 0.7, 0.9), _CLOSED, _CLOSED, _CLOSED, _CLOSED],
        "open": [(0.2, 0.0, 0.0), *[(0.0, 0.04, 0.03)] * 4],
        "point": [(0.65, 0.6, 0.7), (0.05, 0.05, 0.03), (1.25, 1.45, 1.1), _CLOSED, _CLOSED],
        "grip": [
            (0.75, 0.45, 0.55),
            (0.75, 1.05, 0.7),
            (0.9, 1.1, 0.75),
            (0.95, 1.15, 0.75),
            (1.0, 1.1, 0.8),
        ],
    }.items()
}
AUTO, KEEP = "auto", "keep"
CHOICES = (AUTO, *SHAPES, KEEP)


def hold_shape(name: str, frames: int) -> Array:
    """(frames, 2, 5, 3) both hands in one of `SHAPES`."""
    return np.tile(SHAPES[name], (frames, len(SIDES), 1, 1))


def checked_hands(hands: str | Iterable[str]) -> tuple[str, str]:
    """(left, right) from one of `CHOICES` for both hands, or one for each."""
    is_several = isinstance(hands, Iterable) and not isinstance(hands, str)
    names = list(hands) if is_several else [hands]
    if len(names) not in (1, 2) or not all(isinstance(n, str) and n in CHOICES for n in names):
        raise BadMotionError(
            f"The hands are {hands!r}. Give one of {', '.join(CHOICES)} for both hands, or two "
            "for the left and the right."
        )
    return str(names[0]), str(names[-1])


def parse_hands(text: str) -> tuple[str, str]:
    """From words such as "fist" or "open, grip"."""
    words = re.split(r"[\s,;/]+", text.strip().lower())
    return checked_hands(words[0] if len(words) == 1 else words)
