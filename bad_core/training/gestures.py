"""Model-labelled gestures: timed poses from the catalogue, varied and laid over a capture.

A gesture lists poses: `start`, then `repeat` (one of `times` times), then `finish`, and returns
to the capture. With `lasts` it keeps repeating, or holds its last pose, to the end. A pose keeps
what it does not set from the one before:

- `take`, `hold` (not kept): seconds to reach it and to stay. `through`: it is passed, not reached.
- `head`, `spine`: degrees [forward, turn left, tilt right]. `shrug`: degrees of collar lift.
- `left`, `right` or `both`: the palm is `at` centimetres [out, up, ahead] from the part it is `on`
  (one of `_ANCHORS`; by default the air: from the chest, on level axes). `palm`, `fingers` and
  `elbow` point along sums of the words in `_DIRECTIONS`. With no `fingers` the wrist is straight.
- `pelvis`: centimetres [left, up, ahead] that it shifts over planted feet. `hips`: degrees that it
  turns, as `spine`. These and the feet's fields need a capture that stays on the spot.
- `left_foot`, `right_foot` or `feet`: it steps to `at`, centimetres [out, up, ahead] from the floor
  under the capture. Degrees of `heel` lift it about its ball, and of `turn` point it outwards.

The capture is a standing idle, or the held or cyclic entry that the gesture is `over` ("file.key").
"""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ..motion import ik
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT, PARENTS
from ..motion.spans import smoothstep

Pose: TypeAlias = dict[str, Any]

_SIDES = {"left": 1, "right": -1}
_PAIRS = {"left": "both", "right": "both", "left_foot": "feet", "right_foot": "feet"}
_DIRECTIONS = {
    **dict(zip(("out", "up", "ahead"), np.eye(3), strict=True)),
    **dict(zip(("in", "down", "back"), -np.eye(3), strict=True)),
}
# The joint that carries each part, and the part's centre from there.
_ANCHORS = {
    "head": (JOINT["head"], (0, 0.08, 0.01)),
    "chest": (JOINT["spine3"], (0, 0, 0)),
    "belly": (JOINT["spine1"], (0, 0, 0)),
    "pelvis": (JOINT["pelvis"], (0, 0, 0)),
    "left_knee": (JOINT["left_knee"], (0, 0, 0)),
    "right_knee": (JOINT["right_knee"], (0, 0, 0)),
    "air": (JOINT["spine3"], (0, 0, 0)),
}
_SPINE = [JOINT[name] for name in ("spine1", "spine2", "spine3")]
_PALM_METRES = 0.08
_BALL = (0, 0.02, 0.11)  # of a flat foot, from the floor under the pelvis
_BASE_FRAMES = 200
_REST_FRAMES = 10
_LASTING_FRAMES = 90
_WRIST_LIMITS = np.radians([100, 30, 70])  # Forearm twist, sideways bend, flexion.


def draw_out(capture: Motion, cyclic: bool, rng: np.random.Generator) -> Motion:
    """A base long enough for any gesture: a held capture to and fro, a cyclic one only forwards."""
    if not cyclic:
        frames = np.pad(np.arange(len(capture)), (0, 2 * _BASE_FRAMES), "reflect")
        return capture[frames[rng.integers(_BASE_FRAMES) :][:_BASE_FRAMES]]
    # The cycle lies between the two pairs of frames that are most alike.
    poses = capture.rotations.reshape(len(capture), -1)
    pairs = np.hstack([poses[:-1], poses[1:]])
    firsts, lasts = np.triu_indices(len(pairs), 12)
    best = (pairs @ pairs.T)[firsts, lasts].argmax()
    cycle = capture[firsts[best] : lasts[best] + 1]
    laps, frames = np.divmod(np.arange(_BASE_FRAMES) + rng.integers(len(cycle)), len(cycle) - 1)
    share, travel = frames / (len(cycle) - 1), cycle.root[-1] - cycle.root[0]
    gap = rot.to_rotation_vector(cycle.rotations[0] @ rot.inverse(cycle.rotations[-1]))
    return replace(
        cycle[frames],
        root=cycle.root[frames] + travel * np.column_stack([laps, -share, laps]),
        rotations=rot.from_rotation_vector(share[:, None, None] * gap) @ cycle.rotations[frames],
    )


