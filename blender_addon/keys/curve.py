"""`Curve`: the values that one channel is about to get."""

from dataclasses import dataclass

from bad_core.motion.rotations import Array


@dataclass(frozen=True, eq=False)
class Curve:
    data_path: str
    index: int
    group: str
    values: Array
    """One value a frame."""
    interpolation: str = "LINEAR"
    """"CONSTANT" for a switch, which is then keyed only at its ends and where it changes."""
