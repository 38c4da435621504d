"""The polish that every generated clip gets."""

import numpy as np

from . import ik
from . import rotations as rot
from .clip import Motion
from .contacts import foot_contacts
from .lying import lay_on_floor
from .planting import plant_feet
from .rotations import Array
from .skeleton import FEET, JOINT, JOINT_NAMES, TIPS
from .smoothing import gaussian
from .spans import envelope, soft_clamp

_JITTER_SECONDS = 0.035
_STRAIGHTEN = 0.25  # tokens blur a straight knee, and it can only err toward bent
_DRIFT_SECONDS = 0.25
_DRIFT_SPEED = 0.05  # metres a second; much faster than this is travel

# Metres, for our own figure. Flesh gives, so these are a little slimmer than the mannequin.
_THICKNESS = {"pelvis": 0.07, "spine": 0.07, "head": 0.05, "hip": 0.05, "knee": 0.035}
_LEAST_THICKNESS = 0.025
_FINGER_THICKNESS = 0.015
# Upright ellipsoids: the joint that carries each, its centre from there, and its radii.
_TRUNK = {
    "pelvis": ((0, 0, -0.01), (0.15, 0.17, 0.11)),
    "spine1": ((0, 0.05, 0), (0.125, 0.22, 0.1)),
    "spine3": ((0, 0.01, 0), (0.15, 0.18, 0.12)),
    "head": ((0, 0.08, 0.01), (0.085, 0.12, 0.1)),
}
_EASE_SECONDS = 0.2

_WRISTS = ("left_wrist", "right_wrist")
_RESTING = [
    index for index, name in enumerate(JOINT_NAMES) if not name.endswith(("ankle", "foot", "wrist"))
]
_RESTING_THICKNESS = np.array(
    [
        next(
            (size for part, size in _THICKNESS.items() if part in JOINT_NAMES[i]), _LEAST_THICKNESS
        )
        for i in _RESTING
    ]
)
_CARRIERS = [JOINT[name] for name in _TRUNK]
_CENTRES, _RADII = np.array(list(_TRUNK.values())).swapaxes(0, 1)


def clean(motion: Motion) -> Motion:
    """The clip with no buzz, planted feet, nothing under the floor and no hand in the body."""
    motion = _raise_body(lay_on_floor(_remove_jitter(motion)))
    contacts = foot_contacts(motion)
    motion = plant_feet(_remove_drift(motion, contacts), contacts, straighten=_STRAIGHTEN)
    motion = _push_hands_out(motion)
    # Both of those may have lowered a knee or an elbow.
    return _raise_hands(_raise_body(motion))


def _remove_drift(motion: Motion, contacts: Array) -> Motion:
    """Stop a figure from creeping over the floor while it stands on both feet."""
    if len(motion) < 2:
        return motion
    held = contacts[1:] & contacts[:-1]
    standing = held.reshape(-1, 2, 2).any(axis=2).all(axis=1)
    steps = np.diff(motion.joints[:, FEET], axis=0) * (1, 0, 1)
    shares = held * standing[:, None] / np.maximum(held.sum(axis=1, keepdims=True), 1)
    creep = gaussian((steps * shares[..., None]).sum(axis=1), _DRIFT_SECONDS * motion.fps)
    creep = soft_clamp(creep, _DRIFT_SPEED * motion.leg_scale / motion.fps)
    root = motion.root.copy()
    root[1:] -= np.cumsum(creep, axis=0)
    return motion.with_root(root)


