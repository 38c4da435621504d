"""Rows to checked shots, each with a file name of its own."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from ..constraint_words import parse_constraint
from ..errors import BadMotionError
from ..formats.limits import MAX_FPS
from ..formats.tables import Row
from ..model.config import ADJUSTABLE, Sampling
from ..motion.directions import parse_direction
from ..motion.hands import AUTO, checked_hands, parse_hands
from ..request import (
    MAX_SPEED,
    MIN_SPEED,
    SHORTEST_LOOP,
    Request,
    checked_prompt,
    checked_seconds,
    checked_seed,
    frames_in,
    lay_out,
)
from .file_names import file_stem, prompt_stem, same_file_key
from .rows import COLUMNS, read_rows

MAX_SHOTS = 100_000
MAX_VARIATIONS = 1000
MAX_TEXT = 1000
MANNEQUIN = "mannequin"
CHARACTER_SUFFIXES = (".blend", ".glb", ".gltf", ".vrm", ".fbx", ".npz", ".pkl")
_UNIT = re.compile(r"(?<=\d) ?(s|secs?|seconds?)$", re.IGNORECASE)
_SPEED_UNIT = re.compile(r"(?<=\d) ?m/s$", re.IGNORECASE)


@dataclass(frozen=True)
class Shot:
    prompt: str
    name: str
    seconds: float | None
    """None is a length that suits the prompt."""
    seed: int
    loop: bool
    in_place: bool
    character: str
    """A file's absolute path, an armature's name in the scene, MANNEQUIN, or "" for the default."""
    stem: str
    place: str = field(compare=False)
    then: tuple[tuple[str, float | None], ...] = ()
    """The prompts that follow the first, with their seconds."""
    constraints: tuple[tuple[str, ...], ...] = ()
    """The words of each, with a key pose's file as an absolute path."""
    sampling: tuple[tuple[str, Any], ...] = ()
    hands: tuple[str, ...] = ()
    """Left and right, unless both are automatic."""
    speed: float | None = None
    """In the character's own metres a second."""
    direction: float | None = None
    once: bool = False
    mirror: bool = False

    @property
    def columns(self) -> dict[str, Any]:
        """Unused optional ones are left out, so that older records still match."""
        unused = {each.name for each in fields(self) if getattr(self, each.name) == each.default}
        return {key: value for key, value in vars(self).items() if key not in {"place", *unused}}

    @property
    def caption(self) -> str:
        return ", then ".join([self.prompt, *(prompt for prompt, _ in self.then)])

    def request(
        self,
        fps: float,
        sampling: Mapping[str, Any],
        usual_seconds: Callable[[str], float],
        size: float = 1.0,
    ) -> Request:
        """With its travel: that is taken out on the character, whose feet are planted first.

        The character covers `size` metres for each of our own figure's.
        """
        speed = self.speed and self.speed / size
        if speed and not MIN_SPEED <= speed <= MAX_SPEED:
            raise BadMotionError(
                f"At {size:.2g} times a person's size, this character can't go {self.speed:g} m/s. "
                f"Give from {MIN_SPEED * size:.2g} to {MAX_SPEED * size:.2g}, or scale it."
            )
        *steps, (prompt, seconds) = (self.prompt, self.seconds), *self.then
        # A loop gets one more frame, which repeats its first, so its cycle lasts `seconds`.
        last = prompt, (frames_in(seconds, fps) + 1) / fps if seconds and self.loop else seconds
        blocks = lay_out([*steps, last], self.seed, fps, usual_seconds)
        blocks = tuple(replace(block, hands=checked_hands(self.hands or AUTO)) for block in blocks)
        given = tuple(parse_constraint(words, fps, blocks[-1].end) for words in self.constraints)
        sampling = {**sampling, **dict(self.sampling)}
        return Request(
            blocks,
            fps,
            constraints=given,
            loop=self.loop,
            sampling=sampling,
            speed=speed,
            direction=self.direction,
            once=self.once,
            mirror=self.mirror,
            natural_length=all(seconds is None for _, seconds in [*steps, last]),
        )


