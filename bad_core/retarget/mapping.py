"""Which bone is which: from the limbs, find left and right, the spine, the head and the root."""

from dataclasses import dataclass

import numpy as np

from ..errors import BadMotionError
from ..motion.rotations import Array, angle, unit
from .hierarchy import hang_limbs, join_ends
from .limb_ends import find_end, locate_limb
from .limbs import Pairs, best_body, limb_pairs
from .names import hints
from .rig import NO_BONE, Rig
from .slots import ARM, LABELS, LEG, SIDES, BoneMap

_MOST_BONES = 4000
_STEEPEST_STOOP = np.radians(55)


def find_bones(rig: Rig) -> BoneMap:
    """Map a humanoid, or raise an error that names what it lacks."""
    given = rig
    rig, arms, legs = mend(rig)
    body = _Humanoid(rig, arms, legs)
    if angle(body.shoulders - body.hips, body.hips - body.ankles) > _STEEPEST_STOOP:
        if unit(body.hips - body.ankles) @ rig.up < 0.7:
            raise _not_humanoid("it has no legs")
        raise _not_humanoid(
            "it has no upright spine with arms; its back is level, like a quadruped's or a bird's"
        )
    if body.backwardness() > 0:
        body = _Humanoid(rig, body.arms[::-1], body.legs[::-1])

    found = body.trunk()
    for side, arm, leg in zip(SIDES, body.arms, body.legs, strict=True):
        joints = dict(zip(ARM + LEG, [*arm, *leg], strict=True))
        joints |= {"collar": body.collar(arm), "foot": body.toes(leg)}
        found |= {f"{side}_{joint}": bone for joint, bone in joints.items()}
    bones = {slot: rig.names[found[slot]] for slot in LABELS if found.get(slot, NO_BONE) != NO_BONE}
    if (
        "root" in bones
        and not given.under[given.index[bones["pelvis"]], given.index[bones["root"]]]
    ):
        del bones["root"]
    return bones


def mend(rig: Rig) -> tuple[Rig, Array, Array]:
    """The rig with a sound hierarchy, and the (2, 3) bones of its arms and of its legs."""
    if len(rig) > _MOST_BONES:
        raise BadMotionError(f"The skeleton has {len(rig)} bones; the limit is {_MOST_BONES}.")
    if not len(rig):
        raise _not_humanoid("it has no bones")
    rig = join_ends(rig)
    arm_pairs, leg_pairs = limb_pairs(rig)
    limbs = best_body(rig, arm_pairs, leg_pairs)
    if limbs is None:
        raise _not_humanoid(f"it has {_lacking(rig, arm_pairs, leg_pairs)}")
    arms, legs = limbs
    chest, pelvis = rig.fork(*arms[:, 0]), rig.fork(*arms[:, 0], *legs[:, 0])
    body = _Humanoid(rig, arms, legs)
    if pelvis != NO_BONE and body.heights[chest] > -0.3 * body.leg:
        return rig, arms, legs
    whole = hang_limbs(rig, arms, legs)
    places = np.array([*(whole.index[name] for name in rig.names), NO_BONE])
    return whole, places[arms], places[legs]


def _not_humanoid(reason: str) -> BadMotionError:
    return BadMotionError(
        f"The skeleton is not a humanoid: {reason}. It needs hips, a spine, two arms and two legs."
    )


def _lacking(rig: Rig, arms: Pairs, legs: Pairs) -> str:
    """Name what a rig with at most one pair of limbs is short of."""
    pairs = max(arms, legs, key=lambda pairs: pairs.scores.max(initial=-np.inf))
    if not len(pairs.scores):
        return "no arms and no legs"
    joints, heights = pairs.joints[0], rig.heads @ rig.up
    start, end = (joints[:, joint].mean(0) @ rig.up for joint in (0, 2))
    length = np.linalg.norm(joints[0, 0] - joints[0, 2])
    stands_on_them = start - end > 0.6 * length and end - heights.min() < 0.5 * length
    rest = ~rig.under[:, pairs.bones[0, :, 0]].any(1)
    carries_trunk = rest.any() and np.median(heights[rest]) > start
    return "no arms" if stands_on_them and carries_trunk else "no legs"


