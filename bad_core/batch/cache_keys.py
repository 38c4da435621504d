"""Keys that change whenever a file would come out differently."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from .. import __version__
from ..errors import BadMotionError
from ..paths import model_place
from .ledger import Ledger
from .options import RENDERED, BatchOptions, RenderSettings
from .shots import Shot

_MODEL_SUFFIXES = (".json", ".safetensors", ".pth", ".npy", ".tar")


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def recorded_sampling(options: BatchOptions) -> dict[str, object]:
    """As version 1 of the manifest and the ledger has it."""
    return {**options.sampling, "clean": True}


class CacheKeys:
    """Files count by content, not by path or date, so every machine on a farm agrees."""

    def __init__(self, options: BatchOptions, ledger: Ledger) -> None:
        self._options, self._digest = options, ledger.input_digest
        place = model_place(options.model)
        if not place.exists():
            raise BadMotionError(f"There is no model at {place}. Correct the path.")
        files = sorted(place.iterdir()) if place.is_dir() else [place]
        files = [f for f in files if f.suffix in _MODEL_SUFFIXES and f.name[0] != "."]
        self.model = {
            "name": place.resolve().name if options.model else "bundled",
            "fingerprint": _key(*map(self._digest, files)),
        }

    def keys(self, shots: Sequence[Shot], formats: Sequence[str]) -> dict[str, str]:
        options, look = self._options, self._options.render
        motion = _key(
            __version__,
            self.model["fingerprint"],
            recorded_sampling(options),
            look.scene and self._digest(look.scene),
            [self._shot(shot) for shot in shots],
        )
        filmed, unseen = replace(look, scene=None), RenderSettings(fps=look.fps)
        return {
            kind: _key(motion, asdict(filmed if kind in (*RENDERED, "blend") else unseen))
            for kind in formats
        }

    def _shot(self, shot: Shot) -> dict[str, object]:
        columns = shot.columns | {"place": None, "character": self._content(shot.character)}
        if shot.constraints:
            columns["constraints"] = [[*map(self._content, words)] for words in shot.constraints]
        return columns

    def _content(self, word: str) -> str | None:
        return self._digest(word) if Path(word).is_absolute() else word
