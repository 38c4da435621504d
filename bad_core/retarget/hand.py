"""`Hand`: a rig's fingers, posed from the curls of `Motion.hands` and read back as curls."""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.hands import SHAPES
from ..motion.rotations import Array
from .fingers import Chain, find_fingers
from .rig import Rig
from .transforms import rotation_of, signed_angle

_THUMB = 0
_OPEN, _FIST = SHAPES["open"][:, 0], SHAPES["fist"][:, 0]
_THUMB_SPREAD = np.radians(22)  # from the fingers' direction, in a fist
_THUMB_DIP = np.radians(20)  # it rests about this far out of the plane of the palm
_MOST_SLANT = np.radians(12)


@dataclass(frozen=True, eq=False)
class Finger:
    """Directions are in the rig's space, at rest."""

    place: int
    """Which of the five it plays."""
    bones: Chain
    aims: Array
    """(bones, 3) the way each one points."""
    hinges: Array
    """(bones, 3) the axis about which each one curls."""
    rest: Array
    """(bones,) the curls of the rest pose."""
    gather: float
    """The turn about the palm's normal that draws it in to the others as the hand closes."""


@dataclass(frozen=True, eq=False)
class Hand:
    rig: Rig
    wrist: int
    palm: Array
    """(3,) the way the palm faces at rest."""
    fingers: list[Finger]

    @classmethod
    def find(cls, rig: Rig, elbow: int, wrist: int, side: int, forward: Array) -> "Hand | None":
        """The left (0) or right hand, if it has fingers. Its thumb is probably `forward`."""
        thumb, chains = find_fingers(rig, wrist, rig.distance(elbow, wrist))
        if not chains:
            return None
        knuckles = rig.heads[[chain[0] for chain in chains]] - rig.heads[wrist]
        along = rot.unit(knuckles.mean(axis=0))
        aside = rig.heads[thumb[:2][-1]] - rig.heads[wrist] if thumb else None
        across = _find_across(knuckles, along * (1 - 2 * side), aside, forward)
        palm = rot.cross(along * (1 - 2 * side), across)
        chains = [chains[place] for place in np.argsort(-knuckles @ across)]
        aims = [_find_aims(rig, wrist, chain) for chain in chains]

        # A wrist that lies off the palm's plane must not make straight fingers seem bent back.
        first = rot.unit(np.mean([each[0] for each in aims], axis=0))
        slant = np.arctan2(first @ palm, first @ along)
        if -_MOST_SLANT < slant < 0:
            turn = rot.from_rotation_vector(rot.cross(along, palm) * slant)
            along, palm = turn @ along, turn @ palm

        places = np.linspace(1, 4, len(chains)).round().astype(int) if len(chains) > 1 else [2]
        fingers = [
            _describe_finger(int(place), chain[:3], each, along, palm)
            for place, chain, each in zip(places, chains, aims, strict=True)
        ]
        if thumb:
            each = _find_aims(rig, wrist, thumb)
            fingers.insert(0, _describe_thumb(thumb[:3], each, along, across, palm))
        return cls(rig, wrist, palm, fingers)

    @property
    def bones(self) -> list[int]:
        return [bone for finger in self.fingers for bone in finger.bones]

    def pose(self, curls: Array) -> Array:
        """From (frames, 5, 3) curls, (frames, bones, 3, 3) turns from rest in each bone's axes."""
        vectors = [
            (curls[:, finger.place, : len(finger.bones)] - finger.rest)[..., None] * finger.hinges
            for finger in self.fingers
        ]
        turns = rot.from_rotation_vector(np.concatenate(vectors, axis=1))
        places = [finger.place for finger in self.fingers]
        closed = np.clip((curls[:, places, 0] - _OPEN[places]) / (_FIST - _OPEN)[places], 0, 1)
        gathers = closed * [finger.gather for finger in self.fingers]
        knuckles = [self.bones.index(finger.bones[0]) for finger in self.fingers]
        gathered = rot.from_rotation_vector(gathers[..., None] * self.palm)
        turns[:, knuckles] = gathered @ turns[:, knuckles]
        axes = rotation_of(self.rig.rest[self.bones])
        return np.asarray(rot.inverse(axes) @ turns @ axes)

    def read(self, world: Array) -> Array:
        """(frames, 5, 3) curls, from (frames, bones, 4, 4) poses of the whole rig in any space."""

        def turned(bones: list[int]) -> Array:
            at_rest = rotation_of(self.rig.rest[bones])
            return np.asarray(rotation_of(world[:, bones]) @ rot.inverse(at_rest))

        to_hand = rot.inverse(turned([self.wrist]))
        found = {}
        for finger in self.fingers:
            turns = to_hand @ turned(finger.bones)
            aims, hinges = rot.rotate(turns, finger.aims), rot.rotate(turns, finger.hinges)
            curls = list(_measure_curls(finger.place, aims, hinges, self.palm).T)
            # Joints that the rig lacks follow the one before, as real ones do.
            found[finger.place] = np.stack([*curls, curls[-1], curls[-1]][:3], axis=-1)
        others = [place for place in found if place != _THUMB]
        fingers = [found[others[np.abs(np.subtract(others, at)).argmin()]] for at in range(1, 5)]
        thumb = found.get(_THUMB, np.tile(SHAPES["relaxed"][_THUMB], (len(world), 1)))
        return np.stack([thumb, *fingers], axis=1)


