"""`Controls`: the bones that get keys, and all that is known of how they move the body.

It holds only numbers and names, so that it can be stored as JSON.
"""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import TypeAlias

Matrix: TypeAlias = list[list[float]]
Carrier: TypeAlias = str | int
"""A bone's name, a place among the figure's links, or "" for the armature itself."""

BEND_DEGREES = (3, 10, 22, 42, 70, 100, 135)


class Role(StrEnum):
    BONE = auto()
    """It moves as one with its link: an FK control, an IK target or the bone itself."""
    SWIVEL = auto()
    """It chooses the plane in which its limb bends, as a pole does."""
    SPINE = auto()
    """It bends the whole of a `SoftSpine`."""
    SIZE = auto()
    """Its scale keeps its limb from being shortened by a stretchy IK solver."""
    JOINT = auto()
    """Its location keeps an elbow or a knee in place, on a limb that is rounded as it bends."""


@dataclass
class Control:
    name: str
    joint: int
    """The joint whose edits key it."""
    link: int
    """The place among the figure's links of the one that it goes with."""
    role: Role = Role.BONE
    turns: bool = True
    shifts: bool = True
    moves: list[int] = field(default_factory=list)
    """The joints that it moves, if more than its own: an IK target moves its whole limb."""
    primes: bool = False
    """Whether it only gives an IK solver its first bend, which must never be backwards."""
    slot: str = ""
    """Where the panel shows it. Only those that act as the switches stand have one."""
    offset: Matrix | None = None
    """Its frame when its link is at rest, if that is not its own rest frame."""
    by_bend: list[float] = field(default_factory=list)
    """A swivel's extra turn, or a size, at each of `BEND_DEGREES`."""
    locations: Matrix = field(default_factory=list)
    """For `Role.JOINT`, at each of them too."""


@dataclass
class Space:
    """What a control's channels are measured from: its parent, in effect."""

    frame: Matrix
    """That frame when its carriers are at rest."""
    place: Carrier
    turn: Carrier
    other_turn: Carrier = ""
    share: float = 0
    """How far it goes from `turn` to `other_turn`, as a neck that half follows the chest does."""
    aim: int | None = None
    """The limb along which the rig then aims it."""
    arm: list[float] | None = None
    """The way to it from the point that `place` carries, if that way turns only as it does."""


@dataclass
class SoftSpine:
    base: int
    """The link from which it bends."""
    above: list[int]
    """The chest's link, and all that it carries."""
    weights: Matrix


@dataclass
class FingerControls:
    leaders: dict[str, int] = field(default_factory=dict)
    """By name, the place along the finger of the bone that each control moves as one with."""
    reaching: list[str] = field(default_factory=list)
    """Those of them that are IK targets or poles, and need a location too."""
    others: list[str] = field(default_factory=list)
    """Controls that get no keys, but with which the user may have animated the finger."""


@dataclass
class Controls:
    keyed: list[Control]
    read_bones: list[str]
    """For each link, the pose bone that shows where it is."""
    fingers: dict[str, FingerControls]
    """By the finger's first bone."""
    spaces: dict[str, Space] = field(default_factory=dict)
    root: str | None = None
    held: list[str] = field(default_factory=list)
    """What carries the root."""
    resting: dict[str, int] = field(default_factory=dict)
    """The other controls that move the body, with their joints. They go to rest."""
    hinges: list[list[float] | None] = field(default_factory=list)
    """For each limb that can only bend about one axis, that axis at rest."""
    spine: SoftSpine | None = None
    stiff: list[int] = field(default_factory=list)
    """The links that no control can turn apart from the one before."""
