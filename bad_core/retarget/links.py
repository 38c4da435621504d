"""How each bone of the body follows the 22 joints: mapped bones, the ones between, and twist."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion.ik import HINGES, limb
from ..motion.skeleton import FEET, JOINT, JOINT_NAMES
from .bone_map import mapped_parent
from .hierarchy import hang_limbs, hang_strays, join_ends
from .names import hints
from .rig import NO_BONE, Rig

_BENDING = [JOINT[name] for name in ("spine1", "spine2", "spine3", "neck", "head")]


@dataclass(frozen=True)
class Link:
    bone: int
    anchor: int
    """The bone that carries this one's joint. It need not be the parent."""
    joint: int
    """The joint that it turns with."""
    next_joint: int = NO_BONE
    bend: float = 0
    """The share of the way from `joint`'s turn to `next_joint`'s."""
    untwist: float = 0
    """The share of `joint`'s own twist that it leaves out."""
    twist: float = 0
    """The share of `next_joint`'s twist that it takes on."""


def link_bones(rig: Rig, bones: dict[int, int]) -> list[Link]:
    """A link for every bone that gets keys, anchors first. `bones` maps joints to bones."""
    carried = [bone for joint, bone in bones.items() if joint not in FEET]
    if rig.under[carried, bones[0]].all():
        return _link_sound_bones(rig, bones)

    names = {joint: rig.names[bone] for joint, bone in bones.items()}
    whole = join_ends(rig)
    limbs = np.array(
        [[whole.index[names[limb(end)[0]]]] for end in sorted(HINGES, key=JOINT.__getitem__)]
    )
    whole = hang_limbs(whole, limbs[2:], limbs[:2])
    whole = hang_strays(whole, {JOINT_NAMES[joint]: name for joint, name in names.items()})
    mapped = {joint: whole.index[name] for joint, name in names.items()}
    links = {link.bone: link for link in _link_sound_bones(whole, mapped)}
    real = [*(rig.index[name] for name in whole.names), NO_BONE]
    # A bone that its real parent would leave behind gets keys that take it along.
    for bone, parent in enumerate(whole.parents):
        above = [other for other in whole.ancestors(bone) if other in links]
        if above and rig.parents[real[bone]] != real[parent] and bone not in whole.driven:
            links.setdefault(bone, Link(bone, above[-1], links[above[-1]].joint))
    return [
        replace(link, bone=real[link.bone], anchor=real[link.anchor]) for link in links.values()
    ]


def _link_sound_bones(rig: Rig, bones: dict[int, int]) -> list[Link]:
    named = {JOINT_NAMES[joint]: bone for joint, bone in bones.items()}
    thighs = [named["left_hip"], named["right_hip"]]
    links = {bones[0]: Link(bones[0], NO_BONE, 0)}
    for joint in sorted(bones)[1:]:
        parent = JOINT[mapped_parent(named, JOINT_NAMES[joint])]
        anchor, way = bones[parent], rig.between(bones[parent], bones[joint])
        # A way that leads through another joint's bone is not this joint's own.
        way = [] if set(way) & set(bones.values()) else way
        for place, bone in enumerate(way, start=1):
            link = Link(bone, anchor, parent)
            if joint in _BENDING and not rig.under[thighs, bone].any():
                link = replace(link, next_joint=joint, bend=place / (len(way) + 1))
            anchor = links.setdefault(bone, link).bone
        links[bones[joint]] = Link(bones[joint], anchor, joint)

    for end in HINGES:
        top, middle, last = limb(end)
        # A leg's joints must stay exactly in place, or its foot would slide.
        slack = 0.004 if "ankle" in end else 0.02
        _spread_twist(rig, links, bones[top], bones[middle], NO_BONE, slack)
        if last in bones:
            _spread_twist(rig, links, bones[middle], bones[last], last, slack)
    return list(links.values())


def _spread_twist(
    rig: Rig, links: dict[int, Link], top: int, bottom: int, next_joint: int, slack: float
) -> None:
    """Let the twist bones of one segment turn by their places along it."""
    axis = rig.heads[bottom] - rig.heads[top]
    relative = (rig.heads - rig.heads[top]) / (axis @ axis)
    along, aside = relative @ axis, np.linalg.norm(np.cross(relative, axis), axis=-1)
    joint = links[top].joint

    def twisted(link: Link, share: float) -> Link:
        twist = share if next_joint != NO_BONE else 0
        return replace(link, next_joint=next_joint, untwist=1 - share, twist=twist)

    # Bones that carry the next joint: the last has the joint's own turn, or more.
    way = [bone for bone in rig.between(top, bottom) if 0.1 < along[bone] < 0.9]
    if way and aside[way].max() < slack and all(bone in links for bone in way):
        if next_joint == NO_BONE:
            for bone, following in zip([top, *way], way, strict=False):
                links[bone] = twisted(links[bone], float(along[bone] + along[following]) / 2)
        else:
            for bone in way:
                links[bone] = replace(twisted(links[bone], float(along[bone])), untwist=0)

    def is_twist(bone: int) -> bool:
        words = hints(rig.names[bone])
        on_axis = aside[bone] < 0.06 and -0.05 < along[bone] < 1.02
        if not on_axis or bone in rig.driven or words & {"extra", "end"}:
            return False
        return (
            "twist" in words or 0.15 < along[bone] < 0.85 or any(map(is_twist, rig.children[bone]))
        )

    for bone in rig.descendants(top):
        parent = rig.parents[bone]
        if (
            bone not in links
            and parent in links
            and links[parent].joint == joint
            and is_twist(bone)
        ):
            # One at the very start still covers the first part of the segment.
            links[bone] = twisted(Link(bone, parent, joint), float(np.clip(along[bone], 0.15, 1)))
