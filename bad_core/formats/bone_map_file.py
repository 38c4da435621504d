"""Bone maps saved as presets."""

import json
import os
from pathlib import Path

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..retarget.slots import LABELS, MAP_VERSION, BoneMap
from . import limits


def save_map(bones: BoneMap, path: str | os.PathLike[str]) -> None:
    text = json.dumps({"version": MAP_VERSION, "bones": bones}, indent=2, ensure_ascii=False)
    with atomic_path(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def load_map(path: str | os.PathLike[str]) -> BoneMap:
    remedy = "Choose a preset that was saved from the Bone Map panel."
    with limits.reading(path):
        limits.check_file_size(Path(path), limits.MAX_BONE_MAP_BYTES)
        try:
            stored = json.loads(Path(path).read_bytes())
        except (ValueError, RecursionError) as error:
            raise BadMotionError(f"It is not JSON: {error}. {remedy}") from error
        match stored:
            case {"version": int(version)} if version > MAP_VERSION:
                raise BadMotionError("It is from a newer BAD Motion. Update the add-on.")
            case {"version": int(), "bones": dict(bones)}:
                for slot, name in bones.items():
                    if slot not in LABELS or not isinstance(name, str):
                        raise BadMotionError(f"It has a bad entry, '{slot}'. {remedy}")
                return {slot: name for slot, name in bones.items() if name}
        raise BadMotionError(f"It is not a bone map. {remedy}")
