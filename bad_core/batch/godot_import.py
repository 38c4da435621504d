"""The settings that Godot imports a file with, which it looks for beside the file."""

from pathlib import Path

from ..atomic import atomic_path

_SETTINGS = """[remap]

importer="scene"

[params]

animation/fps={fps:g}
_subresources={{"nodes": {{"PATH:AnimationPlayer": {{"optimizer/enabled": false}}}}}}
"""


def write_godot_import(path: Path, fps: float) -> None:
    """By default Godot resamples and thins the keys, which moves feet by a centimetre.

    Settings that are there already are Godot's or the user's, and stay.
    """
    settings = path.with_name(f"{path.name}.import")
    if not settings.exists():
        with atomic_path(settings) as partial:
            partial.write_text(_SETTINGS.format(fps=fps), encoding="utf-8")
