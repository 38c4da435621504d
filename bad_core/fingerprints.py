"""Hashes that tell files, values and models apart by content, the same on every machine."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from .errors import BadMotionError
from .paths import MODEL_WEIGHTS, base_place, model_place, taught_files

_MODEL_SUFFIXES = (".json", ".safetensors", ".pth", ".npy", ".tar")


def digest(path: Path) -> str | None:
    """A hash of a file's content; None where there is no file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_values(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def fingerprint_model(
    path: str | os.PathLike[str] | None, hash_file: Callable[[Path], str | None] = digest
) -> str:
    place = model_place(path)
    if not place.exists():
        raise BadMotionError(f"There is no model at {place}. Correct the path.")
    base = base_place(place)
    files = sorted(base.iterdir()) if base.is_dir() else [base]
    files = [f for f in files if f.suffix in _MODEL_SUFFIXES and f.name[0] != "."]
    return hash_values(*map(hash_file, files + taught_files(place)))


def fingerprint_weights(folder: Path) -> str:
    """Of the networks alone, which is all that taught moves depend on."""
    return (digest(folder / MODEL_WEIGHTS) or "")[:16]