@dataclass
class ShotList:
    shots: list[Shot] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One message for each row that was left out."""
    ignored_columns: list[str] = field(default_factory=list)


def read_shots(path: Path, defaults: Mapping[str, str] | None = None) -> ShotList:
    """`defaults` fill the empty cells. Characters' paths start from the list's own folder."""
    problems: list[str] = []
    rows = read_rows(path, problems)
    if not rows and not problems:
        raise BadMotionError(f"{path.name} has no shots. Give it at least one prompt.")
    listing = shots_of(rows, path.parent, defaults or {})
    listing.problems[:0] = problems
    return listing


def shots_of(rows: Sequence[Row], folder: Path, defaults: Mapping[str, str]) -> ShotList:
    listing, repeats = ShotList(), Counter[Shot]()
    unknown = {column for row in rows for column, cell in row.cells.items() if cell} - {*COLUMNS}
    listing.ignored_columns = sorted(column or "(no title)" for column in unknown)
    for row in rows:
        given = {column: cell for column, cell in row.cells.items() if cell}
        try:
            shot, variations = _shot(Row(row.place, row.line, {**defaults, **given}), folder)
        except BadMotionError as error:
            message = str(error)
            listing.problems.append(f"{row.place}: {message.removeprefix(row.place + ': ')}")
            continue
        # A row that only repeats another asks for more takes of it.
        first = shot.seed + (0 if shot.name or row["seed"] else repeats[shot])
        repeats[shot] += variations
        for seed in range(first, first + variations):
            numbered = variations > 1 or (seed > 0 and not shot.name)
            stem = f"{shot.stem}-seed{seed}" if numbered else shot.stem
            listing.shots.append(replace(shot, seed=seed, stem=stem))
        if len(listing.shots) > MAX_SHOTS:
            raise row.error(f"the list passes the limit of {MAX_SHOTS:,} shots here. Split it.")
    _settle_stems(listing)
    return listing


def _shot(row: Row, folder: Path) -> tuple[Shot, int]:
    prompt, name = checked_prompt(_text(row, "prompt"), needed=True), _text(row, "name")
    loop, in_place = row.flag("loop"), row.flag("in_place")
    seconds = _seconds(row, row["seconds"])
    then = tuple(_step(row, text) for text in _items(row, "then"))
    if loop and seconds and not then and seconds < SHORTEST_LOOP:
        raise row.error(f"a loop needs at least {SHORTEST_LOOP} seconds.")
    constraints = tuple(_constraint(text, folder) for text in _items(row, "constraints"))
    if in_place and constraints:
        raise row.error("a shot in place can't meet constraints, which are set in the world.")
    sampling = tuple(map(_setting, _items(row, "sampling")))
    hands = parse_hands(_text(row, "hands") or AUTO)
    seed = checked_seed(row.whole_number("seed")) if row["seed"] else 0
    variations = row.whole_number("variations") if row["variations"] else 1
    if not 1 <= variations <= MAX_VARIATIONS:
        raise row.error(f"variations is {variations}. Give from 1 to {MAX_VARIATIONS}.")
    character = find_character(_text(row, "character"), folder)
    stem = file_stem(name) if name else prompt_stem(prompt)
    columns = prompt, name, seconds, seed, loop, in_place, character, stem, row.place
    lists = then, constraints, sampling, hands * (hands != (AUTO, AUTO))
    moves = _speed(row), _direction(row), row.flag("once"), row.flag("mirror")
    return Shot(*columns, *lists, *moves), variations


def _speed(row: Row) -> float | None:
    if not row["speed"]:
        return None
    speed = replace(row, cells={"speed": _SPEED_UNIT.sub("", row["speed"])}).number("speed")
    if speed <= 0:
        raise row.error(f"speed is {speed:g}. Give metres a second above 0, or leave it empty.")
    return speed


def _direction(row: Row) -> float | None:
    return parse_direction(_text(row, "direction")) if row["direction"] else None


def _seconds(row: Row, text: str) -> float | None:
    bare = replace(row, cells={"seconds": _UNIT.sub("", text)})
    return checked_seconds(bare.number("seconds")) if text else None


def _items(row: Row, column: str) -> list[str]:
    """The parts of a cell that lists several things."""
    parts = (replace(row, cells={column: part}) for part in re.split("[;\n]", row[column]))
    return [text for part in parts if (text := _text(part, column))]


def _step(row: Row, text: str) -> tuple[str, float | None]:
    prompt, colon, seconds = text.rpartition(":")
    if not colon and _UNIT.sub("", text)[-1].isdigit():
        raise BadMotionError(f'{text!r} ends in a number. Write its seconds as in "sit down: 2".')
    if not colon:
        return text, None
    return checked_prompt(prompt, needed=True), _seconds(row, seconds.strip())


def _constraint(text: str, folder: Path) -> tuple[str, ...]:
    kind, *words = (quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', text))
    kind = kind.lower().replace("_", "-")
    if kind == "key-pose" and len(words) > 1:
        words[1] = str(_path(words[1], folder).absolute())
    parse_constraint([kind, *words], MAX_FPS, 0)  # Refuses it now, though the rate is not known.
    return kind, *words


def _setting(text: str) -> tuple[str, Any]:
    try:
        name, word = re.split("[ :=]+", text.lower())
        value = ADJUSTABLE[name][0](word)
    except (KeyError, ValueError):
        raise BadMotionError(
            f"{text!r} is not a sampling setting. Write one of {', '.join(ADJUSTABLE)} and its "
            'value, as in "passes 8".'
        ) from None
    Sampling(**{name: value})  # Refuses a bad value.
    return name, value


def _path(text: str, folder: Path) -> Path:
    return folder / os.path.expanduser(text.replace("\\", "/"))


def find_character(text: str, folder: Path) -> str:
    """A character as `Shot.character` holds it."""
    if text.casefold() == MANNEQUIN:
        return MANNEQUIN
    path = _path(text, folder)
    try:
        exists = bool(text) and path.is_file()
    except OSError:
        exists = False
    if path.suffix.lower() not in CHARACTER_SUFFIXES or not text:
        if exists:
            kinds = ", ".join(CHARACTER_SUFFIXES)
            raise BadMotionError(f"{path.name} can't be a character. Use one of {kinds}.")
        return text
    if not exists:
        raise BadMotionError(f"There is no character file {path}. Correct its path.")
    return str(path.resolve())


def _text(row: Row, column: str) -> str:
    if len(row[column]) > MAX_TEXT:
        raise row.error(f"{column} is over {MAX_TEXT} characters long. Shorten it.")
    text = row[column] if column == "character" else " ".join(row[column].split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise row.error(f"{column} holds characters that are not text. Type it again.")
    return unicodedata.normalize("NFC", text) if column != "character" else text


def _settle_stems(listing: ShotList) -> None:
    """A name that was given must be unique. One made from a prompt gives way, with a number."""
    owners: dict[str, Shot] = {}
    for shot in listing.shots:
        if shot.name:
            owners.setdefault(same_file_key(shot.stem), shot)
    shots, clashes = [], {}
    numbers: dict[str, count[int]] = {}
    for shot in listing.shots:
        base = shot.stem
        while not shot.name and same_file_key(shot.stem) in owners:
            shot = replace(shot, stem=f"{base}-{next(numbers.setdefault(base, count(2)))}")
        owner = owners.setdefault(same_file_key(shot.stem), shot)
        if owner is shot:
            shots.append(shot)
        else:
            clashes[shot.place] = f"the name {shot.name!r} is taken by {owner.place}. Change one."
    listing.shots = shots
    listing.problems += [f"{place}: {cause}" for place, cause in clashes.items()]
