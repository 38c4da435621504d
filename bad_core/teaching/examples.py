"""A move's examples: alone, steered, and among or over motion that the model makes itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from ..formats.taught_file import Lesson
from ..material.actions import Action, Span
from ..material.augment import RUN, SIT, STAND, WALK, Augmenter, Cue, Example
from ..material.frames import Frames
from ..model.motion_model import MotionModel
from ..model.window import Window
from ..motion import features
from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.skeleton import JOINT
from .lessons import GAIT_SPEED, velocity_of, with_rests
from .styles import GAITS, restyle

_SETTINGS = STAND, WALK, RUN, SIT
_SETTING_TOKENS, _SETTING_TAKES = 24, 2
_CURVING = 0.6  # rad/s
_JOIN, _AROUND_JOIN = 12, 44  # frames on each side, as the solver draws a join
_SPEEDS = 0.9, 1.12
_VARIED = 7
_LOOSE = [JOINT[name] for name in ("spine2", "head")]
_LOOSE += [JOINT[f"{side}_{name}"] for side in ("left", "right") for name in ("shoulder", "elbow")]

Settings = Mapping[str, Sequence[Motion]]


@dataclass(frozen=True)
class Told:
    text: str
    steered: bool = False
    """Only its hints of travel tell it from the move as it was taught."""


def is_gait(lesson: Lesson) -> bool:
    speeds = [rot.length(velocity_of(clip)) for clip in lesson.clips]
    return bool(lesson.repeats and np.median(speeds) > GAIT_SPEED)


def generate_settings(model: MotionModel, gaits: bool) -> Settings:
    prompts = [*dict.fromkeys(_SETTINGS + GAITS * gaits)]
    tokens = min(_SETTING_TOKENS, model.max_tokens)
    windows = [Window(text, tokens, seed) for text in prompts for seed in range(_SETTING_TAKES)]
    # A clip's ends are where it may start from rest or come to it.
    clips = iter(model.decode(latents)[12:-8] for latents in model.sample(windows))
    return {text: [next(clips) for _ in range(_SETTING_TAKES)] for text in prompts}


class Examples:
    def __init__(self, lesson: Lesson, settings: Settings) -> None:
        self._text, clips = lesson.wordings[0], list[Motion]()

        def action(kind: str, own: Sequence[Motion], name: str = "") -> Action:
            spans = tuple(
                Span(number, False, 0, len(clip), 0, len(clip), kind == "once")
                for number, clip in enumerate(own, start=len(clips))
            )
            clips.extend(own)
            return Action(kind, spans, name, speed=_SPEEDS)

        rng = np.random.default_rng(0)
        shown = lesson.clips if lesson.repeats else [*map(with_rests, lesson.clips)]
        varied = [_vary(clip, rng) for clip in islice(cycle(shown), _VARIED)]
        move = action("cyclic" if lesson.repeats else "once", [*shown, *varied])
        turns = [abs(clip.heading[-1] - clip.heading[0]) / clip.seconds for clip in lesson.clips]
        self._move = Cue(replace(move, curved=bool(min(turns) > _CURVING)), False)
        self._settings = [action("cyclic", settings[name], name) for name in _SETTINGS]
        self.gaits: dict[str, Cue] = {}
        """The other gaits in this one's style."""
        if is_gait(lesson):
            velocity = np.median([velocity_of(clip) for clip in lesson.clips], axis=0)
            nearest = min(GAITS, key=lambda g: rot.length(velocity_of(settings[g][0]) - velocity))
            styled, plain = max(lesson.clips, key=len), settings[nearest][0]
            for gait in GAITS:
                own = [restyle(clip, styled, plain) for clip in settings[gait]]
                self.gaits[gait] = Cue(action("cyclic", own), False)
            # Its clips are that way of going, whatever their speed.
            way = nearest if nearest not in ("walk slowly", "walk briskly") else WALK
            del self.gaits[way]
        frames = Frames([features.to_features(clip) for clip in clips])
        self._augmenter = Augmenter(frames, self._settings)

    def draw(self, rng: np.random.Generator) -> tuple[Told, Example]:
        augmenter, told, shape = self._augmenter, Told(self._text), rng.random()
        if self.gaits and rng.random() < 0.42:
            gait = [*self.gaits][rng.integers(len(self.gaits))]
            example = _short(augmenter.alone(self.gaits[gait], rng))
            return Told(gait) if shape < 0.75 else Told(self._text, steered=True), example
        if shape < 0.64:
            example = augmenter.alone(self._move, rng)
            if self.gaits and shape < 0.16:
                return Told(self._text, steered=True), _turning(example, rng)
            return told, example
        if shape < 0.78:
            body = self._settings[rng.choice(len(_SETTINGS), p=(0.15, 0.55, 0.15, 0.15))]
            laid = augmenter.at_once(self._move, Cue(body), rng)
            return told, Example(laid.rows, legs_known=True)
        example = augmenter.edited(self._move, rng)
        return told, example if shape < 0.92 else _around_join(example, rng)


def _vary(clip: Motion, rng: np.random.Generator) -> Motion:
    """Another performance: early here and late there, with the upper body held a little otherwise.

    From one clip alone, every seed would give the same take.
    """
    waves = np.sin(np.outer(np.linspace(0, np.pi, len(clip)), (1, 2, 3)))
    drift = waves @ (rng.uniform(-1, 1, 3) * (0.045, 0.02, 0.01)) * min(len(clip), 100)
    clip = clip.sampled(np.arange(len(clip)) + drift, FPS)
    turns = rng.normal(0, 0.045, (len(_LOOSE), 3))
    rotations = clip.rotations.copy()
    rotations[:, _LOOSE] = rotations[:, _LOOSE] @ rot.from_rotation_vector(turns)
    return replace(clip, rotations=rotations)


def _short(example: Example) -> Example:
    return Example(example.rows[:64])


def _turning(example: Example, rng: np.random.Generator) -> Example:
    rows = example.rows.clone()
    rows[:, features.TURN] += rng.uniform(-1, 1) / FPS
    return Example(rows)


def _around_join(example: Example, rng: np.random.Generator) -> Example:
    """Only the frames between a setting and the move are to be drawn."""
    if example.told is None:
        return example
    start, end = example.told
    join = end if end + _JOIN < len(example.rows) and rng.random() < 0.4 else start
    first = max(join - _AROUND_JOIN, 0)
    told = max(join - _JOIN - first, 4), join + _JOIN - first
    return Example(example.rows[first : join + _AROUND_JOIN], 0, told, example.legs_known)
