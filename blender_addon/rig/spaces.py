"""Working out what carries a control, from where it was seen in a few random poses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .control_solver import compute_turns
from .controls import Carrier, Space
from .limb_planes import Limb

_EXACT = 2e-3  # radians


@dataclass(frozen=True, eq=False)
class Carriers:
    moves: dict[Carrier, Array]
    """The (poses, 4, 4) moves of each, the surest first. The first pose is the rest pose."""
    body: Array
    """(poses, links, 4, 4)"""
    limbs: list[Limb]

    @cached_property
    def _all(self) -> Array:
        return np.array(list(self.moves.values()))

    def fit_space(self, seen: Array, own: set[Carrier], limb: int | None) -> Space:
        """The space that explains (poses, 4, 4) frames, by any carriers but the control's `own`."""
        names = list(self.moves)
        allowed = np.array([place for place, name in enumerate(names) if name not in own])
        moves, axes = self._all[allowed], transforms.rotation_of(seen)
        turns, doubt = moves[..., :3, :3], 1 + np.arange(len(allowed)) / len(allowed)

        def pick(misses: Array, exact: float) -> tuple[Carrier, float]:
            best = (np.maximum(misses, exact) * doubt).argmin()
            return names[allowed[best]], float(misses[best])

        # The first pose is left out: a straight limb has no plane to tell its roll by.
        points = transforms.apply(transforms.inverse(moves), seen[:, :3, 3])[:, 1:]
        place, gap = pick(_spread(points), near := 1e-4 * self.limbs[0].length)
        turn, miss = pick(_spread((rot.inverse(turns) @ axes)[:, 1:]), _EXACT)
        options = [(miss, Space([], place, turn))]
        if miss > _EXACT and limb is not None:
            aimed = np.array([self.limbs[limb].aim(each, self.body) for each in turns])
            turn, left = pick(_spread((rot.inverse(aimed) @ axes)[:, 1:]), _EXACT)
            options.append((left, Space([], place, turn, aim=limb)))
        if min(each for each, _ in options) > _EXACT:
            first, second, share, left = _fit_blend(turns, axes)
            blend = Space([], place, names[allowed[first]], names[allowed[second]], share)
            options.append((2 * left, blend))
        space = min(options, key=lambda option: option[0])[1]

        turns = compute_turns(self.moves.__getitem__, space.turn, space.other_turn, space.share)
        if space.aim is not None:
            turns = self.limbs[space.aim].aim(turns, self.body)
        frame = transforms.rotation_of((rot.inverse(turns) @ axes)[1:].mean(axis=0))
        origin = transforms.apply(transforms.inverse(self.moves[place]), seen[:, :3, 3])[1:].mean(0)
        if gap > 30 * near:
            found, gaps = _fit_arms(moves[:, 1:], (turns @ frame)[1:], seen[1:, :3, 3])
            if (hinged := pick(gaps, near))[1] < 3 * near:
                origin, arm = np.split(found[list(allowed).index(names.index(hinged[0]))], 2)
                space.place, space.arm = hinged[0], arm.tolist()
        space.frame = transforms.compose(frame, origin).tolist()
        return space


def _fit_arms(moves: Array, axes: Array, origins: Array) -> tuple[Array, Array]:
    """For each carrier, the point on it and the way along `axes` that reach `origins`; the miss."""
    terms = np.concatenate(np.broadcast_arrays(moves[..., :3, :3], axes), axis=-1)
    terms = terms.reshape(len(moves), -1, 6)
    wanted = (origins - moves[..., :3, 3]).reshape(len(moves), -1, 1)
    found = np.linalg.pinv(terms, 1e-3) @ wanted
    return found[..., 0], np.abs(terms @ found - wanted).max(axis=(1, 2))


def _fit_blend(turns: Array, axes: Array) -> tuple[int, int, float, float]:
    """Which two of (carriers, poses, 3, 3) turns the axes lie between, how far, and the miss."""
    wanted = rot.to_rotation_vector(rot.inverse(turns) @ axes @ axes[0].T)[:, None, 1:]
    ways = rot.to_rotation_vector(rot.inverse(turns)[:, None, 1:] @ turns[:, 1:])
    shares = np.clip((ways * wanted).sum((2, 3)) / ((ways**2).sum((2, 3)) + 1e-9), 0, 1)
    misses = rot.length(wanted - shares[..., None, None] * ways).mean(axis=-1)
    doubt = 1 + np.add.outer(*[np.arange(len(turns))] * 2) / len(turns)
    best = np.unravel_index((np.maximum(misses, _EXACT) * doubt).argmin(), misses.shape)
    return int(best[0]), int(best[1]), float(shares[best]), float(misses[best])


def _spread(values: Array) -> Array:
    """For each of (carriers, poses, ...) values, how far they stray from their mean."""
    flat = values.reshape(*values.shape[:2], -1)
    return np.asarray(rot.length(flat - flat.mean(axis=1, keepdims=True)).mean(axis=1))
