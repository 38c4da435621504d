"""`Rig`: any skeleton at rest, as plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..motion.rotations import Array, length, unit
from ..motion.skeleton import find_ancestry

NO_BONE = -1


@dataclass(frozen=True, eq=False)
class Rig:
    """Bones in any units and axes. Parents come before their children."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    rest: Array
    """(bones, 4, 4) each bone's frame in the rig's space; its translation is the joint."""
    tails: Array
    """(bones, 3) where each bone is drawn to. Importers invent these, so they are only a hint."""
    up: Array
    """(3,) which way is probably up."""
    forward: Array
    """(3,) which way the figure probably faces."""
    driven: frozenset[int] = frozenset()
    """Bones that something other than their own keys moves."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def heads(self) -> Array:
        return np.ascontiguousarray(self.rest[:, :3, 3])

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: bone for bone, name in enumerate(self.names)}

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for bone, parent in enumerate(self.parents):
            if parent != NO_BONE:
                children[parent].append(bone)
        return children

    @cached_property
    def under(self) -> Array:
        """[a, b] is true where a is b, or hangs from it at any depth."""
        return find_ancestry(self.parents)

    @cached_property
    def tails_aim(self) -> bool:
        """Whether most bones point at a child, so that tails say something about the rest."""
        parents = np.array(self.parents)
        children, parents = np.flatnonzero(parents != NO_BONE), parents[parents != NO_BONE]
        tails, ways = (
            unit(ends - self.heads[parents]) for ends in (self.tails[parents], self.heads[children])
        )
        return len(set(parents[(tails * ways).sum(-1) > 0.98])) > 0.6 * len(set(parents))

    @cached_property
    def tails_reach(self) -> bool:
        """Whether most bones end at a child, so that their lengths are true too."""
        parents = np.array(self.parents)
        children, parents = np.flatnonzero(parents != NO_BONE), parents[parents != NO_BONE]
        gaps, lengths = (length(self.tails[parents] - self.heads[b]) for b in (children, parents))
        return len(set(parents[gaps < 0.1 * lengths])) > 0.6 * len(set(parents))

    def descendants(self, bone: int) -> list[int]:
        return [int(other) for other in np.flatnonzero(self.under[:, bone]) if other != bone]

    def ancestors(self, bone: int) -> list[int]:
        """From the top of the hierarchy down to the bone's parent."""
        return [int(other) for other in np.flatnonzero(self.under[bone])[:-1]]

    def between(self, top: int, bottom: int) -> list[int]:
        """The bones on the way down from `top` to `bottom`; none if there is no such way."""
        return [bone for bone in self.ancestors(bottom) if bone != top and self.under[bone, top]]

    def fork(self, *bones: int) -> int:
        """The lowest bone that carries all of `bones`."""
        shared = np.flatnonzero(self.under[list(bones)].all(axis=0))
        return int(shared[-1]) if len(shared) else NO_BONE

    def distance(self, first: int, second: int) -> float:
        return float(np.linalg.norm(self.heads[first] - self.heads[second]))
