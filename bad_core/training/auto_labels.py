"""Finding stretches of a clip where one plain thing happens, from its measurements alone.

Only left-handed events are looked for: the right-handed ones are those of the mirror image.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array, length
from ..motion.smoothing import gaussian
from ..motion.spans import runs
from .measures import Measures, rate

_CONTEXT = 50  # frames of uneventful motion kept on each side of an event


@dataclass(frozen=True)
class Event:
    """It happens from `start` to `end`, and nothing else of note from `before` to `after`."""

    name: str
    start: int
    end: int
    before: int
    after: int


def _mostly(mask: Array, sigma: float = 3) -> Array:
    return np.asarray(gaussian(mask.astype(float), sigma) > 0.5)


def _lasting(name: str, mask: Array, shortest: int) -> Iterator[Event]:
    for start, end in runs(mask, shortest):
        yield Event(name, start, end, start, end)


def _once(name: str, start: int, end: int, calm: Array, ending: Array | None = None) -> Event:
    """An event with as much of the calm round it as there is; `ending` is the calm after it."""
    start, end = max(start, 0), min(end, len(calm))
    lead = np.append(calm[:start][::-1][:_CONTEXT], False).argmin()
    tail = np.append((calm if ending is None else ending)[end:][:_CONTEXT], False).argmin()
    return Event(name, start, end, start - int(lead), end + int(tail))


def _running(m: Measures) -> Array:
    flight = gaussian((m.clearance.min(axis=1) > 0.015).astype(float), 6)
    return np.asarray((m.speed > 2.1) | ((m.speed > 1.5) & (flight > 0.15)))


def _stepping(m: Measures) -> Array:
    """Upright and level, on alternating feet."""
    apart = gaussian(length(rate(m["left_ankle"] - m["right_ankle"])), 4)
    level = abs(m.height - gaussian(m.height, 8)) < 0.07
    return np.asarray(_mostly(m.upright & (m.clearance.min(axis=1) < 0.1)) & level & (apart > 0.3))


def _arms_hang(m: Measures) -> Array:
    return _mostly((m.hand("left")[:, 1] < -0.36) & (m.hand("right")[:, 1] < -0.36), 6)


def _travel(m: Measures) -> Iterator[Event]:
    running, stepping = _running(m), _stepping(m)
    straight, ahead = abs(m.turning) < 0.3, abs(m.leftward) < 0.35 * abs(m.forward)
    walking = stepping & ~running & ahead & (m.forward > 0.3)
    hanging = _arms_hang(m)
    for start, end in runs(walking & straight & hanging & (m.lean < 0.2), 30):
        speed = m.forward[start:end].mean()
        name = "walk_slow" if speed < 0.75 else "walk_fast" if speed > 1.4 else "walk"
        yield Event(name, start, end, start, end)
    bounding = running & ahead & (m.forward > 0) & (m.lean < 0.6) & (m.height > 0.75)
    bounding &= m.height < 1.12
    for start, end in runs(bounding & (abs(m.turning) < 0.4), 16):
        speed = m.forward[start:end].mean()
        name = "jog" if speed < 2.7 else "run_fast" if speed > 3.4 else "run"
        yield Event(name, start, end, start, end)
    for start, end in runs(stepping & straight & ahead & (m.forward < -0.25), 20):
        speed = -m.forward[start:end].mean()
        name = "back_slow" if speed < 0.5 else "back_fast" if speed > 1.0 else "back"
        yield Event(name, start, end, start, end)
    sideways = (m.leftward > 0.2) & (abs(m.forward) < 0.5 * m.leftward) & (abs(m.turning) < 0.45)
    yield from _lasting("sidestep", _mostly(sideways & m.upright), 16)
    yield from _lasting("walk_curve", walking & (m.turning > 0.2) & (m.turning < 0.7), 36)
    yield from _lasting("run_curve", bounding & (m.turning > 0.4), 22)
    for start, end in runs(_mostly(walking & (m.turning > 0.3), 5), 40):
        if m.heading[end - 1] - m.heading[start] > 3.5:
            yield Event("walk_circle", start, end, start, end)
    low = _mostly((m.height > 0.45) & (m.height < 0.78) & (m["head"][:, 1] > 0.75))
    yield from _lasting("walk_crouched", low & ahead & (m.forward > 0.25) & ~running, 30)
    for name, moving in (("walk_stop", walking & hanging), ("run_stop", _mostly(bounding))):
        for start, end in runs(moving & straight, 14):
            halt = np.flatnonzero(m.speed[end : end + 25] < 0.12)
            if len(halt):
                halted = end + int(halt[0]) + 3
                yield _once(name, max(start, end - 20), halted, moving & straight, m.standing)


def _turns(m: Measures) -> Iterator[Event]:
    calm, hanging = (abs(m.turning) < 0.4) & _mostly(m.upright), _arms_hang(m)
    for start, end in runs(m.turning >= 0.4, 8):
        angle = np.degrees(m.heading[min(end + 3, len(m) - 1)] - m.heading[max(start - 3, 0)])
        if m.upright[start:end].mean() < 0.9 or m.clearance[start:end].min(axis=1).max() > 0.12:
            continue
        if (
            max(m.hand(side)[start:end, 1].max() for side in ("left", "right")) > -0.1
            and angle < 300
        ):
            continue
        size = "turn" if 60 < angle < 125 else "about" if 150 < angle < 215 else ""
        if m.speed[start:end].mean() < 0.35:
            if size or angle > 300:
                yield _once(size or "spin", start, end, calm & (m.speed < 0.35) & hanging)
        elif size and min(m.forward[max(start - 6, 0)], m.forward[min(end + 6, len(m) - 1)]) > 0.4:
            gait = "run" if _running(m)[start:end].mean() > 0.4 else "walk"
            yield _once(f"{gait}_{size}", start - 6, end + 6, calm & (m.forward > 0.3))


def _jumps(m: Measures) -> Iterator[Event]:
    falling, lowest = rate(rate(m.height, 0.5), 0.5) < -5, m.clearance.min(axis=1)
    calm = (lowest < 0.04) & (m.speed < 0.4) & (abs(m.turning) < 0.6) & (m.lean < 0.8)
    bouncing = np.zeros(len(m), dtype=bool)
    for start, end in runs(lowest > 0.04, 3):
        flight = slice(start, end)
        if start < 4 or end > len(m) - 6 or end - start > 16 or falling[flight].mean() < 0.6:
            continue
        if lowest[flight].max() < 0.09 or m.lean[flight].max() > 0.9:
            continue
        if m.speed[max(start - 12, 0)] > 1.6:
            if end - start >= 7 and lowest[flight].max() > 0.25:
                yield _once("run_leap", start - 12, end + 8, _running(m))
            continue
        side, _, ahead = rot.yaw(-m.heading[start]) @ (m.root[end + 2] - m.root[start - 2])
        turn = m.heading[end + 4] - m.heading[start - 4]
        if abs(turn) > 0.7:
            name = "jump_turn" if turn > 1.3 else ""
        elif np.hypot(side, ahead) < 0.25:
            name = "jump_high" if lowest[flight].max() > 0.3 else "jump"
            bouncing[max(start - 9, 0) : end + 9] = True
        elif abs(ahead) > abs(side):
            name = "jump_forward" if ahead > 0 else "jump_back"
        else:
            name = "jump_side" if side > 0 else ""
        # One of a run of bounces starts and ends in the air. A jump also comes back up to stand.
        nearby = np.concatenate(
            [lowest[max(start - 14, 0) : start - 2], lowest[end + 2 : end + 16]]
        )
        stands = np.flatnonzero(m.height[end + 6 : end + 30] > 0.87)
        if name and start >= 10 and nearby.max() < 0.04 and len(stands):
            yield _once(name, start - 14, end + 10 + int(stands[0]), calm)
    yield from _lasting("bounce", bouncing, 45)
    one_foot = (m.clearance[:, 1] > m.clearance[:, 0] + 0.05) & (m.height > 0.75)
    yield from _lasting("hop_one_foot", one_foot & (gaussian(abs(rate(m.height)), 5) > 0.35), 25)


def _legs(m: Measures) -> Iterator[Event]:
    left, right = m.clearance.T
    swing = length(rate(m["left_ankle"]))
    calm = (m.clearance.max(axis=1) < 0.2) & (m.speed < 0.8) & (m.height > 0.7)
    for start, end in runs((left > 0.3) & (right < 0.12) & (m.height > 0.7), 2):
        peak = start + int(left[start:end].argmax())
        leg = m["left_ankle"][start:end] - m["left_hip"][start:end]
        if swing[start:end].max() > 2.8 and length(leg[:, ::2]).max() > 0.55 and end - start < 22:
            yield _once("kick", peak - 14, peak + 14, calm)
    poised = (left > 0.12) & (right < 0.04) & (m.speed < 0.25) & (m.height > 0.8)
    for start, end in runs(poised, 30):
        yield _once("one_leg", start - 6, min(end, start + 40), m.standing, poised)
    lift = gaussian(abs(rate(left - right)), 6)
    on_the_spot = (m.speed < 0.25) & (abs(m.turning) < 0.4) & m.upright
    yield from _lasting("run_in_place", on_the_spot & (lift > 0.6), 36)


def _arms(m: Measures) -> Iterator[Event]:
    left, right = m.hand("left"), m.hand("right")
    steady = m.upright & (m.speed < 0.5) & (abs(m.turning) < 0.7)
    rested = steady & (left[:, 1] < -0.2) & (right[:, 1] < -0.2)
    speed = length(rate(left))
    level = (abs(left[:, 1]) < 0.2) & (abs(right[:, 1]) < 0.2)
    holds = {
        "raise_hand": (left[:, 1] > 0.27) & (right[:, 1] < -0.15),
        "raise_arms": (left[:, 1] > 0.3) & (right[:, 1] > 0.3),
        "arms_out": level & (left[:, 0] > 0.4) & (right[:, 0] < -0.4),
        "arms_forward": level & (left[:, 2] > 0.4) & (right[:, 2] > 0.4),
        "reach": (left[:, 2] > 0.42) & (abs(left[:, 1]) < 0.2) & (right[:, 1] < -0.3),
        "arm_out": (left[:, 0] > 0.43) & (abs(left[:, 1]) < 0.2) & (right[:, 1] < -0.3),
        "hand_to_face": (length(m["left_wrist"] - m["head"]) < 0.26) & (right[:, 1] < -0.2),
    }
    for name, held in holds.items():
        for start, end in runs(held & steady, 7):
            if len(hung := np.flatnonzero(rested[max(start - 25, 0) : start])):
                first = max(start - 25, 0) + int(hung[-1]) - 5
                yield _once(name, first, min(end - 2, start + 12), rested, np.roll(held, -2))
    sway = gaussian(abs(rate(left[:, 0] - gaussian(left[:, 0], 4), 0.4)), 4)
    waving = steady & (left[:, 1] > -0.08) & (sway > 0.2)
    # Wiping and circling reach across the body, or drop the hand below the elbow.
    beside = (m["left_wrist"][:, 1] > m["left_elbow"][:, 1] + 0.08) & (
        gaussian(left[:, 0], 4) > 0.03
    )
    yield from _lasting("wave", _mostly(waving & beside & (right[:, 1] < -0.2)), 16)
    yield from _lasting("wave_both", _mostly(waving & (right[:, 1] > -0.08)), 20)
    gap = length(m["left_wrist"] - m["right_wrist"])
    beats = gaussian(abs(rate(gap, 0.4)), 4)
    yield from _lasting("clap", steady & (gaussian(gap, 4) < 0.32) & (beats > 0.35), 18)
    ready = (m.height > 0.7) & (m.speed < 0.9) & (m.clearance.max(axis=1) < 0.2)
    thrust = (left[:, 2] > 0.33) & (abs(left[:, 1]) < 0.22) & (length(left) > 0.43)
    for start, end in runs(thrust & ready):
        if start > 4 and end - start < 12 and rate(length(left))[start - 4 : start + 1].max() > 1.1:
            other = (length(right) > 0.43) & (right[:, 1] > -0.22)
            yield _once("punch", start - 9, end + 8, ready & ~other)
    for start, end in runs((speed > 3.2) & ready & (rate(left)[:, 2] > 1)):
        if left[max(start - 5, 0) : end, 1].max() > 0.08:
            yield _once("throw", start - 20, end + 16, ready & (speed < 2))
    busy = gaussian(length(rate(m.pose)).max(axis=1), 3)
    hanging = (left[:, 1] < -0.38) & (right[:, 1] < -0.38) & (m.lean < 0.25)
    yield from _lasting("stand", m.standing & hanging & (busy < 0.3), 24)


def _levels(m: Measures) -> Iterator[Event]:
    feet_ahead = (m["left_ankle"][:, 2] + m["right_ankle"][:, 2]) / 2
    knees = np.minimum(m["left_knee"][:, 1], m["right_knee"][:, 1])
    hands = np.minimum(m["left_wrist"][:, 1], m["right_wrist"][:, 1])
    here, head = m.speed < 0.3, m["head"][:, 1]
    seated = here & (m.height > 0.3) & (m.height < 0.74) & (feet_ahead > 0.24) & (m.lean < 0.8)
    floored = (m.height < 0.25) & (head > 0.55)
    lying = (m.height < 0.3) & (head < 0.4)
    kneeling = here & (knees < 0.12) & (m.height > 0.3) & (m.lean < 0.7)
    squatting = here & (m.height < 0.62) & (feet_ahead < 0.24) & (knees > 0.15) & (m.lean < 1.1)
    tall = (m.height > 0.86) & (m.lean < 0.4)
    poses = {"sit": seated, "sit_floor": floored, "lie": lying, "kneel": kneeling}
    for name, held in poses.items():
        reach = 70 if name in ("lie", "sit_floor") else 35
        for start, end in runs(_mostly(held), 12):
            yield Event(f"{name}_stay", start, end, start, end)
            if len(stood := np.flatnonzero(tall[max(start - reach, 0) : start])):
                first = max(start - reach, 0) + int(stood[-1])
                yield _once(f"{name}_down", first - 8, start + 12, m.standing, held)
            if len(stands := np.flatnonzero(tall[end : end + reach])):
                yield _once(f"{name}_up", end - 12, end + int(stands[0]) + 8, held, m.standing)
    stooping = (m.speed < 0.5) & (m.lean > 0.75) & (m.height > 0.62)
    dips = {
        "squat": squatting,
        "pick_up": (m.speed < 0.5) & (hands < 0.42) & (m.lean > 0.6) & (m.height > 0.35),
        "bend": stooping,
        "bow": (m.speed < 0.35) & (m.lean > 0.6) & (m.height > 0.8) & (hands > 0.5),
    }
    for name, held in dips.items():
        for start, end in runs(held, 4):
            stood, stands = np.flatnonzero(tall[:start]), np.flatnonzero(tall[end:])
            if len(stood) and start - stood[-1] < 30 and m.speed[stood[-1]] < 0.6:
                if name == "squat" and end - start > 16:
                    yield _once("crouch", int(stood[-1]) - 8, start + 14, m.standing, held)
                if len(stands) and end + stands[0] - start < 70:
                    yield _once(name, int(stood[-1]) - 6, end + int(stands[0]) + 6, m.standing)
    crawling = (m.height < 0.65) & (hands < 0.2) & (m.lean > 1) & (m.speed > 0.12)
    yield from _lasting("crawl", _mostly(crawling), 30)
    climb = rate(m.height, 8)
    aloft = _mostly(m.clearance.max(axis=1) > 0.12, 5) & (m.forward > 0.15) & (m.height > 0.9)
    for name, sign in (("stairs_up", 1), ("stairs_down", -1)):
        for start, end in runs(aloft & (sign * climb > 0.1), 20):
            start, end = max(start - 20, 0), min(end + 14, len(m))
            if sign * (m.height[end - 1] - m.height[start]) > 0.3:
                yield Event(name, start, end, start, end)


def find_events(m: Measures) -> list[Event]:
    return [event for find in (_travel, _turns, _jumps, _legs, _arms, _levels) for event in find(m)]