def perform(
    gesture: dict[str, Any], base: Motion, rng: np.random.Generator
) -> tuple[Motion, int, int]:
    """The first frames of `base` with the gesture, and the half-open frames that show it."""
    poses = _poses(gesture)
    shares, start, end = _timeline(gesture, poses, rng)
    motion = base[: len(shares)]
    shares = shares[: len(motion)]
    # The head and trunk lead the arms by a frame.
    motion = _with_trunk(motion, poses, np.vstack([shares[1:], shares[-1:]]), rng)
    if any(pose.keys() & {"pelvis", "hips", "left_foot", "right_foot"} for pose in poses):
        motion = _with_legs(motion, base[: len(motion)], poses, shares)

    # Drawn once for both hands, so that hands which meet still do.
    sway = np.sin(np.outer(np.arange(len(motion)), rng.uniform(0.04, 0.14, 3)) + rng.random(3) * 7)
    shift = rng.uniform(-1, 1, 3) * (0, 0.04, 0.025) + sway * (0, 0.008, 0.006)
    size = rng.uniform(0.93, 1.07)
    rotations = motion.rotations.copy()
    for side in _SIDES:
        if any(side in pose for pose in poses):
            hands = [pose.get(side) for pose in poses]
            joints, arm = _arm(motion, base.heading[: len(motion)], side, hands, size, shift, rng)
            rotations[:, joints] = _mixed(motion.rotations[:, joints], arm, hands, shares, side)
    return replace(motion, rotations=rotations), start, min(end, len(motion))


def _poses(gesture: dict[str, Any]) -> list[Pose]:
    """Every pose, filled in from the one before it."""
    poses: list[Pose] = []
    last: Pose = {}
    for given in (pose for part in ("start", "repeat", "finish") for pose in gesture.get(part, [])):
        limbs = {
            limb: last.get(limb, {}) | given.get(pair, {}) | given.get(limb, {})
            for limb, pair in _PAIRS.items()
            if limb in given or pair in given
        }
        last = last | {"hold": 0, "through": False} | given | limbs
        poses.append(last)
    return poses


def _timeline(
    gesture: dict[str, Any], poses: list[Pose], rng: np.random.Generator
) -> tuple[Array, int, int]:
    """(frames, poses) the share of each pose, the rest being the capture's; and when it shows."""
    lasts, first = gesture.get("lasts", False), len(gesture.get("start", []))
    cycle = list(range(first, first + len(gesture.get("repeat", []))))
    times = _LASTING_FRAMES // 8 + 2 if lasts else rng.choice(gesture.get("times", [1]))
    order = [*range(first), *cycle * times, *range(first + len(cycle), len(poses))]
    steps = [(np.eye(len(poses))[index], poses[index]) for index in order]
    if not lasts:
        steps.append((np.zeros(len(poses)), {"take": 1.15 * poses[0]["take"]}))

    rate = 20 * rng.uniform(0.85, 1.2)
    now, shown = _REST_FRAMES, 0
    frames, changes, last = [], [], np.zeros(len(poses))
    for step, (target, pose) in enumerate(steps):
        # Whole frames, so that a clap's contact is seen; four at least, for the tokenizer.
        take = max(4, round(pose["take"] * rate * rng.uniform(0.92, 1.08)))
        hold = round(pose.get("hold", 0) * rate * rng.uniform(0.7, 1.3))
        touches = any(pose.get(side, {}).get("on", "air") != "air" for side in _SIDES)
        overshoot = rng.uniform(0, 0.05) if hold > 3 and not touches else 0
        frames.append((now, take, overshoot))
        changes.append(target - last)
        last = target
        now += round(0.55 * take) if pose.get("through") else take + hold
        if step == max(first - 1, 0):
            shown = now - hold
    count = shown + _LASTING_FRAMES if lasts else now + _REST_FRAMES + 1

    begins, takes, overshoots = np.array(frames).T
    phase = (np.arange(count)[:, None] - begins) / takes
    # People reach top speed early and settle slowly.
    eased = smoothstep(smoothstep(phase) / 3 + np.clip(phase, 0, 1) * 2 / 3) ** 0.9
    eased += overshoots * np.sin(np.pi * np.clip(phase - 0.6, 0, 1)) ** 2 * (phase < 1.6)
    shares = eased @ np.array(changes)
    return (shares, shown, count) if lasts else (shares, _REST_FRAMES, now)


