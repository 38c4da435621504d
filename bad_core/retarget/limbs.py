"""The search for two arms and two legs.

Every run of three joints is scored by how like a human limb it is, then every mirrored pair of
them, then every pair of arms on every pair of legs. Scores are roughly log-likelihoods. They use
ratios and angles only, so units, axes and bone directions don't matter.
"""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array, unit
from .limb_ends import find_end, find_palms
from .names import hints
from .rig import NO_BONE, Rig

_MOST_BONES_IN_A_SEGMENT = 5
_LIMBS_KEPT = 240
_PAIRS_KEPT = 80
_NAME_BONUS = 1.5
_LEAST_RATIO = 0.28
_ARM_WORDS, _LEG_WORDS = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")


@dataclass(frozen=True)
class Pairs:
    """Candidates for a pair of limbs, best first."""

    bones: Array
    """(pairs, 2 sides in no order, 3 joints); the last is `NO_BONE` with no hand or foot."""
    joints: Array
    """(pairs, 2, 3, 3) where those joints are."""
    scores: Array


def limb_pairs(rig: Rig) -> tuple[Pairs, Pairs]:
    """Candidates for the arms, and for the legs."""
    segments = _segments(rig)
    chains = _chains(rig, segments)
    legs = np.concatenate([chains, _chains_to_loose_feet(rig, segments)])
    stumps, joints, odds = _find_stumps(rig, segments)

    def pair(whole: Array, scores: Array, words: tuple[str, ...], *widths: float) -> Pairs:
        return _pair(
            rig,
            np.concatenate([whole, stumps[:, [0, 1, 3]]]),
            np.concatenate([rig.heads[whole], joints]),
            np.concatenate([scores, odds + _limb_scores(rig, stumps[:, :3], joints, words[:2])]),
            *widths,
        )

    arm_pairs = pair(chains, _arm_scores(rig, chains), _ARM_WORDS, 0.33, 0.45)
    odds = odds + 2 * np.cos(_bends(joints))
    return arm_pairs, pair(legs, _leg_scores(rig, legs), _LEG_WORDS, 0.13, 0.8)


def best_body(rig: Rig, arms: Pairs, legs: Pairs) -> tuple[Array, Array] | None:
    """The (2, 3) arm bones and leg bones that make the likeliest body, if any fit together."""
    if not len(arms.scores) or not len(legs.scores):
        return None
    arm_joints, leg_joints = arms.joints, legs.joints
    arm, leg = _lengths(arm_joints).mean(1)[:, None], _lengths(leg_joints).mean(1)
    torso = arm_joints[:, None, :, 0].mean(2) - leg_joints[:, :, 0].mean(1)
    height = rot.length(torso)
    rise = unit((leg_joints[:, :, 0] - leg_joints[:, :, 2]).mean(1))
    shoulders, hips = (unit(ends[:, 0, 0] - ends[:, 1, 0]) for ends in (arm_joints, leg_joints))

    scores = arms.scores[:, None] + legs.scores
    scores += _near(arm / leg, 0.68, 0.45) + _near(height / leg, 0.65, 0.5)
    scores += 3 * (unit(torso) * rise).sum(-1) + unit(torso) @ rig.up
    scores += 6 * np.abs(shoulders @ hips.T)
    # Props start much further out than shoulders do, and braids much further in.
    breadth = rot.length(arm_joints[:, 0, 0] - arm_joints[:, 1, 0])[:, None] / (height + 1e-12)
    scores += _near(breadth.clip(min=0.25) / breadth.clip(0.42, 1.1), 1, 0.22)

    # Arms hang from a spine that starts at the legs, never the other way round.
    over_arms, over_legs = (rig.under[pairs.bones[:, :, 0]].all(1) for pairs in (arms, legs))
    shared = over_arms.astype(float) @ over_legs.T
    forks = np.array([rig.fork(*pair) for pair in arms.bones[:, :, 0]])
    # Loose arms hang from nothing, or from a root on the floor.
    below = ((rig.heads[forks, None] - leg_joints[:, :, 1].mean(1)) * torso).sum(-1) < 0
    scores += 3 * ((over_arms.sum(1)[:, None] > shared) | below | (forks == NO_BONE)[:, None])
    # Where there are two skeletons, all four limbs are from one of them.
    scores -= 2 * ((shared == 0) & np.outer(over_arms.any(1), over_legs.any(1)))
    # A head rises above the shoulders; none rises above a pair of braids.
    trunk = ~(rig.under | rig.under.T)[arms.bones[:, :, 0]].any(1)
    trunk &= (rig.under[:, forks] | (forks == NO_BONE)).T
    for place, shoulder in enumerate(arm_joints[:, :, 0].mean(1)):
        crown = ((rig.heads[trunk[place]] - shoulder) @ unit(torso[place]).T).max(0, initial=0)
        scores[place] += 4 * np.minimum(crown / (0.15 * height[place] + 1e-12), 1)
    for arm_top in arms.bones[:, :, 0].T:
        for leg_top in legs.bones[:, :, 0].T:
            nested = rig.under[arm_top[:, None], leg_top] | rig.under[leg_top, arm_top[:, None]]
            scores[nested] = -np.inf
    size = np.percentile(rot.length(rig.heads - np.median(rig.heads, axis=0)), 75)
    possible = (arm > 0.3 * leg) & (arm < 3 * leg) & (height > 0.2 * leg) & (height < 3 * leg)
    scores[~(possible & (height + leg > 0.5 * size))] = -np.inf

    best_arms, best_legs = np.unravel_index(scores.argmax(), scores.shape)
    return (arms.bones[best_arms], legs.bones[best_legs]) if scores.max() > -np.inf else None


