"""Stretches of a clip in which something measured from the pose holds, with words for each.

Only left-sided and symmetric things are looked for: the mirror image gives the right side.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.legs import Legs
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..motion.spans import drop_short_runs, runs
from .measures import Measures, rate

_SHORTEST = 12
_LONGEST_LAPSE = 2
_PALM = 0.07  # metres from the wrist
_CHEST, _HEAD = JOINT["spine3"], JOINT["head"]


@dataclass(frozen=True)
class Description:
    key: str
    start: int
    end: int
    """One past the last frame."""
    patterns: tuple[str, ...]


def describe_poses(motion: Motion) -> list[Description]:
    """What holds for 12 frames or more, in a clip at 20 fps on the standard skeleton."""
    if len(motion) < _SHORTEST:
        return []
    body = Measures.of(motion)
    found = _hands(motion, body) | _head(motion, body) | _trunk(motion, body) | _legs(motion, body)
    holding = np.column_stack(list(found.values()))
    holding = ~drop_short_runs(~holding, _LONGEST_LAPSE + 1)
    return [
        Description(key, start, end, wordings()[key])
        for key, frames in zip(found, holding.T, strict=True)
        for start, end in runs(frames, _SHORTEST)
    ]


@cache
def wordings() -> dict[str, tuple[str, ...]]:
    """The patterns of every key."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {key: tuple(patterns) for key, patterns in table.items()}


def _seen_from(motion: Motion, joint: int, points: Array) -> Array:
    """Points in a joint's own frame: x to its left, y up and z ahead."""
    return rot.rotate(
        rot.inverse(motion.world_rotations[:, joint]), points - motion.joints[:, joint]
    )


def _within(points: Array, *ranges: tuple[float, float]) -> Array:
    low, high = np.transpose(ranges)
    return np.asarray(((points > low) & (points < high)).all(axis=1))


def _palm(motion: Motion, side: str) -> Array:
    wrist = JOINT[f"{side}_wrist"]
    along = motion.world_rotations[:, wrist, :, 0] * (1 if side == "left" else -1)
    return np.asarray(motion.joints[:, wrist] + _PALM * along)


def _hand(motion: Motion, body: Measures) -> dict[str, Array]:
    """Where the left hand is."""
    joints, palm = motion.joints, _palm(motion, "left")
    head, chest, pelvis = (_seen_from(motion, joint, palm) for joint in (_HEAD, _CHEST, 0))
    arm = body.hand("left")
    extension = rot.length(arm)
    elbow = _seen_from(motion, 0, joints[:, JOINT["left_elbow"]])
    # A hand that only swings past a part of the body is not on it.
    resting = rot.length(rate(chest)) < 0.5
    erect = body.lean < 0.7
    at_head = rot.length(head - (0, 0.08, 0.02)) < 0.19
    at_face = _within(head, (-0.09, 0.1), (-0.09, 0.13), (0.07, 0.21))
    above = (palm[:, 1] > joints[:, _HEAD, 1] + 0.24) & ~at_head & erect
    level = (abs(arm[:, 1]) < 0.2) & (extension > 0.42) & erect
    on_knee = rot.length(palm - joints[:, JOINT["left_knee"]] - (0, 0.04, 0)) < 0.14
    return {
        "on_head": at_head & ~at_face & (head[:, 1] > 0.08),
        "on_face": at_face,
        "on_chest": resting & ~at_face & _within(chest, (-0.11, 0.12), (-0.07, 0.12), (0.04, 0.2)),
        "on_belly": resting & _within(pelvis, (-0.1, 0.11), (0.03, 0.22), (0.05, 0.2)),
        "on_hip": resting
        & _within(pelvis, (0.11, 0.24), (-0.04, 0.16), (-0.1, 0.12))
        & (elbow[:, 0] > pelvis[:, 0] + 0.09)
        & (extension < 0.44),
        "on_knee": resting & on_knee & (palm[:, 1] > 0.2),
        "on_shoulder": (rot.length(palm - joints[:, JOINT["right_shoulder"]]) < 0.15) & resting,
        "behind_back": resting
        & erect
        & _within(pelvis, (-0.15, 0.14), (-0.18, 0.35), (-0.3, -0.09)),
        "above_head": above,
        "in_front": level & (arm[:, 2] > 0.82 * extension),
        "to_side": level & (arm[:, 0] > 0.82 * extension),
        "on_floor": (palm[:, 1] < 0.1) & (joints[:, JOINT["left_shoulder"], 1] > 0.3),
        "across": resting
        & _within(chest, (-0.3, -0.04), (-0.22, 0.08), (0.02, 0.26))
        & (abs(palm[:, 1] - joints[:, JOINT["left_elbow"], 1]) < 0.17),
    }