def _with_trunk(base: Motion, poses: list[Pose], shares: Array, rng: np.random.Generator) -> Motion:
    """Turn the hips, bend the spine, lift the collars and aim the head."""

    def angles(values: list[Any]) -> Array:
        varied = rng.uniform(0.88, 1.12) + 0.06 * np.sin(
            np.arange(len(base)) / 7 + rng.random() * 7
        )
        return np.asarray(shares @ np.radians(values) * varied[:, None])

    def turned(turns: Array) -> Array:
        return rot.from_euler(turns[:, [1, 0, 2]], "YXZ")

    local = base.rotations.copy()
    ahead = rot.yaw(base.heading)
    hips = shares @ np.radians([pose.get("hips", (0, 0, 0)) for pose in poses])
    local[:, 0] = ahead @ turned(hips) @ rot.inverse(ahead) @ local[:, 0]
    spine = angles([_sympathy(pose) + pose.get("spine", 0) for pose in poses])
    local[:, _SPINE] = local[:, _SPINE] @ turned(spine / 3)[:, None]
    chest = local[:, 0] @ local[:, _SPINE[0]] @ local[:, _SPINE[1]] @ local[:, _SPINE[2]]
    lift = angles([[pose.get("shrug", 0)] for pose in poses])[:, 0]
    for side, sign in _SIDES.items():
        collar, shoulder = JOINT[f"{side}_collar"], JOINT[f"{side}_shoulder"]
        local[:, collar] = rot.about_axis(2, sign * lift) @ local[:, collar]
        # An idle arm turns with the trunk, but keeps hanging when that leans or shrugs.
        hanging = rot.yaw(spine[:, 1] + hips[:, 1]) @ base.world_rotations[:, shoulder]
        local[:, shoulder] = rot.inverse(chest @ local[:, collar]) @ hanging

    # The capture's own glances are damped, or they would hide the gesture's.
    neck, head = JOINT["neck"], JOINT["head"]
    if base.world_rotations[:, _SPINE[0], 1, 1].mean() < 0.4:  # Lying, the head follows the chest.
        ahead = base.world_rotations[:, _SPINE[-1]]
    glance = rot.to_rotation_vector(rot.inverse(ahead) @ base.world_rotations[:, head])
    glance = glance * (1 - 0.8 * shares.sum(axis=1, keepdims=True))
    aim = turned(angles([pose.get("head", (0, 0, 0)) + rng.normal(0, 1, 3) for pose in poses]))
    wanted = rot.inverse(chest) @ ahead @ aim @ rot.from_rotation_vector(glance)
    change = rot.to_rotation_vector(wanted @ rot.inverse(local[:, neck] @ local[:, head]))
    local[:, neck] = rot.from_rotation_vector(0.45 * change) @ local[:, neck]
    local[:, head] = rot.inverse(local[:, neck]) @ wanted
    return replace(base, rotations=local)


