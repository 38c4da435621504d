"""A motion as one figure performs it on the scene's frames: placed, planted, pinned and joined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bad_core.constraints import Pin
from bad_core.motion import rotations as rot
from bad_core.motion.clip import Motion, heading_of
from bad_core.motion.contacts import foot_contacts
from bad_core.motion.planting import plant_feet
from bad_core.motion.rotations import Array
from bad_core.motion.travel import find_root_motion, find_travel
from bad_core.retarget import fitting, transforms
from bad_core.retarget.figure import Figure
from bad_core.retarget.posing import Poses, blend_into_kept, joints_of, pose
from bad_core.terrain.mesh import Ground
from bad_core.terrain.stepping import replant

from .placement import SQUARE_ON, Placement
from .timing import Timing

_PIN_TOLERANCE = 0.02


def pose_figure(
    figure: Figure,
    motion: Motion,
    timing: Timing,
    placement: Placement,
    *,
    place: bool,
    plant: bool,
    kept: Poses | None,
    pins: Sequence[Pin],
    ground: Ground | None = None,
) -> tuple[Poses, Array, list[str]]:
    """The poses, the (frames, 4, 4) travel and heading for whatever carries them, and warnings.

    With `place`, the motion is first moved to start over the origin, facing +Z.
    """
    source = _resample(motion, timing)
    own = fitting.fit_to_figure(figure, source, keep_path=not place)
    if not timing.loop:
        opens = timing.positions[0] == 0 and not timing.edges
        own = _align_start(figure, own, placement.square, place, opens)
    elif place:  # A cycle travels on its own bearing, however its first pose is turned.
        own = own.moved(0, -own.root[0] * (1, 0, 1))
    if plant and ground is not None:
        own = replant(own, source, ground, figure.foot_heights, timing.kept)
    elif plant:
        contacts = foot_contacts(source)
        if timing.loop:
            contacts[0] = contacts[-1] = contacts[0] | contacts[-1]
        own = plant_feet(
            own,
            contacts,
            heights=figure.foot_heights,
            weight=1.0 - timing.kept,
            loop=timing.loop,
        )
    holds = [_sample_pin(pin, timing) for pin in pins]
    own = fitting.solve_pins(figure, own, holds)
    warnings = [
        f"This character's limbs are too short to reach {pin}."
        for pin, hold in zip(pins, holds, strict=True)
        if np.linalg.norm(fitting.measure_misses(figure, own, hold), axis=-1).max() > _PIN_TOLERANCE
    ]

    poses = pose(figure, own)
    if kept is not None:
        poses = blend_into_kept(figure, poses, kept, timing.kept, timing.fade)
    joints = joints_of(figure, poses)
    heading = heading_of(joints)
    heading -= heading[0] * (timing.loop or abs(heading[0]) < SQUARE_ON)
    path, heading = find_root_motion(joints[:, 0], heading, timing.fps, timing.loop)
    return poses, transforms.compose(rot.yaw(heading), path), warnings


def keep_in_place(figure: Figure, poses: Poses, timing: Timing) -> Poses:
    travel = find_travel(joints_of(figure, poses)[:, 0], timing.fps, timing.loop)
    return replace(poses, points=poses.points - (travel - travel[0])[:, None])


def _resample(motion: Motion, timing: Timing) -> Motion:
    if not timing.loop or len(motion) < 3:
        return motion.sampled(timing.positions, timing.fps)
    # A frame from over the seam at each end lets the curves cross it at one speed.
    padded = motion[np.r_[-2, : len(motion), 1]]
    root = padded.root.copy()
    root[[0, -1]] += np.outer((-1, 1), motion.root[-1] - motion.root[0])
    return replace(padded, root=root).sampled(timing.positions + 1, timing.fps)


def _align_start(figure: Figure, motion: Motion, square: bool, place: bool, opens: bool) -> Motion:
    """Make the first pose read as the place that it started from, so that retakes don't drift."""
    heading = float(heading_of(joints_of(figure, pose(figure, motion[:1])))[0])
    near = abs(heading) < SQUARE_ON
    turn = 0.0 if square and near else -heading
    if place:
        return motion.moved(turn, -(rot.yaw(turn) @ motion.root[0]) * (1, 0, 1))
    if opens and near and turn:
        return replace(motion.moved(turn), root=motion.root)
    return motion


def _sample_pin(pin: Pin, timing: Timing) -> fitting.PinTargets:
    at = timing.positions - pin.start
    half_frame = (at[-1] - at[0]) / max(len(at) - 1, 1) / 2 + 1e-6
    held = (at >= -half_frame) & (at <= pin.end - pin.start - 1 + half_frame)
    steps = np.arange(len(pin.positions))
    targets = np.stack([np.interp(at, steps, axis) for axis in pin.positions.T], axis=-1)
    return fitting.PinTargets(pin.joint, held, targets)
