"""`Request`: what the panel, the command line and a shot all ask of the generator. No torch."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .constraints import Constraint, KeyPose, Path, Waypoint, whole_number
from .errors import BadMotionError
from .formats.limits import MAX_FPS, MIN_FPS
from .model.config import Sampling
from .motion.clip import FPS, Motion
from .motion.hands import AUTO, checked_hands
from .motion.rotations import Array
from .motion.skeleton import ANCESTRY, JOINT, JOINT_COUNT, JOINT_NAMES
from .terrain.mesh import Ground

MAX_SECONDS = 1800
MAX_FRAMES = 120_000
MAX_CLIPS = 10_000
MAX_TOTAL_FRAMES = 2_000_000
MAX_CONSTRAINTS = 5000
SHORTEST_LOOP = 0.4
MIN_SPEED, MAX_SPEED = 0.1, 12

Step: TypeAlias = tuple[str, float | None] | tuple[str, float | None, int]
"""A prompt, its seconds (None for a length that suits it), and perhaps a seed of its own."""
Progress: TypeAlias = Callable[[float], None]
"""Told the share that is done. It may raise to cancel."""

_T = TypeVar("_T")


def _from(joint: str) -> tuple[str, ...]:
    return tuple(name for name in JOINT_NAMES if ANCESTRY[JOINT[name], JOINT[joint]])


GROUPS = {
    "upper_body": _from("spine1"),
    "lower_body": ("pelvis", *_from("left_hip"), *_from("right_hip")),
    "head_and_neck": _from("neck"),
    "left_arm": _from("left_collar"),
    "right_arm": _from("right_collar"),
    "left_leg": _from("left_hip"),
    "right_leg": _from("right_hip"),
}


@dataclass(frozen=True)
class Block:
    """One prompt, from frame `start` up to `end`. An empty prompt asks for anything that fits."""

    prompt: str
    start: int
    end: int
    seed: int = 0
    part: tuple[str, ...] | None = None
    """The joints and `GROUPS` to generate; the others follow the source. None is the whole body."""
    hands: tuple[str, str] = (AUTO, AUTO)
    """Left and right: "auto", one of `SHAPES`, or "keep" for the source's."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "prompt", checked_prompt(self.prompt, needed=False))
        object.__setattr__(self, "seed", checked_seed(self.seed))
        object.__setattr__(self, "hands", checked_hands(self.hands))
        if whole_number(self.end, "A block's end") <= whole_number(self.start, "A block's start"):
            raise BadMotionError(
                f'"{self.prompt}" would last less than one frame. Give it more time.'
            )


