"""Training the tokenizer to give back joints, travel and planted feet."""

import numpy as np
import torch
from torch import Tensor, nn

from ..model.layouts import pelvis_relative, with_positions
from ..model.tokenizer import Tokenizer
from ..motion import features
from ..motion.ik import HINGES, limb
from ..motion.skeleton import FEET
from .codebook_update import CodebookUpdate
from .curriculum import Curriculum
from .frames import Frames
from .loop import Figures, mixed_precision

_UNQUANTISED_STEPS = 60  # codes placed among an untrained encoder's latents are soon left behind
_WINDOWS = (24, 40, 64, 64, 96)  # frames; short ones let short clips, such as runs, in
_TOKEN_ONLY_SHARE = 0.6  # of windows, decoded from the first codebook alone as generation is
_LOG_VARIANCES = (0.0, -1.5)  # of the token's channels and of the detail's
_STILL_FOOT = 0.005  # metres a frame
_SCENE_SHARE = 0.75  # of windows, from the curriculum; the rest are any stretch of the data
_ROOTS, _, _TIPS = map(list, zip(*map(limb, HINGES), strict=True))


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=-1) + 1e-8).sqrt()


def _velocities(rows: Tensor, positions: Tensor) -> Tensor:
    """Each joint's step through the world, seen in the heading frame."""
    turn = rows[:, :-1, features.TURN, None]
    step_x, step_z = rows[:, :-1, features.STEP, None].unbind(dim=2)
    rise = rows[..., features.HEIGHT, None].diff(dim=1).expand_as(positions[:, 1:, :, 1])
    carried = [step_x + turn * positions[:, 1:, :, 2], rise, step_z - turn * positions[:, 1:, :, 0]]
    return positions.diff(dim=1) + torch.stack(carried, dim=-1)


def _strike_loss(positions: Tensor, true_positions: Tensor, slip_length: Tensor) -> Tensor:
    """Keeps kicks and punches fast and fully stretched: a mean hardly notices their few frames."""
    limbs, true_limbs = (p[:, :, _TIPS] - p[:, :, _ROOTS] for p in (positions, true_positions))
    unusual = 1 + 4 * (true_limbs - true_limbs.mean(dim=(0, 1))).square().sum(dim=-1)
    misses = (limbs - true_limbs).square().sum(dim=-1)
    stretch = (_length(limbs) - _length(true_limbs)).square()
    lag = slip_length[:, :, _TIPS].square()
    return (unusual * (30 * misses + 250 * stretch)).mean() + 500 * lag.mean()


def reconstruction_loss(rows: Tensor, true_rows: Tensor, true_positions: Tensor) -> Tensor:
    """Weighted so that each term is a few tenths in a trained tokenizer."""
    positions, error = pelvis_relative(rows), rows - true_rows
    true_velocities = _velocities(true_rows, true_positions)
    slip = _velocities(rows, positions) - true_velocities
    slip_length = _length(slip)
    planted = _length(true_velocities[:, :, FEET]) < _STILL_FOOT
    turn, step = error[..., features.TURN], error[..., features.STEP]
    return (
        14 * _length(positions - true_positions).mean()
        + 3 * error[..., features.ROTATIONS].abs().mean()
        + 8 * error[..., features.HEIGHT].abs().mean()
        + 20 * slip_length.mean()
        + 10 * _length(slip.diff(dim=1)).mean()
        + 20 * (slip_length[:, :, FEET] * planted).mean()
        + _strike_loss(positions, true_positions, slip_length)
        + 15 * _length(step).mean()
        + 5 * turn.abs().mean()
        # Errors that keep their sign add up to a wrong place and heading.
        + 1.5 * _length(step.cumsum(dim=1)).mean()
        + 1.0 * turn.cumsum(dim=1).abs().mean()
    )


def _lively_window(rows: Tensor, frames: int, rng: np.random.Generator) -> Tensor:
    """The busier of two cuts, since an action is often a small part of its scene."""
    cuts = [rows[start : start + frames] for start in rng.integers(len(rows) - frames + 1, size=2)]
    return max(cuts, key=lambda cut: float(cut.diff(dim=0).square().sum()))


