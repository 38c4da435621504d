"""Leading an action out of a standing pose and back into it, with steps where the feet differ."""

from dataclasses import replace

import numpy as np

from . import rotations as rot
from .clip import Motion
from .contacts import foot_contacts
from .ground import bearing, wrap_angle
from .legs import fit_legs, solve_legs
from .rotations import Array
from .skeleton import FEET
from .smoothing import gaussian
from .spans import fill_gaps, runs, smoothstep

# For our own figure, in metres, seconds and radians.
_WORTH_A_STEP = 0.17
_STEP_HEIGHT = 0.07
_STEP_SECONDS = 0.22
_HAND_SPEED = 1.6
_JOIN_SECONDS = 0.15, 0.7
_OVERLAP = 0.12
_ANKLES = FEET[::2]


def join_poses(action: Motion, first: Motion | None, last: Motion | None) -> Motion:
    """`action` after the pose `first` and before the pose `last`, each where it stands."""
    action = _borrow_stance(action, first, last)
    if first is not None:
        action = _lead_in(action, first)
    return action if last is None else _lead_in(action[::-1], last)[::-1]


def _borrow_stance(action: Motion, first: Motion | None, last: Motion | None) -> Motion:
    """A foot that starts or ends near its place in the pose stands there, and saves a step."""
    contacts = foot_contacts(action)
    down = contacts[:, ::2] | contacts[:, 1::2]
    ankles, feet = action.joints[:, _ANKLES], action.world_rotations[:, _ANKLES]
    moves = np.zeros((len(action), 2, 3))  # x, z and a turn
    for side, ankle in enumerate(_ANKLES):
        stands, known = runs(down[:, side]), down[:, side].copy()
        for end, pose in ((-1, last), (0, first)):
            if pose is None or not down[end, side]:
                continue
            way = (pose.joints[0, ankle] - ankles[end, side])[::2]
            toes = pose.world_rotations[0, ankle, ::2, 2], feet[end, side, ::2, 2]
            turn = wrap_angle(bearing(toes[0]) - bearing(toes[1]))
            if rot.length(way) < _WORTH_A_STEP * action.leg_scale and abs(turn) < 0.7:
                moves[slice(*stands[end]), side] = *way, turn
        moves[:, side] = fill_gaps(moves[:, side], known, np.inf)
    ankles = ankles + np.insert(moves[..., :2], 1, 0, axis=-1)
    return _stand(action, ankles, rot.yaw(moves[..., 2]) @ feet, down, np.ones(len(action)))


def _lead_in(action: Motion, pose: Motion) -> Motion:
    fps, scale = action.fps, action.leg_scale
    gaps = rot.length(action.joints[0] - pose.joints[0]) / scale
    stepping = gaps[_ANKLES] > 0.03
    seconds = max(gaps.max() / _HAND_SPEED, _STEP_SECONDS * stepping.sum())
    added = max(round(np.clip(seconds, *_JOIN_SECONDS) * fps), 1)
    span = added + min(round(_OVERLAP * fps), len(action) - 1)
    # The action's own clock starts gently, so that it has no jolt where it takes over.
    clock = np.maximum(np.arange(-added, len(action)), 0.0)
    clock[:-1] = np.minimum(gaussian(clock, 0.06 * fps), np.maximum(clock, 0.06 * fps))[:-1]
    clock[span:] = np.arange(span - added, len(action))
    clip = action.sampled(clock, fps)
    time = np.arange(len(clip)) / span
    share = smoothstep(time)
    body = replace(
        clip,
        root=pose.root + share[:, None] * (clip.root - pose.root),
        rotations=rot.slerp(pose.rotations, clip.rotations, share[:, None]),
    )

    # The foot with further to go steps first, and the other waits for it.
    windows = np.array([[0.0, 1.0], [0.0, 1.0]])
    if stepping.all():
        windows[np.argsort(-gaps[_ANKLES])] = (0, 0.55), (0.45, 1)
    steps = ((time[:, None] - windows[:, 0]) / np.diff(windows)[:, 0]).clip(0, 1)
    along = smoothstep(1.4 * steps - 0.2)
    start = pose.joints[:, _ANKLES]
    ankles = start + along[..., None] * (clip.joints[:, _ANKLES] - start)
    height = stepping * np.minimum(0.03 + 0.1 * gaps[_ANKLES], _STEP_HEIGHT) * scale
    ankles[..., 1] += height * np.sin(np.pi * steps)
    feet = rot.slerp(pose.world_rotations[:, _ANKLES], clip.world_rotations[:, _ANKLES], along)
    down = ~stepping | (steps % 1 == 0)
    inside = smoothstep(4 * np.minimum(time, 1 - time))
    body = _stand(body, ankles, feet, down, inside)
    root, rotations = body.root.copy(), body.rotations.copy()
    root[span:], rotations[span:] = clip.root[span:], clip.rotations[span:]
    root[0], rotations[0] = pose.root[0], pose.rotations[0]
    return replace(body, root=root, rotations=rotations)


def _stand(body: Motion, ankles: Array, feet: Array, down: Array, ease: Array) -> Motion:
    rise, ankles, feet = fit_legs(body, ankles, feet, down, ease)
    rotations = solve_legs(body, rise, ankles, feet)
    return replace(body, root=body.root + np.outer(rise, (0, 1, 0)), rotations=rotations)
