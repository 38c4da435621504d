"""The frozen judge: small networks that put a caption and a motion that fit it close together.

It reads joint positions alone, shares no weights with any generator, and is trained by contrast on
a data set's own captions.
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
from tqdm import trange

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..material.dataset import Clip
from ..material.sides import swap_sides
from ..model.devices import CPU, has_fast_bf16
from ..motion.clip import Motion
from ..motion.rotations import Array
from .captions import (
    LONGEST,
    TEXT_WIDTH,
    Sample,
    readable,
    related_pairs,
    samples_of,
    text_features,
)
from .signals import Signals, rate
from .wordings import ASSETS

BUNDLED = ASSETS / "evaluator.safetensors"
_FORMAT = {"format": "bad-motion-evaluator", "version": "1"}
_ROW = 69
_FRAMES_A_STEP = 4
_WIDTH = 160
_EMBEDDING = 64
_BATCH = 64
_TRAINING_STEPS = 1600
_TRAINING_BATCH = 128
_TEMPERATURE = 0.1
_POSTURE_NOISE = 0.15  # standard deviations, the same all through a clip: hides who the actor is


def motion_rows(motion: Motion) -> Tensor:
    """(frames, 69): turn rate, ground velocity, and the joints as the figure itself sees them."""
    s = Signals(motion)
    travel = np.stack([rate(s.turned), s.leftward, s.forward], axis=1)
    return torch.from_numpy(np.hstack([travel, s.body.reshape(len(travel), -1)])).float()


class _Scaling(nn.Module):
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


class _Convolution(nn.Module):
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
        self.motion_scale, self.text_scale = _Scaling(_ROW), _Scaling(TEXT_WIDTH)
        self.motion_in = nn.Linear(2 * _ROW, _WIDTH)
        self.blocks = nn.ModuleList(_Convolution(reach) for reach in (1, 2, 4))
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
    def load(cls, path: Path | None = None) -> Evaluator:
        evaluator, path = cls(), path or BUNDLED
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


def train_evaluator(clips: list[Clip]) -> Evaluator:
    samples = readable(samples_of(clips))
    if len(samples) < 2:
        raise BadMotionError(
            "An evaluator needs captions of a second or more in the train split. Add some."
        )
    texts = [sample.text for sample in samples]
    features = torch.stack([text_features(texts), _mirrored_features(texts)])
    rows = {
        id(clip): [motion_rows(m) for m in (clip.motion[:], clip.motion.mirrored())]
        for clip in clips
        if clip.captions
    }
    random = np.random.default_rng(0)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        evaluator = Evaluator()
        evaluator.motion_scale.fit(torch.cat([r[::10] for pair in rows.values() for r in pair]))
        evaluator.text_scale.fit(features[0])
        optimiser = torch.optim.AdamW(evaluator.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, 2e-3, _TRAINING_STEPS, pct_start=0.1
        )
        for _ in trange(_TRAINING_STEPS, desc="evaluator", disable=None):
            chosen = random.choice(len(samples), min(_TRAINING_BATCH, len(samples)), replace=False)
            batch, sides = [samples[i] for i in chosen], random.integers(2, size=len(chosen))
            noise = _POSTURE_NOISE * evaluator.motion_scale.std
            crops = [
                _crop(rows[id(sample.clip)][side], sample, random) + noise * torch.randn_like(noise)
                for sample, side in zip(batch, sides, strict=True)
            ]
            with torch.autocast("cpu", enabled=has_fast_bf16(CPU)):
                motions = evaluator.motion_side(crops)
                captions = evaluator.text_side(features[sides, chosen])
            optimiser.zero_grad()
            _contrast(motions, captions, batch).backward()
            optimiser.step()
            schedule.step()
    return evaluator.eval()


def _mirrored_features(texts: list[str]) -> Tensor:
    features, swapped = text_features(texts), [swap_sides(text) for text in texts]
    changed = [row for row, text in enumerate(texts) if swapped[row] != text]
    if changed:
        features[changed] = text_features([swapped[row] for row in changed])
    return features


def _crop(rows: Tensor, sample: Sample, random: np.random.Generator) -> Tensor:
    """Most of a caption's span, so that the exact length tells the evaluator little."""
    span = sample.end - sample.start
    frames = round(min(span, LONGEST) * random.uniform(0.75, 1))
    start = sample.start + int(random.integers(span - frames + 1))
    return rows[start : start + frames]


def _contrast(motions: Tensor, captions: Tensor, batch: list[Sample]) -> Tensor:
    """InfoNCE both ways. Pairs that share a clip or a caption are not pushed apart."""
    related = torch.from_numpy(related_pairs(batch)).fill_diagonal_(False)
    scores = (motions @ captions.T / _TEMPERATURE).masked_fill(related, -torch.inf)
    own = torch.arange(len(batch))
    return F.cross_entropy(scores, own) + F.cross_entropy(scores.T, own)
