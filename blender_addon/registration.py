"""Registering every operator or panel that a package defines."""

import pkgutil
from collections.abc import Callable
from importlib import import_module

import bpy


def register_package(name: str, prefix: str) -> tuple[Callable[[], None], Callable[[], None]]:
    """Functions that register and unregister the classes whose names start with `prefix`."""
    listed = pkgutil.iter_modules(import_module(name).__path__, f"{name}.")
    classes = [
        value
        for module in (import_module(found.name) for found in listed)
        for key, value in vars(module).items()
        if key.startswith(prefix) and value.__module__ == module.__name__
    ]
    register, unregister = bpy.utils.register_classes_factory(classes)
    return register, unregister
