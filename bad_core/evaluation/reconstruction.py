"""What the tokenizer loses: real clips, encoded and decoded, against themselves."""

import numpy as np

from ..model.motion_model import MotionModel
from ..motion.clip import FPS, Motion
from ..motion.features import feature_heading
from ..motion.rotations import Array, length
from .samples import LONGEST, SHORTEST
from .signals import Signals

_LEAST_TRAVEL = 1.0  # metres: a share of less says nothing


def tokenizer_errors(model: MotionModel, motions: list[Motion]) -> dict[str, dict[str, float]]:
    """Errors from the tokens alone and from the full latents, on clips cut to the window."""
    pieces = [m[start : start + LONGEST] for m in motions for start in range(0, len(m), LONGEST)]
    pieces = [piece for piece in pieces if len(piece) >= SHORTEST]
    return {
        name: errors(pieces, [model.decode(model.encode(piece, quantised)) for piece in pieces])
        for name, quantised in (("tokens", True), ("latents", False))
    }


def errors(originals: list[Motion], copies: list[Motion]) -> dict[str, float]:
    """Each copy is laid on its original at the first frame only."""
    poses, drifting, paths, path_errors, end_errors = [], [], [], [], []
    for original, copy in zip(originals, copies, strict=True):
        real, made = _from_origin(original), _from_origin(copy[: len(original)])
        gaps = made.joints - real.joints
        drifting.append(length(gaps - gaps[:, :1]))
        seen = Signals(made).body - Signals(real).body
        poses.append(length(seen - seen[:, :1]))
        if (path := _path_length(real)) >= _LEAST_TRAVEL:
            paths.append(path)
            path_errors.append(abs(_path_length(made) - path))
            end_errors.append(float(length(gaps[-1, 0, ::2])))
    figures = {"joint_error": _mean_cm(poses), "joint_error_with_drift": _mean_cm(drifting)}
    if paths:
        figures["travel_error"] = 100 * sum(path_errors) / sum(paths)
        figures["end_point_error"] = 100 * sum(end_errors) / sum(paths)
    return figures


def _from_origin(motion: Motion) -> Motion:
    return motion.placed(heading=float(motion.heading[0] - feature_heading(motion)[0]))


def _path_length(motion: Motion) -> float:
    """Measured every half second, so that the sway of the hips is no travel."""
    return float(length(np.diff(motion.root[:: FPS // 2, ::2], axis=0)).sum())


def _mean_cm(distances: list[Array]) -> float:
    """Over all frames and all joints but the pelvis, which is the reference."""
    return 100 * float(np.concatenate(distances)[:, 1:].mean())
