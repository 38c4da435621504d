"""Keeping feet planted through a tweak, on FK and IK legs."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from bad_core.motion import rotations as rot
from bad_core.motion.ik import easy_reach, two_bone
from bad_core.motion.rotations import Array
from bad_core.motion.spans import distance_to, drop_short_runs, runs
from bad_core.retarget import transforms
from bad_core.retarget.slots import LEG, SIDES
from bad_core.terrain.arching import arch_over

from .. import rig
from .editable import PLANTED_SPEED
from .tweak_poses import Take

# Metres on our own figure, and seconds.
_MOVED, _LIFTED = 0.005, 0.03
_SHORTEST_FADE = 0.2


def fade(distances: Array, length: float) -> Array:
    """1 at no distance, and 0 from `length` on."""
    return np.asarray((1 + np.cos(np.pi * np.clip(distances / length, 0, 1))) / 2)


def count_fade_frames(moves: Array, accelerations: Array | float) -> float:
    """The shortest `fade` of these moves that keeps within these accelerations."""
    # Half a cosine over n frames accelerates by pi squared over 2 n squared.
    return float(np.pi * np.sqrt(moves / (2 * accelerations + 1e-9)).max())


@dataclass(frozen=True, eq=False)
class Leg:
    """Bones are given by their place in the pose."""

    side: str
    joints: list[int]
    """The hip, the knee and the ankle."""
    controls: set[str]
    turners: list[list[int]]
    """For each joint, the controls that turn it in FK."""
    targets: list[int]
    """The controls that place the foot in IK."""
    weights: Array
    """How much of a tweak to these controls each frame takes."""
    slides: bool
    posed: Array
    """(frames,) true on the tweak's frame, if the leg itself was posed."""
    held: Array | None
    """If its IK target was posed, the frames on which that must be met: it is planted."""
    moves: Array
    """(frames, 4, 4) how the foot is meant to move from where it was, in the world."""
    old: Take
    size: float
    ease: float
    """The frames of the shortest fade."""

    def measure_miss(self, seen: Array, run: slice) -> float:
        """How far the ankle strays at most, in metres on our own figure."""
        misses = self._want(self.joints[2], run) - seen[:, self.joints[2]]
        return float(rot.length(misses[:, :3, 3]).max() / self.size)

    def ease_landings(self, seen: Array, run: slice) -> None:
        """Draw an IK foot in while it is in the air, before its leg is pulled straight."""
        if self.held is not None:
            hip, foot = seen[:, self.joints[0], :3, 3], self._want(self.joints[2], run)[:, :3, 3]
            self.moves[run, :3, 3] += self._limit(hip, foot, run, self.held[run], easy=False) - foot

    def place_target(self, bases: Array, seen: Array, run: slice) -> None:
        for place in self.targets:
            bases[:, place] = (
                bases[:, place] @ np.linalg.inv(seen[:, place]) @ self._want(place, run)
            )

    def bend(self, bases: Array, seen: Array, run: slice) -> None:
        hip, knee, ankle = (seen[:, place, :3, 3] for place in self.joints)
        foot, thigh = (
            self._want(self.joints[2], run),
            transforms.rotation_of(seen[:, self.joints[0]]),
        )
        # A straight knee shows no hinge, so it is taken from all of the frames.
        hinges = rot.rotate(rot.inverse(thigh), np.cross(knee - hip, ankle - knee))
        hinge = thigh @ rot.unit(hinges.sum(axis=0))
        targets = self._limit(hip, foot[:, :3, 3], run, self.posed[run], easy=True)
        upper, lower = two_bone(hip, knee, ankle, targets, hinge, exact=True)
        end = transforms.rotation_of(foot) @ rot.inverse(
            transforms.rotation_of(seen[:, self.joints[2]])
        )
        turns = (upper, rot.inverse(upper) @ lower, rot.inverse(lower) @ end)
        for turn, places in zip(turns, self.turners, strict=True):
            for place in places:
                frame = transforms.rotation_of(seen[:, place])
                bases[:, place, :3, :3] = (
                    bases[:, place, :3, :3] @ rot.inverse(frame) @ turn @ frame
                )

    def _limit(self, hip: Array, targets: Array, run: slice, fixed: Array, easy: bool) -> Array:
        """Near a target that is out of reach the knee's bend changes gently, so it does not snap.

        Unless the reach is to be `easy`, the leg may be quite straight.
        """
        top, knee, end = (self.old.poses[run, place, :3, 3] for place in self.joints)
        upper, lower, wanted = (
            rot.length(knee - top),
            rot.length(end - knee),
            rot.length(targets - hip),
        )
        squares, product, reach = upper**2 + lower**2, 2 * upper * lower, easy_reach(top, knee, end)
        was, exact = (
            np.arccos(np.clip((each**2 - squares) / product, -1, 1))
            for each in (rot.length(end - top), np.minimum(wanted, reach) if easy else wanted)
        )
        far = distance_to(wanted > reach + 1e-4 * self.size) > self.ease
        bends = was + arch_over(exact - was, far | fixed, self.ease)
        lengths = np.where(far | fixed, wanted, np.sqrt(squares + product * np.cos(bends)))
        return np.asarray(hip + rot.unit(targets - hip) * lengths[:, None])

    def _want(self, place: int, run: slice) -> Array:
        return np.asarray(self.moves[run] @ self.old.poses[run, place])


