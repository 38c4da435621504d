"""The polish that every generated clip gets."""

from .clip import Motion
from .planting import plant_feet
from .rotations import Array


def clean(motion: Motion, *, weight: Array | None = None, loop: bool = False) -> Motion:
    return plant_feet(motion, weight=weight, loop=loop)