@dataclass(frozen=True, eq=False)
class Request:
    """Generate the frames that `blocks` cover, between whatever `source` holds around them."""

    blocks: tuple[Block, ...]
    """End to end: from frame 0, or inside the source, or from the source's end."""
    fps: float = FPS
    source: Motion | None = None
    constraints: tuple[Constraint, ...] = ()
    loop: bool = False
    in_place: bool = False
    clean: bool = True
    """False leaves the feet and the floor as the model made them."""
    sampling: Mapping[str, Any] = field(default_factory=dict)
    """The fields of `Sampling` that differ from the model's own. None is the model's own too."""
    speed: float | None = None
    """Metres a second. None is the prompt's own pace."""
    direction: float | None = None
    """Of travel, in degrees from straight ahead toward the character's left."""
    once: bool = False
    """Out of the idle pose, one action, and back to it."""
    mirror: bool = False
    natural_length: bool = False
    """A loop is then one cycle, and a one-off move as long as it takes, whatever `blocks` cover."""
    layers: tuple[Block, ...] = ()
    """Blocks that each redo their own `part` over the frames of `blocks`, the later on top."""
    ground: Ground | None = None
    """What the character walks on and goes round. None is a level floor."""
    take: Motion | None = None
    """An earlier result of this request, to be bent to its constraints in place of a new draw."""

    def __post_init__(self) -> None:
        changes = {name: value for name, value in self.sampling.items() if value is not None}
        Sampling(**changes)  # Refuses a bad value.
        object.__setattr__(self, "sampling", changes)
        object.__setattr__(self, "blocks", tuple(checked_list(self.blocks, "blocks")))
        object.__setattr__(self, "constraints", checked_constraints(self.constraints))
        object.__setattr__(self, "layers", tuple(self.layers))
        checked_fps(self.fps)
        self._check_moves()
        for layer in self.layers:
            if chosen_joints(layer.part)[0] or layer.start < self.start or layer.end > self.end:
                raise BadMotionError(
                    f'To lie over other blocks, "{layer.prompt}" must stay within their frames '
                    "and leave the pelvis to them. Shorten it, or give it a part such as an arm."
                )
        if any(a.end != b.start or a.part != b.part for a, b in pairwise(self.blocks)):
            raise BadMotionError(
                "A request's blocks must lie end to end, and be for one part of the body. "
                "Give those that lie over others as its layers."
            )
        if self.source is None:
            for block in self.blocks:
                checked_prompt(block.prompt, needed=True)
            if self.start or not self.chosen.all():
                raise BadMotionError("With no source, generate the whole body from frame 0.")
        elif self.loop or self.in_place or self.fps != self.source.fps:
            raise BadMotionError("An edit has its source's frame rate, and no loop or in_place.")
        elif self.start != len(self.source):
            checked_range(self.source, self.start, self.end)
        if self.take is not None:
            frames = max(self.end, len(self.source or ()))
            is_same = isinstance(self.take, Motion) and self.take.fps == self.fps
            if not is_same or len(self.take) != frames or self.loop or self.in_place:
                raise BadMotionError(
                    f"The take must be a Motion of {frames} frames at {self.fps:g} a second, as "
                    "this request gives, and no loop or motion in place. Generate it again."
                )
        if self.loop and self.layers:
            raise BadMotionError("A loop has no layers. Make the loop, then redo a part of it.")
        if self.loop and self.end < max(SHORTEST_LOOP * self.fps, 4):
            raise BadMotionError(
                f"A loop needs at least {SHORTEST_LOOP} seconds and 4 frames. Make it longer."
            )
        if self.ground is not None and not isinstance(self.ground, Ground):
            raise BadMotionError(f"The ground must be a Ground, not {type(self.ground).__name__}.")
        if self.ground is not None and (self.loop or self.in_place):
            raise BadMotionError(
                "A loop or a motion in place has no place on a ground. Drop one of the two."
            )
        if self.in_place and self.constraints:
            raise BadMotionError(
                f"A motion in place can't also meet {self.constraints[0]}, which is set in the "
                "world. Drop one of the two."
            )

    def _check_moves(self) -> None:
        if self.speed is not None and not (
            isinstance(self.speed, Real) and MIN_SPEED <= self.speed <= MAX_SPEED
        ):
            raise BadMotionError(
                f"The speed is {self.speed!r}. Give from {MIN_SPEED} to {MAX_SPEED} metres a "
                "second, or none for the prompt's own pace."
            )
        if self.direction is not None and not (
            isinstance(self.direction, Real) and abs(self.direction) <= 360
        ):
            raise BadMotionError(
                f"The direction is {self.direction!r}. Give degrees from -360 to 360: 0 is ahead, "
                "90 is left and -90 is right."
            )
        placed = bool(self.constraints) or self.take is not None
        if (self.once or self.mirror) and (placed or self.source or self.ground or self.layers):
            raise BadMotionError(
                "A one-off or mirrored move is a clip of its own, with no kept frames, "
                "constraints, layers or ground. Drop those, or once and mirror."
            )
        if not self.is_paced:
            return
        if self.once or (self.loop and len(self.blocks) > 1):
            raise BadMotionError(
                "A one-off move, or a loop of several prompts, has no one speed or direction. "
                "Drop them."
            )
        if placed or not self.chosen.all() or self.end < len(self.source or ()):
            raise BadMotionError(
                "A speed or a direction decides where the body goes, and so do constraints, kept "
                "legs and kept frames that follow. Drop one or the other."
            )

    @property
    def is_paced(self) -> bool:
        return self.speed is not None or self.direction is not None

    @property
    def start(self) -> int:
        return self.blocks[0].start

    @property
    def end(self) -> int:
        return self.blocks[-1].end

    @cached_property
    def chosen(self) -> Array:
        """(22,) true for the joints to generate."""
        return chosen_joints(self.blocks[0].part)

    def constraints_of(self, kind: type[_T]) -> list[_T]:
        return [constraint for constraint in self.constraints if isinstance(constraint, kind)]

    def frames_of(self, constraint: Constraint) -> range:
        if isinstance(constraint, KeyPose | Waypoint):
            return range(constraint.frame, constraint.frame + 1)
        if isinstance(constraint, Path):
            start = self.start if constraint.start is None else constraint.start
            return range(start, self.end if constraint.end is None else constraint.end)
        return range(constraint.start, constraint.end)

    def offsets(self, default: Array) -> Array:
        """The result's skeleton: the source's, or else that of the first key pose."""
        if self.source is not None:
            return self.source.offsets
        if self.take is not None:
            return self.take.offsets
        return next((key.motion.offsets for key in self.constraints_of(KeyPose)), default)