def _with_legs(motion: Motion, base: Motion, poses: list[Pose], shares: Array) -> Motion:
    """Shift the pelvis, and keep each foot where `base` has it or step it to its place."""
    axes, spot = rot.yaw(base.heading.mean()), base.root.mean(axis=0) * (1, 0, 1)
    shift = shares @ np.array([pose.get("pelvis", (0, 0, 0)) for pose in poses]) / 100
    motion = replace(motion, root=motion.root + shift @ axes.T, rotations=motion.rotations.copy())
    for side, sign in _SIDES.items():
        (hip, _, ankle), ball = ik.limb(f"{side}_ankle"), JOINT[f"{side}_foot"]
        feet = [pose.get(f"{side}_foot", {}) for pose in poses]
        heel, turn = (shares @ np.radians([f.get(k, 0) for f in feet]) for k in ("heel", "turn"))
        placed = shares * ["at" in foot for foot in feet]
        places = np.array([foot.get("at", (0, 0, 0)) for foot in feet]) / 100 * (sign, 1, 1)
        step = placed @ (spot + (places + _BALL) @ axes.T)
        step -= placed.sum(axis=1, keepdims=True) * base.joints[:, ball]
        # A foot clears the floor while it travels.
        speed = rot.length(np.gradient(step, axis=0)[:, ::2])
        step[:, 1] = np.maximum(step[:, 1], 0.08 * np.tanh(20 * np.maximum(speed - 0.003, 0)))

        outwards, local = rot.yaw(sign * turn), motion.rotations.copy()
        sole = outwards @ axes @ rot.about_axis(0, heel) @ axes.T @ base.world_rotations[:, ankle]
        local[:, hip] = rot.inverse(local[:, 0]) @ outwards @ base.world_rotations[:, hip]
        toes = np.clip(heel, 0, 1.1) * np.clip(1 - step[:, 1] / 0.2, 0, 1)
        local[:, ball] = rot.about_axis(0, -toes) @ local[:, ball]
        target = base.joints[:, ball] + step - sole @ base.offsets[ball]
        motion = replace(motion, rotations=local)
        motion = ik.reach(motion, f"{side}_ankle", target, end_rotations=sole)
    return motion


def _sympathy(pose: Pose) -> Array:
    """Degrees by which the spine follows one hand that reaches further or higher than the other."""
    left, right = (np.array(pose.get(side, {}).get("at", (0, 0, 0))) for side in _SIDES)
    _, higher, further = right - left
    return np.array([0, 0.16 * further, -0.08 * higher])


def _arm(
    motion: Motion,
    heading: Array,
    side: str,
    hands: list[Pose | None],
    size: float,
    shift: Array,
    rng: np.random.Generator,
) -> tuple[list[int], Array]:
    """An arm's joints from the collar on, and their (poses, frames, 4, 3, 3) local rotations."""
    sign, world, joints = _SIDES[side], motion.world_rotations, motion.joints
    shoulder, elbow, wrist = ik.limb(f"{side}_wrist")
    collar, chest = PARENTS[shoulder], world[:, _SPINE[-1]]
    mirror, stray = np.array([sign, 1, 1]), rng.normal(0, 0.08, 3)

    aims = []
    for hand in filter(None, hands):
        on = hand.get("on", "air")
        joint, centre = _ANCHORS[on]
        axes = rot.yaw(heading) if on == "air" else world[:, joint]
        at = np.array(hand["at"]) / 100
        at = at * size + shift if on == "air" else at + centre + 0.15 * shift
        target = joints[:, joint] + rot.rotate(axes, at * mirror)
        palm, fingers = (_direction(hand.get(key, "")) * mirror for key in ("palm", "fingers"))
        pole = (_direction(hand.get("elbow", "down down out back")) + stray) * mirror
        aims.append([target, axes @ palm, axes @ fingers, chest @ pole])
    target, palm, fingers, pole = np.swapaxes(aims, 0, 1)

    # The collar rises with a high hand and comes forward with a far or crossed one.
    out, up, ahead = np.moveaxis(rot.rotate(rot.inverse(chest), target - joints[:, shoulder]), 2, 0)
    rise = np.clip(0.55 * up + 0.04, 0, 0.35)
    advance = np.clip(0.3 * (ahead - 0.2) - 0.4 * np.minimum(sign * out, 0), -0.15, 0.3)
    carried = (
        rot.yaw(-sign * advance) @ rot.about_axis(2, sign * rise) @ motion.rotations[:, collar]
    )
    root = joints[:, collar] + chest @ carried @ motion.offsets[shoulder]

    bones = rot.length(motion.offsets[[elbow, wrist]])
    pointing = np.where(fingers.any(axis=-1, keepdims=True), fingers, rot.unit(target - root))
    # The hand's direction places the wrist, whose limits in turn change that direction.
    for _ in range(2):
        upper, lower = _bones(target - _PALM_METRES * pointing - root, pole, bones, side)
        bend = _wrist(lower, palm, fingers, sign)
        pointing = sign * (lower @ bend)[..., 0]
    turns = [carried, rot.inverse(chest @ carried) @ upper, rot.inverse(upper) @ lower, bend]
    return [collar, shoulder, elbow, wrist], np.stack(turns, axis=2)


