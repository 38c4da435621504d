"""BAD Motion's generator and motion tools. Importing this package loads neither torch nor NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import BadMotionError

if TYPE_CHECKING:
    from .constraints import KeyPose, LookAt, Path, Pin, Seat, Waypoint
    from .formats.motion_files import load_motion as load_motion
    from .formats.motion_files import save_motion as save_motion
    from .generator import Generator
    from .motion.clip import Motion
    from .request import Block, Request
    from .solver.bending import bend, move_hips
    from .teaching.teacher import teach
    from .terrain.mesh import Ground

__version__ = "0.2.0"
__all__ = [
    "BadMotionError", "Block", "Generator", "Ground", "KeyPose", "LookAt", "Motion", "Path",
    "Pin", "Request", "Seat", "Waypoint", "bend", "move_hips", "teach",
]  # fmt: skip

_HOMES = {
    # `Motion.load` and `.save` find these here, as `motion` lies below `formats`.
    "load_motion": ".formats.motion_files",
    "save_motion": ".formats.motion_files",
    "Generator": ".generator",
    "Ground": ".terrain.mesh",
    "teach": ".teaching.teacher",
    "Motion": ".motion.clip",
    **dict.fromkeys(("bend", "move_hips"), ".solver.bending"),
    **dict.fromkeys(("Block", "Request"), ".request"),
    **dict.fromkeys(("KeyPose", "LookAt", "Path", "Pin", "Seat", "Waypoint"), ".constraints"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