def _chains(rig: Rig, segments: list[tuple[int, int]]) -> Array:
    """(n, 3) joints that hang from one another, with two straight segments of like length."""
    ends: dict[int, list[int]] = {}
    for top, bottom in segments:
        ends.setdefault(top, []).append(bottom)
    triples = [(top, middle, end) for top, middle in segments for end in ends.get(middle, ())]
    chains = np.array(triples, dtype=int).reshape(-1, 3)
    upper, lower = rot.length(np.diff(rig.heads[chains], axis=1)).T
    return np.asarray(chains[(lower > _LEAST_RATIO * upper) & (upper > _LEAST_RATIO * lower)])


def _find_stumps(rig: Rig, segments: list[tuple[int, int]]) -> tuple[Array, Array, Array]:
    """Limbs with no hand or foot: (n, 4) top, middle, last and no bone, the joints, and odds."""
    bones, joints, odds = [], [], []
    for top, middle in segments:
        upper = rig.distance(top, middle)
        last, end = find_end(rig, top, middle)
        lower = float(np.linalg.norm(end - rig.heads[middle]))
        if not _LEAST_RATIO * upper < lower < upper / _LEAST_RATIO:
            continue
        # A bone at the end is a hand or a foot, and only palms or a prop may hang beyond it.
        palms, gaps = find_palms(rig, last), rot.length(rig.heads[rig.children[last]] - end)
        if not (
            palms
            or rig.tails_reach
            or (rig.under[:, last].sum() < 6 and rig.parents[middle] == top)
        ):
            continue
        # Without tails the end is a guess, so a jointed bone that far away may be a bent limb's.
        onward = [rig.distance(middle, bone) for bone in rig.children[last] if rig.children[bone]]
        if not (palms or rig.tails_aim) and any(0.8 < step / upper < 1.25 for step in onward):
            continue
        bones.append((top, middle, last, NO_BONE))
        joints.append((rig.heads[top], rig.heads[middle], end))
        odds.append(0 if palms else -2 - 2 * (not rig.tails_reach) - 4 * any(gaps < 0.1 * lower))
    return np.array(bones, dtype=int).reshape(-1, 4), np.reshape(joints, (-1, 3, 3)), np.array(odds)


def _segments(rig: Rig) -> list[tuple[int, int]]:
    """Pairs of joints with nothing but a straight run of twist bones between them."""
    parents, along = np.array(rig.parents), _along(rig)
    segments: list[tuple[int, int]] = []
    top = bottom = np.arange(len(rig))
    for _ in range(_MOST_BONES_IN_A_SEGMENT):
        top, bottom = parents[top][parents[top] != NO_BONE], bottom[parents[top] != NO_BONE]
        straight = along[bottom] - along[top] < 1.06 * rot.length(
            rig.heads[bottom] - rig.heads[top]
        )
        segments += zip(top[straight].tolist(), bottom[straight].tolist(), strict=True)
    return segments


def _chains_to_loose_feet(rig: Rig, segments: list[tuple[int, int]]) -> Array:
    """Legs that end at the shin, with a foot that hangs elsewhere, as baked IK targets do."""
    chains = []
    carried = rig.under.sum(0)
    for thigh, shin in segments:
        if carried[shin] > 3:
            continue
        upper, lower = rig.heads[shin] - rig.heads[thigh], rig.heads - rig.heads[shin]
        # Twist and end bones lie in line with the shin; a foot of its own would not.
        aside = np.cross(lower[rig.under[:, shin]], unit(_tip(rig, shin) - rig.heads[shin]))
        if rot.length(aside).max() > 0.05 * rot.length(upper):
            continue
        fits = (unit(lower) @ unit(upper) > 0.8) & ~rig.under[:, thigh] & ~rig.under[thigh]
        fits &= (rot.length(lower) > 0.5 * rot.length(upper)) & (
            rot.length(lower) < 1.6 * rot.length(upper)
        )
        chains += [(thigh, shin, foot) for foot in np.flatnonzero(fits)]
    return np.array(chains, dtype=int).reshape(-1, 3)


