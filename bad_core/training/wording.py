"""English for training: phrases into sentences, and captions reworded."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from random import Random

from ..material.sides import plain

PHRASING = tomllib.loads(Path(__file__).with_name("phrasing.toml").read_text(encoding="utf-8"))
_ASIDE_SHARE = 0.3
_LONGEST_NAME = 4  # words
_CHOICE = re.compile(r"\(([^()]*)\)")
_VERB = re.compile(r"(\w+)\*")
_DOUBLING = re.compile(r"(\b[^aeiou]*|\bsidest|\bsqu)[aeiou][bgmnprt]$")
_SUBJECTS = (
    *["a person"] * 6,
    *["someone", "a man", "the person"] * 2,
    *("the man", "a woman", "the woman", "the character", "a character", "the figure", "somebody"),
    *("a girl", "a boy", "he", "she", "a guy", "the hero", "person", "a kid", "an athlete"),
)
_ROLES = (
    "(the|the|a|our|my) (guard|soldier|knight|player|npc|enemy|villager|detective|captain|waiter|"
    "teacher|doctor|witness|stranger|boss|student|father|mother|clerk|bandit|protagonist|avatar|"
    "tourist|farmer|cop|pilot|actor|customer|neighbour|merchant|shopkeeper|suspect|manager|lead)"
)
_SUBJECT = re.compile(
    r"((a|an|the|this) )?(stick ?)?(person|man|woman|figure|guy|sim|toon|human|individual|subject"
    r"|character|someone|somebody|he|she)( is| who is| who)? (?=\w+(s|ing|ly)\b)"
)
_SYNONYMS = [
    group.split("|")
    for group in (
        "backwards|backward|in reverse",
        "forwards|forward|ahead",
        "quickly|fast|briskly|rapidly",
        "slowly|at a slow pace|unhurriedly",
        "raises|lifts",
        "ground|floor",
        "turns around|turns round|turns about",
        "something|an object",
        "crouches|squats",
        "stops|halts|comes to a stop",
        "their|his|her",
        "a few|several|some",
        "jumps|leaps",
        "spins|twirls",
        "throws|tosses",
        "in place|on the spot",
    )
]


def phrase(patterns: Sequence[str], rng: Random) -> str:
    """One of the patterns with its (a|b) choices made."""
    text = rng.choice(patterns)
    while _CHOICE.search(text):
        text = _CHOICE.sub(lambda found: rng.choice(found[1].split("|")), text)
    return text


def phrase_as(style: str, patterns: Sequence[str], rng: Random) -> str:
    """Like `phrase`, from the patterns in a style of `phrasing.toml`, or else from the verbs."""
    verbs = [pattern for pattern in patterns if re.match(r"\(*\w+\*", pattern)]
    fitting = [
        pattern
        for pattern in patterns
        if style in ("name", "line")
        and "*" not in pattern
        and (pattern.count(" ") < _LONGEST_NAME) == (style == "name")
    ]
    text = phrase(fitting or verbs or patterns, rng).rstrip(".")
    return _VERB.sub(lambda verb: _participle(verb[1]), text) if style == "ing" else text


def _third_person(verb: str) -> str:
    if verb in ("have", "be"):
        return "has" if verb == "have" else "is"
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if re.search(r"(s|sh|ch|x|o)$", verb) else "s")


def _participle(verb: str) -> str:
    if verb in ("lie", "die", "tie", "be"):
        return verb.replace("ie", "y") + "ing"
    if _DOUBLING.search(verb):
        return verb + verb[-1] + "ing"
    return re.sub(r"(?<![eo])e$", "", verb) + "ing"


def sentence(text: str, rng: Random) -> str:
    """A command, a sentence or a label, as users write them, from a phrase with its marks."""
    text = " ".join(_inflect(text, rng).split())
    if rng.random() < _ASIDE_SHARE:
        return phrase(PHRASING["asides"], rng).format(text.rstrip("."))
    return text


def _inflect(text: str, rng: Random) -> str:
    form = rng.random()
    if form < 0.3 or "*" not in text:
        return text.replace("*", "").replace("~", rng.choice(("your", "his", "the")))
    subject = rng.choice(_SUBJECTS) if rng.random() < 0.55 else phrase([_ROLES], rng)
    owner = "her" if re.search(r"woman|girl|she|lady", subject) else rng.choice(("his", "their"))
    inflect = _third_person if form < 0.72 or form > 0.88 else _participle
    text = _VERB.sub(lambda found: inflect(found[1]), text).replace("~", owner)
    if form > 0.8:
        return text
    return f"{subject} {'is ' * (inflect is _participle)}{text}{rng.choice(('', '', '.'))}"


def reworded(caption: str, rng: Random) -> str:
    """A caption with synonyms, and with another subject or as a command."""
    text = plain(caption).rstrip(". ")
    for group in _SYNONYMS:
        if rng.random() < 0.5:
            text = re.sub(rf"\b({'|'.join(group)})\b", rng.choice(group), text)
    found = _SUBJECT.match(text)
    if found is None:
        return text
    rest = text[found.end() :]
    if rng.random() < 0.45:
        return f"{rng.choice(_SUBJECTS)}{found[5] or ''} {rest}"
    # Verbs are the words in -s that open a clause.
    opening = r"(^|, |\. |\band |\bthen |ly )(?!(?:arms|hands|legs|feet|his|backwards|forwards)\b)"
    return re.sub(opening + r"(\w{2,}[^s\W]s|\w+sses)\b", lambda v: v[1] + _stem(v[2]), rest)


def _stem(verb: str) -> str:
    return re.sub(r"(?:(?<=ss)|(?<=sh)|(?<=ch)|(?<=[xo]))es$|s$", "", re.sub(r"ries$", "ry", verb))


def normalised(text: str) -> str:
    """The words alone, in lower case: what is compared when a caption must not be a wording."""
    return " ".join(re.findall(r"\w+", text.lower()))
