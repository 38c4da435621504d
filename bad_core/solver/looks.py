"""Looks, laid over a finished body with its pins held through them. No torch."""

import numpy as np

from ..constraints import KeyPose, LookAt, Pin
from ..motion.blending import overwrite
from ..motion.clip import Motion
from ..motion.looking import look_at
from ..motion.pins import Pins, hold_pins
from ..motion.rotations import Array
from ..request import Request, chosen_joints


def add_looks(request: Request, motion: Motion) -> Motion:
    """The request's whole result, looking where it is asked to."""
    looks = request.constraints_of(LookAt)
    if not looks:
        return motion
    first = max(request.start - 1, 0)
    near = motion[first : request.end + 1]
    frames = first + np.arange(len(near))
    targets = np.full((len(near), 3), np.nan)
    for look in looks:
        targets[look.start - first : look.end - first] = look.positions
    keys = [key.frame for key in request.constraints_of(KeyPose)]
    fixed = (frames < request.start) | (frames >= request.end) | np.isin(frames, keys)
    fixed[[0, -1]] |= request.loop
    near = look_at(near, targets, request.chosen, fixed)

    hands: dict[str, Array] = {}
    for pin in (pin for pin in request.constraints_of(Pin) if pin.joint.endswith("wrist")):
        held = hands.setdefault(pin.joint, np.full((len(near), 3), np.nan))
        held[pin.start - first : pin.end - first] = pin.positions
    if hands:
        free = request.chosen & chosen_joints("upper_body")
        near = hold_pins(near, Pins(hands, near.fps, free, fixed, fixed))
        # A reach may have turned the chest, and the head with it.
        near = look_at(near, targets, request.chosen & chosen_joints("head_and_neck"), fixed)
    return overwrite(motion, request.start, near[request.start - first : request.end - first])
