"""Where the product finds its model and keeps its downloads."""

import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
MODEL_CONFIG, MODEL_WEIGHTS = "config.json", "model.safetensors"
MODEL_HANDS, MODEL_GAPS = "hands.safetensors", "gaps.safetensors"
TAUGHT_SUFFIX = ".taught"
TEXT_ENCODER_FILES = {"clip": "clip-vit-b32-text.safetensors", "minilm": "minilm-text.safetensors"}


def bundled_model() -> Path:
    """The bundled model's folder: inside an installed package, or beside it in a checkout."""
    installed = PACKAGE / "weights"
    return installed if installed.is_dir() else PACKAGE.parent / "weights"


def model_place(path: str | os.PathLike[str] | None) -> Path:
    """The folder or checkpoint that a user means. A model folder's file stands for it."""
    place = Path(os.path.expanduser(path)) if path else bundled_model()
    is_file = place.name in (MODEL_CONFIG, MODEL_WEIGHTS, MODEL_HANDS, MODEL_GAPS)
    return place.parent if is_file else place


def taught_files(place: Path) -> list[Path]:
    """The files of taught moves that a model's place stands for."""
    if place.suffix == TAUGHT_SUFFIX and not place.is_dir():
        return [place]
    return sorted(place.glob(f"[!.]*{TAUGHT_SUFFIX}"))


def base_place(place: Path) -> Path:
    """Where its weights are. Taught moves with no model beside them go on the bundled one."""
    if not (files := taught_files(place)):
        return place
    folder = files[0].parent
    has_model = all((folder / name).exists() for name in (MODEL_CONFIG, MODEL_WEIGHTS))
    return folder if has_model else bundled_model()


def cache_dir() -> Path:
    """The folder for files that can be fetched or computed again. It may not exist yet."""
    if chosen := os.environ.get("BAD_MOTION_CACHE"):
        return Path(chosen).expanduser()
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
    elif sys.platform == "darwin":
        base = Path.home() / "Library" / "Caches"
    else:
        base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "bad-motion"
