"""Labels: a text, and the actions that it asks for, alone, in turn or at once."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random

from ..model.config import CARRY_ON
from .augment import RUN, SIT, WALK, Augmenter, Cue
from .catalogue import Action
from .wording import has_side, in_order, phrase, sentence, swap_sides, verb_phrase

_PAIRS = 16_000
_PLAINEST = 4  # an entry's first patterns
_EMPHASIS = 1.5  # what users ask for daily has to be polished, not just recognisable
_TEMPOS = {
    0.68: ["{} slowly", "slowly {}", "{} very slowly", "{} in slow motion", "{} gently"],
    1.35: ["{} quickly", "quickly {}", "{} fast", "{} in a hurry", "{} rapidly"],
}
_NAMES_A_TEMPO = re.compile(r"slow|fast|quick|still|brisk")
# For each action that others are laid over: how often, and the ways to say so.
_WHILE = {
    WALK: (
        3.0,
        [
            "{} while walking( forward| along|)",
            "walk* (along |)and {}( on the way| at once)",
            "{} (on the move|as ~ walk continues|mid-stride)",
            "(walking|strolling), {}",
            "(stroll*|wander*|come*|head*) (down the hall|past|in|along) and {} meanwhile",
        ],
    ),
    SIT: (
        2.0,
        [
            "{} while (sitting|seated)",
            "(seated|sitting|sitting at a table|in a chair), {}",
            "{} (from ~ seat|in ~ chair|sitting down|on the sofa)",
            "sit* at a (desk|table) and {}",
            "(stay*|remain*) (seated|sitting|in ~ seat)( on the bench| at the counter|) and {}",
            "(sat|perched|slouched) (on a stool|on the couch|behind the wheel|in a booth), {}",
            "{} without getting up",
        ],
    ),
    RUN: (0.5, ["{} while (running|jogging)", "running, {}"]),
}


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
        (0.70, [label for action in named for label in _alone(action)]),
        (0.02, [label for action in poses for label in _alone(action)]),
        (0.04, list(_at_once(named))),
        (0.11, list(_in_turn(named, augmenter))),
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
            words, cue = _said(action, verb_phrase(action.patterns, rng), rng)
            if not _NAMES_A_TEMPO.search(action.name + words):
                text = sentence(rng.choice(forms).format(words), rng)
                yield Label(text, weight / 100, replace(cue, tempo=tempo))


def _at_once(actions: Sequence[Action]) -> Iterator[Label]:
    rng = Random("at once")
    for body in (action for action in actions if action.name in _WHILE):
        share, forms = _WHILE[body.name]
        for action in [action for action in actions if action.layer] * round(5 * share):
            words, cue = _said(action, verb_phrase(action.patterns, rng), rng)
            text = sentence(phrase(forms, rng).format(words), rng)
            yield Label(text, action.weight, cue, beside=Cue(body))


def _in_turn(actions: Sequence[Action], augmenter: Augmenter) -> Iterator[Label]:
    """One action and then another that starts as the first one ends."""
    rng, weights = Random("in turn"), [action.weight ** (2 * _EMPHASIS) for action in actions]
    for _ in range(min(_PAIRS, 30 * len(actions) * (len(actions) - 1))):
        first, *others = rng.choices(actions, weights, k=12)
        fitting = (one for one in others if one is not first and augmenter.can_follow(first, one))
        if second := next(fitting, None):
            plainest = _PLAINEST if rng.random() < 0.6 else None
            (one, main), (other, sequel) = (
                _said(action, verb_phrase(action.patterns[:plainest], rng), rng)
                for action in (first, second)
            )
            yield Label(sentence(in_order(one, other, rng), rng), 1, main, sequel)