@dataclass
class _Humanoid:
    """A rig with its (2, 3) arm and leg bones known. The first of each is taken as the left."""

    rig: Rig
    arms: Array
    legs: Array

    def __post_init__(self) -> None:
        heads = self.rig.heads
        hips = heads[self.legs[0, 0]] - heads[self.legs[1, 0]]
        if hips @ (heads[self.arms[0, 0]] - heads[self.arms[1, 0]]) < 0:
            self.arms = self.arms[::-1]
        self.hips, _, self.ankles = np.mean([locate_limb(self.rig, leg) for leg in self.legs], 0)
        self.shoulders = heads[self.arms[:, 0]].mean(0)
        self.up = unit(self.shoulders - self.ankles)
        self.forward = unit(np.cross(hips, self.up))
        self.torso = float(np.linalg.norm(self.shoulders - self.hips))
        self.leg = float(np.linalg.norm(self.hips - self.ankles))
        self.heights = (heads - self.hips) @ self.up
        self.aside = np.abs((heads - self.shoulders) @ unit(hips))

    def backwardness(self) -> float:
        """Above zero if the evidence says that left and right are the other way round."""
        rig = self.rig

        def ahead(offset: Array, full: float) -> float:
            return float(np.clip(offset @ self.forward / (full * self.leg), -1, 1))

        votes = 0.5 * float(rig.forward @ self.forward)
        for side, other, arm, leg in zip(SIDES, SIDES[::-1], self.arms, self.legs, strict=True):
            joints = locate_limb(rig, leg), locate_limb(rig, arm)
            last = find_end(rig, *leg[:2])[0] if leg[2] == NO_BONE else leg[2]
            toes = rig.heads[rig.descendants(last)]
            if len(toes):
                votes += 2 * ahead(toes.mean(0) - joints[0][2], 0.08)
            elif leg[2] != NO_BONE:
                # A foot slopes down to the floor. A level bone may be an IK target at the heel.
                foot = rig.tails[last] - rig.heads[last]
                weight = 1.5 if unit(foot) @ self.up < -0.15 else 0.15
                votes += weight * rig.tails_aim * ahead(foot, 0.08)
            knee, elbow = (limb[1] - limb[::2].mean(0) for limb in joints)
            votes += 0.7 * ahead(knee, 0.02) - 0.4 * ahead(elbow, 0.04)
            # Names may be swapped, so they only outweigh the way that the rig is turned.
            for bone in (*arm[:2], *leg[:2]):
                votes += 0.11 * (self._named(bone, side) - self._named(bone, other))
        return -votes

    def trunk(self) -> dict[str, int]:
        rig = self.rig
        fork = rig.fork(*self.arms[:, 0])
        if fork == NO_BONE or self.heights[fork] < -0.3 * self.leg:
            raise _not_humanoid("it has no spine that carries both arms")
        pelvis = self._pelvis(fork)
        spine = [
            bone
            for bone in (*rig.ancestors(fork), fork)
            if not rig.under[[pelvis, *self.legs[:, 0]], bone].any()
            and (
                bone == fork
                or self.heights[bone] > max(self.heights[pelvis], 0) + 0.02 * self.torso
            )
        ]
        neck = self._neck_and_head(fork)
        # 3ds Max's Biped hangs the collars from the neck.
        if (len(spine) > 1 and len(neck) < 2 and self.heights[fork] > 1.05 * self.torso) or (
            len(spine) > 1 and self._named(fork, "neck")
        ):
            neck.insert(0, spine.pop())

        found = {"root": self._root(pelvis), "pelvis": pelvis}
        slots = ("spine3", "spine1", "spine2")
        for slot, place in zip(slots[: len(spine)], (-1, 0, len(spine) // 2), strict=False):
            found[slot] = spine[place]
        return found | dict(zip(("head", "neck"), neck[-1:] + neck[:-1][:1], strict=False))

    def collar(self, arm: Array) -> int:
        rig = self.rig
        reach = rig.distance(arm[0], arm[1])
        above = rig.between(rig.fork(*self.arms[:, 0]), arm[0])
        above = [bone for bone in above if rig.distance(bone, arm[0]) > 0.1 * reach]
        ends = [*above[1:], arm[0]]

        def likeness(bone: int) -> tuple[int, float]:
            across = self.aside[ends[above.index(bone)]] - self.aside[bone]
            return self._named(bone, "collar"), across

        return max(above, key=likeness, default=NO_BONE)

    def toes(self, leg: Array) -> int:
        rig = self.rig
        if leg[2] == NO_BONE:
            return NO_BONE
        ahead = (rig.heads - rig.heads[leg[2]]) @ self.forward / self.leg
        bones = [bone for bone in rig.descendants(leg[2]) if 0.03 < ahead[bone] < 0.8]

        def likeness(bone: int) -> tuple[int, float, int]:
            named = self._named(bone, "toe") - self._named(bone, "extra") - self._named(bone, "end")
            return named, min(ahead[bone], 0.1), len(rig.descendants(bone))

        return max(bones, key=likeness, default=NO_BONE)

    def _pelvis(self, chest: int) -> int:
        """The lowest bone that carries legs and spine; if that is a root, the best one under it."""
        rig, thighs = self.rig, self.legs[:, 0]
        shared, of_legs = rig.fork(chest, *thighs), rig.fork(*thighs)
        # Biped hangs the thighs from the first spine bone, which sits well above the pelvis.
        if shared != NO_BONE and (parent := rig.parents[shared]) != NO_BONE:
            at_hips = np.linalg.norm(rig.heads[parent] - self.hips) < 0.08 * self.torso
            if at_hips and self.heights[shared] > 0.12 * self.torso and self._only_child(shared):
                return parent
        for bone in (shared, of_legs, *rig.ancestors(chest), chest):
            if bone != NO_BONE and self.heights[bone] > -0.6 * self.leg:
                return bone
        raise _not_humanoid("it has no hips")

    def _only_child(self, bone: int) -> bool:
        return len(self.rig.children[self.rig.parents[bone]]) == 1

    def _root(self, pelvis: int) -> int:
        above = self.rig.ancestors(pelvis)
        named = [bone for bone in above if self._named(bone, "root")]
        on_floor = [bone for bone in named[::-1] + above if self.heights[bone] < -0.75 * self.leg]
        return (on_floor + named + [NO_BONE])[0]

    def _neck_and_head(self, chest: int) -> list[int]:
        """The chain that rises from the chest, as far as the head."""
        rig = self.rig
        free = ~rig.under[self.arms[:, 0]].any(0) & ~rig.under[:, self.arms[:, 0]].any(1)
        central = free & (self.aside < 0.12 * self.torso)
        for bone in rig.descendants(chest):
            if central[bone] and hints(rig.names[bone]) & {"head", "end", "extra"} == {"head"}:
                return [*rig.between(chest, bone), bone]

        def rises(bone: int) -> bool:
            step = rig.heads[bone] - rig.heads[rig.parents[bone]]
            # A ponytail starts above the head's joint, but well behind where the head points.
            aim = rig.tails[rig.parents[bone]] - rig.heads[rig.parents[bone]]
            if rig.tails_aim and len(chain) > 1 and angle(aim, step) > np.radians(25):
                return False
            return bool(step @ self.up >= 0.5 * np.linalg.norm(step) - 0.01 * self.torso)

        def top(bone: int) -> float:
            return float(self.heights[rig.under[:, bone]].max())

        chain: list[int] = []
        while onward := [
            bone
            for bone in rig.children[chain[-1] if chain else chest]
            if central[bone] and rises(bone) and top(bone) > 0.95 * self.torso
        ]:
            chain.append(max(onward, key=top))
            if self._has_face(chain[-1]):
                while len(chain) > 1 and rig.distance(*chain[-2:]) < 0.03 * self.torso:
                    chain.pop()
                return chain
        return chain[:-1] if self._ends_at_crown(chain) else chain

    def _ends_at_crown(self, chain: list[int]) -> bool:
        """Whether the last bone only marks the top of the head, as exporters' end bones do."""
        heights = self.heights[chain] / self.torso
        steps = np.diff(heights)
        if len(chain) < 3:
            return bool((steps > 0.3).any())
        return bool(heights[-2] - heights[0] > 0.2 or steps[-1] > max(1.4 * steps[-2], 0.12))

    def _has_face(self, bone: int) -> bool:
        """Eyes, a jaw and hair make the head the first fork above the shoulders."""
        return len(self.rig.children[bone]) > 1 and self.heights[bone] > 1.15 * self.torso

    def _named(self, bone: int, hint: str) -> int:
        return int(hint in hints(self.rig.names[bone]))
