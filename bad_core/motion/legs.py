"""Keeping the knees as they are bent while the feet are moved under them.

A centimetre of height is 18 degrees of a straight knee, so the pelvis has to follow the legs
closely: it goes where they keep their extension, and the rear heel rises before it sinks.
"""

from dataclasses import dataclass, replace

import numpy as np

from . import ik
from . import rotations as rot
from .clip import Motion
from .rotations import Array
from .skeleton import FEET
from .smoothing import gaussian
from .spans import distance_to, envelope, fill_gaps, smoothstep

ANKLES = ("left_ankle", "right_ankle")

# For our own figure, in metres, seconds and radians; lengths scale with the legs.
_MOST_SINK = 0.08
_MOST_HEEL_RISE = 0.5
_FADE = 0.4
_FOLLOW = 0.04
_DIP = 0.1
_SLIGHT_BEND = 0.35
_KEPT_BEND = 0.8  # a knee that keeps this share of its bend does not pop


@dataclass(frozen=True)
class Legs:
    """Both legs of a clip: (frames, 2) lengths, and the hips' positions."""

    hips: Array
    extension: Array
    """From hip to ankle."""
    length: Array

    @classmethod
    def of(cls, motion: Motion) -> "Legs":
        hips, knees, ankles = (
            motion.joints[:, list(pair)] for pair in zip(*map(ik.limb, ANKLES), strict=True)
        )
        length = rot.length(knees - hips) + rot.length(ankles - knees)
        return cls(hips, rot.length(ankles - hips), np.maximum(length, 1e-9))

    @property
    def bend(self) -> Array:
        """The knees' angles from straight, taking thigh and shin to be of one length."""
        return np.asarray(2 * np.arccos(np.minimum(self.extension / self.length, 1)))

    def extension_at(self, bend: Array) -> Array:
        return np.asarray(self.length * np.cos(bend / 2))

    def headroom(self, ankles: Array, extension: Array) -> Array:
        """How far each hip has to rise to be `extension` away from these ankles."""
        way = self.hips - ankles
        spread = way[..., 0] ** 2 + way[..., 2] ** 2
        return np.asarray(np.sqrt(np.maximum(extension**2 - spread, 0)) - way[..., 1])


def solve_legs(motion: Motion, rise: Array, ankles: Array, feet: Array) -> Array:
    """Local rotations that keep the ankles at `ankles`, turned as `feet`, as the pelvis rises."""
    joints, local = motion.joints + np.outer(rise, (0, 1, 0))[:, None], motion.rotations.copy()
    for side, ankle in enumerate(ANKLES):
        ik.solve_limb(
            local, motion.world_rotations, joints, ankle, ankles[:, side], feet[:, side], exact=True
        )
    return local


def fit_legs(
    motion: Motion, ankles: Array, feet: Array, down: Array, ease: Array, straighten: float = 0
) -> tuple[Array, Array, Array]:
    """The pelvis's rise, and the ankles and foot rotations, that best keep the knees' bend.

    The ball of a foot that is `down` stays where `ankles` and `feet` put it. A knee that is
    nearly straight loses the share `straighten` of its bend.
    """
    legs, fps, scale = Legs.of(motion), motion.fps, motion.leg_scale
    slight = 1 - smoothstep((legs.bend - _SLIGHT_BEND) / _SLIGHT_BEND)
    legs = replace(legs, extension=legs.extension_at(legs.bend * (1 - straighten * slight)))
    reach = legs.extension_at(legs.bend * _KEPT_BEND)
    to_ball = rot.rotate(feet, motion.offsets[FEET[1::2]])
    way = legs.hips - ankles
    # A figure that sits or lies does not rest on its feet.
    bearing = down * smoothstep(way[..., 1] / (0.3 * scale) - 1)
    ahead = (way * rot.unit(to_ball * (1, 0, 1))).sum(axis=-1)
    trailing = smoothstep(ahead / (0.15 * scale) - 0.6)

    rise = _follow_legs(motion, legs, ankles, bearing, trailing) * ease
    # A heel that is already lifting goes on at once; a flat foot waits until the knee would pop.
    kept = reach + (legs.extension - reach) * smoothstep(-feet[..., 1, 2] / 0.1)
    short = np.maximum(rise[:, None] - legs.headroom(ankles, kept), 0) * bearing
    axes = rot.unit(rot.cross((0, 1, 0), to_ball))
    lever = np.maximum((rot.cross(to_ball, axes) * rot.unit(way)).sum(axis=-1), 0.05 * scale)
    pitch = np.minimum(short * trailing * _straightness(legs) / lever, _MOST_HEEL_RISE)
    pitch = gaussian(pitch, _FOLLOW * fps) * ease[:, None]
    heel_rise = rot.from_rotation_vector(axes * pitch[..., None])
    ankles = ankles + to_ball - rot.rotate(heel_rise, to_ball)

    short = (rise[:, None] - legs.headroom(ankles, reach)) * bearing
    rise = rise - envelope(np.clip(short.max(axis=1), 0, _MOST_SINK * scale), _DIP * fps) * ease

    # A foot in the air is free to come nearer, so that its knee does not lock.
    way = legs.hips + np.outer(rise, (0, 1, 0))[:, None] - ankles
    distance = rot.length(way)
    free = smoothstep(distance_to(down) / (0.15 * fps)) * (way[..., 1] > 0)
    allowed = reach + (legs.extension - reach) * free * _straightness(legs)
    nearer = np.maximum(distance - allowed, 0)
    return rise, ankles + rot.unit(way) * nearer[..., None], heel_rise @ feet


def _straightness(legs: Legs) -> Array:
    """1 where a knee is straight enough for a change to show, down to 0 at 60 degrees."""
    return 1 - smoothstep(legs.bend / 0.5 - 1)


def _follow_legs(
    motion: Motion, legs: Legs, ankles: Array, bearing: Array, trailing: Array
) -> Array:
    """The smooth rise of the pelvis at which the legs that bear it keep their extension."""
    lifts = ankles[..., 1] - motion.joints[:, FEET[::2], 1]
    fps, most = motion.fps, _MOST_SINK * motion.leg_scale
    extra = np.clip(legs.headroom(ankles, legs.extension) - lifts, -most, most)
    wanted = lifts + extra * _straightness(legs)
    # The straighter knee has the greater say; a rear leg has little, as its heel can rise.
    say = bearing * (1 - 0.8 * trailing) / (legs.bend + 0.15) ** 2
    sums = np.column_stack([(wanted * say).sum(axis=1), say.sum(axis=1)])
    # Knees that stay bent hide a change, so over them the pelvis takes a steadier path.
    bent = smoothstep(gaussian(legs.bend.min(axis=1), 0.25 * fps) / 0.3 - 1)
    close, steady = (
        s[:, 0] / np.maximum(s[:, 1], 1e-9) for s in (sums, gaussian(sums, 0.16 * fps))
    )
    shared = (close + (steady - close) * bent) * bearing.max(axis=1)
    return gaussian(
        fill_gaps(shared[:, None], bearing.any(axis=1), _FADE * fps)[:, 0], _FOLLOW * fps
    )
