"""A sound hierarchy for a skeleton whose parents are missing or wrong, from where its bones lie.

Exports that keep only deform bones, and the deform bones of control rigs, come in pieces. The
mended rig has the same bones and names, perhaps in another order.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array
from .rig import NO_BONE, Rig
from .slots import BoneMap

_TOUCHING = 0.02  # of a bone's length


def rearrange(rig: Rig, parents: dict[int, int]) -> Rig:
    """The bones that are keys of `parents`, hanging as it says."""
    places = {NO_BONE: NO_BONE}

    def place(bone: int) -> int:
        if bone not in places:
            place(parents[bone])
            places[bone] = len(places) - 1
        return places[bone]

    for bone in parents:
        place(bone)
    order = list(places)[1:]
    return replace(
        rig,
        names=tuple(rig.names[bone] for bone in order),
        parents=tuple(places[parents[bone]] for bone in order),
        rest=rig.rest[order],
        tails=rig.tails[order],
        driven=frozenset(places[bone] for bone in order if bone in rig.driven),
    )


def join_ends(rig: Rig) -> Rig:
    """Hang each bone that starts where another ends from that one, unless its parent is near."""
    parents, spans = dict(enumerate(rig.parents)), rig.tails - rig.heads
    lengths, sizes = rot.length(spans), rig.under.sum(0)
    unmet = [rot.length(rig.heads - tail).min() for tail in rig.tails] > _TOUCHING * lengths
    for bone, parent in enumerate(rig.parents):
        gaps = rot.length(rig.tails - rig.heads[bone])
        fits = gaps < _TOUCHING * lengths
        if parent == NO_BONE and not fits.any():
            # Importers keep a bone's direction, but guess its length.
            aims = (rot.unit(rig.heads[bone] - rig.heads) * rot.unit(spans)).sum(-1)
            fits = (aims > 0.9999) & unmet & (gaps < 2 * lengths) & (sizes < len(rig) / 2)
        elif parent != NO_BONE and (
            fits[parent] or (sizes[parent] < len(rig) / 2 and gaps[parent] < 3 * lengths[bone])
        ):
            continue
        # The longest of several is the limb, and the others are its twist bones.
        for other in sorted(np.flatnonzero(fits).tolist(), key=lambda b: gaps[b] - lengths[b] / 50):
            rivals = [
                child
                for child in rig.children[other]
                if rig.distance(child, bone) < 0.1 * lengths[other] and sizes[child] >= sizes[bone]
            ]
            # Where constraints join two bones, the parents are as their author meant them.
            if rivals or (parent != NO_BONE and other in rig.driven):
                break
            if bone not in _list_line(parents, other):
                parents[bone] = other
                break
    return rig if tuple(parents.values()) == rig.parents else rearrange(rig, parents)


def hang_limbs(rig: Rig, arms: Array, legs: Array) -> Rig:
    """One body, given its (2, 3) arm and leg bones. Other loose bones stay loose."""
    hips, shoulders = (rig.heads[limbs[:, 0]].mean(0) for limbs in (legs, arms))
    torso, width = float(rot.length(shoulders - hips)), rig.distance(*arms[:, 0]) / 2
    up, left = rot.unit(shoulders - hips), rot.unit(rig.heads[arms[0, 0]] - shoulders)
    heights, aside = (rig.heads - hips) @ up / torso, (rig.heads - shoulders) @ left / width
    aims = rot.unit(rig.tails - rig.heads)
    central = (np.abs(aside) < 0.05) & (np.abs(aims @ left) < 0.3 if rig.tails_aim else True)
    central &= rot.length(np.cross(rig.heads - hips, up)) < 0.3 * torso
    central &= (heights > -0.4) & ~rig.under[:, [*arms[:, 0], *legs[:, 0]]].any(1)
    column = np.flatnonzero(central & (heights < (0.95 if rig.tails_reach else 1.02)))
    if not len(column):
        return rig

    pelvis = rig.fork(*legs[:, 0])
    if pelvis not in column:
        pelvis = _find_nearest(rig, column, hips)
        pelvis = next(bone for bone in (*rig.ancestors(pelvis), pelvis) if bone in column)
    parents = dict(enumerate(rig.parents))

    def hang(bone: int, parent: int) -> None:
        """Move the piece that the bone is in, as far up as that leaves the trunk alone."""
        line, trunk = _list_line(parents, bone), _list_line(parents, parent)
        piece = [each for each in line if each not in trunk and central[each] == central[bone]]
        if piece and parent not in line:
            parents[piece[-1]] = parent

    spine = [pelvis]
    for bone in sorted(np.flatnonzero(central).tolist(), key=lambda bone: heights[bone]):
        if pelvis not in _list_line(parents, bone) and heights[bone] > heights[pelvis] - 0.01:
            last = _find_nearest(rig, spine, rig.heads[bone])
            onward = aims[bone] @ up > 0.7 or not rig.tails_aim
            if onward and heights[bone] > heights[spine].max() - 0.01:
                hang(bone, last)
        if pelvis in _list_line(parents, bone)[1:]:
            spine.append(bone)
    back = _list_line(parents, spine[int(heights[spine].argmax())])
    chest = _find_nearest(rig, [bone for bone in back if bone in column], shoulders)

    for sign, arm, leg in zip((1, -1), arms[:, 0].tolist(), legs[:, 0].tolist(), strict=True):
        hang(leg, pelvis)
        inward = (sign * aside > 0) & (sign * aside < 0.8) & (np.abs(heights - 1) < 0.25) & ~central
        gaps = rot.length((rig.tails if rig.tails_reach else rig.heads) - rig.heads[arm]) / width
        collars = np.flatnonzero(inward & (gaps < (0.5 if rig.tails_reach else 1.1)))
        if len(collars) and not inward[_list_line(parents, arm)].any():
            # A collar is the first bone off the spine, which a hood's or a cape's are not.
            firsts = [up == NO_BONE or up in back for up in map(parents.get, collars.tolist())]
            hang(arm, int(collars[(gaps[collars] - firsts).argmin()]))
        hang(arm, chest)
    return rearrange(rig, parents)


def hang_strays(rig: Rig, bones: BoneMap) -> Rig:
    """Hang what is still loose, such as a face or a palm, from the nearest mapped bone."""
    holders = [rig.index[name] for slot, name in bones.items() if slot not in ("root", "neck")]
    parents, carries = dict(enumerate(rig.parents)), rig.under[holders].any(0)
    held = rig.under[:, holders].any(1)
    for bone, parent in enumerate(rig.parents):
        if not (carries[bone] or held[bone]) and (parent == NO_BONE or carries[parent]):
            parents[bone] = _find_nearest(rig, holders, rig.heads[bone])
    return rearrange(rig, parents)


def _find_nearest(rig: Rig, bones: Sequence[int] | Array, point: Array) -> int:
    """The one of `bones` that passes nearest to a point; of two that meet there, the shorter."""
    heads, spans = rig.heads[bones], (rig.tails - rig.heads)[bones] * rig.tails_reach
    shares = ((point - heads) * spans).sum(-1) / np.maximum((spans * spans).sum(-1), 1e-24)
    gaps = rot.length(heads + spans * np.clip(shares, 0, 1)[:, None] - point)
    return int(bones[int((gaps + 0.1 * rot.length(heads + spans / 2 - point)).argmin())])


def _list_line(parents: dict[int, int], bone: int) -> list[int]:
    """The bone, and its ancestors from the nearest up."""
    return [] if bone == NO_BONE else [bone, *_list_line(parents, parents[bone])]
