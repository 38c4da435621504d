"""What a generated motion must do: key poses, waypoints, paths, pins, seats and looks.

Frames count from 0 at the result's rate and ranges are half-open. Places are in metres with Y up.
`name` is what messages call a constraint; by default they give its kind and frames.
"""

import operator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .errors import BadMotionError
from .motion.clip import Motion
from .motion.rotations import Array

PINNABLE = tuple(
    f"{side}_{part}" for part in ("wrist", "ankle", "foot") for side in ("left", "right")
)


@dataclass(frozen=True, eq=False)
class KeyPose:
    """At `frame`, the whole pose that `motion` has at `source_frame`, where it stands."""

    frame: int
    motion: Motion
    source_frame: int = 0
    name: str = ""

    def __post_init__(self) -> None:
        whole_number(self.frame, "A key pose's frame")
        if not isinstance(self.motion, Motion):
            raise BadMotionError(f"A key pose needs a Motion, not {type(self.motion).__name__}.")
        frames = len(self.motion)
        if not -frames <= whole_number(self.source_frame, "A key pose's source frame") < frames:
            raise BadMotionError(
                f"The source frame of {self} is {self.source_frame}, "
                f"but its motion has frames 0 to {frames - 1}."
            )

    def __str__(self) -> str:
        return self.name or f"the key pose at frame {self.frame}"

    @property
    def pose(self) -> Motion:
        """The one frame that is asked for."""
        return self.motion[np.array([self.source_frame])]


@dataclass(frozen=True)
class Waypoint:
    """At `frame` the pelvis is over (x, z).

    `heading` is where the body faces there, in radians from +Z towards +X; by default the way it
    is going.
    """

    frame: int
    x: float
    z: float
    heading: float | None = None
    name: str = ""
    y: float | None = None
    """With a ground of several floors, the height of the one that is meant."""

    def __post_init__(self) -> None:
        whole_number(self.frame, "A waypoint's frame")
        if _numbers([self.x, self.z, self.heading or 0, self.y or 0], self).shape != (4,):
            raise BadMotionError(f"The coordinates and heading of {self} must be single numbers.")

    def __str__(self) -> str:
        return self.name or f"the waypoint at frame {self.frame}"


@dataclass(frozen=True, eq=False)
class Path:
    """From `start` to `end` the pelvis follows a line of (x, z) points, facing the way it goes.

    By default it starts and ends with the generated frames.
    """

    points: ArrayLike
    start: int | None = None
    end: int | None = None
    name: str = ""

    def __post_init__(self) -> None:
        whole_number(self.start or 0, "A path's start")
        whole_number(self.end or 0, "A path's end")
        points = _numbers(self.points, self)
        if points.ndim != 2 or points.shape[1] != 2 or not np.diff(points, axis=0).any():
            raise BadMotionError(f"Give {self} at least two different (x, z) points.")

    def __str__(self) -> str:
        return self.name or (
            "the path" if self.start is None else f"the path from frame {self.start}"
        )


@dataclass(frozen=True, eq=False)
class Pin:
    """From `start` to `end` a hand or foot holds a point, or one point a frame of a moving one."""

    joint: str
    start: int
    end: int
    position: ArrayLike
    name: str = ""

    def __post_init__(self) -> None:
        if self.joint not in PINNABLE:
            raise BadMotionError(
                f"{self.joint!r} can't be pinned. Choose one of {', '.join(PINNABLE)}."
            )
        _check_target(self, "pin")

    def __str__(self) -> str:
        return self.name or f"the {self.joint} pin from frame {self.start} to {self.end}"

    @property
    def positions(self) -> Array:
        return _positions(self)


@dataclass(frozen=True, eq=False)
class Seat:
    """From `start` to `end` the body sits on `position`, the middle of a seat's top.

    It walks there, turns and sits down before `start`, and stays after `end` until a prompt gets
    it up. `heading` is where it faces when seated; by default, back the way it came.
    """

    start: int
    end: int
    position: ArrayLike
    heading: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        _count_frames(self, "seat")
        if _numbers(self.position, self).shape != (3,) or _numbers(self.heading or 0, self).ndim:
            raise BadMotionError(f"Give {self} one (x, y, z) position, and one heading or none.")

    def __str__(self) -> str:
        return self.name or f"the seat from frame {self.start} to {self.end}"

    @property
    def point(self) -> Array:
        return np.asarray(self.position, dtype=float)


@dataclass(frozen=True, eq=False)
class LookAt:
    """From `start` to `end` the head faces a point, or one point a frame, as far as a neck can."""

    start: int
    end: int
    position: ArrayLike
    name: str = ""

    def __post_init__(self) -> None:
        _check_target(self, "look")

    def __str__(self) -> str:
        return self.name or f"the look from frame {self.start} to {self.end}"

    @property
    def positions(self) -> Array:
        return _positions(self)


Constraint: TypeAlias = KeyPose | Waypoint | Path | Pin | Seat | LookAt


def whole_number(value: int, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise BadMotionError(f"{what} must be a whole number, not {value!r}.") from None


def _count_frames(span: Pin | Seat | LookAt, kind: str) -> int:
    start = whole_number(span.start, f"A {kind}'s start")
    if (frames := whole_number(span.end, f"A {kind}'s end") - start) < 1:
        raise BadMotionError(f"The end of {span} must come after its start.")
    return frames


def _check_target(span: Pin | LookAt, kind: str) -> None:
    frames = _count_frames(span, kind)
    if _numbers(span.position, span).shape not in ((3,), (frames, 3)):
        raise BadMotionError(
            f"The position of {span} must be (x, y, z), or one of those for each of its "
            f"{frames} frames."
        )


def _positions(span: Pin | LookAt) -> Array:
    """(end - start, 3)"""
    return np.broadcast_to(np.asarray(span.position, dtype=float), (span.end - span.start, 3))


def _numbers(values: ArrayLike, owner: Constraint) -> Array:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise BadMotionError(f"The coordinates of {owner} must be numbers.") from None
    if not np.isfinite(numbers).all():
        raise BadMotionError(f"The coordinates of {owner} hold NaN or infinite values.")
    return numbers
