"""Motion to and from any humanoid rig. NumPy only."""

from .capture import motion_from_skeleton

__all__ = ["motion_from_skeleton"]
