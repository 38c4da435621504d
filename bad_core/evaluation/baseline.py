"""The training clips as a rival: playing back the nearest one, and finding replays of them."""

from collections.abc import Sequence

import numpy as np
from torch.nn import functional as F

from ..errors import BadMotionError
from ..material.dataset import Clip
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT, OPPOSITE
from .captions import SENTENCE, readable, samples_of, text_features, within_window
from .signals import Signals

_EXCERPT = 3 * FPS
_POSE_EVERY = 8  # frames


class Lookup:
    """Plays the training clip with the nearest caption."""

    def __init__(self, training: list[Clip]) -> None:
        self._samples = readable(samples_of(training))
        if not self._samples:
            raise BadMotionError(
                "The train split has no captions to look up. Leave the baseline out of --parts."
            )
        self._keys = F.normalize(text_features([s.text for s in self._samples])[:, SENTENCE])

    def motions(self, prompts: Sequence[str]) -> list[Motion]:
        """Nearest by the cosine of CLIP's sentence features."""
        nearest = (text_features(prompts)[:, SENTENCE] @ self._keys.T).argmax(dim=1)
        return [within_window(self._samples[index]).motion for index in nearest.tolist()]


class TrainingPoses:
    """Every frame of the training clips, as the figure itself sees it."""

    def __init__(self, motions: list[Motion]) -> None:
        # Slicing makes a copy, so that the data set does not keep every clip's joints.
        poses = [Signals(motion[:]).body.astype(np.float32) for motion in motions]
        self._poses = np.concatenate(poses).reshape(-1, 3 * JOINT_COUNT)
        self._squares = np.einsum("ij,ij->i", self._poses, self._poses)
        self._frames_left = np.concatenate([np.arange(len(clip))[::-1] for clip in poses])

    def distance(self, motion: Motion) -> float:
        """The RMS joint distance in cm from a clip's middle three seconds to their best match.

        Every start frame of every training clip is tried, and every mirror image.
        """
        body = Signals(motion).body
        start = max(0, len(body) - _EXCERPT) // 2
        poses = body[start : start + _EXCERPT : _POSE_EVERY]
        return min(self._nearest(poses), self._nearest(poses[:, OPPOSITE] * (-1, 1, 1)))

    def _nearest(self, poses: Array) -> float:
        query = poses.reshape(len(poses), -1).astype(np.float32)
        span = (len(query) - 1) * _POSE_EVERY
        starts = len(self._poses) - span
        if starts <= 0:
            return np.inf
        gaps = self._squares - 2 * query @ self._poses.T
        sums = np.sum([row[i * _POSE_EVERY :][:starts] for i, row in enumerate(gaps)], axis=0)
        best = sums.min(where=self._frames_left[:starts] >= span, initial=np.inf) + (query**2).sum()
        return 100 * float(np.sqrt(max(0.0, best) / (len(query) * JOINT_COUNT)))
