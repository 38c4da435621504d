"""Model-labelled lessons: measured events and short captions, worded from labels.toml."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from .dataset import Clip
from .events import find_events
from .lessons import Action, Lesson, Span, weighing
from .measures import Measures
from .wording import in_order, phrase, plain, sentence, swap_sides, verb_phrase

Entry = dict[str, Any]

_WORDINGS_PER_WEIGHT = 45
_PAIRS = 4500
_CHAINED_FROM_WEIGHT = 1.5
_SHORT_CAPTION_WORDS = 10
_WALKS = ("walk", "walk_slow", "walk_fast", "walk_curve", "walk_crouched")
_TEMPOS = {
    (0.62, 0.76): ["{} slowly", "slowly {}", "{} very slowly", "{} in slow motion", "{} gently"],
    (1.25, 1.45): ["{} quickly", "quickly {}", "{} fast", "{} in a hurry", "{} rapidly"],
}
_NAMES_A_TEMPO = re.compile(r"slow|fast|quick|still")


@dataclass(frozen=True)
class _Worded:
    """An action with the patterns that word it."""

    name: str
    patterns: list[str]
    action: Action
    weight: float
    entry: Entry


@dataclass(frozen=True)
class Labelled:
    lessons: list[Lesson]
    everyday: dict[str, Action]
    """Standing and walking, where the data has them: what other actions are set among."""


def labelled_lessons(clips: Sequence[Clip], measures: Sequence[Measures]) -> Labelled:
    """Weights add up to 1 or less, by how much of the table the data shows."""
    table = tomllib.loads(Path(__file__).with_name("labels.toml").read_text(encoding="utf-8"))
    events = _events(clips, measures)
    unusual = "|".join([table["unusual"], *(m["caption"] for m in table["manners"].values())])
    worded = [
        sided
        for name, entry in table["actions"].items()
        if (action := _action(name, entry, clips, events, unusual))
        for sided in _sides(name, entry, action)
    ]
    everyday = {w.name: w.action for w in worded if w.name in ("stand", "walk")}
    singles = [lesson for w in worded for lesson in _singles(w)]
    for name, entry in table["manners"].items():
        singles += _manner(name, entry, events)
    layered = [lesson for w in worded if w.action.arms for lesson in _layered(w, everyday)]
    shares = ((singles, 0.7), (layered, 0.07), (list(_pairs(worded)), 0.23))
    return Labelled([one for kind, share in shares for one in weighing(kind, share)], everyday)


def _events(
    clips: Sequence[Clip], measures: Sequence[Measures]
) -> dict[str, list[tuple[Span, str]]]:
    """Each kind of event's spans, with the captions that cover them."""
    events = defaultdict(list)
    for index, (clip, own) in enumerate(zip(clips, measures, strict=True)):
        for mirrored, measured in ((False, own), (True, Measures.of(clip.motion.mirrored()))):
            for e in find_events(measured):
                middle = (e.start + e.end) / 2
                said = "\n".join(plain(c.text) for c in clip.captions if c.start <= middle < c.end)
                span = Span(index, mirrored, e.start, e.end, e.before, e.after)
                events[e.name if e.lasting else f"{e.name} once"].append((span, said))
    return events


def _action(
    name: str,
    entry: Entry,
    clips: Sequence[Clip],
    events: dict[str, list[tuple[Span, str]]],
    unusual: str,
) -> Action | None:
    if "caption" in entry:
        spans = [
            Span(index, mirrored, *[caption.start, caption.end] * 2)
            for index, clip in enumerate(clips)
            for caption in clip.captions
            if len(caption.text.split()) <= _SHORT_CAPTION_WORDS
            and caption.end - caption.start >= 20
            and re.search(entry["caption"], text := plain(caption.text))
            and " then " not in text
            for mirrored in (False, True)
        ]
        action = Action("sampled", tuple(spans))
    else:
        names = entry.get("events", [name])
        steady = [found for event in names for found in events[event]]
        spans = [
            span
            for span, said in steady or [found for e in names for found in events[f"{e} once"]]
            if re.search(entry.get("needs", ""), said)
            and not ("unless" in entry and re.search(entry["unless"], said))
            and not (entry.get("plain") and re.search(unusual, said))
        ]
        action = Action(entry.get("cut", "steady" if steady else "once"), tuple(spans))
    speed = entry.get("speed", (0.95, 1.05) if entry.get("timed") else action.speed)
    extras = {key: entry[key] for key in ("repeats", "curved", "arms") if key in entry}
    return replace(action, speed=tuple(speed), **extras) if spans else None