def _direction(words: str) -> Array:
    return rot.unit(sum((_DIRECTIONS[word] for word in words.split()), np.zeros(3)))


def _bones(reach: Array, pole: Array, lengths: Array, side: str) -> tuple[Array, Array]:
    """World rotations of upper arm and forearm, with the elbow towards `pole` and never locked."""
    along = rot.unit(reach)
    straight = rot.from_6d(np.concatenate([_SIDES[side] * along, np.cross(along, pole)], axis=-1))
    straight = straight * (1, _SIDES[side], _SIDES[side])
    target = along * np.clip(rot.length(reach) / lengths.sum(), 0.27, 0.99)[..., None]
    hinge = straight @ ik.HINGES[f"{side}_wrist"]
    upper, lower = ik.two_bone(0 * along, along * lengths[0] / lengths.sum(), along, target, hinge)
    return upper @ straight, lower @ straight


def _wrist(forearm: Array, palm: Array, fingers: Array, sign: int) -> Array:
    """The wrist's local rotation that comes nearest to these directions within its limits."""
    along = np.where(fingers.any(axis=-1, keepdims=True), sign * fingers, forearm[..., 0])
    hand = rot.from_6d(np.concatenate([along, -palm], axis=-1))
    angles = rot.to_euler(rot.inverse(forearm) @ hand, "XYZ")
    return rot.from_euler(np.clip(angles, -_WRIST_LIMITS, _WRIST_LIMITS), "XYZ")


def _mixed(own: Array, arm: Array, hands: list[Pose | None], shares: Array, side: str) -> Array:
    """The capture's arm mixed with the poses joint by joint, which moves the hand in arcs."""
    sign = _SIDES[side]
    shares = shares[:, [hand is not None for hand in hands]]
    # Turns are mixed about the middle of the shoulder's range, from which none is half a turn.
    middle = np.tile(np.eye(3), (4, 1, 1))
    middle[1] = rot.about_axis(0, -1.1) @ rot.about_axis(2, -sign * 1.0)
    turns = rot.to_rotation_vector(rot.inverse(middle) @ np.concatenate([own[None], arm]))
    weights = np.repeat(shares[..., None], 4, axis=2)
    weights[1:, :, 3] = (shares[1:] + shares[:-1]) / 2  # The hand trails the arm.
    mixed = turns[0] + np.einsum("fpj,pfjx->fjx", weights, turns[1:] - turns[0])
    # An arm on its way up or down is carried bent.
    present = np.clip(shares.sum(axis=1), 0, 1)
    slack = np.maximum(1.6 - rot.length(mixed[:, 2]), 0) * rot.length(mixed[:, 1] - turns[0, :, 1])
    mixed[:, 2, 1] -= sign * 2 * present * (1 - present) * np.minimum(slack, 1.4)
    return np.asarray(middle @ rot.from_rotation_vector(mixed))
