"""A request as the solver takes it, and the limits on what may be asked."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from numbers import Real

import numpy as np

from ..constraints import Constraint, KeyPose, Path, Waypoint, whole_number
from ..errors import BadMotionError
from ..motion.clip import Motion
from ..motion.rotations import Array
from .parts import chosen_joints
from .paths import Track

MAX_SECONDS = 1800
MAX_FRAMES = 120_000
MAX_FPS = 1000
MAX_CLIPS = 10_000
MAX_TOTAL_FRAMES = 2_000_000
MAX_CONSTRAINTS = 5000
SHORTEST_LOOP = 0.4


@dataclass(frozen=True)
class Block:
    """One prompt's stretch of the timeline. An empty prompt asks for anything that fits."""

    prompt: str
    start: int
    end: int
    seed: int


@dataclass(frozen=True, eq=False)
class Request:
    """Generate the frames that `blocks` cover, between whatever `source` holds around them."""

    blocks: tuple[Block, ...]
    fps: float
    constraints: tuple[Constraint, ...] = ()
    source: Motion | None = None
    chosen: Array = field(default_factory=lambda: chosen_joints(None))
    """(22,) the joints to generate. The others follow the source."""
    loop: bool = False
    in_place: bool = False

    def __post_init__(self) -> None:
        if self.loop and self.end < max(SHORTEST_LOOP * self.fps, 4):
            raise BadMotionError(
                f"A loop needs at least {SHORTEST_LOOP} seconds and 4 frames. Make it longer."
            )
        if self.in_place and self.constraints:
            raise BadMotionError(
                f"A motion in place can't also meet {self.constraints[0]}, which is set in the "
                "world. Drop one of the two."
            )

    @property
    def start(self) -> int:
        return self.blocks[0].start

    @property
    def end(self) -> int:
        return self.blocks[-1].end

    def frames_of(self, constraint: Constraint) -> range:
        if isinstance(constraint, KeyPose | Waypoint):
            return range(constraint.frame, constraint.frame + 1)
        if isinstance(constraint, Path):
            start = self.start if constraint.start is None else constraint.start
            return range(start, self.end if constraint.end is None else constraint.end)
        return range(constraint.start, constraint.end)

    def track_of(self, path: Path) -> Track:
        """A path that touches kept frames starts or ends on them, so that it leaves no step."""
        frames, total = self.frames_of(path), 0 if self.source is None else len(self.source)
        start = frames.start - (frames.start == self.start > 0)
        end = frames.stop + (frames.stop == self.end < total)
        return Track.through(np.asarray(path.points, dtype=float), start, end)

    def offsets(self, default: Array) -> Array:
        """The result's skeleton: the source's, or else that of the first key pose."""
        if self.source is not None:
            return self.source.offsets
        return next((c.motion.offsets for c in self.constraints if isinstance(c, KeyPose)), default)


def checked_prompt(prompt: str, *, needed: bool) -> str:
    if not isinstance(prompt, str):
        raise BadMotionError(f"A prompt must be text, not {prompt!r}.")
    if needed and not prompt.strip():
        raise BadMotionError('The prompt is empty. Describe a motion, such as "a person walks".')
    return prompt.strip()


def checked_seed(seed: int) -> int:
    if not 0 <= whole_number(seed, "The seed") < 2**63:
        raise BadMotionError(f"The seed is {seed}. Give a whole number from 0 to 2^63 - 1.")
    return int(seed)


def checked_seconds(seconds: float) -> float:
    if not (isinstance(seconds, Real) and 0 < seconds <= MAX_SECONDS):
        raise BadMotionError(
            f"The length is {seconds!r}. Give a number of seconds above 0 and up to {MAX_SECONDS}."
        )
    return float(seconds)


def checked_fps(fps: float) -> float:
    if not (isinstance(fps, Real) and 1 <= fps <= MAX_FPS):
        raise BadMotionError(f"The frame rate is {fps!r}. Give a number from 1 to {MAX_FPS}.")
    return fps


def checked_constraints(constraints: Iterable[Constraint] | None) -> tuple[Constraint, ...]:
    given = tuple(constraints) if isinstance(constraints, Iterable) else (constraints,)
    given = tuple(constraint for constraint in given if constraint is not None)
    for constraint in given:
        if not isinstance(constraint, Constraint):
            raise BadMotionError(
                f"{constraint!r} is not a constraint. Use KeyPose, Waypoint, Path or Pin."
            )
    if len(given) > MAX_CONSTRAINTS:
        raise BadMotionError(
            f"There are {len(given)} constraints, and the limit is {MAX_CONSTRAINTS}. "
            "Generate in parts, or use a Path in place of many waypoints."
        )
    return given


def checked_range(motion: Motion, start: int, end: int) -> range:
    if not isinstance(motion, Motion):
        raise BadMotionError(f"Editing needs a Motion, not {type(motion).__name__}.")
    frames = range(whole_number(start, "The start frame"), whole_number(end, "The end frame"))
    if not frames:
        raise BadMotionError(f"The end (frame {end}) must come after the start (frame {start}).")
    if start < 0 or end > len(motion):
        raise BadMotionError(
            f"Frames {start} to {end} are not inside the motion, which has {len(motion)} frames. "
            "Choose a range inside it, or extend it."
        )
    return frames


def frames_in(seconds: float, fps: float) -> int:
    return math.floor(seconds * fps + 0.5)


def lay_out(
    steps: Sequence[tuple[str, float, int]], fps: float, start: int = 0, frames: int | None = None
) -> tuple[Block, ...]:
    """(prompt, seconds, seed) steps end to end from `start`, stretched to `frames` if given."""
    times = list(accumulate(seconds for _, seconds, _ in steps))
    rate = checked_fps(fps) if frames is None else frames / times[-1]
    edges = [start, *(start + frames_in(time, rate) for time in times)]
    count = edges[-1] - start
    if count > min(MAX_FRAMES, MAX_SECONDS * fps):
        raise BadMotionError(
            f"That is {count} frames ({count / fps:g} seconds), and the limit is {MAX_FRAMES} "
            f"frames or {MAX_SECONDS} seconds at a time. Generate it in parts."
        )
    blocks = tuple(
        Block(prompt, first, last, seed)
        for (prompt, _, seed), first, last in zip(steps, edges, edges[1:], strict=False)
    )
    for block in blocks:
        if block.end == block.start:
            raise BadMotionError(
                f'"{block.prompt}" would last less than one frame at {fps:g} frames a second. '
                "Give it more time."
            )
    return blocks


def ends_by(constraint: Constraint, frame: int) -> bool:
    end = constraint.frame + 1 if isinstance(constraint, KeyPose | Waypoint) else constraint.end
    return end is not None and end <= frame
