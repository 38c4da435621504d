"""The frozen judge: small networks that put a caption and a motion that fit it close together.

It reads joint positions alone and shares no weights with any generator.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..motion.clip import Motion
from ..motion.rotations import Array
from .signals import Signals, rate
from .text_features import TEXT_WIDTH, text_features
from .wordings import ASSETS

BUNDLED = ASSETS / "evaluator.safetensors"
_FORMAT = {"format": "bad-motion-evaluator", "version": "1"}
_ROW = 69
_FRAMES_A_STEP = 4
_WIDTH = 160
_EMBEDDING = 64
_BATCH = 64


def motion_rows(motion: Motion) -> Tensor:
    """(frames, 69): turn rate, ground velocity, and the joints as the figure itself sees them."""
    s = Signals(motion)
    travel = np.stack([rate(s.turned), s.leftward, s.forward], axis=1)
    return torch.from_numpy(np.hstack([travel, s.body.reshape(len(travel), -1)])).float()


class _Standardise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("std", torch.ones(width))

    def fit(self, rows: Tensor) -> None:
        self.mean, self.std = rows.mean(dim=0), rows.std(dim=0).clamp(min=0.02)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.std


class _Block(nn.Module):
    """A residual convolution over steps `reach` apart."""

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.norm = nn.LayerNorm(_WIDTH)
        self.mix = nn.Linear(3 * _WIDTH, _WIDTH)

    def forward(self, steps: Tensor, real: Tensor) -> Tensor:
        padded = F.pad(self.norm(steps) * real, (0, 0, self.reach, self.reach))
        taps = [padded[:, tap * self.reach :][:, : steps.shape[1]] for tap in range(3)]
        return steps + F.gelu(self.mix(torch.cat(taps, dim=-1)))


class Evaluator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.motion_scale, self.text_scale = _Standardise(_ROW), _Standardise(TEXT_WIDTH)
        self.motion_in = nn.Linear(2 * _ROW, _WIDTH)
        self.blocks = nn.ModuleList(_Block(reach) for reach in (1, 2, 4))
        self.motion_out = _head(3 * _WIDTH, 0.1)
        self.text_out = _head(TEXT_WIDTH, 0.3)

    def motion_side(self, clips: Sequence[Tensor]) -> Tensor:
        """Unit embeddings of clips given as `motion_rows`, of at least four frames each."""
        counts = torch.tensor([len(rows) // _FRAMES_A_STEP for rows in clips])[:, None, None]
        rows = pad_sequence(list(clips), batch_first=True)[:, : int(counts.max()) * _FRAMES_A_STEP]
        halves = self.motion_scale(rows).unflatten(1, (-1, 2, _FRAMES_A_STEP // 2)).mean(dim=3)
        early, late = halves.unbind(dim=2)
        steps = self.motion_in(torch.cat([early, 3 * (late - early)], dim=-1)).float()
        place = (torch.arange(steps.shape[1])[:, None] + 0.5) / counts
        real = place < 1
        for block in self.blocks:
            steps = block(steps, real)
        # What holds throughout, what comes late more than early, and what happens at all.
        mean = (steps * real).sum(dim=1) / counts[:, 0]
        trend = (steps * real * (4 * place - 2)).sum(dim=1) / counts[:, 0]
        peak = steps.masked_fill(~real, -torch.inf).amax(dim=1)
        return F.normalize(self.motion_out(torch.cat([mean, trend, peak], dim=-1)).float())

    def text_side(self, features: Tensor) -> Tensor:
        """Unit embeddings of captions given as `text_features`."""
        return F.normalize(self.text_out(self.text_scale(features)).float())

    @torch.no_grad()
    def embed_motions(self, motions: Sequence[Motion]) -> Array:
        batches = [motions[start : start + _BATCH] for start in range(0, len(motions), _BATCH)]
        return torch.cat([self.motion_side([*map(motion_rows, b)]) for b in batches]).numpy()

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Array:
        return self.text_side(text_features(texts)).numpy()

    def save(self, path: Path) -> None:
        weights = {name: value.half() for name, value in self.state_dict().items()}
        with atomic_path(path) as scratch:
            scratch.write_bytes(save(weights, _FORMAT))

    @classmethod
    def load(cls, path: Path = BUNDLED) -> Evaluator:
        evaluator = cls()
        try:
            with safe_open(path, "pt") as file:
                if file.metadata() != _FORMAT:
                    raise BadMotionError(
                        f"{path} is no evaluator, or one from a newer BAD Motion. "
                        "Update, or make one with --train-evaluator."
                    )
                evaluator.load_state_dict({n: file.get_tensor(n) for n in file.keys()})  # noqa: SIM118
        except (OSError, SafetensorError, RuntimeError) as error:
            raise BadMotionError(
                f"Could not read the evaluator {path}: it is missing or damaged. "
                "Make one with --train-evaluator."
            ) from error
        return evaluator.eval()


def _head(width: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Dropout(dropout),
        nn.Linear(width, 2 * _WIDTH),
        nn.GELU(),
        nn.Dropout(0.1),
        nn.Linear(2 * _WIDTH, _EMBEDDING),
    )
