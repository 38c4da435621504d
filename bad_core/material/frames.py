"""All the feature rows of a set of clips, and stretches cut from them at any speed or mirrored."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..motion import features
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT, OPPOSITE

_RATES = slice(0, features.STEP.stop)  # the columns that grow with playback speed
_MIRROR_ORDER = torch.cat(
    [torch.arange(4), 4 + torch.arange(6 * JOINT_COUNT).view(-1, 6)[OPPOSITE].flatten()]
)
_MIRROR_SIGNS = torch.tensor([-1.0, -1, 1, 1] + [1, -1, -1, -1, 1, 1] * JOINT_COUNT)


def mirror_rows(rows: Tensor) -> Tensor:
    """The features of the mirror image."""
    return rows[..., _MIRROR_ORDER] * _MIRROR_SIGNS


class Frames:
    def __init__(self, clips: Sequence[Array], weights: Sequence[float] | None = None) -> None:
        self.weights = np.ones(len(clips)) if weights is None else np.array(weights)
        self.lengths = np.array([len(rows) for rows in clips])
        self._firsts = np.cumsum(self.lengths) - self.lengths
        rows = torch.from_numpy(np.concatenate(clips))
        self.rows = torch.cat([rows, mirror_rows(rows)])

    def whole(self, clip: int) -> Tensor:
        return self.rows[self._firsts[clip] :][: self.lengths[clip]]

    def cut(self, clips: Array, positions: Array, speeds: Array, mirrored: Array) -> Tensor:
        """Rows at fractional frames of those clips. The arguments broadcast; ends are held."""
        positions = positions.clip(0, self.lengths[clips] - 1)
        before = positions.astype(int)
        share = positions - before
        index = torch.from_numpy(self._firsts[clips] + before + mirrored * (len(self.rows) // 2))
        ends = [
            self.rows.index_select(0, (index + step).flatten()).view(*index.shape, -1)
            for step in (0, torch.from_numpy(share > 0))
        ]
        rows = torch.lerp(ends[0], ends[1], torch.tensor(share, dtype=torch.float32)[..., None])
        rows[..., _RATES] *= torch.tensor(speeds, dtype=torch.float32)[..., None]
        return rows

    def random_windows(self, count: int, frames: int, rng: np.random.Generator) -> Tensor:
        lengths = self.lengths
        # Under-weighting long takes gives the rarer, shorter actions more of the codes.
        weights = self.weights * lengths**0.7 * (lengths >= min(frames, lengths.max()))
        clips = rng.choice(len(lengths), size=(count, 1), p=weights / weights.sum())
        speeds = np.exp(rng.uniform(-0.25, 0.25, clips.shape)) ** (rng.random(clips.shape) < 0.6)
        speeds = np.minimum(speeds, lengths[clips] / frames)
        starts = np.floor(rng.random(clips.shape) * (lengths[clips] - speeds * frames + 1))
        positions = starts + speeds * np.arange(frames)
        return self.cut(clips, positions, speeds, rng.random(clips.shape) < 0.5)
