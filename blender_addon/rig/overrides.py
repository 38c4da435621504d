"""Whether keys will show on a rig, and what to say where its constraints would swallow them."""

from collections.abc import Sequence

from bpy.types import Object

from ..keys.actions import check_writable
from .binding import Binding, bind
from .body_check import explain_override


def check(obj: Object) -> None:
    """Raise the error that animating this object would, before any work is spent on it."""
    check_overrides(obj, bind(obj), None)


def check_overrides(obj: Object, binding: Binding, part: Sequence[str] | None) -> list[str]:
    """Warnings about the constraints and drivers that are known to override keys."""
    check_writable(obj)
    keyed = {control.joint for control in binding.choose_controls(part)}
    return [
        explain_override(joint, cause)
        for joint, cause in binding.overridden.items()
        if joint in keyed
    ]
