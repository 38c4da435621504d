"""What the tokenizer loses: real clips, encoded and decoded, against themselves."""

import re
from typing import Any

import numpy as np

from ..material.dataset import Clip
from ..model.motion_model import MotionModel
from ..motion.clip import FPS, Motion
from ..motion.features import feature_heading
from ..motion.rotations import Array, length
from ..motion.skeleton import JOINT
from .captions import LONGEST, SHORTEST, samples_of, within_window
from .signals import Signals, strokes
from .statistics import share_of

_LEAST_TRAVEL = 1.0  # metres: a share of less says nothing
_WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]
# What a caption says of each gesture, and its least movement in the units of `_gesture_curves`.
_GESTURES = {
    "nods": (r"\bnod", 3),
    "head_shakes": (r"\bshak\w* (\w+ )?head|\bhead.?shak", 3),
    "shrugs": (r"\bshrug", 1),
    "claps": (r"\bclap|\bapplau", 5),
}
_KEPT_SIZE = (0.6, 1.5)
_CLAP_MISS = 5  # cm


def tokenizer_errors(model: MotionModel, clips: list[Clip]) -> dict[str, dict[str, Any]]:
    """Errors from the tokens alone and from the full latents, on clips cut to the window."""
    motions = [clip.motion for clip in clips]
    pieces = [m[start : start + LONGEST] for m in motions for start in range(0, len(m), LONGEST)]
    pieces = [piece for piece in pieces if len(piece) >= SHORTEST]
    gestures = {kind: _captioned(clips, pattern) for kind, (pattern, _) in _GESTURES.items()}

    def measure(quantised: bool) -> dict[str, Any]:
        def copy(motion: Motion) -> Motion:
            return model.decode(model.encode(motion, quantised))[: len(motion)]

        figures: dict[str, Any] = errors(pieces, [*map(copy, pieces)])
        for kind, found in gestures.items():
            kept = [surviving_movements(kind, real, copy(real)) for real in found]
            figures[kind] = share_of([movement for clip in kept for movement in clip])
            figures[f"{kind}_clips"] = sum(map(bool, kept))
        return figures

    return {"tokens": measure(True), "latents": measure(False)}


def _captioned(clips: list[Clip], pattern: str) -> list[Motion]:
    found = [s for s in samples_of(clips) if re.search(pattern, s.text, re.IGNORECASE)]
    return list({(s.source, s.start, s.end): within_window(s).motion for s in found}.values())


def _gesture_curves(motion: Motion) -> dict[str, Array]:
    """The face's pitch and turn from the chest in degrees; shoulder height and hand gap in cm."""
    chest, head = (motion.world_rotations[:, JOINT[name]] for name in ("spine3", "head"))
    face = (head[:, None, :, 2] @ chest)[:, 0]
    shoulders = motion.joints[:, [JOINT["left_shoulder"], JOINT["right_shoulder"]]].mean(axis=1)
    return {
        "nods": np.degrees(np.arcsin(head[:, 1, 2].clip(-1, 1))),
        "head_shakes": np.degrees(np.arctan2(face[:, 0], face[:, 2])),
        "shrugs": 100 * ((shoulders - motion.joints[:, JOINT["spine3"]]) * chest[..., 1]).sum(1),
        "claps": 100 * length(np.subtract(*motion.joints[:, _WRISTS].swapaxes(0, 1))),
    }


def surviving_movements(kind: str, original: Motion, copy: Motion) -> list[bool]:
    """For each movement of the gesture, whether the copy makes it at about its size and time.

    Each end may be a frame early or late. Only closing hands clap, and they must come as close.
    """
    real, made = (_gesture_curves(motion)[kind] for motion in (original, copy))
    kept = []
    for start, end in strokes(real, _GESTURES[kind][1]):
        change = real[end] - real[start]
        before, after = (made[max(0, frame - 1) : frame + 2] for frame in (start, end))
        survives = (
            _KEPT_SIZE[0] <= (np.subtract.outer(after, before) / change).max() <= _KEPT_SIZE[1]
        )
        if kind != "claps":
            kept.append(bool(survives))
        elif change < 0:
            kept.append(bool(survives and after.min() < real[end] + _CLAP_MISS))
    return kept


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
    figures["wrist_error"] = 100 * float(np.concatenate(poses)[:, _WRISTS].mean())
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
