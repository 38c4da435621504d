"""Which files in the output folder are ours, and what each was made from.

A file is ours only while its content is what we recorded, so one that the user has edited is as
safe as one we never wrote. Each stem has a record of its own, so shards need no lock.
"""

import json
import os
import shutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..fingerprints import digest
from .file_names import same_file_key
from .options import FORMATS

VERSION = 1
Record = dict[str, Any]


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


class Ledger:
    def __init__(self, output: Path) -> None:
        self.output = output
        self._records = output / ".bad-motion"
        self.input_digest = cache(lambda path: digest(Path(path)))

    def read(self, stem: str) -> Record:
        return self._load(self._path(stem)) or {"version": VERSION, "outputs": {}, "owned": {}}

    def read_all(self) -> list[Record]:
        return list(filter(None, map(self._load, sorted(self._records.glob("[!.]*.json")))))

    def unfinished(self, stem: str, keys: Mapping[str, str]) -> list[str]:
        """The formats whose files are missing, or were made from something else."""
        outputs = self.read(stem)["outputs"]
        return [kind for kind in keys if not self._is_current(outputs.get(kind), keys[kind])]

    def check_free(self, stem: str, kind: str) -> None:
        """Refuse early where someone else's file is in the way."""
        owned, target = self.read(stem)["owned"], self.output / (stem + FORMATS[kind])
        for path in target.glob("[0-9]*.png") if kind == "png" and target.is_dir() else [target]:
            self._check_ours(path.relative_to(self.output).as_posix(), owned)

    def publish(
        self, stem: str, keys: Mapping[str, str], folder: Path, inputs: list[str], facts: Record
    ) -> None:
        """Put the finished files from `folder` in place. It may be interrupted at any point."""
        record = self.read(stem)
        owned, outputs = record["owned"], record["outputs"]
        sources = {path: self.input_digest(path) for path in inputs}
        new: dict[str, str | None] = {}
        old: set[str] = set()
        for kind, key in keys.items():
            made = folder / (stem + FORMATS[kind])
            paths = sorted(made.iterdir()) if made.is_dir() else [made]
            files = {path.relative_to(folder).as_posix(): digest(path) for path in paths}
            outputs[kind] = {"key": key, "files": files, "inputs": sources}
            new |= files
            old |= {name for name in owned if name.split("/")[0] == made.name}
        for name in new:
            self._check_ours(name, owned)
        for name in old - new.keys():
            if digest(self.output / name) in owned.pop(name):
                (self.output / name).unlink()
        # Recorded first, beside what is there now, so that no moment leaves a file unclaimed.
        for name, content in new.items():
            owned[name] = [content, *filter(None, [digest(self.output / name)])]
        self._save(stem, record | {"facts": facts, "error": None})
        for name in new:
            with atomic_path(self.output / name) as scratch:
                shutil.copyfile(folder / name, scratch)

    def set_error(self, stem: str, error: str | None) -> None:
        record = self.read(stem)
        if record.get("error") != error:
            self._save(stem, record | {"error": error})

    def sweep(self, before: float) -> None:
        """Remove the half-written files that a killed run left before that time."""
        for pattern in ("", ".bad-motion/", f"*{FORMATS['png']}/"):
            for path in self.output.glob(f"{pattern}.partial-{'[0-9a-f]' * 12}.*"):
                try:
                    if path.stat().st_mtime < before:
                        path.unlink()
                except FileNotFoundError:
                    continue  # Another shard has just finished it.

    def _is_current(self, output: Record | None, key: str) -> bool:
        return (
            output is not None
            and output["key"] == key
            and all(self.input_digest(path) == seen for path, seen in output["inputs"].items())
            and all(digest(self.output / name) == seen for name, seen in output["files"].items())
        )

    def _check_ours(self, name: str, owned: Mapping[str, list[str]]) -> None:
        path = self.output / name
        if os.path.lexists(path) and digest(path) not in owned.get(name, ()):
            raise BadMotionError(
                f"{path} is in the way, and is not as BAD Motion wrote it. "
                "Move it, or give the shot another name."
            )

    def _path(self, stem: str) -> Path:
        return self._records / f"{same_file_key(stem)}.json"

    def _save(self, stem: str, record: Record) -> None:
        write_text(self._path(stem), json.dumps(record | {"stem": stem}))

    def _load(self, path: Path) -> Record | None:
        """None for a missing or damaged record: its files then count as someone else's."""
        try:
            record: Record = json.loads(path.read_bytes())
            newer = record["version"] > VERSION
        except (OSError, ValueError, KeyError, TypeError):
            return None
        if newer:
            raise BadMotionError(
                f"{self.output} was written by a newer BAD Motion. Update, or use another folder."
            )
        return record if {"outputs", "owned", "stem"} <= record.keys() else None
