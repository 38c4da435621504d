"""Training the evaluator, by contrast, on a data set's own captions and nothing else."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import trange

from ..errors import BadMotionError
from ..model.devices import CPU, has_fast_bf16
from ..training.dataset import Clip
from ..training.wording import swap_sides
from .evaluator import Evaluator, motion_rows
from .samples import LONGEST, Sample, related_pairs, samples_of
from .text_features import readable, text_features

STEPS = 1600
_BATCH = 128
_TEMPERATURE = 0.1
_POSTURE_NOISE = 0.15  # standard deviations, the same all through a clip: hides who the actor is


def train_evaluator(clips: list[Clip], steps: int = STEPS, seed: int = 0) -> Evaluator:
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
    random = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        evaluator = Evaluator()
        evaluator.motion_scale.fit(torch.cat([r[::10] for pair in rows.values() for r in pair]))
        evaluator.text_scale.fit(features[0])
        optimiser = torch.optim.AdamW(evaluator.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, steps, pct_start=0.1)
        for _ in trange(steps, desc="evaluator", disable=None):
            chosen = random.choice(len(samples), min(_BATCH, len(samples)), replace=False)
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