class TokenizerStage:
    name = "tokenizer"
    learning_rate = 2.5e-3
    weight_decay = 0.03
    fewest_steps = _UNQUANTISED_STEPS + 5

    def __init__(
        self,
        tokenizer: Tokenizer,
        curriculum: Curriculum,
        val: Frames,
        batch_tokens: int,
        device: torch.device,
    ) -> None:
        self.tokenizer, self.curriculum, self.val = tokenizer, curriculum, val
        self.train = curriculum.scenes.frames
        self.batch_tokens, self.device = batch_tokens, device
        # The token gets half of the channels to itself. Spread over all of them, it would be
        # spent on detail that the further codebooks carry anyway.
        self.token_channels = tokenizer.config.code_dim // min(tokenizer.config.levels, 2)
        self.update = CodebookUpdate(tokenizer.config.levels, tokenizer.config.codes)
        self.network: nn.Module = nn.ModuleList([tokenizer, self.update]).to(device)

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        rows = self._windows(rng).to(self.device)
        positions = pelvis_relative(rows)
        with mixed_precision(self.device):
            latents = self.tokenizer.encode(with_positions(rows, positions))
        latents = latents.float()
        # Holding the latents at a steady size keeps the codebooks' averages up with them.
        parts = zip(latents.split(self.token_channels, dim=-1), _LOG_VARIANCES, strict=False)
        penalty = (
            0.2 * torch.stack([x.square().mean().log() - size for x, size in parts]).square().sum()
        )
        if step >= _UNQUANTISED_STEPS:
            latents, commitment = self._quantised(latents, rng)
            penalty = penalty + 1.5 * commitment
        with mixed_precision(self.device):
            decoded = self.tokenizer.decode(latents)
        return reconstruction_loss(decoded, rows, positions) + penalty

    def _quantised(self, latents: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Each window through a random number of codebooks, and how far off the tokens are."""
        count, channels = len(latents), self.token_channels
        codes = self.update(latents.flatten(0, 1), self.tokenizer.codebooks)
        self.tokenizer.codebooks[0, :, channels:] = 0
        sums = codes.cumsum(dim=0).unflatten(1, latents.shape[:2])
        levels = rng.integers(len(sums), size=count)
        levels[rng.random(count) < 0.5] = len(sums) - 1
        levels[rng.random(count) < _TOKEN_ONLY_SHARE] = 0
        reached = torch.ones_like(latents)
        reached[torch.from_numpy(levels == 0), :, channels:] = 0
        quantised = sums[torch.from_numpy(levels), torch.arange(count)]
        off = (latents - sums[0])[..., :channels].square().mean() / latents[..., :channels].var()
        return quantised + (latents - latents.detach()) * reached, off

    def validate(self) -> Figures:
        errors: dict[str, list[Tensor]] = {"token_error_cm": [], "full_error_cm": []}
        used: set[int] = set()
        for clip in np.flatnonzero(self.val.lengths >= 4):
            rows = self.val.whole(clip)[None, : self.val.lengths[clip] // 4 * 4].to(self.device)
            positions = pelvis_relative(rows)
            inputs = with_positions(rows, positions)
            tokens, full = self.tokenizer.quantise(self.tokenizer.encode(inputs))
            used.update(tokens.flatten().tolist())
            decoded = self.tokenizer.decode(torch.cat([self.tokenizer.codebooks[0][tokens], full]))
            distances = _length(pelvis_relative(decoded) - positions).flatten(1)
            for found, distance in zip(errors.values(), distances, strict=True):
                found.append(distance)
        figures = {name: 100 * torch.cat(found).mean().item() for name, found in errors.items()}
        return {**figures, "codes_used": len(used)}

    def _windows(self, rng: np.random.Generator) -> Tensor:
        frames = int(rng.choice(_WINDOWS))
        count = max(1, 4 * self.batch_tokens // frames)
        scenes = [self.curriculum.draw(rng)[1].rows for _ in range(int(count * _SCENE_SHARE))]
        lively = [_lively_window(rows, frames, rng)[None] for rows in scenes if len(rows) >= frames]
        return torch.cat([*lively, self._any_windows(count - len(lively), frames, rng)])

    def _any_windows(self, count: int, frames: int, rng: np.random.Generator) -> Tensor:
        lengths = self.train.lengths
        # Under-weighting long takes gives the rarer, shorter actions more of the codes.
        weights = lengths**0.7 * (lengths >= min(frames, lengths.max()))
        clips = rng.choice(len(lengths), size=(count, 1), p=weights / weights.sum())
        speeds = np.exp(rng.uniform(-0.25, 0.25, clips.shape)) ** (rng.random(clips.shape) < 0.6)
        speeds = np.minimum(speeds, lengths[clips] / frames)
        starts = np.floor(rng.random(clips.shape) * (lengths[clips] - speeds * frames + 1))
        positions = starts + speeds * np.arange(frames)
        return self.train.cut(clips, positions, speeds, rng.random(clips.shape) < 0.5)
