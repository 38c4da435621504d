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
from .settings import RENDERED, Look, Settings
from .shots import Shot

_MODEL_SUFFIXES = (".json", ".safetensors", ".pth", ".npy", ".tar")


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


class Recipes:
    """Files count by content, not by path or date, so every machine on a farm agrees."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings, self._digest = settings, ledger.input_digest
        place = model_place(settings.model)
        if not place.exists():
            raise BadMotionError(f"There is no model at {place}. Correct the path.")
        files = sorted(place.iterdir()) if place.is_dir() else [place]
        files = [f for f in files if f.suffix in _MODEL_SUFFIXES and f.name[0] != "."]
        self.model = {
            "name": place.resolve().name if settings.model else "bundled",
            "fingerprint": _key(*map(self._digest, files)),
        }

    def keys(self, shots: Sequence[Shot], formats: Sequence[str]) -> dict[str, str]:
        settings, look = self._settings, self._settings.look
        motion = _key(
            __version__,
            self.model["fingerprint"],
            dict(settings.sampling),
            look.scene and self._digest(look.scene),
            [self._shot(shot) for shot in shots],
        )
        filmed, unseen = replace(look, scene=None), Look(fps=look.fps)
        return {
            kind: _key(motion, asdict(filmed if kind in (*RENDERED, "blend") else unseen))
            for kind in formats
        }

    def _shot(self, shot: Shot) -> dict[str, object]:
        is_file = Path(shot.character).is_absolute()
        character = self._digest(shot.character) if is_file else shot.character
        return vars(shot) | {"place": None, "character": character}
