"""`Limb`: an arm or a leg as IK sees it, two segments that bend in one plane.

Everything is in the armature's space. A move is a transform from the rest pose to a pose.
"""

from dataclasses import dataclass

import numpy as np

from bad_core.motion import rotations as rot
from bad_core.motion.ik import HINGES, limb
from bad_core.motion.rotations import Array
from bad_core.motion.smoothing import gaussian
from bad_core.motion.spans import smoothstep
from bad_core.retarget import transforms
from bad_core.retarget.figure import Figure

_CLEAR_BEND = 0.4  # radians


@dataclass(frozen=True, eq=False)
class Limb:
    joints: tuple[int, int, int]
    links: list[int]
    """The links at those joints. With no hand or foot, the lower one is also the last."""
    rest: Array
    """(3, 3) the joints at rest."""
    hinge: Array

    @property
    def length(self) -> float:
        return float(rot.length(np.diff(self.rest, axis=0)).sum())

    @property
    def axis(self) -> Array:
        return rot.unit(self.rest[2] - self.rest[0])

    def locate(self, moves: Array) -> Array:
        """(..., 3, 3) its joints, from the (..., links, 4, 4) moves of the body."""
        return transforms.apply(moves[..., self.links, :, :], self.rest)

    def measure_bend(self, moves: Array) -> Array:
        segments = np.diff(self.locate(moves), axis=-2)
        return rot.angle(segments[..., 0, :], segments[..., 1, :])

    def bend(self, angles: Array) -> Array:
        """The lower segment's moves that bend a resting limb to these angles."""
        upper, lower = rot.unit(np.diff(self.rest, axis=0))
        turns = rot.from_rotation_vector(np.outer(angles, self.hinge)) @ rot.between(lower, upper)
        return transforms.compose(turns, self.rest[1] - turns @ self.rest[1])

    def roll_into_plane(self, moves: Array, exact: bool = False, calm: float = 0) -> None:
        """Roll both segments so that the limb bends about its hinge alone. No joint moves.

        A limb that is nearly straight takes its roll from the `calm` frames on each side.
        """
        points, top = self.locate(moves), moves[:, self.links[0]]
        upper, lower = np.moveaxis(rot.unit(np.diff(points, axis=1)), 1, 0)
        hinge, bend = rot.unit(top[:, :3, :3] @ self.hinge), np.cross(upper, lower)
        # A straight limb has no plane, so the roll fades out with the bend.
        along = np.hypot(np.maximum((bend * hinge).sum(-1), 0), 0.05)
        normal = bend + 1e-5 * hinge if exact else _reject(bend, hinge) + along[:, None] * hinge
        if calm:
            rolls, bent = transforms.signed_angle(hinge, normal, upper), rot.angle(upper, lower)
            say = np.minimum(bent, _CLEAR_BEND) ** 2 + 1e-6
            change = gaussian(rolls * say, calm) / gaussian(say, calm) - rolls
            change *= 1 - smoothstep(2 * bent / _CLEAR_BEND - 1)
            normal = rot.rotate(rot.from_rotation_vector(upper * change[:, None]), normal)
        rest = rot.unit(np.diff(self.rest, axis=0))
        turns = _make_axes(upper, normal) @ _make_axes(rest[0], self.hinge).T
        size = transforms.scale_of(top)[:, None, None]
        for place, turn in enumerate((turns, rot.between(turns @ rest[1], lower) @ turns)):
            shift = points[:, place] - size * turn @ self.rest[place]
            moves[:, self.links[place]] = transforms.compose(size * turn, shift)

    def move_plane(self, moves: Array, extra: Array) -> Array:
        """The moves of the line from its start to its end, rolled with its plane and by `extra`."""
        points, top = self.locate(moves), moves[:, self.links[0]]
        axis = rot.unit(points[:, 2] - points[:, 0])
        turns = _make_axes(axis, top[:, :3, :3] @ self.hinge) @ _make_axes(self.axis, self.hinge).T
        turns = rot.from_rotation_vector(axis * extra[:, None]) @ turns
        turns = turns * transforms.scale_of(top)[:, None, None]
        return transforms.compose(turns, points[:, 0] - turns @ self.rest[0])

    def aim(self, turns: Array, moves: Array) -> Array:
        """These (frames, 3, 3) turns, swung to point along the limb."""
        points = self.locate(moves)
        return np.asarray(rot.between(turns @ self.axis, points[:, 2] - points[:, 0]) @ turns)


def list_limbs(figure: Figure) -> list[Limb]:
    limbs = []
    for end, hinge in HINGES.items():
        joints = top, middle, _ = limb(end)
        links = [figure.link_of[figure.bones.get(joint, figure.bones[middle])] for joint in joints]
        rest = transforms.apply(figure.to_rig, figure.joints[list(joints)])
        axis = figure.to_rig[:3, :3] @ figure.rest_turns[top] @ hinge
        limbs.append(Limb(joints, links, rest, _make_axes(rest[1] - rest[0], axis)[:, 1]))
    return limbs


def _make_axes(first: Array, second: Array) -> Array:
    first = rot.unit(first)
    second = rot.unit(_reject(second, first))
    return np.stack([first, second, np.cross(first, second)], axis=-1)


def _reject(vectors: Array, axis: Array) -> Array:
    return np.asarray(vectors - axis * (vectors * axis).sum(-1, keepdims=True))
