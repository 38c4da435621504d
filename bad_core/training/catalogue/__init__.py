"""The catalogue: actions, their wordings and the frames that show them. All of it model-labelled.

Only training reads it; a prompt is never matched against it. docs/models.md has the fields.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...material.actions import Action, Span
from ...material.dataset import Clip
from ...material.sides import plain, swap_sides
from ...motion.clip import FPS, Motion
from ...motion.rotations import unit
from ...motion.skeleton import JOINT
from ...motion.smoothing import gaussian
from ..auto_labels import find_events
from ..descriptions import describe_poses
from ..gestures import draw_out, perform
from ..measures import Measures
from ..wording import PHRASING

Entry = dict[str, Any]

_PERFORMANCES = 14  # of each authored gesture
_ENOUGH_SPANS = 10
_HOVERING = 0.1  # metres
_SWIMMING = 0.8  # metres a second
# In a caption, these words mean that the clip is no plain walk, turn or jump.
_UNUSUAL = re.compile(
    r"salsa|danc|act(s|ing)? (like|out)|\blike an?\b|uneven|slope|obstacle|stair|ladder|climb|wild"
    r"|arms (out|raised|folded)|balanc|cartoon|carry|suitcase|toes|bent|crouch|leaning|duck|pigeon"
    r"|exaggerat|swinging shoulders|gestures|basketball|skate|swim|stretch walk|lavish|ball walk"
    r"|link arms|hold hands|quail|flamingo|push|pull|drag|style|traffic|\blimp|hobble|wounded|hurt"
    r"|injur|old man|elderly|achy|\bsad|depress|\bmope|tired|happ(y|ily)|joy|elated|jaunt|bouncy"
    r"|ang(er|r)|stern|frustrat|drunk|stagger|clumsy|stumbl|sneak|creep|stealth|silent|careful"
    r"|scared|\bshy|zombie|mummy|frankenstein|march|confident|macho|swagger|attitude|cool walk"
    r"|strong man|muscular|sexy|graceful|stiff|robot|penguin|waddl|chicken|monkey|gorilla|dinosaur"
)


@cache
def read_catalogue() -> dict[str, Entry]:
    """Every entry, by its file's name and its key."""
    return {
        f"{file.stem}.{key}": entry
        for file in sorted(Path(__file__).parent.glob("*.toml"))
        for key, entry in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


def listed_packs() -> set[str]:
    entries = read_catalogue().values()
    return {clip.partition("/")[0] for entry in entries for clip in entry.get("clips", ())}


def find_actions(clips: Sequence[Clip], seed: int) -> tuple[list[Action], list[Clip]]:
    """The actions that the clips show, and clips of authored gestures, which follow those given."""
    entries, numbers = read_catalogue(), {clip.catalogue_name: n for n, clip in enumerate(clips)}
    rng, authored, spans = np.random.default_rng(seed), list[Clip](), dict[str, list[Span]]()

    def add(key: str, motion: Motion, start: int, end: int, mirrored: bool = False) -> Span:
        authored.append(Clip(key, "train", motion, ()))
        return Span(len(clips) + len(authored) - 1, mirrored, start, end, 0, len(motion))

    for key, entry in entries.items():
        listed_spans = [*_listed(entry, clips, numbers)]
        spans[key] = _grounded([span for span, changes in listed_spans if not changes], clips)
        for span, changes in listed_spans:
            if changes:
                motion = _changed(clips[span.clip].motion[span.start : span.end], changes)
                spans[key].append(add(key, motion, 0, len(motion), span.mirrored))
    events, poses = _measured(clips)
    # Chosen clips are cleaner than measured ones, which stand in for them in other data.
    listed = {entries[key]["name"] for key in entries if spans[key]}
    for key, entry in entries.items():
        spans[key] += [] if entry["name"] in listed else _matching(entry, events)

    captured: dict[str, list[Span]] = defaultdict(list)
    for key, entry in entries.items():
        captured[entry["name"]] += [span for span in spans[key] if span.clip < len(clips)]
    for key, entry in entries.items():
        over = entries[entry.get("gesture", {}).get("over", "idles.idle")]
        cyclic = over["kind"] == "cyclic"
        bases = [s for s in captured[over["name"]] if s.end - s.start > (24 if cyclic else 40)]
        for _ in range(_PERFORMANCES if bases and "gesture" in entry else 0):
            span = bases[rng.integers(len(bases))]
            base = draw_out(clips[span.clip].motion[span.start : span.end], cyclic, rng)
            base = base.mirrored() if rng.random() < 0.5 else base
            spans[key].append(add(key, *perform(entry["gesture"], base, rng)))

    # Entries of one name are one action, captured or authored.
    actions: dict[str, Action] = {}
    for key, entry in entries.items():
        action = _action(entry, spans[key])
        if twin := actions.get(action.name):
            action = replace(
                twin if twin.spans else action,
                spans=twin.spans + action.spans,
                patterns=twin.patterns + action.patterns,
                weight=max(twin.weight, action.weight),
            )
        actions[action.name] = action
    return [action for action in [*actions.values(), *poses] if action.spans], authored


def _action(entry: Entry, spans: list[Span]) -> Action:
    speed = entry.get("speed", (0.94, 1.06) if entry.get("timed") else Action.speed)
    options = {key: entry[key] for key in ("weight", "handed", "curved", "layer") if key in entry}
    carries = entry["name"] in PHRASING["carriers"]
    patterns = entry["name"], *entry["say"]
    own = tuple(replace(span, once=entry["kind"] == "once") for span in spans)
    return Action(
        entry["kind"], own, entry["name"], patterns, speed=speed, carries=carries, **options
    )


def _listed(
    entry: Entry, clips: Sequence[Clip], numbers: dict[str, int]
) -> Iterator[tuple[Span, set[str]]]:
    """The entry's spans, each with the changes that it asks for."""
    for name, *words in map(str.split, entry.get("clips", ())):
        if name in numbers:
            start, end = 0, len(clips[numbers[name]].motion)
            if words and words[0][0].isdigit():
                first, last = (round(float(second) * FPS) for second in words.pop(0).split("-"))
                start, end = first, min(last + 1, end)
            if end - start >= 4:
                span = Span(numbers[name], "mirror" in words, start, end, start, end)
                yield span, {*words} - {"mirror"}


def _changed(motion: Motion, changes: set[str]) -> Motion:
    motion = motion[::-1] if "reversed" in changes else motion
    root = motion.root.copy()
    if "lowered" in changes:
        root[:, 1] -= gaussian((motion.joints[..., 1].min(axis=1) - _HOVERING / 2).clip(min=0), 2)
    if "headfirst" in changes:
        way = unit((motion.joints[:, JOINT["neck"]] - root).mean(axis=0) * (1, 0, 1))
        root += np.outer(np.arange(len(root)) / FPS, _SWIMMING * way)
    return replace(motion, root=root)


def _grounded(spans: list[Span], clips: Sequence[Clip]) -> list[Span]:
    """Without those captured on a mat or a bench, unless the action is always off the floor."""
    lowest = [clips[s.clip].motion[s.start : s.end].joints[..., 1].min() for s in spans]
    return [span for span, low in zip(spans, lowest, strict=True) if low < _HOVERING] or spans


def _measured(clips: Sequence[Clip]) -> tuple[dict[str, list[tuple[Span, str]]], list[Action]]:
    """Each kind of event's spans with the captions that cover them, and the measured poses.

    Both are looked for on the left, and given as their mirror images: most people are right-handed.
    """
    events, poses, patterns = defaultdict(list), defaultdict(list), {}
    for number, clip in enumerate(clips):
        for mirrored, motion in ((True, clip.motion), (False, clip.motion.mirrored())):
            for e in find_events(Measures.of(motion)):
                middle = (e.start + e.end) / 2
                said = "\n".join(plain(c.text) for c in clip.captions if c.start <= middle < c.end)
                span = Span(number, mirrored, e.start, e.end, e.before, e.after)
                events[e.name].append((span, said))
            for d in describe_poses(motion):
                poses[d.key].append(Span(number, mirrored, d.start, d.end, d.start, d.end))
                patterns[d.key] = d.patterns
    return events, [
        Action("pose", tuple(found), key, tuple(map(swap_sides, patterns[key])))
        for key, found in sorted(poses.items())
    ]


def _matching(entry: Entry, events: dict[str, list[tuple[Span, str]]]) -> list[Span]:
    spans = [
        span
        for name in entry.get("events", ())
        for span, said in events[name]
        if re.search(entry.get("needs", ""), said)
        and not ("unless" in entry and re.search(entry["unless"], said))
        and not (entry.get("plain") and _UNUSUAL.search(said))
    ]
    # An event with no calm around it was cut out of other business, and would freeze halfway.
    whole = [span for span in spans if span.start - span.before >= 2 and span.after - span.end >= 4]
    return whole if len(whole) >= _ENOUGH_SPANS else spans
