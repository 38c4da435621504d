"""Humanoid skeletons of many conventions, built from a recipe, with the right answers."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

from bad_core.motion import rotations as rot
from bad_core.retarget.rig import Rig
from bad_core.retarget.transforms import compose

PARTS = "pelvis spine neck head collar shoulder elbow wrist hip knee ankle foot twist"
# A pattern for the side, and a word for each of the parts.
NAMINGS = {
    "mixamo": (
        "rig:{Side}{}",
        "Hips Spine Neck Head Shoulder Arm ForeArm Hand UpLeg Leg Foot ToeBase Roll",
    ),
    "unreal": (
        "{}{_s}",
        "pelvis spine neck head clavicle upperarm lowerarm hand thigh calf foot ball twist",
    ),
    "smpl": ("{S_}{}", PARTS.title()),
    "daz": (
        "{s}{}",
        "hip abdomen neck head Collar ShldrBend ForearmBend Hand ThighBend Shin Foot Toe Twist",
    ),
    "mmd": ("{kanji}{}", "センター 上半身 首 頭 肩 腕 ひじ 手首 足 ひざ 足首 つま先 捩"),
    "finnish": (
        "{} {fi}",
        "lantio ranka kaula pää solis olka kyynär käsi reisi sääri jalka varvas kierre",
    ),
}
SIDE_MARKS = {
    "left": {"Side": "Left", "_s": "_l", "S_": "L_", "s": "l", "kanji": "左", "fi": "vasen"},
    "right": {"Side": "Right", "_s": "_r", "S_": "R_", "s": "r", "kanji": "右", "fi": "oikea"},
}
SIDE_MARKS[""] = dict.fromkeys(SIDE_MARKS["left"], "")


@dataclass(frozen=True)
class Recipe:
    """Built Z up and facing -Y in metres, then turned and scaled. Angles are in degrees."""

    naming: str | None = "mixamo"
    spines: int = 3
    necks: int = 1
    collars: bool = True
    toes: bool = True
    fingers: int = 0  # beside the thumb; 1 is a mitten
    finger_bones: int = 3
    metacarpals: bool = False
    finger_curl: float = 0
    hand_roll: float = 0
    end_bones: bool = False
    twist: str | None = None  # "chain" or "leaf"
    root: bool = False
    loose_feet: bool = False
    clutter: bool = False  # hair, a skirt, a tail, eyes and unused IK targets
    arm_drop: float = 0
    elbow_bend: float = 0
    knee_bend: float = 0
    splay: float = 0
    legs: float = 1
    arms: float = 1
    stray_axes: bool = False  # bones that don't point at their children
    turn: tuple = (0, 0, 0)
    unit: float = 1
    seed: int = 0


recipes = st.builds(
    Recipe,
    naming=st.sampled_from([None, None, None, *NAMINGS]),
    spines=st.integers(1, 6),
    necks=st.integers(0, 2),
    collars=st.booleans(),
    toes=st.booleans(),
    fingers=st.sampled_from([0, 4]),
    end_bones=st.booleans(),
    twist=st.sampled_from([None, "chain", "leaf"]),
    root=st.booleans(),
    loose_feet=st.sampled_from([False, False, True]),
    clutter=st.booleans(),
    arm_drop=st.sampled_from([0, 20, 45, 60, 85]),
    elbow_bend=st.sampled_from([0, 5, 30]),
    knee_bend=st.sampled_from([4, 25]),
    splay=st.sampled_from([0, 8]),
    legs=st.sampled_from([0.5, 0.8, 1, 1.4]),
    arms=st.sampled_from([0.7, 1, 1.3]),
    stray_axes=st.booleans(),
    turn=st.sampled_from([(0, 0, 0), (0, 0, 180), (-90, 0, 0), (0, 0, 37), (90, 0, 90)]),
    unit=st.sampled_from([0.01, 1, 100]),
    seed=st.integers(0, 99),
)


def turn_of(degrees):
    return rot.from_euler(np.radians(degrees[::-1]), "ZYX")


class _Builder:
    def __init__(self, recipe):
        self.recipe, self.rng = recipe, np.random.default_rng(recipe.seed)
        self.names, self.parents, self.heads, self.tails, self.truth = [], [], [], [], {}
        self.digits, self.palms = {}, {}

    def add(self, part, parent, head, tail, side="", slot=None):
        name = "".join(self.rng.choice(list("bcdfgjkmpqvwxz"), 8))
        if self.recipe.naming:
            pattern, words = NAMINGS[self.recipe.naming]
            word = dict(zip(PARTS.split(), words.split(), strict=True)).get(part, part)
            name = pattern.format(word, **SIDE_MARKS[side]).strip()
            name += str(len(self.names)) * (name in self.names)
        self.names.append(name)
        self.parents.append(parent)
        self.heads.append(np.array(head, float))
        self.tails.append(np.array(tail, float))
        if slot:
            self.truth[f"{side}_{slot}".strip("_")] = name
        return len(self.names) - 1

    def chain(self, part, parent, start, end, count, side=""):
        points = np.linspace(start, end, count + 1)
        for head, tail in pairwise(points):
            parent = self.add(part, parent, head, tail, side)
        return parent

    def finish(self, bone, side=""):
        if self.recipe.end_bones:
            tail = self.tails[bone]
            self.add("End", bone, tail, 2 * tail - self.heads[bone], side)

    def segment(self, part, parent, start, end, side):
        bone = self.add(part, parent, start, end, side, slot=part)
        if self.recipe.twist and part != "knee":
            twist = self.add("twist", bone, (start + end) / 2, end, side)
            self.truth[f"twist of {side}_{part}"] = self.names[twist]
            return twist if self.recipe.twist == "chain" else bone
        return bone

    def body(self):
        recipe = self.recipe
        thigh, shin = self.leg_segments(1)
        level = 0.08 - (thigh + shin)[2]
        root = -1
        if recipe.root or recipe.loose_feet:
            root = self.add("root", -1, (0, 0, 0), (0, 0.3, 0), slot="root")
        hips = self.add("pelvis", root, (0, 0, level + 0.05), (0, 0, level + 0.14), slot="pelvis")
        top = level + 0.52
        chest = self.chain("spine", hips, (0, 0, level + 0.14), (0, 0.01, top), recipe.spines)
        neck = self.chain("neck", chest, (0, 0.01, top), (0, 0, top + 0.09), recipe.necks)
        head = self.add("head", neck, (0, 0, top + 0.09), (0, 0, top + 0.29), slot="head")
        self.finish(head)
        if recipe.clutter:
            self.chain("Tail", hips, (0, 0.1, level), (0, 0.7, level - 0.4), 5)
        for side, sign in (("left", 1), ("right", -1)):
            self.arm(chest, top - 0.05, side, sign)
            self.leg(hips, root, level, side, sign)
            if recipe.clutter:
                eye = np.array([0.03 * sign, -0.08, top + 0.16])
                self.add("Eye", head, eye, eye - (0, 0.02, 0), side)
                hair = np.array([0.1 * sign, 0.06, top + 0.24])
                self.chain("Hair", head, hair, hair + np.array([0.1 * sign, 0.05, -0.7]), 5, side)
                waist = np.array([0.15 * sign, 0.05, level + 0.05])
                hem = waist + np.array([0.1 * sign, 0.05, -0.5 * recipe.legs])
                self.chain("Skirt", hips, waist, hem, 4, side)

    def arm(self, chest, level, side, sign):
        recipe = self.recipe
        drop = rot.about_axis(1, sign * np.radians(recipe.arm_drop))
        bend = drop @ rot.about_axis(2, -sign * np.radians(recipe.elbow_bend))
        shoulder = np.array([0.18 * sign, 0.01, level])
        elbow = shoulder + drop @ (0.28 * sign * recipe.arms, 0, 0)
        wrist = elbow + bend @ (0.25 * sign * recipe.arms, 0, 0)
        if recipe.collars:
            chest = self.add("collar", chest, (0.04 * sign, 0, level), shoulder, side, "collar")
        upper = self.segment("shoulder", chest, shoulder, elbow, side)
        lower = self.segment("elbow", upper, elbow, wrist, side)
        hand = self.add("wrist", lower, wrist, wrist + bend @ (0.09 * sign, 0, 0), side, "wrist")
        if not recipe.fingers:
            return self.finish(hand, side)
        self.hand(hand, bend @ rot.about_axis(0, np.radians(recipe.hand_roll)) * (sign, 1, 1), side)

    def hand(self, wrist, axes, side):
        """In `axes` the fingers point along X, the thumb is towards -Y and the palm faces -Z."""
        recipe, count = self.recipe, self.recipe.finger_bones
        pitches = np.radians(recipe.finger_curl) * np.arange(1, count + 1)
        fingers = [np.linspace((0.03, -0.03, -0.01), (0.09, -0.09, -0.02), count + 1)]
        for y in 0.02 * (np.arange(recipe.fingers) - (recipe.fingers - 1) / 2):
            steps = np.c_[np.cos(pitches), 2 * y * np.cos(pitches), -np.sin(pitches)] * 0.09 / count
            fingers.append(np.cumsum([(0.09, y, 0), *steps], axis=0))
        self.digits[side] = []
        for place, points in enumerate(fingers):
            points, bone = self.heads[wrist] + points @ axes.T, wrist
            if recipe.metacarpals and place:
                bone = self.add("Palm", bone, 0.7 * self.heads[wrist] + 0.3 * points[0], points[0])
            first = len(self.names)
            for head, tail in pairwise(points):
                bone = self.add("Finger", bone, head, tail, side)
            self.digits[side].append((self.names[first:], points[-1]))
            self.finish(bone, side)
        self.palms[side] = axes * (1, -1, -1)

    def leg_segments(self, sign):
        recipe, half = self.recipe, np.radians(self.recipe.knee_bend) / 2
        splay = rot.about_axis(1, -sign * np.radians(recipe.splay))
        return [
            splay @ rot.about_axis(0, angle) @ (0, 0, -length * recipe.legs)
            for angle, length in ((-half, 0.43), (half, 0.41))
        ]

    def leg(self, hips, root, level, side, sign):
        recipe, hip = self.recipe, np.array([0.09 * sign, 0, level])
        knee, ankle = hip + np.cumsum(self.leg_segments(sign), axis=0)
        ball = ankle + np.array([0, -0.13, -0.06])
        shin = self.segment("knee", self.segment("hip", hips, hip, knee, side), knee, ankle, side)
        foot = self.add("ankle", root if recipe.loose_feet else shin, ankle, ball, side, "ankle")
        if recipe.loose_feet:
            self.finish(shin, side)
        elif recipe.clutter:
            self.add("IK", root, ankle, ankle + np.array([0, 0.1, 0]), side)
        if recipe.toes:
            foot = self.add("foot", foot, ball, ball - (0, 0.07, 0), side, "foot")
        self.finish(foot, side)


def describe_hand(recipe, side):
    """Axes along, across and out of the palm; and each finger's bones and tip, thumb first."""
    builder, turn = _Builder(recipe), turn_of(recipe.turn)
    builder.body()
    digits = [(names, turn @ tip / recipe.unit) for names, tip in builder.digits[side]]
    return turn @ builder.palms[side], digits


def build(recipe):
    """The `Rig`, and which bone is which."""
    builder = _Builder(recipe)
    builder.body()
    heads, rng = np.array(builder.heads), builder.rng
    spans = np.array(builder.tails) - heads
    axes = rot.between(np.array([0.0, 1, 0]), spans) @ rot.yaw(rng.uniform(-3, 3, len(heads)))
    if recipe.stray_axes:
        axes = rot.from_quaternion(rng.normal(size=(len(heads), 4)))
    tails = heads + axes[:, :, 1] * np.linalg.norm(spans, axis=-1, keepdims=True)
    turn, scale = turn_of(recipe.turn), 1 / recipe.unit
    rest = compose(turn @ axes, heads @ turn.T * scale)
    up, forward = np.array([0.0, 0, 1]), np.array([0.0, -1, 0])
    rig = Rig(
        tuple(builder.names), tuple(builder.parents), rest, tails @ turn.T * scale, up, forward
    )
    return rig, builder.truth
