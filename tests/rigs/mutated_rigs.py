"""The ways in which plain skeletons are odd, applied to a built one."""

from dataclasses import dataclass, replace

import numpy as np
from built_rigs import NAMINGS, Recipe, build, turn_of

from bad_core.motion import rotations as rot
from bad_core.retarget.rig import Rig
from bad_core.retarget.transforms import compose

SIDES = ("left", "right")
SEGMENTS = {"shoulder": "elbow", "elbow": "wrist", "hip": "knee", "knee": "ankle"}


@dataclass
class Bone:
    parent: str | None
    head: np.ndarray
    tail: np.ndarray


class Skeleton:
    """Z up, facing -Y, in metres. `truth` gives each joint's bone; `ends` those that are tails."""

    def __init__(self, recipe, rng):
        rig, truth = build(replace(recipe, turn=(0, 0, 0), unit=1))
        self.recipe, self.rng, self.ends, self.strays = recipe, rng, {}, {}
        self.truth = {slot: name for slot, name in truth.items() if "twist" not in slot}
        self.bones = {
            name: Bone(rig.names[parent] if parent >= 0 else None, head, tail)
            for name, parent, head, tail in zip(
                rig.names, rig.parents, rig.heads, rig.tails, strict=True
            )
        }

    def add(self, parent, head, tail):
        name = f"Bone.{self.rng.integers(10**9)}"
        self.bones[name] = Bone(parent, head, tail)
        return name

    def children(self, name):
        return [child for child, bone in self.bones.items() if bone.parent == name]

    def remove(self, name):
        for child in self.children(name):
            self.remove(child)
        return self.bones.pop(name)

    def cut(self, slot):
        """Take a hand or foot away. Gives the bone that now ends the limb, and what it lost."""
        lost = self.remove(self.truth.pop(slot))
        self.ends[slot] = lost.parent
        return lost.parent, lost

    def rig(self):
        names = [name for name, bone in self.bones.items() if bone.parent is None]
        for name in names:
            names += self.children(name)
        bones, turn = [self.bones[name] for name in names], turn_of(self.recipe.turn)
        heads, tails = (
            np.array([getattr(bone, end) for bone in bones]) @ turn.T / self.recipe.unit
            for end in ("head", "tail")
        )
        rolls = rot.yaw(self.rng.uniform(-3, 3, len(names)))
        rest = compose(rot.between(np.array([0.0, 1, 0]), tails - heads) @ rolls, heads)
        parents = tuple(names.index(bone.parent) if bone.parent else -1 for bone in bones)
        return Rig(
            tuple(names), parents, rest, tails, np.array([0.0, 0, 1]), np.array([0.0, -1, 0])
        )


def split_segments(skeleton):
    for side in SIDES:
        for joint in SEGMENTS:
            name = skeleton.truth[f"{side}_{joint}"]
            bone, children = skeleton.bones[name], skeleton.children(name)
            half = skeleton.add(name, (bone.head + bone.tail) / 2, bone.tail)
            bone.tail = skeleton.bones[half].head
            for child in children:
                skeleton.bones[child].parent = half


def extra_shoulder(skeleton):
    back = skeleton.rng.uniform((0.03, -0.01, 0), (0.07, 0.01, 0.03))
    for side, sign in zip(SIDES, (1, -1), strict=True):
        arm = skeleton.bones[skeleton.truth[f"{side}_shoulder"]]
        head = arm.head + back * (-sign, 1, 1)
        if f"{side}_collar" in skeleton.truth:
            skeleton.bones[arm.parent].tail = head
        arm.parent = skeleton.add(arm.parent, head, arm.head)


def wrist_above_hand(skeleton):
    share = skeleton.rng.uniform(0.2, 0.6)
    for side in SIDES:
        name = skeleton.truth[f"{side}_wrist"]
        hand, carried = skeleton.bones[name], [name]
        step = share * (hand.tail - hand.head)
        hand.parent = skeleton.add(hand.parent, hand.head, hand.head + step)
        skeleton.truth[f"{side}_wrist"] = hand.parent
        for each in carried:
            bone = skeleton.bones[each]
            bone.head, bone.tail = bone.head + step, bone.tail + step
            carried += skeleton.children(each)