def _hands(motion: Motion, body: Measures) -> dict[str, Array]:
    mirror = motion.mirrored()
    left, right = _hand(motion, body), _hand(mirror, Measures.of(mirror))
    crossed = left.pop("across") & right.pop("across")
    found = {"arms_crossed": crossed}
    # One hand is not named where the other does nearly the same.
    alike = rot.length(body["left_wrist"] - body["right_wrist"] * (-1, 1, 1)) < 0.2
    for place in left:
        found[f"hand_{place}"] = left[place] & ~right[place] & ~crossed & ~alike
        if place != "on_shoulder":
            found[f"hands_{place}"] = left[place] & right[place] & ~crossed
    palms = [_palm(motion, side) for side in ("left", "right")]
    in_front = _seen_from(motion, 0, palms[0])[:, 2] > 0.05
    found["hands_together"] = (rot.length(palms[0] - palms[1]) < 0.11) & in_front & ~crossed
    return found


def _head(motion: Motion, body: Measures) -> dict[str, Array]:
    world = motion.world_rotations
    on_chest = rot.inverse(world[:, _CHEST]) @ world[:, _HEAD]
    gaze, erect = on_chest[:, :, 2], body.lean < 0.6
    # Against both the chest and the horizon, so that a head held level over a lean is not named.
    rise, tilt = world[:, _HEAD, 1, 2], -world[:, _HEAD, 1, 0]
    return {
        "head_turned": erect & (np.arctan2(gaze[:, 0], gaze[:, 2]) > 0.7),
        "head_tilted": erect & (tilt > 0.28) & (-on_chest[:, 1, 0] > 0.2),
        "head_bowed": erect & (rise < -0.55) & (gaze[:, 1] < -0.35),
        "head_raised": erect & (rise > 0.38) & (gaze[:, 1] > 0.2),
    }


def _trunk(motion: Motion, body: Measures) -> dict[str, Array]:
    left, up, ahead = rot.unit(body["neck"] - body["pelvis"]).T
    shoulders = _seen_from(motion, 0, motion.joints[:, JOINT["left_shoulder"]])
    shoulders -= _seen_from(motion, 0, motion.joints[:, JOINT["right_shoulder"]])
    on_feet = (body.height > 0.7) & (body.clearance.min(axis=1) < 0.06)
    return {
        "leaning_forward": on_feet & (ahead > 0.4) & (up > 0.6),
        "bent_over": on_feet & (ahead > 0.5) & (up <= 0.6),
        "leaning_back": on_feet & (ahead < -0.28),
        "leaning_sideways": on_feet & (left > 0.26) & (abs(ahead) < 0.4),
        "trunk_twisted": (up > 0.8) & (np.arctan2(-shoulders[:, 2], shoulders[:, 0]) > 0.5),
    }


def _legs(motion: Motion, body: Measures) -> dict[str, Array]:
    apart = body["left_ankle"] - body["right_ankle"]
    thigh, leg = (body[f"left_{end}"] - body["left_hip"] for end in ("knee", "ankle"))
    straight = rot.length(leg) > 0.68
    tall, still = (body.height > 0.7) & (body.lean < 1.2), body.speed < 0.25
    on_both = tall & still & (body.clearance.max(axis=1) < 0.05)
    on_right = tall & (body.clearance[:, 1] < 0.06) & (body.clearance[:, 0] > 0.14)
    heels = np.column_stack(
        [body[f"{side}_ankle"][:, 1] - body[f"{side}_foot"][:, 1] for side in ("left", "right")]
    )
    on_floor = (body.clearance.max(axis=1) < 0.08) & (abs(apart[:, 2]) < 0.4)
    knees = np.column_stack([body[f"{side}_knee"][:, 1] for side in ("left", "right")])
    bent = Legs.of(motion).bend.min(axis=1) > 0.8
    over_feet = np.maximum(body["left_ankle"][:, 2], body["right_ankle"][:, 2]) < 0.2
    kneeling = (body.height > 0.3) & (body.lean < 0.8)
    return {
        "feet_apart": on_both & (apart[:, 0] > 0.55) & (abs(apart[:, 2]) < 0.25),
        "feet_together": on_both & body.upright & (rot.length(apart) < 0.13),
        "foot_forward": on_both & (apart[:, 2] > 0.42) & (abs(apart[:, 0]) < 0.35),
        "legs_crossed": on_both & body.upright & (apart[:, 0] < -0.04) & (abs(apart[:, 2]) < 0.22),
        "on_one_leg": on_right & still,
        "knee_lifted": on_right & ~straight & (thigh[:, 1] > -0.22) & (thigh[:, 2] > 0.25),
        "leg_forward": on_right & straight & (leg[:, 2] > 0.42),
        "leg_sideways": on_right & straight & (leg[:, 0] > 0.42),
        "leg_back": on_right & straight & (leg[:, 2] < -0.42),
        "on_tiptoe": on_floor
        & (body.height > 0.96)
        & (body.speed < 1.2)
        & (heels.min(axis=1) > 0.1),
        "knees_bent": on_both & (body.lean < 0.7) & bent & over_feet,
        "on_one_knee": kneeling & (knees[:, 0] < 0.13) & (knees[:, 1] > 0.3),
    }
