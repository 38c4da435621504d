"""Carrying the style of a gait over to the other gaits that the model knows."""

import re

import numpy as np

from ..material.augment import RUN, WALK
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import FEET, JOINT
from ..motion.smoothing import gaussian

GAITS = (
    WALK,
    "walk backward",
    "walk sideways to the left",
    "walk sideways to the right",
    "walk slowly",
    "walk briskly",
    RUN,
    "run backward",
)
_GAIT_WORDS = re.compile(
    r"\b(walk(s|ing)?|run(s|ning)?|jog(s|ging)?|for(ward)?s?|fwd|backwards?|sideways|slowly"
    r"|(to the )?(left|right)|an? person|cycle|loop)\b",
    re.IGNORECASE,
)
_CHEST, _CARRIED = JOINT["spine3"], JOINT["neck"]
_SPINE = [JOINT["spine1"], JOINT["spine2"], _CHEST]
_SHARPNESS = 6.0  # of the match between two phases of a stride


def in_style(gait: str, wording: str) -> str | None:
    """ "run" and "walks like Grunk" give "run like Grunk". A plain "walk" names no style."""
    style = " ".join(_GAIT_WORDS.sub(" ", wording).split())
    return f"{gait} {style}" if re.search(r"\w{3}", style) else None


def restyle(gait: Motion, styled: Motion, plain: Motion) -> Motion:
    """`gait` with the upper body of `styled`, in step, and its legs' difference from `plain`."""
    phase, own = _phase(gait), rot.to_6d(_facing(gait))
    style, usual = (_at_phase(clip, phase) for clip in (styled, plain))
    # The legs take the posture alone: their swing belongs to the direction and the speed.
    changed = own + (style - usual).mean(axis=0)
    changed[:, _SPINE] = (own + style - usual)[:, _SPINE]
    changed[:, _CARRIED:] = style[:, _CARRIED:]
    local = rot.from_6d(changed)
    local[:, 0] = rot.yaw(gaussian(gait.heading, 4)) @ local[:, 0]
    result = Motion(gait.root, local)
    sunk = gait.joints[:, FEET, 1].min(axis=1) - result.joints[:, FEET, 1].min(axis=1)
    return Motion(gait.root + np.outer(gaussian(sunk, 1), (0, 1, 0)), local)


def _facing(clip: Motion) -> Array:
    """The joints' own rotations, with the heading taken out of the pelvis's."""
    local = clip.rotations.copy()
    local[:, 0] = rot.yaw(-gaussian(clip.heading, 4)) @ local[:, 0]
    return local


def _phase(clip: Motion) -> Array:
    """The angle through the stride, by which foot is the higher. It holds in any direction."""
    left, right = clip.joints[:, FEET[::2], 1].T
    lift = gaussian(left - right - (left - right).mean(), 1.5)
    rate = np.gradient(lift)
    return np.asarray(np.arctan2(lift * rate.std(), rate * lift.std()))


def _at_phase(clip: Motion, phase: Array) -> Array:
    """The clip's mean pose, in 6D, at each of those phases."""
    shares = np.exp(_SHARPNESS * np.cos(phase[:, None] - _phase(clip)))
    shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(np.tensordot(shares, rot.to_6d(_facing(clip)), axes=1))
