"""Labels: a text, and the actions that it asks for, alone, in turn or at once."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random

from ..material.actions import Action
from ..material.augment import Augmenter, Cue
from ..material.sides import has_side, swap_sides
from ..model.config import CARRY_ON
from .wording import PHRASING, phrase, phrase_as, sentence

_PAIRS = 30  # labels for each action, of each of the four kinds of pair
_PLAINEST = 4  # an entry's first patterns
# Some pairs are the shortest of many draws, or a few words would always be read as one action.
_TERSE_SHARE, _TERSE_DRAWS = 0.35, 16
_EMPHASIS = 1.5  # what users ask for daily has to be polished, not just recognisable
_TEMPOS = {
    0.68: ["{} slowly", "slowly {}", "{} very slowly", "{} in slow motion", "{} gently"],
    1.35: ["{} quickly", "quickly {}", "{} fast", "{} in a hurry", "{} rapidly"],
}
_NAMES_A_TEMPO = re.compile(r"slow|fast|quick|still|brisk")
_FIELD = re.compile(r"\{([ab])_?(\w*)\}")
_LONGEST = 40  # words


@dataclass(frozen=True)
class Label:
    text: str
    weight: float
    main: Cue
    sequel: Cue | None = None
    beside: Cue | None = None
    """What the rest of the body does meanwhile."""

    @property
    def cues(self) -> tuple[Cue, Cue | None, Cue | None]:
        return self.main, self.sequel, self.beside

    def mirror_image(self) -> "Label":
        main, sequel, beside = (
            cue and replace(cue, mirrored=None if cue.mirrored is None else not cue.mirrored)
            for cue in self.cues
        )
        return Label(swap_sides(self.text), self.weight, main or self.main, sequel, beside)


def catalogue_labels(
    actions: Sequence[Action], augmenter: Augmenter
) -> list[tuple[float, list[Label]]]:
    """Groups of labels, each with its share of the examples."""
    named = [action for action in actions if action.kind != "pose"]
    poses = [action for action in actions if action.kind == "pose"]
    return [
        (0.64, [label for action in named for label in _alone(action)]),
        (0.02, [label for action in poses for label in _alone(action)]),
        (0.04, list(_at_once(named, everyday=True))),
        (0.03, list(_at_once(named, everyday=False))),
        (0.08, list(_in_turn(named, augmenter, everyday=True))),
        (0.06, list(_in_turn(named, augmenter, everyday=False))),
        (0.03, [Label(CARRY_ON, action.weight, Cue(action)) for action in named]),
    ]


def _said(action: Action, words: str, rng: Random) -> tuple[str, Cue]:
    """A phrase and its cue, for either side if it names one."""
    if not has_side(words):
        if action.layer != "right arm" or rng.random() > 0.15:
            return words, Cue(action, False if action.handed else None)
        words += phrase([" (with|using) (the|~) right (hand|arm)"], rng)
    mirrored = rng.random() < 0.5
    return swap_sides(words) if mirrored else words, Cue(action, mirrored)


def _alone(action: Action) -> Iterator[Label]:
    rng, count = (
        Random(action.name),
        2 * len(action.patterns) + round(20 * action.weight) * (action.kind != "pose"),
    )
    weight = action.weight**_EMPHASIS
    for pattern in islice(cycle(action.patterns), count):
        words, cue = _said(action, phrase([pattern], rng), rng)
        yield Label(sentence(words, rng), weight / count, cue)
    if action.weight >= 1.5 and action.speed == Action.speed and action.kind != "held":
        for tempo, forms in list(_TEMPOS.items()) * 6:
            words, cue = _said(action, phrase_as("", action.patterns, rng), rng)
            if not _NAMES_A_TEMPO.search(action.name + words):
                text = sentence(rng.choice(forms).format(words), rng)
                yield Label(text, weight / 100, replace(cue, tempo=tempo))


def _pair(
    forms: Sequence[str], actions: tuple[Action, Action], rng: Random, plainest: int | None = None
) -> tuple[str, Cue, Cue]:
    """Two actions in one of those forms, and their cues."""
    draws = _TERSE_DRAWS if rng.random() < _TERSE_SHARE else 1
    pairs = (_draw_pair(forms, actions, rng, plainest) for _ in range(draws))
    return min(pairs, key=lambda pair: pair[0].count(" "))


def _draw_pair(
    forms: Sequence[str], actions: tuple[Action, Action], rng: Random, plainest: int | None
) -> tuple[str, Cue, Cue]:
    cues = [Cue(action) for action in actions]

    def fill(field: re.Match[str]) -> str:
        action = actions[number := "ab".index(field[1])]
        patterns = action.patterns[: None if field[2] in ("name", "line") else plainest]
        words, cues[number] = _said(action, phrase_as(field[2], patterns, rng), rng)
        return words

    return sentence(_FIELD.sub(fill, phrase(forms, rng)), rng), cues[0], cues[1]


def _at_once(actions: Sequence[Action], everyday: bool) -> Iterator[Label]:
    """A part of the body does one action, over the usual few or over any gait or posture."""
    rng, over = Random(f"at once {everyday}"), PHRASING["over"]
    layers = [action for action in actions if action.layer]
    bodies = [one for one in actions if (one.name in over if everyday else one.carries)]
    weights = [len(over[one.name]) if everyday else one.weight for one in bodies]
    for layer in layers * _PAIRS * (1 if everyday else 3) if bodies else ():
        (body,) = rng.choices(bodies, weights)
        forms = over[body.name] if everyday else PHRASING["at_once"]
        text, main, beside = _pair(forms, (layer, body), rng)
        if text.count(" ") < _LONGEST and body is not layer:
            yield Label(text, layer.weight, main, beside=beside)


def _in_turn(actions: Sequence[Action], augmenter: Augmenter, everyday: bool) -> Iterator[Label]:
    """One action and then another that starts as the first one ends."""
    rng = Random(f"in turn {everyday}")
    # Among all the others, lasting actions follow one another less often than deeds do.
    weights = [
        one.weight ** (2 * _EMPHASIS) if everyday else one.weight * (2 if one.kind == "once" else 1)
        for one in actions
    ]
    for _ in range(_PAIRS * len(actions) * (len(actions) > 1)):
        first, *others = rng.choices(actions, weights, k=12)
        fitting = (one for one in others if one is not first and augmenter.can_follow(first, one))
        if second := next(fitting, None):
            plainest = _PLAINEST if rng.random() < (0.6 if everyday else 0.3) else None
            text, main, sequel = _pair(PHRASING["in_turn"], (first, second), rng, plainest)
            if text.count(" ") < _LONGEST:
                yield Label(text, 1, main, sequel)
