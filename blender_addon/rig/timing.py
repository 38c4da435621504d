"""`Timing`: which scene frames are computed, written and kept, and what plays on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bad_core.errors import BadMotionError
from bad_core.motion.clip import Motion
from bad_core.motion.rotations import Array

MOST_FRAMES = 250_000
_LAST_SCENE_FRAME = 1_048_574
_EASE_SECONDS = 0.35


@dataclass(frozen=True, eq=False)
class Timing:
    start: int
    end: int
    keep: tuple[int, ...]
    fps: float
    frames: Array
    """The frames from `start` to `end`, and on to any kept neighbours."""
    positions: Array
    """The motion's frame, with fraction, on each of them."""
    loop: bool

    @classmethod
    def of(
        cls,
        motion: Motion,
        fps: float,
        start: int,
        end: int | None,
        motion_start: float | None,
        keep: Iterable[int],
        loop: bool,
    ) -> "Timing":
        motion_start = start if motion_start is None else motion_start
        if end is None:
            end = int(np.floor(motion_start + (len(motion) - 1) * fps / motion.fps + 0.5))
        if end < start:
            raise BadMotionError(f"The end frame, {end}, is before the start frame, {start}.")
        kept = tuple(sorted({int(frame) for frame in keep}))
        first, last = min((start, *kept)), max((end, *kept))
        if last - first >= MOST_FRAMES or max(-first, last) > _LAST_SCENE_FRAME:
            raise BadMotionError(
                f"Frames {start} to {end} are too many or too far out. "
                f"Key at most {MOST_FRAMES:,} at once, within Blender's frame range."
            )
        frames = np.arange(first, last + 1)
        pace = (len(motion) - 1) / max(end - motion_start, 1) if loop else motion.fps / fps
        return cls(start, end, kept, fps, frames, (frames - motion_start) * pace, loop)

    @cached_property
    def edges(self) -> list[int]:
        """The kept frames outside the range, which the new keys must join."""
        return [frame for frame in self.keep if not self.start <= frame <= self.end]

    @cached_property
    def kept(self) -> Array:
        return np.isin(self.frames, self.keep)

    @property
    def written(self) -> slice:
        return slice(self.start - int(self.frames[0]), self.end + 1 - int(self.frames[0]))

    @property
    def fade(self) -> float:
        """The frames over which a kept pose is eased into."""
        return _EASE_SECONDS * self.fps
