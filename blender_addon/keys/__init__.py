"""The only code that writes to an action."""

from .curve import Curve
from .writing import write_curves

__all__ = ["Curve", "write_curves"]
