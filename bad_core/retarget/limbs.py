"""The search for two arms and two legs.

Every run of three joints is scored by how like a human limb it is, then every mirrored pair of
them, then every pair of arms on every pair of legs. Scores are roughly log-likelihoods. They use
ratios and angles only, so units, axes and bone directions don't matter.
"""

from dataclasses import dataclass

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array, unit
from .names import hints
from .rig import NO_BONE, Rig

_MOST_BONES_IN_A_SEGMENT = 5
_LIMBS_KEPT = 240
_PAIRS_KEPT = 80
_NAME_BONUS = 1.5


@dataclass(frozen=True)
class Pairs:
    """Candidates for a pair of limbs, best first."""

    bones: Array
    """(pairs, 2 sides in no order, 3 joints)"""
    scores: Array


def limb_pairs(rig: Rig) -> tuple[Pairs, Pairs]:
    """Candidates for the arms, and for the legs."""
    segments = _segments(rig)
    chains = _chains(rig, segments)
    legs = np.concatenate([chains, _chains_to_loose_feet(rig, segments)])
    return (
        _pair(rig, chains, _arm_scores(rig, chains), usual_width=0.33, spread=0.45),
        _pair(rig, legs, _leg_scores(rig, legs), usual_width=0.13, spread=0.8),
    )


def best_body(rig: Rig, arms: Pairs, legs: Pairs) -> tuple[Array, Array] | None:
    """The (2, 3) arm bones and leg bones that make the likeliest body, if any fit together."""
    if not len(arms.scores) or not len(legs.scores):
        return None
    arm_joints, leg_joints = rig.heads[arms.bones], rig.heads[legs.bones]
    arm, leg = _lengths(arm_joints).mean(1)[:, None], _lengths(leg_joints).mean(1)
    torso = arm_joints[:, None, :, 0].mean(2) - leg_joints[:, :, 0].mean(1)
    height = rot.length(torso)
    rise = unit((leg_joints[:, :, 0] - leg_joints[:, :, 2]).mean(1))
    shoulders, hips = (unit(ends[:, 0, 0] - ends[:, 1, 0]) for ends in (arm_joints, leg_joints))

    scores = arms.scores[:, None] + legs.scores
    scores += _near(arm / leg, 0.68, 0.45) + _near(height / leg, 0.65, 0.5)
    scores += 3 * (unit(torso) * rise).sum(-1) + unit(torso) @ rig.up
    scores += 6 * np.abs(shoulders @ hips.T)

    # Arms hang from a spine that starts at the legs, never the other way round.
    over_arms, over_legs = (rig.under[pairs.bones[:, :, 0]].all(1) for pairs in (arms, legs))
    scores += 3 * (over_arms.sum(1)[:, None] > over_arms.astype(float) @ over_legs.T)
    # A head rises above the shoulders; none rises above a pair of braids.
    trunk = ~(rig.under | rig.under.T)[arms.bones[:, :, 0]].any(1)
    trunk &= rig.under[:, [rig.fork(*pair) for pair in arms.bones[:, :, 0]]].T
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
    return np.asarray(chains[(lower > 0.4 * upper) & (upper > 0.4 * lower)])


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


def _limb_scores(rig: Rig, chains: Array, words: tuple[str, str, str]) -> Array:
    """What arms and legs have in common."""
    top, middle, end = chains.T
    upper, lower = rot.length(np.diff(rig.heads[chains], axis=1)).T
    scores = _near(lower / upper, 0.95, 0.22) + 3 * np.log(upper + lower)

    # Bones on the way should be twist bones: few, in line, and with no limbs of their own.
    attached = rig.under[end, middle]
    last = np.where(attached, end, middle)
    along, depth = _along(rig), rig.under.sum(1)
    detour = (along[last] - along[top]) / (upper + attached * lower) - 1
    scores -= 120 * detour
    for inside in (depth[middle] - depth[top] - 1, np.maximum(depth[last] - depth[middle] - 1, 0)):
        scores -= 0.3 * inside**1.5
    scores -= 8 * (_unevenness(rig, top, middle) + _unevenness(rig, middle, last))

    named = {
        word: np.array([word in hints(name) for name in rig.names], dtype=bool)
        for word in (*words, "twist", "extra", "end")
    }
    stray = named["twist"] | named["extra"] | named["end"]
    driven = np.isin(np.arange(len(rig)), list(rig.driven))
    for bones, word in zip(chains.T, words, strict=True):
        scores += _NAME_BONUS * (1.0 * named[word][bones] - stray[bones]) - 0.3 * driven[bones]
    return np.asarray(scores)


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
    scores = _limb_scores(rig, chains, ("upper_arm", "forearm", "hand"))
    wrist, length = chains[:, 2], _lengths(rig.heads[chains])
    beyond = np.array(
        [rot.length(rig.heads[rig.under[:, b]] - rig.heads[b]).max() for b in range(len(rig))]
    )
    scores += np.where(
        beyond[wrist] > 0, np.maximum(_near(beyond[wrist] / length, 0.33, 0.45), -6), -1
    )

    # Fingers fan out from a hand; a joint further on is part of a finger.
    branches = np.array([sum(1 + bool(rig.children[b]) for b in each) for each in rig.children])
    fans = branches >= 4
    scores += 2 * fans[wrist]
    passed = rig.under[wrist] & ~rig.under[chains[:, 1]] & fans
    return np.asarray(scores - 5 * (passed.sum(1) > fans[wrist]))


def _leg_scores(rig: Rig, chains: Array) -> Array:
    scores = _limb_scores(rig, chains, ("thigh", "shin", "foot"))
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
    scores -= has_toes * np.minimum((np.maximum(down / length - 0.15, 0) / 0.15) ** 2, 6)

    # A loose foot should start where the shin ends.
    loose = ~rig.under[ankle, knee]
    gap = rot.length(tips[knee] - joints[:, 2]) / length
    known_end = rig.tails_aim | (rig.under.sum(0)[knee] > 1)
    return np.asarray(scores - loose * (0.6 + known_end * np.minimum(15 * gap, 2)))


def _pair(rig: Rig, chains: Array, scores: Array, usual_width: float, spread: float) -> Pairs:
    """Pair limbs that mirror each other. Width is half their distance apart over their length."""
    kept = np.argsort(-scores, kind="stable")[:_LIMBS_KEPT]
    chains, scores = chains[kept], scores[kept]
    first, second = np.triu_indices(len(chains), 1)
    one, other = chains[first], chains[second]
    apart = ~rig.under[one[:, 0], other[:, 0]] & ~rig.under[other[:, 0], one[:, 0]]
    apart &= one[:, 2] != other[:, 2]
    bones = np.stack([one, other], axis=1)[apart]

    joints = rig.heads[bones]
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
    return Pairs(bones[best], totals[best])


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
