"""Which bones are fingers. Only the places of the joints are used: no names, rolls or units."""

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array
from .rig import NO_BONE, Rig

Chain = list[int]
"""A finger's bones from the knuckle outward. A fourth only marks the tip."""

_SHARPEST_BEND = np.radians(115)
_THUMB_REACH = 0.77  # how far along the palm a thumb may start, where the knuckles are at 1


def find_fingers(rig: Rig, wrist: int, forearm: float) -> tuple[Chain | None, list[Chain]]:
    """The thumb, if there is one, and the other fingers in no order. `forearm` is its length."""
    chains = _find_chains(rig, wrist, forearm)
    if not chains:
        return None, []
    shared = [bone for chain in chains for bone in chain]
    chains = [[bone for bone in chain if shared.count(bone) == 1] for chain in chains]
    fingers = [_drop_metacarpal(rig, wrist, chain) for chain in chains]
    knuckles = rig.heads[[finger[0] for finger in fingers]] - rig.heads[wrist]
    longest = knuckles[np.argmax([_measure(rig, [wrist, *chain]).sum() for chain in chains])]
    reach = knuckles @ longest / (longest @ longest)

    thumb, nearest = None, int(reach.argmin())
    if len(chains) > 4 or reach[nearest] < _THUMB_REACH:
        thumb = chains[nearest][-4:]
        del fingers[nearest]
        reach = np.delete(reach, nearest)
    fingers = [finger for finger, share in zip(fingers, reach, strict=True) if share > 0.5]
    if thumb is None and len(fingers) == 1:
        # A palm and a socket for props look like a mitten, but the socket lies further out.
        steps = _measure(rig, [wrist, *fingers[0]])
        if len(steps) < 2 or (len(steps) == 2 and steps[1] > steps[0]):
            return None, []
    return thumb or _find_thumb_on_forearm(rig, wrist, forearm), fingers


def _find_thumb_on_forearm(rig: Rig, wrist: int, forearm: float) -> Chain | None:
    """A short chain that starts beside the wrist and leads away from the forearm's line."""
    parent = rig.parents[wrist]
    along = rig.heads[wrist] - rig.heads[parent]
    for bone in rig.children[parent] if parent != NO_BONE else ():
        chain = [bone, *rig.descendants(bone)]
        near = rot.length(rig.heads[chain] - rig.heads[wrist]).max() < 0.45 * forearm
        if bone != wrist and 1 < len(chain) < 5 and near and rig.under[chain[-1], chain].all():
            way = rig.heads[chain[-1]] - rig.heads[bone]
            if rot.length(way) > 0.05 * forearm and 0.3 < rot.angle(way, along) < np.pi / 2:
                return chain
    return None


def _find_chains(rig: Rig, wrist: int, forearm: float) -> list[Chain]:
    """The ways from the wrist to a fingertip; of several along the same joints, the fullest."""
    near = 0.015 * forearm
    ways = [
        _follow(rig, wrist, [*rig.between(wrist, tip), tip], near)
        for tip in rig.descendants(wrist)
        if not rig.children[tip]
    ]
    ways = [way for way in ways if way and _measure(rig, [wrist, *way]).sum() < 3 * forearm]
    chains: list[Chain] = []
    # On a control rig, the bones that constraints move are the ones that carry the skin.
    for way in sorted(ways, key=lambda way: (-len(way), -len(rig.driven.intersection(way)))):
        taken = rig.heads[[bone for chain in chains for bone in chain]]
        ends = rig.heads[way[-2:] if len(way) > 2 else way[-1:]]
        if not (rot.length(ends[:, None] - taken) < near).any():
            chains.append(way)
    # A single bone is a socket or an end marker, unless there is a row of them and nothing else.
    jointed = [chain for chain in chains if len(chain) > 1]
    return jointed or (chains if len(chains) > 3 else [])


def _follow(rig: Rig, wrist: int, way: Chain, near: float) -> Chain:
    """One bone for each joint on the way, as far as it goes on like a finger."""
    chain = [wrist]
    for bone in way:
        step = rig.heads[bone] - rig.heads[chain[-1]]
        if rot.length(step) < near:
            chain[-1] = bone
            continue
        if len(chain) > 2:
            last = rig.heads[chain[-1]] - rig.heads[chain[-2]]
            if rot.angle(last, step) > _SHARPEST_BEND or rot.length(step) > 2.5 * rot.length(last):
                break
        chain.append(bone)
    return chain[1:]


def _drop_metacarpal(rig: Rig, wrist: int, chain: Chain) -> Chain:
    """A metacarpal is long beside both the way to it and the bone after it."""
    steps = _measure(rig, [wrist, *chain])
    long = len(chain) == 4 and steps[1] > max(steps[0], 1.1 * steps[2])
    # Three joints and a tip marker may look so too, but their last two steps are alike.
    long = long and steps[3] < 0.7 * steps[2]
    if long or len(chain) > 4 or (len(chain) > 2 and steps[1] ** 2 > 1.6 * steps[0] * steps[2]):
        return chain[1:5]
    return chain


def _measure(rig: Rig, bones: Chain) -> Array:
    return rot.length(np.diff(rig.heads[bones], axis=0))
