"""Which way is up in a file that does not say, from how its body meets the floor."""

from collections.abc import Mapping

import numpy as np

from ..errors import BadMotionError
from . import rotations as rot
from .rotations import Array
from .skeleton import FEET, JOINT

AXES = {
    sign + name: np.eye(3)[axis] * (-1 if sign else 1)
    for sign in ("", "-")
    for axis, name in enumerate("XYZ")
}
_WRISTS, _KNEES = ([JOINT[f"left_{part}"], JOINT[f"right_{part}"]] for part in ("wrist", "knee"))
_FRAMES_STUDIED = 200
_LEAST_LEAD = 1.0


def study_frames(frames: int) -> slice:
    """Enough frames, from all over a clip, to tell how its file is laid out."""
    return slice(None, None, -(-frames // _FRAMES_STUDIED))


def find_up(joints: Array, odds: Mapping[str, float], up: str | None = None) -> Array:
    """The turn that gives (frames, 22, 3) positions, in metres, Y up.

    `odds` has the axes that files of this kind use, and the log-odds of each. `up` settles it.
    """
    if up is None:
        studied = joints[study_frames(len(joints))]
        scores = {name: odds[name] + _score_up(studied, AXES[name]) for name in odds}
        up, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        if scores[up] - scores[second] < _LEAST_LEAD:
            raise BadMotionError(
                f"Its motion does not show whether {up} or {second} is up. Say which, with Up "
                "Axis in Blender, --up on the command line or up= in Python."
            )
    if up.upper() not in AXES:
        raise BadMotionError(f"The up axis is {up!r}. Give one of {', '.join(AXES)}.")
    return rot.between(AXES[up.upper()], AXES["Y"]).round()


def _score_up(joints: Array, up: Array) -> float:
    """Roughly the log-likelihood of that axis. The weights were fitted to captured clips."""
    heights = joints @ up
    lowest = heights.min(axis=1)
    above, floor = heights - lowest[:, None], np.percentile(lowest, 20)
    touches = above < 0.06

    # How far the body's centre is from being over whatever is on the floor.
    angles = np.arange(8) * np.pi / 4
    ways = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.eye(3)[up == 0]
    reach = (joints - joints.mean(axis=1, keepdims=True)) @ ways.T
    overhang = -(reach - 3 * np.maximum(above - 0.08, 0)[..., None]).max(axis=1).min(axis=1)

    trunk = rot.unit(joints[:, JOINT["neck"]] - joints[:, 0]) @ up
    hips = rot.unit(joints[:, JOINT["left_hip"]] - joints[:, JOINT["right_hip"]]) @ up
    slopes = rot.unit(joints[:, FEET[1::2]] - joints[:, FEET[::2]]) @ up
    flat = (np.abs(slopes + 0.4) < 0.25) & touches[:, FEET[1::2]]
    cues = (
        (4.0, np.exp(-(((floor - 0.03) / 0.05) ** 2))),  # it rests on the file's zero
        (3.4, lowest.min() > -0.05),  # it never goes through that
        (-2.5, np.clip(floor - 0.1, 0, 1)),  # it hangs far above it
        (-1.0, np.log(lowest.std() + 0.005)),  # its floor moves
        (-6.3, np.clip(overhang, 0, 0.3)),  # it would topple
        (-4.0, np.abs(hips)),  # it is on its side
        (-3.2, np.clip(1 - above[:, JOINT["head"]] / 0.1, 0, 1)),  # it is on its head
        (2.0, np.clip(trunk - 0.5, 0, 1)),  # it is upright
        (2.3, flat.any(axis=1)),  # a foot stands flat
        (1.3, touches[:, _WRISTS].any(axis=1)),
        (1.5, touches[:, _KNEES].any(axis=1)),
    )
    return float(sum(weight * np.mean(cue) for weight, cue in cues))
