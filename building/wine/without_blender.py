"""A pytest plug-in that leaves out the tests with a Blender scene."""

import pytest


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    in_blender = [item for item in items if "empty_scene" in getattr(item, "fixturenames", ())]
    config.hook.pytest_deselected(items=in_blender)
    items[:] = [item for item in items if item not in in_blender]
