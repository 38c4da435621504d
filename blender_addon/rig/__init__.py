"""Motion to and from Blender's armatures.

Its names load on first use, since they need NumPy and enabling the add-on must stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .binding import (
        find_bone_map,
        find_keyed_bones,
        find_known_controls,
        find_moved_joints,
        learn_controls,
    )
    from .evaluated_pose import scene_fps
    from .overrides import check
    from .placement import Placement, find_placement, read_motion
    from .retarget import Keys, compute_keys

_HOMES = {
    **dict.fromkeys(("find_bone_map", "find_keyed_bones", "find_moved_joints"), ".binding"),
    **dict.fromkeys(("find_known_controls", "learn_controls"), ".binding"),
    "scene_fps": ".evaluated_pose",
    "check": ".overrides",
    **dict.fromkeys(("Placement", "find_placement", "read_motion"), ".placement"),
    **dict.fromkeys(("Keys", "compute_keys"), ".retarget"),
}
__all__ = [
    "Keys",
    "Placement",
    "check",
    "compute_keys",
    "find_bone_map",
    "find_keyed_bones",
    "find_known_controls",
    "find_moved_joints",
    "find_placement",
    "learn_controls",
    "read_motion",
    "scene_fps",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