def find_legs(
    obj: Object,
    old: Take,
    at: int,
    wanted: Array,
    tweaked: Collection[str],
    falloff: int,
    size: float,
    fps: float,
) -> list[Leg]:
    """A foot keeps its path, unless its own leg was posed into the `wanted` poses."""
    bones, find, legs = rig.find_bone_map(obj), obj.pose.bones.find, []
    for side in SIDES:
        slots = [f"{side}_{joint}" for joint in LEG]
        joints = [find(bones[slot]) for slot in slots]
        controls = rig.find_keyed_bones(obj, [*slots, f"{side}_foot"])
        moved = {find(name): rig.find_moved_joints(obj, [name]) for name in controls}
        heads = {place: obj.pose.bones[place].bone.head_local for place in [*moved, *joints]}
        near = 0.05 * (heads[joints[0]] - heads[joints[1]]).length
        turners = [
            [p for p in moved if moved[p] == [slot] and (heads[p] - heads[joint]).length < near]
            for slot, joint in zip(slots, joints, strict=True)
        ]
        targets = [place for place in moved if set(slots) <= set(moved[place])]

        foot, weights, slides = old.poses[:, joints[2]], np.zeros(len(old.frames)), False
        shift = wanted[joints[2], :3, 3] - foot[at, :3, 3]
        own, held = set(map(find, tweaked)) & moved.keys(), None
        posed = (np.arange(len(foot)) == at) & bool(own)
        if own:
            points = old.poses[:, [joints[2], find(bones.get(f"{side}_foot", bones[slots[2]]))]]
            speeds = rot.length(np.diff(points[..., :3, 3], axis=0)).min(axis=1) * fps / size
            planted = drop_short_runs(speeds < PLANTED_SPEED, fps / 12)
            usual = np.percentile(rot.length(np.diff(points[..., :3, 3], 2, axis=0)), 80)
            gentle = count_fade_frames(rot.length(shift), float(usual))
            weights, slides = _weigh_steps(planted, at, shift / size, falloff, gentle, fps)
            if own.intersection(targets):
                held = posed | np.append(planted, False) | np.append(False, planted)
        turn = transforms.rotation_of(wanted[joints[2]]) @ transforms.rotation_of(foot[at]).T
        turns = rot.from_rotation_vector(weights[:, None] * rot.to_rotation_vector(turn))
        places = foot[:, :3, 3]
        moves = transforms.compose(
            turns, places + weights[:, None] * shift - rot.rotate(turns, places)
        )
        found = (side, joints, set(controls), turners, targets, weights, slides, posed, held, moves)
        legs.append(Leg(*found, old, size, _SHORTEST_FADE * fps))
    return legs


def _weigh_steps(
    planted: Array, at: int, shift: Array, falloff: int, gentle: float, fps: float
) -> tuple[Array, bool]:
    """A footprint moves as a whole, and the change fades while the foot is in the air.

    With fewer than `gentle` frames of a step left, its footprint moves too. Also returns whether
    the foot has to slide instead.
    """
    if rot.length(shift) < _MOVED:
        return fade(np.abs(np.arange(len(planted) + 1) - at), falloff), False
    least, halves, slides = min(_SHORTEST_FADE * fps, falloff), [], False
    for steps in (planted[:at][::-1], planted[at:]):
        contacts, hold = runs(steps), 0
        if contacts and shift[2] > _LIFTED:
            contacts = contacts[contacts[0][0] == 0 :]
        elif contacts and contacts[0][0] < np.clip(gentle, least, min(2 * least, falloff)):
            hold = contacts.pop(0)[1]
            if hold + least > len(steps) > falloff:
                hold, slides = 0, True
        room = contacts[0][0] - hold if contacts else falloff if not hold else len(steps) - hold
        halves.append(fade(np.arange(len(steps) + 1) - hold, np.clip(room, least, falloff)))
    return np.concatenate([halves[0][:0:-1], halves[1]]), slides