def _sides(name: str, entry: Entry, action: Action) -> Iterator[_Worded]:
    weight, say = entry.get("weight", 1), entry["say"]
    if "either" not in entry and all(swap_sides(p) == p or "left and right" in p for p in say):
        yield _Worded(name, say, action, weight, entry)
        return
    other = action.flipped()
    yield _Worded(f"{name} left", say, action, weight * 0.4, entry)
    yield _Worded(f"{name} right", [swap_sides(p) for p in say], other, weight * 0.4, entry)
    if "either" in entry:
        both = replace(action, spans=action.spans + other.spans)
        yield _Worded(
            name, entry["either"], other if "handed" in entry else both, weight / 2, entry
        )


def _count(weight: float) -> range:
    return range(20 + round(_WORDINGS_PER_WEIGHT * weight))


def _singles(w: _Worded) -> Iterator[Lesson]:
    rng = Random(w.name)
    texts = [sentence(phrase(w.patterns, rng), rng) for _ in _count(w.weight)]
    yield Lesson(tuple(texts), (w.action,), w.weight)
    if w.entry.get("timed") or w.weight < 1.5 or _NAMES_A_TEMPO.search(" ".join(w.patterns)):
        return
    for speed, forms in _TEMPOS.items():
        phrases = [rng.choice(forms).format(verb_phrase(w.patterns, rng)) for _ in range(30)]
        texts = [sentence(text, rng) for text in phrases]
        yield Lesson(tuple(texts), (replace(w.action, speed=speed),), w.weight * 0.09)


def _manner(name: str, entry: Entry, events: dict[str, list[tuple[Span, str]]]) -> Iterator[Lesson]:
    rng, weight = Random(name), entry.get("weight", 1)
    for names, going, share in (
        (_WALKS, ["walk*( forward| along| home| down the street| away||)"], 1.0),
        (("back", "back_slow"), ["(walk*|step*) backward(s|)", "back* away"], 0.15),
    ):
        found = [
            span for e in names for span, said in events[e] if re.search(entry["caption"], said)
        ]
        texts = []
        for _ in _count(weight * share):
            own = phrase(entry["say"], rng) if share == 1 else phrase(going, rng)
            who = rng.choice(("a ", "the ", "")) + rng.choice(entry["who"])
            how = f"{phrase(going, rng)} {rng.choice(entry['how'])}"
            choices = [(how, ""), (rng.choice((own, phrase(going, rng))), who)]
            text, subject = rng.choice(choices + [(own, "")] * (share == 1))
            texts.append(sentence(text, rng, re.sub(r"^a (?=[aeiou])", "an ", subject)))
        if found:
            yield Lesson(tuple(texts), (Action("steady", tuple(found)),), weight * share)


def _layered(w: _Worded, everyday: dict[str, Action]) -> Iterator[Lesson]:
    rng = Random(f"{w.name} layered")
    forms = {
        "stand": ["{}", "{}", "stand* (still |)and {}"],
        "walk": [
            "{} while walking( forward|)",
            "{} while walking",
            "walk* along and {} on the way",
        ],
    }
    for name, body in everyday.items():
        phrases = [phrase(forms[name], rng).format(verb_phrase(w.patterns, rng)) for _ in range(40)]
        texts = tuple(sentence(text, rng) for text in phrases)
        yield Lesson(texts, (w.action,), w.weight * (1 if name == "stand" else 0.4), body)


def _pairs(worded: list[_Worded]) -> Iterator[Lesson]:
    """One action and then another, for pairs that a body can do in turn."""
    chained = [w for w in worded if w.entry.get("weight", 1) >= _CHAINED_FROM_WEIGHT]
    chained = [w for w in chained if not w.name.startswith(("walk_turn", "walk_about"))]
    weights = [w.weight * (3 if w.name == "walk" else 1) for w in chained]
    rng = Random("pairs")
    for _ in range(_PAIRS if len(chained) > 1 else 0):
        first, second = rng.choices(chained, weights, k=2)
        if first.name == "sit_down" or second.name == "sit_up":
            sitting = [w for w in chained if w.name in ("sit_down", "sit_up")]
            if len(sitting) < 2 or rng.random() < 0.7:
                continue
            first, second = sitting
        if first is not second:
            texts = []
            for _ in range(2):
                one, other = verb_phrase(first.patterns, rng), verb_phrase(second.patterns, rng)
                texts.append(sentence(in_order(one, other, rng), rng))
            yield Lesson(tuple(texts), (first.action, second.action), 1)
