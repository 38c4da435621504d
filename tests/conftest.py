"""Fixtures for the whole suite."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent
EXIT_STATUS = pytest.StashKey[int]()

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real rigs, captures and test vectors, which the repository may not hold."""
    folder = Path(os.environ.get("BAD_SHARED", ROOT.parent / "shared")).resolve()
    if not folder.is_dir():
        pytest.skip(f"No test material at {folder}; BAD_SHARED names its folder.")
    return folder


@pytest.fixture(scope="session")
def generator():
    from bad_core import Generator

    return Generator.load(device="cpu")


@pytest.fixture(scope="session")
def addon():
    """The registered add-on. One worker serves every test."""
    import blender_addon

    blender_addon.register()
    yield blender_addon
    blender_addon.unregister()


@pytest.fixture
def empty_scene():
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)
    return bpy.context.scene


@pytest.fixture
def scene(addon, empty_scene):
    """An empty scene, with the add-on registered."""
    return empty_scene


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[EXIT_STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    # bpy 4.5 hangs at interpreter exit while any class is registered, its own add-ons' included.
    if "bpy" in sys.modules:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.stash.get(EXIT_STATUS, 1))