def _remove_jitter(motion: Motion) -> Motion:
    """Take out what shakes faster than a body moves, and leave strikes and landings sharp."""
    if len(motion) < 3:
        return motion
    values = np.hstack([motion.root, rot.to_6d(motion.world_rotations).reshape(len(motion), -1)])
    sigma = _JITTER_SECONDS * motion.fps
    margin = int(8 * sigma) + 1
    # Mirrored through the end points, the clip keeps its first and last pose and speed.
    padded = np.pad(values, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    # Filtering twice leaves only the fastest part of what one blur would remove.
    jitter = padded - gaussian(padded, sigma)
    jitter -= gaussian(jitter, sigma)
    values -= jitter[margin:-margin]
    world = rot.from_6d(values[:, 3:].reshape(len(motion), -1, 6))
    return Motion.from_world(values[:, :3], world, motion.fps, motion.offsets, motion.hands)


def _raise_body(motion: Motion) -> Motion:
    """Raise the whole figure where its trunk, head, knees or elbows are in the floor."""
    scale, head = motion.leg_scale, JOINT["head"]
    depths = _RESTING_THICKNESS * scale - motion.joints[:, _RESTING, 1]
    crown = motion.joints[:, head, 1] + motion.world_rotations[:, head, 1] @ TIPS["head"] * scale
    depth = np.maximum(depths.max(axis=1), -crown)
    if depth.max() <= 0:
        return motion
    lift = envelope(np.maximum(depth, 0), _EASE_SECONDS * motion.fps)
    return motion.with_root(motion.root + np.outer(lift, (0, 1, 0)))


def _raise_hands(motion: Motion) -> Motion:
    """Raise wrists out of the floor, and bend them so that the hands lie on it."""
    scale = motion.leg_scale
    for name in _WRISTS:
        wrist, hand = motion.joints[:, JOINT[name]], motion.world_rotations[:, JOINT[name]]
        fingers = hand @ TIPS[name] * scale
        depth = _LEAST_THICKNESS * scale - wrist[:, 1]
        if depth.max() <= 0 and (wrist + fingers)[:, 1].min() >= _FINGER_THICKNESS * scale:
            continue
        lift = envelope(np.maximum(depth, 0), _EASE_SECONDS * motion.fps)
        wrist = wrist + np.outer(lift, (0, 1, 0))
        length = np.linalg.norm(TIPS[name]) * scale
        lowest = np.arcsin(np.clip((_FINGER_THICKNESS * scale - wrist[:, 1]) / length, -1, 1))
        pitch = np.arcsin(np.clip(fingers[:, 1] / length, -1, 1))
        bend = envelope(np.maximum(lowest - pitch, 0), 0.1 * motion.fps)
        # Fingers that point straight down give way towards the back of the hand.
        towards = rot.unit((fingers / length + hand[:, :, 1] * bend[:, None]) * (1, 0, 1))
        raised = np.minimum(pitch + bend, np.pi / 2)[:, None]
        turned = rot.between(fingers, towards * np.cos(raised) + np.sin(raised) * (0, 1, 0)) @ hand
        motion = ik.reach(motion, name, wrist, end_rotations=turned)
    return motion


def _push_hands_out(motion: Motion) -> Motion:
    """Ease each arm outwards where its forearm or hand is inside the trunk or the head."""
    for name in _WRISTS:
        # Pushed out of one part, a hand may touch the next.
        for _ in range(2):
            push = trunk_overlap(motion, name)
            depth = np.linalg.norm(push, axis=-1)
            if depth.max() < 0.005:
                break
            # A hand that passes right through is pushed both ways; the smoothed push lets it by.
            radius = _EASE_SECONDS * motion.fps
            spread = gaussian(np.column_stack([push, depth]), radius / 2)
            direction = spread[:, :3] / np.maximum(spread[:, 3:], 1e-12)
            shift = direction * envelope(depth, radius)[:, None]
            motion = ik.reach(motion, name, motion.joints[:, JOINT[name]] + shift)
    return motion


def trunk_overlap(motion: Motion, wrist: str) -> Array:
    """(frames, 3) the move that frees the deepest point of this forearm and hand; often zero."""
    scale, (_, elbow, end) = motion.leg_scale, ik.limb(wrist)
    joints, world = motion.joints, motion.world_rotations
    hand = world[:, end] @ TIPS[wrist] * scale
    forearm = (joints[:, elbow] + 2 * joints[:, end]) / 3
    points = np.stack([forearm, *(joints[:, end] + share * hand for share in (0, 0.4, 0.8))], 1)

    carriers = world[:, _CARRIERS]
    local = (points[:, None] - joints[:, _CARRIERS, None]) @ carriers - _CENTRES[:, None] * scale
    squares = (local / (_RADII[:, None] * scale)) ** 2
    # Out sideways, at the point's own height: up or down leads only into the next part.
    room = np.maximum(1 - squares[..., 1], 0) / np.maximum(squares[..., 0] + squares[..., 2], 1e-9)
    pushes = local * (1, 0, 1) * np.maximum(np.sqrt(room) - 1, 0)[..., None]
    pushes = (pushes @ rot.inverse(carriers)).reshape(len(motion), -1, 3)
    return np.asarray(pushes[np.arange(len(motion)), (pushes**2).sum(axis=-1).argmax(axis=1)])