def no_hands(skeleton):
    for side in SIDES:
        skeleton.cut(f"{side}_wrist")


def props_for_hands(skeleton):
    length, shift = skeleton.rng.uniform(0.3, 0.9), skeleton.rng.choice([0, 0.08, 0.15])
    for side in SIDES:
        forearm, hand = skeleton.cut(f"{side}_wrist")
        head, span = hand.head + np.array([0, shift, 0]), np.array([0, -length, 0])
        skeleton.add(skeleton.add(forearm, head, head + span), head + span, head + 2 * span)


def palms_for_hands(skeleton):
    joints, start = skeleton.rng.choice([1, 4]), skeleton.rng.choice([0, 0.02])
    for side in SIDES:
        forearm, hand = skeleton.cut(f"{side}_wrist")
        along = rot.unit(hand.tail - hand.head)
        across = rot.unit(np.cross(along, np.cross((0, 1, 0), along)))
        for place in (-0.03, -0.01, 0.01, 0.03):
            parent, head = forearm, hand.head + start * along + place * across
            for length in (0.07, 0.04, 0.025, 0.02)[:joints]:
                parent = skeleton.add(parent, head, head := head + length * along)


def no_feet(skeleton):
    for side in SIDES:
        skeleton.cut(f"{side}_ankle")
        skeleton.truth.pop(f"{side}_foot", None)


def loose_limbs(skeleton):
    """As Rigify's deform bones are exported, with a bone on the chest that is loose too."""
    parent = skeleton.rng.choice([None, skeleton.truth.get("root")])
    for side in SIDES:
        for joint in ("hip", "collar", "shoulder"):
            if name := skeleton.truth.get(f"{side}_{joint}"):
                skeleton.bones[name].parent = parent
        head = skeleton.bones[skeleton.truth[f"{side}_shoulder"]].head * (0.5, 1, 1) - (0, 0, 0.15)
        skeleton.strays[side] = skeleton.add(parent, head, head - (0, 0.12, 0))


def no_parents(skeleton):
    for name, bone in skeleton.bones.items():
        bone.parent = None if name != skeleton.truth["pelvis"] else bone.parent


def swapped_names(skeleton):
    truth = skeleton.truth
    twins = {truth[slot]: truth[slot.replace("left", "right")] for slot in truth if "left" in slot}
    twins |= {right: left for left, right in twins.items()}
    skeleton.bones = {
        twins.get(name, name): replace(bone, parent=twins.get(bone.parent, bone.parent))
        for name, bone in skeleton.bones.items()
    }
    for table in (truth, skeleton.ends):
        table.update({slot: twins.get(name, name) for slot, name in table.items()})


# In the order in which they apply. Those of one group exclude each other.
GROUPS = [
    [split_segments],
    [extra_shoulder],
    [wrist_above_hand, no_hands, props_for_hands, palms_for_hands],
    [no_feet],
    [loose_limbs, no_parents],
    [swapped_names],
]
MUTATIONS = [mutation for group in GROUPS for mutation in group]


def mutate(seed, mutations=None):
    """A random skeleton with those mutations, or with a random mix of them."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    recipe = Recipe(
        naming=pick(None, None, None, *NAMINGS),
        spines=pick(1, 2, 3, 5),
        necks=pick(0, 1, 2),
        collars=pick(True, True, False),
        toes=pick(True, False),
        fingers=pick(0, 4),
        end_bones=pick(True, False),
        root=pick(True, False),
        clutter=pick(True, False, False),
        arm_drop=pick(0, 20, 45, 80),
        elbow_bend=pick(0, 5, 30),
        knee_bend=pick(4, 25),
        legs=pick(0.8, 1, 1.2),
        arms=pick(0.8, 1, 1.2),
        unit=pick(0.01, 1),
        seed=seed,
    )
    skeleton = Skeleton(recipe, rng)
    skeleton.mutations = mutations or [pick(*group) for group in GROUPS if rng.random() < 0.55]
    for mutation in skeleton.mutations:
        mutation(skeleton)
    return skeleton
