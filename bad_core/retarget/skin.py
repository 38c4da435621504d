"""The body inside a control rig: the bones that the skin follows, as one skeleton."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .hierarchy import hang_strays, rearrange
from .mapping import find_bones, mend
from .names import hints
from .rig import NO_BONE, Rig


def find_body(rig: Rig, skin: Iterable[int]) -> Rig:
    """The `skin` bones, hanging as a humanoid's do, under the root if the rig has one."""
    kept = np.isin(np.arange(len(rig)), list(skin))
    carriers = rig.under[kept].any(0)
    if not carriers[list(rig.driven)].any():
        # With no constraints the parents are what moves the skin, weights or none.
        kept = carriers | rig.under[:, kept].any(1)
    parents = {
        bone: next((other for other in rig.ancestors(bone)[::-1] if kept[other]), NO_BONE)
        for bone in np.flatnonzero(kept).tolist()
    }
    body = mend(replace(rearrange(rig, parents), driven=frozenset()))[0]
    bones = find_bones(body)
    body = hang_strays(body, bones)
    found, in_rig = {s: body.index[n] for s, n in bones.items()}, [rig.index[n] for n in body.names]
    parents = {b: [*in_rig, NO_BONE][up] for b, up in zip(in_rig, body.parents, strict=True)}

    pelvis = found["pelvis"]
    heights = (rig.heads - body.heads[pelvis]) @ rig.up
    low = heights < 1.5 * heights[in_rig[found["left_knee"]]]
    # A root that carries the body by constraints is known only by its name.
    named = [
        b for b, up in enumerate(rig.parents) if up == NO_BONE and "root" in hints(rig.names[b])
    ]
    roots = [b for b in rig.ancestors(in_rig[pelvis]) + named if low[b] and not kept[b]]
    if roots and "root" not in found:
        parents = {bone: roots[0] if up == NO_BONE else up for bone, up in parents.items()}
        parents[roots[0]] = NO_BONE
    return rearrange(rig, parents)
