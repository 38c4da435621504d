"""The only code that writes to an action."""

from .curves import Curve, write_curves

__all__ = ["Curve", "write_curves"]
