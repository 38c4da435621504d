"""The one worker and the one installation of this Blender session.

The modules that need NumPy are imported on first use, so that enabling the add-on costs nothing.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import bpy

from bad_core.errors import BadMotionError
from bad_core.libraries.builds import CUDA, Build, is_offline
from bad_core.libraries.machine import find_card, why_unsupported

from ..redraw import redraw
from . import library, locations

if TYPE_CHECKING:
    from bad_core.libraries.installer import Installer
    from bad_core.worker import Client

_TICK_SECONDS = 0.2


class _Settings(NamedTuple):
    model: str
    device: str
    python: str
    libraries: Path | None


class _State:
    worker: Client | None = None
    settings: _Settings | None = None
    taught: tuple[library.Entry, ...] = ()
    installer: Installer | None = None
    failed_install: Installer | None = None


state = _State()


def preferences() -> bpy.types.AddonPreferences | None:
    """None in a checkout, where the add-on is registered but not installed."""
    addon = bpy.context.preferences.addons.get(locations.ADDON)
    return addon.preferences if addon else None


def ready() -> bool:
    """Whether there is a torch to run on."""
    settings = _settings()
    if settings.python or settings.libraries:
        return True
    # An installed add-on never borrows a torch that happens to be on Blender's path.
    return not locations.BUNDLE.is_dir() and find_spec("torch") is not None


def client() -> Client:
    """The shared worker's client, replaced whenever the preferences or taught moves change."""
    settings, taught = _settings(), list_taught()
    if (
        state.worker is None
        or settings != state.settings
        or (taught != state.taught and not state.worker.pending)
    ):
        stop_worker()
        state.worker = new_client(taught=[entry.file for entry in taught])
        state.settings, state.taught = settings, taught
    return state.worker


def list_taught() -> tuple[library.Entry, ...]:
    return tuple(entry for entry in library.list_entries(preferred_model()) if entry.is_active)


def new_client(
    model: str | Path | None = None, device: str | None = None, taught: Sequence[Path] = ()
) -> Client:
    """A client for the caller to close. What is not given comes from the preferences."""
    from bad_core.worker import Client

    if not ready():
        raise BadMotionError(
            why_unsupported()
            or "The generator needs torch. Press Install in the BAD Motion tab, or name a Python "
            "that has it in the add-on's preferences or in BAD_MOTION_PYTHON."
        )
    chosen = _settings(device)
    environment = locations.worker_environment(chosen.libraries)
    return Client(
        model or chosen.model, chosen.device, chosen.python, chosen.libraries, environment, taught
    )


def warm_up() -> None:
    """Have the model load while the user types. Safe in `draw`; a failed start is not repeated."""
    if ready() and client().state == "stopped":
        client().start()
        _watch()


def stop_worker() -> None:
    if state.worker:
        state.worker.close()
        state.worker = None


def may_install() -> bool:
    return bool(bpy.app.online_access) or is_offline(_package_source())


def start_install(build: Build, use_card: bool = True) -> Installer:
    """Without `use_card`, the CUDA build is installed to run on the CPU."""
    from bad_core.libraries.installer import Installer

    target = locations.install_folder(build)
    if target.is_dir():
        raise BadMotionError(f"The {build.name} runtime is already installed.")
    card = find_card() if build is CUDA and use_card else None
    state.failed_install = None
    state.installer = Installer(build, target, _package_source(), locations.pip_wheel(), card)
    _watch()
    return state.installer


def cancel_install() -> None:
    if state.installer:
        state.installer.cancel()
        state.installer = None


def shut_down() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
    cancel_install()
    stop_worker()


def tick() -> float | None:
    """Advance the installation and the worker's start, for as long as either goes on."""
    if state.installer and state.installer.poll():
        state.failed_install = state.installer if state.installer.error else None
        state.installer = None
    if state.worker:
        state.worker.poll()
    redraw("UI", "PREFERENCES")
    loading = state.worker and state.worker.state == "loading"
    return _TICK_SECONDS if state.installer or loading else None


def _watch() -> None:
    # Timers never fire without a window, and one left registered hangs the bpy module's exit.
    if not bpy.app.background and not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick, persistent=True)


def _settings(device: str | None = None) -> _Settings:
    device = str(device or getattr(preferences(), "device", "auto")).lower()
    python = _path_setting("python_path") or os.environ.get("BAD_MOTION_PYTHON", "")
    libraries = None if python else locations.libraries(device)
    return _Settings(preferred_model(), device, python, libraries)


def preferred_model() -> str:
    return _path_setting("model_path")


def _package_source() -> str:
    return _path_setting("package_source")


def _path_setting(name: str) -> str:
    # Windows' "Copy as path" adds the quotes.
    return str(bpy.path.abspath(getattr(preferences(), name, "").strip().strip('"')))
