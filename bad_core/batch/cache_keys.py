"""Keys that change whenever a file would come out differently."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from .. import __version__
from ..fingerprints import fingerprint_model, hash_values
from ..paths import model_place
from .ledger import Ledger
from .options import LIBRARIES, RENDERED, BatchOptions, RenderSettings
from .shots import Shot


def recorded_sampling(options: BatchOptions) -> dict[str, object]:
    """As version 1 of the manifest and the ledger has it."""
    return {**options.sampling, "clean": True}


class CacheKeys:
    """Files count by content, not by path or date, so every machine on a farm agrees."""

    def __init__(self, options: BatchOptions, ledger: Ledger) -> None:
        self._options, self._digest = options, ledger.input_digest
        self.model = {
            "name": model_place(options.model).resolve().name if options.model else "bundled",
            "fingerprint": fingerprint_model(options.model, self._digest),
        }

    def keys(self, shots: Sequence[Shot], formats: Sequence[str]) -> dict[str, str]:
        options, look = self._options, self._options.render
        motion = hash_values(
            __version__,
            self.model["fingerprint"],
            recorded_sampling(options),
            look.scene and self._digest(look.scene),
            [self._shot(shot) for shot in shots],
        )
        filmed, unseen = replace(look, scene=None), RenderSettings(fps=look.fps)
        keys = {}
        for kind in formats:
            settings = asdict(filmed if kind in (*RENDERED, "blend") else unseen)
            del settings["preset"]  # It counts only where it is used, so that older records match.
            preset = [look.preset] if look.preset and kind in (*LIBRARIES, "bvh") else []
            keys[kind] = hash_values(motion, settings, *preset)
        return keys

    def _shot(self, shot: Shot) -> dict[str, object]:
        columns = shot.columns | {"place": None, "character": self._content(shot.character)}
        if shot.constraints:
            columns["constraints"] = [[*map(self._content, words)] for words in shot.constraints]
        return columns

    def _content(self, word: str) -> str | None:
        return self._digest(word) if Path(word).is_absolute() else word
