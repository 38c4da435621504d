"""Blind judging: sheets of takes without their prompts, and the score of a judge's verdicts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..formats.tables import read_table, read_text
from ..generator import Generator
from ..motion.clip import FPS, Motion
from .actions import on_feet
from .signals import Signals
from .statistics import share_of
from .takes import generate_takes
from .wordings import Asked, asked_prompts

_LETTERS = "ABCDE"
_TAKES_A_SHEET = 5
_SUBSET = 30
_WALK = "someone walks straight on at an everyday pace"
_WALK_FRAMES = 2 * FPS  # before a prompt, and after it
_SHOWN_FRAMES = FPS // 4  # of those
_KEY_VERSION = 1
_INSTRUCTIONS = """\
# Which prompt made each take?

A take's large row is seen from the front and the figure's right, with the time, the distance from
the start and the turn to the left. Below it are the same moments from the side, and then a close-up
of the liveliest second. The figure's left is blue and its right red; its nose is orange, and its
chest has a yellow stripe. The floor's squares are half a metre wide. No prop or seat is drawn.

*In a walk* starts and ends in a walk, and *in a sequence* starts in one. In *upper body* the legs
walk whatever the prompt says, so judge from the waist up.

Write `verdicts.csv` in this folder, with the header `take,choice,shown` and a row for every take.
`choice` is the letter that fits best, or `none`. `shown` is `yes` if the take really shows what
that choice describes, and `no` if it is only the nearest.
"""


def write_sheets(generator: Generator, split: str, folder: Path, limit: int) -> dict[str, Any]:
    """One take a prompt and setting, in seeded order. The key goes beside the folder."""
    from PIL import Image

    from .drawing import HEIGHT, WIDTH, draw_take

    random = np.random.default_rng(0)
    takes = list(_takes(generator, asked_prompts(split), limit, random))
    takes = [takes[index] for index in random.permutation(len(takes))]
    key, lines = [], [_INSTRUCTIONS]
    for start in tqdm(range(0, len(takes), _TAKES_A_SHEET), "sheets", leave=False, disable=None):
        name = f"sheet-{start // _TAKES_A_SHEET + 1:02}.png"
        own = takes[start : start + _TAKES_A_SHEET]
        sheet = Image.new("RGB", (WIDTH, HEIGHT * len(own)))
        lines.append(f"## {name}\n")
        for row, (setting, prompt, rivals, take) in enumerate(own):
            title = f"Take {start + row + 1} ({setting})"
            sheet.paste(draw_take(take, title), (0, HEIGHT * row))
            others = [rival for rival in rivals if rival != prompt]
            choices = [others[i] for i in random.permutation(len(others))[: len(_LETTERS) - 1]]
            choices.insert(place := random.integers(len(_LETTERS)), prompt)
            key.append({"setting": setting, "prompt": prompt.text, "letter": _LETTERS[place]})
            listed = (
                f"- {x}: {c.text} | {c.shows}" for x, c in zip(_LETTERS, choices, strict=True)
            )
            lines += [f"### {title}", *listed, ""]
        with atomic_path(folder / name) as scratch:
            sheet.save(scratch, compress_level=3)
    stored = {"version": _KEY_VERSION, "model": generator.model.name, "split": split, "takes": key}
    texts = {
        key_file(folder): json.dumps(stored, indent=1),
        folder / "choices.md": "\n".join(lines),
    }
    for file, text in texts.items():
        with atomic_path(file) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return {"takes": len(takes), "folder": str(folder), "key": str(key_file(folder))}


def key_file(folder: Path) -> Path:
    return Path(f"{folder.resolve()}-key.json")


def _takes(
    generator: Generator, prompts: list[Asked], limit: int, random: np.random.Generator
) -> Iterator[tuple[str, Asked, list[Asked], Motion]]:
    """A setting, a prompt, its rivals and its take.

    Rivals are prompts that suit the same setting, so that the setting gives nothing away.
    """
    used = [prompts[index] for index in random.permutation(len(prompts))[:limit]]
    free = generate_takes(generator, [p.text for p in used], [p.seconds for p in used], 0)
    yield from (("free", p, prompts, take) for p, take in zip(used, free, strict=True))

    standing = [p for p, m in zip(used, free, strict=True) if on_feet(Signals(m))[[0, -1]].all()]
    pools = {
        "in a walk": standing,
        "in a sequence": used,
        "upper body": [prompt for prompt in used if prompt.upper_body],
    }
    for setting, pool in pools.items():
        for index in tqdm(random.permutation(len(pool))[:_SUBSET], setting, None, disable=None):
            prompt, seed = pool[index], int(random.integers(2**31))
            end = _WALK_FRAMES + round(prompt.seconds * FPS)
            if setting == "in a sequence":
                steps = [(_WALK, _WALK_FRAMES / FPS), (prompt.text, prompt.seconds)]
                take = generator.sequence(steps, seed)
            else:
                walk = generator.generate(_WALK, (end + _WALK_FRAMES) / FPS, seed)
                part = "upper_body" if setting == "upper body" else None
                take = generator.inpaint(walk, _WALK_FRAMES, end, prompt.text, seed, joints=part)
            shown = take[_WALK_FRAMES - _SHOWN_FRAMES : end + _SHOWN_FRAMES]
            yield setting, prompt, pool if len(pool) >= len(_LETTERS) else prompts, shown


def score_verdicts(folder: Path) -> dict[str, Any]:
    """For each setting, the shares matched and shown, beside the same prompts' free takes."""
    try:
        key = json.loads(read_text(key_file(folder)))
        takes = key["takes"] if key["version"] == _KEY_VERSION else None
    except (ValueError, KeyError, TypeError):
        takes = None
    if not takes:
        raise BadMotionError(
            f"{key_file(folder)} is damaged, or from a newer BAD Motion. Make the sheets again."
        )
    verdicts = _read_verdicts(folder / "verdicts.csv", len(takes))
    for take, (choice, shown) in zip(takes, verdicts, strict=True):
        take["matched"] = choice == take["letter"]
        take["shown"] = take["matched"] and shown
    free = {take["prompt"]: take["shown"] for take in takes if take["setting"] == "free"}
    settings = {}
    for setting in sorted({take["setting"] for take in takes}):
        own = [take for take in takes if take["setting"] == setting]
        settings[setting] = {
            "matched": share_of([take["matched"] for take in own]),
            "shown": share_of([take["shown"] for take in own]),
            "shown_free": share_of([free[take["prompt"]] for take in own]),
        }
    missed = [f"{take['setting']}: {take['prompt']}" for take in takes if not take["shown"]]
    return {"model": key["model"], "split": key["split"], "verdicts": settings, "missed": missed}


def _read_verdicts(file: Path, count: int) -> list[tuple[str, bool]]:
    verdicts: dict[int, tuple[str, bool]] = {}
    for row in read_table(file, ["take", "choice", "shown"]):
        take, choice, shown = row.whole_number("take"), row["choice"].upper(), row["shown"].lower()
        if take in verdicts or not 1 <= take <= count:
            raise row.error(f"take is {take}. List each take from 1 to {count} once.")
        if choice not in (*_LETTERS, "NONE"):
            raise row.error(f"choice is {row['choice']!r}. Write a letter from A to E, or none.")
        if shown not in ("yes", "no") and choice != "NONE":
            raise row.error(f"shown is {row['shown']!r}. Write yes or no.")
        verdicts[take] = choice, shown == "yes"
    if missing := [take for take in range(1, count + 1) if take not in verdicts]:
        raise BadMotionError(
            f"{file} lacks {len(missing)} of the {count} takes, first take {missing[0]}. "
            "Judge them all."
        )
    return [verdicts[take] for take in sorted(verdicts)]
