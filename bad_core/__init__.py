"""BAD Motion's generator and motion tools. Importing this package loads neither torch nor NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import BadMotionError

if TYPE_CHECKING:
    from .constraints import KeyPose, Path, Pin, Waypoint
    from .generator import Generator
    from .motion.clip import Motion

__version__ = "0.1.0"
__all__ = ["BadMotionError", "Generator", "KeyPose", "Motion", "Path", "Pin", "Waypoint"]

_HOMES = {
    "Generator": ".generator",
    "Motion": ".motion.clip",
    "KeyPose": ".constraints",
    "Path": ".constraints",
    "Pin": ".constraints",
    "Waypoint": ".constraints",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
