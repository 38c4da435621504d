"""Motion to and from Blender's armatures.

The parts that need NumPy load on first use, so that enabling the add-on stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .root_modes import ROOT_MOTION_ITEMS
from .stored_map import register, unregister

if TYPE_CHECKING:
    from .animating import Keys, animate, compute_keys
    from .binding import bone_map_of, bones_of, joints_of
    from .checking import check
    from .placement import Placement
    from .reading import Reading, read, read_motion, standing_place
    from .sampling import scene_fps

__all__ = [
    "ROOT_MOTION_ITEMS",
    "Keys",
    "Placement",
    "Reading",
    "animate",
    "bone_map_of",
    "bones_of",
    "check",
    "compute_keys",
    "joints_of",
    "read",
    "read_motion",
    "register",
    "scene_fps",
    "standing_place",
    "unregister",
]

_HOMES = {
    ".animating": ("Keys", "animate", "compute_keys"),
    ".binding": ("bone_map_of", "bones_of", "joints_of"),
    ".checking": ("check",),
    ".placement": ("Placement",),
    ".reading": ("Reading", "read", "read_motion", "standing_place"),
    ".sampling": ("scene_fps",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
