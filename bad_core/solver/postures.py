"""What a prompt does with the body's posture, going by a quick draw of it with nothing around."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ..model.clauses import list_splits
from ..model.hints import FRAMES_PER_TOKEN
from ..model.motion_model import MotionModel, Window
from ..motion.clip import FPS, Motion
from ..motion.ground import to_heading_frame
from ..motion.rotations import Array
from ..motion.sitting import is_low, is_seated
from ..motion.skeleton import FEET, JOINT

_STAND = "stand"
_PASSES, _TEMPERATURE = 4, 0.3
_TRIES = 3
_REMEMBERED = 256
# For our own figure, in metres and seconds.
_TRAVEL = 0.9
_SHUFFLE = 0.25
_BOB = 0.1
_SETTLED, _SETTLED_SPEED = 0.3, 0.4
_ALIKE = 0.25

_sketches: WeakKeyDictionary[MotionModel, dict[str, "Sketch"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Sketch:
    motion: Motion
    once: bool
    only_stands: bool
    """The model reads it as the action of standing, so that is what it asks for."""

    @cached_property
    def travels(self) -> bool:
        return _extent(self.motion.root[:, ::2]) > _TRAVEL

    @cached_property
    def is_level(self) -> bool:
        """The pelvis stays at one height."""
        return _extent(self.motion.root[:, 1:2]) < _BOB

    @cached_property
    def needs_no_legs(self) -> bool:
        return self.is_level and _extent(self.motion.joints[:, FEET]) < _SHUFFLE

    @cached_property
    def starts_low(self) -> bool:
        return bool(is_low(self.motion[:1])[0])

    @cached_property
    def rises(self) -> bool:
        return self.starts_low and not is_low(self.motion[-1:])[0]

    @cached_property
    def ends_at_rest(self) -> bool:
        return is_at_rest(self.motion)

    def leaves(self, pose: Motion) -> bool:
        """Whether it asks a body that rests in that pose for another posture."""
        if self.needs_no_legs and not self.starts_low:
            return self.only_stands
        # One that leads into the posture has nothing left to do.
        arrives = self.once and self.ends_at_rest and not (self.travels or self.is_level)
        return not ((self.needs_no_legs or arrives) and is_alike(self.motion[-1:], pose))


def sketch(model: MotionModel, prompt: str) -> Sketch:
    """The same for every seed, so that a seed never changes what a prompt means."""
    known = _sketches.setdefault(model, {})
    if prompt not in known:
        if len(known) >= _REMEMBERED:
            known.clear()
        slots = min(round(model.usual_seconds(prompt) * FPS / FRAMES_PER_TOKEN), model.max_tokens)
        quick = replace(model.sampling, passes=_PASSES, temperature=_TEMPERATURE)
        action, standing = (model.recognise(text)[1][:1] for text in (prompt, _STAND))
        for seed in range(_TRIES):
            motion = model.decode(model.sample([Window(prompt, slots, seed)], quick)[0])
            drawn = Sketch(motion, model.happens_once(prompt), action == standing != [])
            known[prompt] = drawn
            # A shift of the feet may be this draw's whim, and no part of the prompt.
            is_shuffle = drawn.is_level and _extent(motion.joints[:, FEET]) < 2 * _SHUFFLE
            if drawn.needs_no_legs or not is_shuffle:
                break
    return known[prompt]


def find_sequel(model: MotionModel, prompt: str, is_done: Callable[[Sketch], bool]) -> str:
    """What is left of "gets up and leaves" or "sits down and drinks", if its first part is done."""
    clauses = ((first, second) for first, second, at_once in list_splits(prompt) if not at_once)
    return next((second for first, second in clauses if is_done(sketch(model, first))), "")


def is_at_rest(motion: Motion) -> bool:
    """Whether the clip ends low, and going nowhere."""
    tail = motion[-max(round(_SETTLED * motion.fps), 2) :]
    speed = _extent(tail.root) / tail.seconds / motion.leg_scale
    return bool(is_low(tail).all() and speed < _SETTLED_SPEED)


def is_alike(first: Motion, second: Motion) -> bool:
    """Whether two poses are one posture, wherever they are."""
    if is_seated(first)[0] and is_seated(second)[0]:
        return True
    return unlikeness(first, second) < _ALIKE


def unlikeness(first: Motion, second: Motion) -> float:
    """In metres, the most that two poses differ in their pelvis, knees and ankles."""
    return float(np.abs(_posture(first) - _posture(second)).max())


def _posture(pose: Motion) -> Array:
    seen = to_heading_frame(pose, pose.joints)[0, :, 1:] / pose.leg_scale
    seen[:, 0] -= seen[:, 0].min()
    knees, ankles = seen[[JOINT["left_knee"], JOINT["right_knee"]]], seen[FEET[::2]]
    tilt = pose.world_rotations[0, 0, 1] / 3
    return np.concatenate([seen[0, :1], knees.mean(axis=0), ankles.mean(axis=0), tilt])


def _extent(points: Array) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0), axis=-1).max())
