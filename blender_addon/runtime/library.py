"""The user's files of taught moves. They serve every .blend, and outlast the add-on's updates."""

import re
import shutil
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import bpy

from bad_core.atomic import atomic_path
from bad_core.errors import BadMotionError
from bad_core.fingerprints import fingerprint_weights
from bad_core.paths import MODEL_WEIGHTS, TAUGHT_SUFFIX, base_place, model_place, taught_files

_OFF = "off"


class Entry(NamedTuple):
    file: Path
    changed: int
    names: tuple[str, ...]
    is_on: bool
    is_stale: bool
    """It was made for another model."""
    error: str

    @property
    def is_active(self) -> bool:
        return self.is_on and not (self.is_stale or self.error)


def folder() -> Path:
    return Path(bpy.utils.user_resource("DATAFILES")) / "bad_motion" / "taught"


def list_entries(model: str) -> list[Entry]:
    """The newest first, since it wins where two have the same words."""
    entries = []
    for file in taught_files(folder()) + taught_files(folder() / _OFF):
        changed, weights = _changed(file), base_place(model_place(model)) / MODEL_WEIGHTS
        made_for, names, error = _summarise(file, changed)
        is_stale = not error and made_for != _fingerprint(weights, _changed(weights))
        entries.append(Entry(file, changed, names, file.parent == folder(), is_stale, error))
    return sorted(entries, key=lambda entry: -entry.changed)


def find_file(name: str) -> Path:
    for file in taught_files(folder()) + taught_files(folder() / _OFF):
        if file.stem == name:
            return file
    raise BadMotionError(f"No taught file is named {name!r}. The Teach section lists them.")


def new_file(name: str) -> Path:
    """A path that no file has, whether on or off."""
    name = "taught " * (len(name) < 5) + re.sub(r"[^\w -]+", "", name).strip()[:60]
    names = (f"{name} {n}".removesuffix(" 1") + TAUGHT_SUFFIX for n in count(1))
    places = folder(), folder() / _OFF
    return folder() / next(n for n in names if not any((own / n).exists() for own in places))


def switch(file: Path) -> None:
    target = (folder() / _OFF if file.parent == folder() else folder()) / file.name
    target.parent.mkdir(exist_ok=True)
    file.rename(target)


def copy(source: Path, target: Path) -> None:
    with atomic_path(target) as scratch:
        shutil.copyfile(source, scratch)


def _changed(file: Path) -> int:
    return file.stat().st_mtime_ns if file.exists() else 0


@lru_cache(256)
def _summarise(file: Path, _changed: int) -> tuple[str, tuple[str, ...], str]:
    from bad_core.formats.taught_file import read_summary

    try:
        summary = read_summary(file)
    except BadMotionError as error:
        return "", (), str(error)
    return summary.model, summary.names, ""


@lru_cache(2)
def _fingerprint(weights: Path, _changed: int) -> str:
    return fingerprint_weights(weights.parent)
