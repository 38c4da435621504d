"""How takes stand, walk, fall and land on a rig of other proportions, raw and cleaned."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from ..generator import Generator
from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.contacts import foot_contacts
from ..motion.planting import plant_feet
from ..motion.rotations import Array
from ..motion.skeleton import ANCESTRY, FEET, JOINT, JOINT_NAMES, OFFSETS, PARENTS
from ..motion.spans import runs
from ..retarget import transforms
from ..retarget.figure import Figure
from ..retarget.fitting import fit_to_figure
from ..retarget.rig import Rig
from . import actions as act
from .measures import physical_figures
from .signals import LEFT, RIGHT, Signals, lately, strokes
from .statistics import share_of
from .takes import generate_takes
from .wordings import read_asset

# Each kind's lengths, one for each take of a prompt. None is the length that the model suggests.
_SECONDS: dict[str, tuple[float | None, ...]] = {
    "standing": (4, 4, 4),
    "walking": (5, 5, 5),
    "stepping": (4, 4, 4),
    "deaths": (None, 3, 5),
    "jumps": (None, 2, 4),
    "once": (20, 20, 20),
}
_ONE_OFFS: dict[str, Callable[[Signals], Array]] = {
    "jump": act.jumping,
    "kick": lambda s: act.kicking(s, LEFT) | act.kicking(s, RIGHT),
    "bow": act.bending_over,
    "reach_down": act.reaching_down,
}
# The rig's bones as multiples of ours. Legs stay as long and feet as high, as skate assumes.
_STRETCH = {"hip": 1.3, "knee": 0.9, "ankle": 1.096, "spine2": 1.4, "shoulder": 1.4, "elbow": 0.85}
_SCENE_FPS = 24
_AIRBORNE = 0.05  # metres
_TOES_UP = 5  # degrees


def measure_posture(generator: Generator, limit: int) -> dict[str, dict[str, Any]]:
    """`limit` caps the prompts of each kind."""
    table = read_asset("posture")
    one_offs = [(rule, text) for rule, texts in table["once"].items() for text in texts][:limit]
    prompts = table | {"once": [text for _, text in one_offs]}
    columns = {}
    for column, clean in (("raw", False), ("cleaned", True)):
        takes = {}
        for kind, lengths in _SECONDS.items():
            texts = prompts[kind][:limit]
            repeated = [text for text in texts for _ in lengths]
            made = generate_takes(generator, repeated, lengths * len(texts), 0, clean)
            takes[kind] = [put_on_rig(take, plant=clean) for take in made]
        on_foot = takes["standing"] + takes["walking"] + takes["stepping"]
        jumps = [Signals(take).lift.min(axis=1) > _AIRBORNE for take in takes["jumps"]]
        rules = [rule for rule, _ in one_offs for _ in _SECONDS["once"]]
        counts = [count_action(*pair) for pair in zip(takes["once"], rules, strict=True)]
        knees = [np.median(knee_bends(Signals(take)).mean(axis=1)) for take in takes["standing"]]
        moving, each = takes["walking"] + takes["stepping"], len(_SECONDS["walking"])
        apart = [
            take_distance(*pair)
            for start in range(0, len(moving), each)
            for pair in combinations(moving[start : start + each], 2)
        ]
        columns[column] = {
            "knees_standing": float(np.median(knees)),
            "knees_standing_most": float(max(knees)),
            **stride_figures(takes["walking"]),
            **physical_figures(on_foot),
            "deaths_at_rest": share_of([ends_lying_still(take) for take in takes["deaths"]]),
            "jumps_made": share_of([in_air.any() for in_air in jumps]),
            "jumps_cut": share_of([in_air[[0, -1]].any() for in_air in jumps]),
            "once": share_of([count == 1 for count in counts]),
            "repeated": share_of([count > 1 for count in counts]),
            "take_distance": float(np.median(apart)),
            "take_distance_least": min(apart),
        }
    return columns


@cache
def _figure() -> Figure:
    stretch = [[_STRETCH.get(name.rpartition("_")[2], 1)] for name in JOINT_NAMES]
    heads = ANCESTRY @ (OFFSETS * stretch)
    rest = transforms.compose(np.tile(np.eye(3), (len(heads), 1, 1)), heads)
    rig = Rig(JOINT_NAMES, PARENTS, rest, heads, np.eye(3)[1], np.eye(3)[2])
    return Figure.of(rig, {name: name for name in JOINT_NAMES})


def put_on_rig(take: Motion, *, plant: bool) -> Motion:
    """As the add-on does: on a scene's frames, fitted to the rig, and then planted."""
    source = take.resampled(_SCENE_FPS)
    own = fit_to_figure(_figure(), source)
    return plant_feet(own, foot_contacts(source), heights=_figure().foot_heights) if plant else own


def knee_bends(s: Signals) -> Array:
    """(frames, 2) degrees from straight."""
    cosines = (rot.unit(s.knees - s.hips) * rot.unit(s.ankles - s.knees)).sum(axis=-1)
    return np.asarray(np.degrees(np.arccos(cosines.clip(-1, 1))))


def stride_figures(walks: Sequence[Motion]) -> dict[str, Any]:
    """A stride starts and ends with the foot farthest behind, and lands with it farthest ahead."""
    rows: list[list[float]] = []
    walked = []
    rest = np.arcsin(rot.unit(OFFSETS[JOINT["left_foot"]])[1])
    for s in map(Signals, walks):
        feet = s.joints[:, FEET[1::2]] - s.joints[:, FEET[::2]]
        toes_up = np.degrees(np.arcsin(rot.unit(feet)[..., 1]) - rest)
        hands, knees, before = (s.wrists - s.shoulders)[..., 2], knee_bends(s), len(rows)
        for side in (LEFT, RIGHT):
            ahead = s.ankles[:, side, 2]
            for (start, lands), (_, end) in pairwise(strokes(ahead, 0.2)):
                if ahead[lands] > ahead[start]:
                    swing = 100 * (hands[end, side] - hands[lands, side])
                    rows.append([knees[start:end, side].min(), toes_up[lands, side], swing])
        walked.append(len(rows) >= before + 2)
    figures: dict[str, Any] = {"walks_made": share_of(walked)}
    if rows:
        names = "knees_striding", "toes_up", "arm_swing"
        figures |= zip(names, np.median(rows, axis=0).tolist(), strict=True)
        figures["heel_strikes"] = share_of([row[1] > _TOES_UP for row in rows])
    return figures


def ends_lying_still(take: Motion) -> bool:
    """For the last quarter of a second: head and pelvis low, touching the floor, and at rest."""
    joints = Signals(take).joints[-FPS // 4 - 1 :]
    heights, speed = joints[..., 1], rot.length(np.diff(joints, axis=0)).mean() * FPS
    is_low = heights[:, [JOINT["pelvis"], JOINT["head"]]].max() < 0.35
    return bool(is_low and -0.05 < heights.min() < 0.1 and speed < 0.1)


def count_action(take: Motion, rule: str) -> int:
    """Frames that show it less than half a second apart belong to one time."""
    return len(runs(lately(_ONE_OFFS[rule](Signals(take)), 0.5)))


def take_distance(first: Motion, second: Motion) -> float:
    """The mean distance between two takes' joints in cm, with travel and heading taken out."""
    return 100 * float(rot.length(Signals(first).body - Signals(second).body).mean())
