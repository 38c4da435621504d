"""`Control`: a bone that gets keys, and the part of the body that it follows."""

from dataclasses import dataclass
from enum import Enum, auto


class Follow(Enum):
    BONE = auto()
    """It moves as one with a bone of the body."""
    BEND = auto()
    """The same with an upper arm or thigh, rolled into the plane in which the limb bends."""
    ROLL = auto()
    """It only rolls, to choose that plane; its parent aims the limb."""
    REST = auto()
    """It goes to rest, because others do its work."""


@dataclass(frozen=True)
class Control:
    name: str
    joint: int
    """The joint whose edits key it."""
    leader: int
    """A bone of the figure's rig."""
    follow: Follow = Follow.BONE
    moves: tuple[int, ...] = ()
    """The joints that it moves, if more than its own: an IK target moves its whole limb."""
