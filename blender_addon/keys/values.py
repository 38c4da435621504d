"""Putting channels back: an action leaves its pose behind in those that nothing else animates."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Object


def values_of(obj: Object, paths: Iterable[str]) -> dict[str, Any]:
    """The present value of each of these properties, as plain data."""
    values = {path: obj.path_resolve(path) for path in paths}
    return {path: list(v) if hasattr(v, "__len__") else v for path, v in values.items()}


def restore_values(obj: Object, values: dict[str, Any]) -> None:
    for path, value in values.items():
        custom = path.endswith('"]')
        owner, _, name = path.removesuffix('"]').rpartition('["' if custom else ".")
        try:
            target = obj.path_resolve(owner) if owner else obj
        except ValueError:  # The bone has been renamed or deleted since.
            continue
        if custom:
            target[bpy.utils.unescape_identifier(name)] = value
        else:
            setattr(target, name, value)
    obj.update_tag(refresh={"OBJECT", "TIME"})
