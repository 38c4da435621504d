"""BAD Motion: animate the selected armature from text."""

from importlib import import_module
from types import ModuleType

# Imported on registering, so that scripts can use one part without loading the interface.
_PARTS = (
    "properties", "preferences", "runtime", "jobs.runner", "operators", "rig.stored_map",
    "ui.key_cache", "ui.menus", "ui.panels", "ui.sections", "ui.overlays", "ui.dragging",
    "ui.live", "ui.ghosts", "ui.trail_handles",
)  # fmt: skip


def _parts() -> list[ModuleType]:
    return [import_module(f".{name}", __name__) for name in _PARTS]


def register() -> None:
    for part in _parts():
        part.register()


def unregister() -> None:
    for part in reversed(_parts()):
        part.unregister()