def _limb_scores(rig: Rig, chains: Array, joints: Array, words: tuple[str, ...]) -> Array:
    """What arms and legs have in common. A stump's chain ends with its last bone."""
    top, middle, end = chains.T
    upper, lower = rot.length(np.diff(joints, axis=1)).T
    unlike = -_near(lower / upper, 0.95, 0.22)
    scores = 3 * np.log(upper + lower) - np.minimum(unlike, 3 + unlike / 6)
    scores -= _measure_misaim(rig, middle) / 2
    # What sticks out square across a limb is a foot or a prop.
    scores -= np.clip(np.degrees(_bends(joints)) / 5 - 12, 0, 5)

    # Bones on the way should be twist bones: few, in line, and with no limbs of their own.
    attached = rig.under[end, middle]
    last = np.where(attached, end, middle)
    along, depth = _along(rig), rig.under.sum(1)
    detour = (along[last] - along[top]) / (upper + rot.length(rig.heads[last] - joints[:, 1])) - 1
    scores -= 120 * detour
    for inside in (depth[middle] - depth[top] - 1, np.maximum(depth[last] - depth[middle] - 1, 0)):
        scores -= 0.3 * inside**1.5
    scores -= 8 * (_unevenness(rig, top, middle) + _unevenness(rig, middle, last))

    stray = np.array([bool(hints(name) & {"twist", "extra", "end"}) for name in rig.names])
    driven = np.isin(np.arange(len(rig)), list(rig.driven))
    for bones, word in zip(chains.T, words, strict=False):
        scores += _NAME_BONUS * (1.0 * _is_named(rig, bones, word) - stray[bones])
        scores -= 0.3 * driven[bones]
    return np.asarray(scores)


def _measure_misaim(rig: Rig, bones: Array) -> Array:
    """From 0 to 6, how far each one's parent points past it, on a rig whose tails aim."""
    parents = np.array(rig.parents)[bones]
    ways = (ends - rig.heads[parents] for ends in (rig.tails[parents], rig.heads[bones]))
    degrees = np.degrees(rot.angle(*ways)) * (parents != NO_BONE)
    return np.asarray(rig.tails_aim * np.clip(degrees - 7, 0, 6))


def _is_named(rig: Rig, bones: Array, word: str) -> Array:
    return np.array([word in hints(name) for name in rig.names], dtype=bool)[bones]


def _bends(joints: Array) -> Array:
    return rot.angle(joints[:, 1] - joints[:, 0], joints[:, 2] - joints[:, 1])


def _unevenness(rig: Rig, top: Array, bottom: Array) -> Array:
    """How far the bones inside each segment are from dividing it evenly, as twist bones do."""
    along, parents = _along(rig), np.array(rig.parents)
    length = np.maximum(along[bottom] - along[top], 1e-12)
    steps = []
    for _ in range(_MOST_BONES_IN_A_SEGMENT):
        above = np.where(bottom == top, top, parents[bottom])
        steps.append((along[bottom] - along[above]) / length)
        bottom = above
    shares = np.array(steps)
    counted = shares > 0.02
    return np.asarray((counted * np.abs(shares - 1 / np.maximum(counted.sum(0), 1))).max(0))


def _arm_scores(rig: Rig, chains: Array) -> Array:
    scores = _limb_scores(rig, chains, rig.heads[chains], _ARM_WORDS)
    wrist, length = chains[:, 2], _lengths(rig.heads[chains])
    # What hangs from a wrist is about a hand long, to the last joint or else to where that points.
    reaches = [
        [rot.length(ends[rig.under[:, bone]] - rig.heads[bone]).max() for bone in range(len(rig))]
        for ends in (rig.heads, rig.tails)[: 1 + rig.tails_aim]
    ]
    beyond = np.array(reaches)[:, wrist] / length
    scores += np.where(beyond[0] > 0, np.maximum(_near(beyond, 0.33, 0.45).max(0), -4), -1)

    # Fingers fan out from a hand; a joint further on is part of a finger.
    branches = np.array([sum(1 + bool(rig.children[b]) for b in each) for each in rig.children])
    fans = branches >= 4
    scores += 2 * fans[wrist]
    passed = rig.under[wrist] & ~rig.under[chains[:, 1]] & fans
    palms = [palm for bone in range(len(rig)) for palm in find_palms(rig, bone)]
    in_palm = rig.under[wrist][:, palms] & ~rig.under[chains[:, 1]][:, palms]
    scores -= 5 * ((passed.sum(1) > fans[wrist]) | in_palm.any(1))

    # A prop may lie off the forearm's line.
    sure = fans[wrist] | _is_named(rig, wrist, "hand")
    return np.asarray(scores - _measure_misaim(rig, wrist) * ~sure)


