"""manifest.json and the gallery, rebuilt from the ledger so that every shard writes the same."""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import BadMotionError
from . import gallery
from .blender_calls import Footage
from .cache_keys import CacheKeys, recorded_sampling
from .ledger import Ledger, Record, write_text
from .options import FORMATS, BatchOptions
from .shots import Shot, ShotList

VERSION = 1
MANIFEST = "manifest.json"
GALLERY = "index.html"
_MEASURED = ("frames", "fps", "duration", "speed", "direction", "footfalls")
_OPENINGS = {MANIFEST: '{\n "made_by": "BAD Motion",', GALLERY: gallery.OPENING}


def check_free(output: Path) -> None:
    nearest = next(filter(Path.exists, (output, *output.absolute().parents)), output)
    if nearest.is_file():
        raise BadMotionError(f"{nearest} is a file. Name a folder for the output.")
    if not os.access(nearest, os.W_OK):
        raise BadMotionError(f"Could not write in {nearest}. Choose another output folder.")
    for name, opening in _OPENINGS.items():
        path = output / name
        if not os.path.lexists(path):
            continue
        with path.open("rb") as file:
            ours = file.read(len(opening)) == opening.encode()
        if not ours:
            raise BadMotionError(
                f"{path} was not written by BAD Motion. Move it, or use another output folder."
            )
    with suppress(FileNotFoundError, ValueError):
        version = json.loads((output / MANIFEST).read_bytes()).get("version", VERSION)
        if version != VERSION:
            raise BadMotionError(
                f"{output / MANIFEST} is from a newer BAD Motion. Update, or move it."
            )


def describe(shot: Shot, cache_keys: CacheKeys, made: Record) -> Record:
    """A shot as it was asked for, and what is known of the clip that was `made` of it."""
    measured = {name: made[name] for name in _MEASURED if name in made}
    return {**shot.columns, "model": cache_keys.model, "frames": None, "fps": None, **measured}


def measures_of(footage: Footage) -> Record:
    facts = asdict(footage.facts) if footage.facts else {}
    return {"frames": footage.frames, "fps": footage.fps, **facts}


def write(
    listing: ShotList,
    options: BatchOptions,
    ledger: Ledger,
    cache_keys: CacheKeys,
    combined: list[str],
) -> None:
    """Written until it stands still, since another shard may be finishing at the same moment."""
    written = None
    for _ in range(5):
        content = _content(listing, options, ledger, cache_keys) | {"combined": combined}
        if content == written:
            return
        write_text(options.output / MANIFEST, json.dumps(content, indent=1) + "\n")
        write_text(options.output / GALLERY, gallery.page(content))
        written = content


def _content(
    listing: ShotList, options: BatchOptions, ledger: Ledger, cache_keys: CacheKeys
) -> dict[str, Any]:
    records = {record["stem"]: record for record in ledger.read_all()}
    shots = []
    for shot in listing.shots:
        record, keys = records.pop(shot.stem, {}), cache_keys.keys([shot], list(FORMATS))
        outputs = record.get("outputs", {})
        current = [kind for kind in outputs if outputs[kind]["key"] == keys.get(kind)]
        files = _files(options.output, shot.stem, current)
        facts = record.get("facts", {}) if files else {}
        status = "done" if files.keys() >= set(options.formats) else "pending"
        entry = describe(shot, cache_keys, facts)
        error = record.get("error")
        shots.append(
            entry | {"status": "failed" if error else status, "error": error, "files": files}
        )
    earlier = [
        record["facts"] | {"files": files}
        for stem, record in records.items()
        if record.get("facts") and (files := _files(options.output, stem, [*record["outputs"]]))
    ]
    return {
        "made_by": "BAD Motion",
        "version": VERSION,
        "sampling": recorded_sampling(options),
        "shots": shots,
        "bad_rows": listing.problems,
        "earlier_shots": earlier,
    }


def _files(output: Path, stem: str, formats: list[str]) -> dict[str, str]:
    names = {kind: stem + suffix for kind, suffix in FORMATS.items() if kind in formats}
    return {kind: name for kind, name in names.items() if (output / name).exists()}
