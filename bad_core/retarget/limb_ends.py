"""Where a forearm or a shin ends, when no hand or foot bone shows it."""

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array
from .rig import NO_BONE, Rig
from .transforms import rotation_of

_MOST_PIECES = 4


def locate_limb(rig: Rig, bones: Array) -> Array:
    """(3, 3) the joints of a limb's three bones, of which the last may be `NO_BONE`."""
    joints = rig.heads[bones]
    if bones[2] == NO_BONE:
        joints[2] = find_end(rig, *bones[:2])[1]
    return np.asarray(joints)


def find_end(rig: Rig, top: int, middle: int) -> tuple[int, Array]:
    """The last bone of the segment that starts at `middle`, and the point where that ends."""
    upper = rig.heads[middle] - rig.heads[top]
    if not rig.tails_reach:
        last = next((bone for bone in rig.children[middle] if find_palms(rig, bone)), middle)
        palms = find_palms(rig, last)
        lower = rig.heads[palms].mean(0) - rig.heads[middle] if palms else 0.95 * upper
        # Whichever of its own axes runs along the upper bone runs along the lower one too.
        own = rot.unit(upper) @ rotation_of(rig.rest[top])
        if np.abs(own).max() > 0.999:
            aim = rotation_of(rig.rest[middle]) @ own
            lower = aim * rot.length(lower) if aim @ upper > 0 else lower
        return last, rig.heads[middle] + lower

    last = middle
    for _ in range(_MOST_PIECES - 1):
        span = rig.tails[last] - rig.heads[last]
        # The pieces of a split segment are alike, and lie end to end.
        pieces = [
            bone
            for bone in rig.children[last]
            if rot.length(rig.heads[bone] - rig.tails[last]) < 0.05 * rot.length(span)
            and rot.length(rig.tails[bone] - rig.heads[bone] - span) < 0.1 * rot.length(span)
        ]
        if not pieces or rot.length(rig.tails[last] - rig.heads[middle]) > 0.8 * rot.length(upper):
            break
        last = pieces[0]
    return last, np.asarray(rig.tails[last])


def find_palms(rig: Rig, bone: int) -> list[int]:
    """A bone's children that start side by side, as palm bones or fingers do, if there are any."""
    children = np.array(rig.children[bone], dtype=int)
    if len(children) < 3:
        return []
    reach = rot.length(rig.heads[children] - rig.heads[bone])
    spread = rot.length(rig.heads[children] - np.median(rig.heads[children], axis=0))
    row = children[spread < 0.5 * np.median(reach)]
    sizes = rig.under[:, row].sum(0)
    alike = len(row) + (sizes > 1).sum() >= 4 and 2 * sizes.max() <= sizes.sum()
    return row.tolist() if alike and len(row) > 2 else []