def _leg_scores(rig: Rig, chains: Array) -> Array:
    scores = _limb_scores(rig, chains, rig.heads[chains], _LEG_WORDS)
    _, knee, ankle = chains.T
    joints = rig.heads[chains]
    length, shin = _lengths(joints), unit(joints[:, 2] - joints[:, 1])
    scores += 2 * (unit(joints[:, 1] - joints[:, 0]) * shin).sum(-1)

    # A foot sticks out across the shin, and reaches little further down.
    tips = np.array([_tip(rig, bone) for bone in range(len(rig))])
    foot = tips[ankle] - joints[:, 2]
    has_toes = rig.under.sum(0)[ankle] > 1
    down = (foot * shin).sum(-1)
    across = rot.length(np.cross(unit(foot), shin))
    across = np.minimum(2 * across, 1)
    scores += np.where(has_toes, 1.5 * across, across if rig.tails_aim else 0.4)
    most = np.where(has_toes, 6, 3 * rig.tails_aim)
    scores -= np.minimum((np.maximum(down / length - 0.15, 0) / 0.15) ** 2, most)

    # Toes that hang from the shin lie off its line, and level.
    sure = (down > 0.04 * length) | _is_named(rig, ankle, "foot") | ~rig.under[ankle, knee]
    scores -= _measure_misaim(rig, ankle) * ~sure

    # A loose foot should start where the shin ends.
    loose = ~rig.under[ankle, knee]
    gap = rot.length(tips[knee] - joints[:, 2]) / length
    known_end = rig.tails_aim | (rig.under.sum(0)[knee] > 1)
    return np.asarray(scores - loose * (0.6 + known_end * np.minimum(15 * gap, 2)))


def _pair(
    rig: Rig, chains: Array, joints: Array, scores: Array, usual_width: float, spread: float
) -> Pairs:
    """Pair limbs that mirror each other. Width is half their distance apart over their length."""
    kept = np.argsort(-scores, kind="stable")[:_LIMBS_KEPT]
    chains, joints, scores = chains[kept], joints[kept], scores[kept]
    first, second = np.triu_indices(len(chains), 1)
    one, other = chains[first], chains[second]
    apart = ~rig.under[one[:, 0], other[:, 0]] & ~rig.under[other[:, 0], one[:, 0]]
    apart &= (one[:, 2] != other[:, 2]) | (one[:, 2] == NO_BONE)
    bones = np.stack([one, other], axis=1)[apart]

    joints = np.stack([joints[first[apart]], joints[second[apart]]], axis=1)
    segments = rot.length(np.diff(joints, axis=2))
    length = segments.sum(2).mean(1)
    gaps = joints[:, 0] - joints[:, 1]
    width = rot.length(gaps[:, 0]) / 2 / length
    unequal = np.abs(segments[:, 0] - segments[:, 1]).sum(1) / length
    skew = rot.length(np.cross(gaps, unit(gaps[:, :1]))).sum(1) / length
    depth = rig.under.sum(1)[bones[:, :, 0]]

    totals = (scores[first] + scores[second])[apart] + 2 * _near(width, usual_width, spread)
    totals -= 30 * unequal + 4 * np.minimum(skew, 1) + 2 * (depth[:, 0] != depth[:, 1])
    totals[(unequal > 0.25) | (width < 0.01)] = -np.inf
    best = np.argsort(-totals, kind="stable")[:_PAIRS_KEPT]
    best = best[np.isfinite(totals[best])]
    return Pairs(bones[best], joints[best], totals[best])


def _tip(rig: Rig, bone: int) -> Array:
    """The furthest joint that hangs from the bone, or else its tail."""
    below = rig.heads[rig.under[:, bone]]
    if len(below) == 1:
        return np.asarray(rig.tails[bone])
    return np.asarray(below[rot.length(below - rig.heads[bone]).argmax()])


def _along(rig: Rig) -> Array:
    """Each joint's distance from the top of the hierarchy, measured along the bones."""
    parents = np.array(rig.parents)
    return np.asarray(
        rig.under @ (rot.length(rig.heads - rig.heads[parents]) * (parents != NO_BONE))
    )


def _near(ratio: Array, usual: float, spread: float) -> Array:
    return np.asarray(-0.5 * (np.log(np.maximum(ratio, 1e-9) / usual) / spread) ** 2)


def _lengths(joints: Array) -> Array:
    return np.asarray(rot.length(np.diff(joints, axis=-2)).sum(-1))