def lay_out(
    steps: Sequence[Step],
    seed: int,
    fps: float,
    usual_seconds: Callable[[str], float],
    start: int = 0,
    frames: int | None = None,
    part: tuple[str, ...] | None = None,
) -> tuple[Block, ...]:
    """Steps end to end from frame `start`, stretched to `frames` if given.

    A step with no seed of its own takes `seed` plus its index.
    """
    steps, lengths = checked_list(steps, "steps"), []
    for step in steps:
        if not isinstance(step, tuple | list) or len(step) not in (2, 3):
            raise BadMotionError(
                f"A step is (prompt, seconds) or (prompt, seconds, seed), not {step!r}."
            )
        prompt = checked_prompt(step[0], needed=False)
        lengths.append(checked_seconds(usual_seconds(prompt) if step[1] is None else step[1]))
    times = list(accumulate(lengths, initial=0.0))
    rate = checked_fps(fps) if frames is None else frames / times[-1]
    spans = pairwise(start + frames_in(time, rate) for time in times)
    return tuple(
        Block(step[0], *span, step[2] if len(step) == 3 else checked_seed(seed) + number, part)
        for number, (step, span) in enumerate(zip(steps, spans, strict=True))
    )


def frames_in(seconds: float, fps: float) -> int:
    return math.floor(seconds * fps + 0.5)


def chosen_joints(names: str | Iterable[str] | None) -> Array:
    """(22,) true for each joint that is named or in a named group; for all with None."""
    if names is None:
        return np.ones(JOINT_COUNT, dtype=bool)
    chosen = np.zeros(JOINT_COUNT, dtype=bool)
    for name in [names] if isinstance(names, str) else names:
        if name not in GROUPS and name not in JOINT:
            raise BadMotionError(
                f"There is no joint or part called {name!r}. "
                f"Choose from {', '.join([*GROUPS, *JOINT_NAMES])}."
            )
        chosen[[JOINT[joint] for joint in GROUPS.get(name, (name,))]] = True
    if not chosen.any():
        raise BadMotionError("No joints are chosen, so there is nothing to redo. Choose some.")
    return chosen


def check_limits(requests: Sequence[Request]) -> None:
    for request in requests:
        count, fps = request.end - request.start, request.fps
        if count > min(MAX_FRAMES, MAX_SECONDS * fps):
            raise BadMotionError(
                f"That is {count} frames ({count / fps:g} seconds), and the limit is {MAX_FRAMES} "
                f"frames or {MAX_SECONDS} seconds at a time. Generate it in parts."
            )
        if len(request.constraints) > MAX_CONSTRAINTS:
            raise BadMotionError(
                f"There are {len(request.constraints)} constraints, and the limit is "
                f"{MAX_CONSTRAINTS}. Generate in parts, or use a Path in place of many waypoints."
            )
    frames = sum(max(request.end, len(request.source or ())) for request in requests)
    if len(requests) > 1 and frames > MAX_TOTAL_FRAMES:
        raise BadMotionError(
            f"Those clips would hold {frames} frames, and the limit is {MAX_TOTAL_FRAMES} at a "
            "time. Ask for fewer."
        )


def checked_list(values: Iterable[_T], what: str) -> list[_T]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise BadMotionError(f"Give the {what} as a list, not as {values!r}.")
    listed = list(values)
    if not 0 < len(listed) <= MAX_CLIPS:
        raise BadMotionError(f"There are {len(listed)} {what}. Give from 1 to {MAX_CLIPS}.")
    return listed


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
    if not (isinstance(fps, Real) and MIN_FPS <= fps <= MAX_FPS):
        raise BadMotionError(
            f"The frame rate is {fps!r}. Give a number from {MIN_FPS} to {MAX_FPS}."
        )
    return fps


def checked_constraints(constraints: Iterable[Constraint] | None) -> tuple[Constraint, ...]:
    given = tuple(constraints) if isinstance(constraints, Iterable) else (constraints,)
    given = tuple(constraint for constraint in given if constraint is not None)
    for constraint in given:
        if not isinstance(constraint, Constraint):
            raise BadMotionError(
                f"{constraint!r} is not a constraint. "
                "Use KeyPose, Waypoint, Path, Pin, Seat or LookAt."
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