def _find_across(knuckles: Array, along: Array, thumb: Array | None, forward: Array) -> Array:
    """The direction across the palm, towards the thumb. `along` is reversed for a right hand."""

    def square(vectors: Array) -> Array:
        return np.asarray(rot.cross(along, rot.cross(vectors, along)))

    likely = rot.unit(square(forward))
    if thumb is not None:
        # A thumb rests a little out of the palm's plane, so it is only a rough guide.
        shown = rot.from_rotation_vector(-along * _THUMB_DIP) @ rot.unit(square(thumb))
        likely = likely if rot.angle(shown, likely) < _THUMB_DIP else shown
    if len(knuckles) == 1:
        return likely
    row = np.linalg.svd(square(knuckles))[2][0]
    return np.asarray(row if row @ likely > 0 else -row)


def _find_aims(rig: Rig, wrist: int, chain: Chain) -> Array:
    """The directions of up to three bones. The last is a guess unless its tip is marked."""
    steps = rot.unit(np.diff(rig.heads[[wrist, *chain]], axis=0))
    if len(chain) > 3:
        return steps[1:]
    before, last = [wrist, *chain][-2:]
    drawn, tail = (rot.unit(rig.tails[bone] - rig.heads[bone]) for bone in (before, last))
    own = steps[-1] @ rotation_of(rig.rest[before])
    guess = steps[-1]
    if tail.any() and (not drawn.any() or drawn @ steps[-1] > 0.999):
        guess = tail
    elif np.abs(own).max() > 0.999:
        guess = rotation_of(rig.rest[last]) @ own
    return np.array([*steps[1:], guess if guess @ steps[-1] > -0.2 else steps[-1]])


def _describe_finger(place: int, bones: Chain, aims: Array, along: Array, palm: Array) -> Finger:
    square, own = rot.cross(along, palm), rot.cross(aims[0], palm)
    # A finger that rests curled no longer shows its spread at the knuckle, but in its own bend.
    evidence = np.array([own * rot.length(own), *rot.cross(aims[:-1], aims[1:]) / 2])
    hinge = (evidence * np.sign(evidence @ square)[:, None]).sum(axis=0) + 0.01 * square
    hinge = rot.unit(hinge - palm * (hinge @ palm))
    hinges = np.tile(hinge, (len(bones), 1))
    rest = _measure_curls(place, aims, hinges, palm)
    return Finger(place, bones, aims, hinges, rest, float(signed_angle(hinge, square, palm)))


def _describe_thumb(bones: Chain, aims: Array, along: Array, across: Array, palm: Array) -> Finger:
    lift = rot.unit(rot.cross(aims[0], palm))
    flat = rot.cross(palm, lift)
    inward = lift * np.sign(rot.cross(along, palm) @ -across)
    fold = rot.cross(flat, inward)
    hinges = np.array([lift, *[rot.between(flat, aims[0]) @ fold] * (len(bones) - 1)])
    closed = along * np.cos(_THUMB_SPREAD) + across * np.sin(_THUMB_SPREAD)
    rest = _measure_curls(_THUMB, aims, hinges, palm)
    return Finger(_THUMB, bones, aims, hinges, rest, float(signed_angle(flat, closed, palm)))


def _measure_curls(place: int, aims: Array, hinges: Array, palm: Array) -> Array:
    """(..., bones) from the (..., bones, 3) aims and hinges of a finger, in its hand's space."""
    first, down = aims[..., :1, :], aims[..., :1, :] @ palm
    if place == _THUMB:
        knuckle = np.arcsin(np.clip(down, -1, 1))
    else:
        knuckle = np.arctan2(down, (first * rot.unit(rot.cross(palm, hinges[..., :1, :]))).sum(-1))
    joints = signed_angle(aims[..., :-1, :], aims[..., 1:, :], hinges[..., 1:, :])
    return np.concatenate([knuckle, joints], axis=-1)
