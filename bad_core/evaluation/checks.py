"""The prompt checks: each says whether a clip, wherever it stands, shows one meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..motion.clip import FPS, Motion
from ..motion.rotations import Array, length
from ..motion.spans import runs
from . import actions as act
from .signals import LEFT, RIGHT, Signals, lasting, seconds_of, strokes, total

_Test = Callable[[Signals], object]
_Action = Callable[[Signals], Array]
_SIDES = {"left": LEFT, "right": RIGHT}


@dataclass(frozen=True)
class Check:
    name: str
    seconds: float
    """The length to ask the generator for."""
    test: _Test

    def passes(self, motion: Motion) -> bool:
        return bool(self.test(Signals(motion)))


def _shows(action: _Action, seconds: float = 1 / FPS) -> _Test:
    return lambda s: seconds_of(action(s)) >= seconds


def _either_side(action: Callable[[Signals, int], Array]) -> _Action:
    return lambda s: action(s, LEFT) | action(s, RIGHT)


def _one_side(action: Callable[[Signals, int], Array], side: int) -> _Test:
    return lambda s: action(s, side).sum() > 2 * action(s, 1 - side).sum()


def _in_order(first: _Action, second: _Action) -> _Test:
    """Both happen; the first starts before the second, and most of it is over by then."""

    def test(s: Signals) -> bool:
        before, after = np.flatnonzero(first(s)), np.flatnonzero(second(s))
        return len(before) > 0 and len(after) > 0 and bool(np.median(before) < after[0])

    return test


def _path(s: Signals) -> float:
    return float(s.speed.sum() / FPS)


def _displacement(s: Signals) -> float:
    return float(length(s.ground[-1] - s.ground[0]))


def _walks(s: Signals) -> bool:
    return total(s.forward, act.walking(s)) > max(0.8, 0.7 * _path(s))


def _walks_straight(s: Signals) -> bool:
    return _walks(s) and np.abs(s.turned).max() < 45


def _walks_backward(s: Signals) -> bool:
    return -total(s.forward, act.backing(s)) > max(0.7, 0.6 * _path(s))


def _keeps_walking(s: Signals) -> bool:
    """After a moment to set off, the walk goes on to the end with no stop."""
    stalled = ~act.stepping(s)[round(1.5 * FPS) :]
    return _walks(s) and not lasting(stalled, 0.5).any()


def _pace(s: Signals) -> float:
    return float(np.median(s.speed[act.stepping(s)]))


def _walks_fast(s: Signals) -> bool:
    return _walks(s) and _pace(s) > 1.3


def _walks_slowly(s: Signals) -> bool:
    return _walks(s) and _pace(s) < 0.85


def _runs(s: Signals) -> bool:
    return total(s.forward, act.running(s)) > max(1.5, 0.5 * _path(s))


def _stops(s: Signals) -> bool:
    return bool(total(s.forward, act.stepping(s)) > 0.8 and act.still(s)[-FPS // 4 :].all())


def _stands_still(s: Signals) -> bool:
    hands_rest = np.abs(s.wrists - s.wrists.mean(axis=0)).max() < 0.25
    hands_low = (s.wrists < s.shoulders)[..., 1].all()
    stays = _displacement(s) < 0.3 and np.abs(s.turned).max() < 45
    return bool(act.still(s).mean() > 0.95 and stays and hands_rest and hands_low)


def _sidesteps(s: Signals, side: int) -> bool:
    moved = abs(total(s.leftward, act.sidestepping(s, side)))
    return moved > 0.4 * _path(s) and not act.sidestepping(s, 1 - side).any()


def _turned(s: Signals, side: int) -> float:
    return float(s.turned[-1] if side == LEFT else -s.turned[-1])


def _turns(s: Signals, side: int) -> bool:
    return 40 < _turned(s, side) < 200


def _walks_and_turns(s: Signals, side: int) -> bool:
    return _turns(s, side) and total(s.forward, act.stepping(s)) > 1


def _turns_around(s: Signals) -> bool:
    return bool(130 < abs(s.turned[-1]) < 230)


def _goes_and_returns(s: Signals) -> bool:
    furthest = length(s.ground - s.ground[0]).max()
    faced_back = np.abs(s.turned).max() > 130
    came_back = furthest > _displacement(s) + 0.6
    return _walks(s) and faced_back and came_back and not _circles_either_way(s)


def _spins(s: Signals) -> bool:
    """A whole turn, within three seconds and too tight to be a walk round a circle."""
    span = min(3 * FPS, len(s.turned) - 1)
    walked = np.cumsum(np.maximum(s.forward, 0)) / FPS
    turns = np.abs(s.turned[span:] - s.turned[:-span])
    return bool(((turns > 270) & (walked[span:] - walked[:-span] < 1.5)).any())


def _circles(s: Signals, side: int) -> bool:
    """Most of a lap, with the turning spread along the way and not made on one spot."""
    turning = np.gradient(s.turned) * (FPS if side == LEFT else -FPS)
    curving = act.stepping(s) & (s.speed > 0.25) & (turning > 10)
    width = np.linalg.svd(s.ground - s.ground.mean(axis=0), compute_uv=False)
    is_round = width[1] > 0.3 * width[0]
    curved = total(s.speed, curving)
    return _turned(s, side) > 250 and curved > max(1.5, 0.35 * _path(s)) and is_round


def _circles_either_way(s: Signals) -> bool:
    return _circles(s, LEFT) or _circles(s, RIGHT)


def _climbs(s: Signals) -> bool:
    floor = s.lift.min(axis=1)
    raised = lasting(floor > floor[0] + 0.25, 0.5) & act.on_feet(s) & ~act.jumping(s)
    return bool(raised.any() and total(s.forward, act.stepping(s)) > 0.5)


def _marches(s: Signals) -> bool:
    steps = [len(runs(act.knee_raised(s, side))) for side in (LEFT, RIGHT)]
    return min(steps) >= 2 and not act.running(s).any() and s.lift.min(axis=1).max() < 0.2


def _jumps(s: Signals) -> bool:
    return bool(act.jumping(s).any() and s.lift[-1].min() < 0.05)


def _longest_jump(s: Signals) -> float:
    """The fastest travel forward while in the air."""
    return float(s.forward[act.jumping(s)].max())


def _jumps_forward(s: Signals) -> bool:
    return _jumps(s) and _longest_jump(s) > 0.6


def _jumps_on_the_spot(s: Signals) -> bool:
    return len(runs(act.jumping(s))) >= 2 and length(s.ground - s.ground[0]).max() < 0.7


def _hops(s: Signals) -> bool:
    return any(len(runs(act.hopping(s, side))) >= 2 for side in (LEFT, RIGHT))


def _does_jumping_jacks(s: Signals) -> bool:
    hands = (s.wrists - s.shoulders)[..., 1].mean(axis=1)
    stance = s.ankles[:, LEFT, 0] - s.ankles[:, RIGHT, 0]
    return len(strokes(hands, 0.5)) >= 3 and len(strokes(stance, 0.2)) >= 3 and s.speed.mean() < 0.4


def _standing_tall(s: Signals) -> Array:
    return np.asarray((s.height > 0.86) & (s.upright > 0.85))


def _goes_from(first: _Action, second: _Action) -> _Test:
    """The second comes at some time after the first."""
    return lambda s: (np.logical_or.accumulate(first(s))[:-1] & second(s)[1:]).any()


def _seated_or_starting_low(s: Signals) -> Array:
    """A clip of getting up may start as the figure leaves the seat."""
    seated = act.sitting(s)
    seated[0] |= s.height[0] < 0.7 and s.upright[0] > 0.6
    return seated


def _bows(s: Signals) -> object:
    return _goes_from(act.bending_over, _standing_tall)(s) and not act.reaching_down(s).any()


def _raises_both_arms(s: Signals) -> bool:
    return bool(((s.wrists[..., 1].min(axis=1) > s.head[:, 1] + 0.05) & act.on_feet(s)).any())


def _drinks(s: Signals) -> bool:
    return bool((act.hand_at_mouth(s, LEFT) ^ act.hand_at_mouth(s, RIGHT)).sum() >= FPS // 2)


def _dances(s: Signals) -> bool:
    """Arms, legs and trunk all keep busy, and it is no plain walk or run."""
    busy = [length(np.diff(limb, axis=0)).mean() * FPS for limb in (s.wrists, s.ankles)]
    lively = min(busy) > 0.3 and len(strokes(s.turned, 12)) + len(strokes(s.leftward, 0.3)) >= 4
    return lively and act.on_feet(s).mean() > 0.8 and not _walks(s) and not _runs(s)


def _single_checks() -> list[Check]:
    return [
        Check("walk_forward", 4, _walks_straight),
        Check("walk_backward", 4, _walks_backward),
        Check("keep_walking", 9, _keeps_walking),
        Check("walk_fast", 4, _walks_fast),
        Check("walk_slowly", 5, _walks_slowly),
        Check("run", 3, _runs),
        Check("walk_and_stop", 5, _stops),
        Check("stand_still", 4, _stands_still),
        Check("turn_around", 4, _turns_around),
        Check("there_and_back", 8, _goes_and_returns),
        Check("spin", 4, _spins),
        Check("circle", 9, _circles_either_way),
        Check("circle_counterclockwise", 9, partial(_circles, side=LEFT)),
        Check("circle_clockwise", 9, partial(_circles, side=RIGHT)),
        Check("climb_stairs", 5, _climbs),
        Check("march", 5, _marches),
        Check("crawl", 6, _shows(act.crawling)),
        Check("jump", 3, _jumps),
        Check("jump_forward", 3, _jumps_forward),
        Check("jump_repeatedly", 5, _jumps_on_the_spot),
        Check("hop", 4, _hops),
        Check("jumping_jacks", 5, _does_jumping_jacks),
        Check("cartwheel", 4, _shows(act.upside_down)),
        Check("balance", 5, _shows(act.balancing)),
        Check("sit", 4, _goes_from(_standing_tall, act.sitting)),
        Check("stand_up", 4, _goes_from(_seated_or_starting_low, _standing_tall)),
        Check("crouch", 4, _shows(act.crouching)),
        Check("bow", 4, _bows),
        Check("pick_up", 4, _goes_from(act.reaching_down, _standing_tall)),
        Check("kick", 3, _shows(_either_side(act.kicking))),
        Check("punch", 4, _shows(_either_side(act.punching))),
        Check("throw", 4, _shows(_either_side(act.throwing))),
        Check("wave", 4, _shows(_either_side(act.waving))),
        Check("raise_both_arms", 4, _raises_both_arms),
        Check("spread_arms", 4, _shows(act.arms_spread, 0.5)),
        Check("drink", 5, _drinks),
        Check("dance", 6, _dances),
    ]


def _sided_checks(name: str, side: int) -> list[Check]:
    return [
        Check(f"turn_{name}", 3, partial(_turns, side=side)),
        Check(f"walk_turn_{name}", 5, partial(_walks_and_turns, side=side)),
        Check(f"sidestep_{name}", 3, partial(_sidesteps, side=side)),
        Check(f"kick_{name}", 3, _one_side(act.kicking, side)),
        Check(f"wave_{name}", 4, _one_side(act.waving, side)),
        Check(f"raise_{name}_hand", 4, _one_side(act.hand_raised, side)),
    ]


def _sequence_checks() -> list[Check]:
    actions: dict[str, _Action] = {
        "walk_forward": act.walking,
        "walk_backward": act.backing,
        "run": act.running,
        "jump": act.jumping,
        "crouch": act.crouching,
        "sit": act.sitting,
        "wave": _either_side(act.waving),
        "kick": _either_side(act.kicking),
        "sidestep_left": partial(act.sidestepping, side=LEFT),
        "sidestep_right": partial(act.sidestepping, side=RIGHT),
    }
    return [
        Check(f"{first}_then_{second}", 7, _in_order(actions[first], actions[second]))
        for first, second in SEQUENCES
    ]


_BOTH_WAYS = [
    ("walk_forward", "walk_backward"),
    ("walk_forward", "run"),
    ("walk_forward", "jump"),
    ("crouch", "jump"),
    ("wave", "kick"),
    ("sidestep_left", "sidestep_right"),
]
SEQUENCES = [*(way for pair in _BOTH_WAYS for way in (pair, pair[::-1])), ("walk_forward", "sit")]

CHECKS = {
    check.name: check
    for check in [
        *_single_checks(),
        *(check for name, side in _SIDES.items() for check in _sided_checks(name, side)),
        *_sequence_checks(),
    ]
}
