"""The add-on's worker process, the torch that it runs on, and the controls for both."""

import bpy

from . import operators, session, teacher
from .boxes import draw, draw_preferences, paragraph
from .session import client, list_taught, new_client, preferred_model, ready, warm_up

__all__ = [
    "client",
    "draw",
    "draw_preferences",
    "list_taught",
    "new_client",
    "paragraph",
    "preferred_model",
    "ready",
    "register",
    "teacher",
    "unregister",
    "warm_up",
]


def register() -> None:
    for operator in operators.CLASSES:
        bpy.utils.register_class(operator)


def unregister() -> None:
    teacher.stop()
    session.shut_down()
    for operator in reversed(operators.CLASSES):
        bpy.utils.unregister_class(operator)
