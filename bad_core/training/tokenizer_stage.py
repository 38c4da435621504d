"""Training the tokenizer to give back joints, travel and planted feet."""

import numpy as np
import torch
from torch import Tensor, nn

from ..material.frames import Frames
from ..model.body_parts import rotation_columns, to_chest_frame
from ..model.layouts import pelvis_relative, with_positions
from ..model.tokenizer import Tokenizer, look_up
from ..motion import features
from ..motion.ik import HINGES, limb
from ..motion.skeleton import FEET, JOINT
from .curriculum import Curriculum
from .loop import Figures, mixed_precision

_UNQUANTISED_STEPS = 60  # codes placed among an untrained encoder's latents are soon left behind
_WINDOWS = (24, 32, 40, 48, 64)  # frames; short ones let short clips, such as runs, in
_UNQUANTISED_SHARE = 0.12  # of windows: edits decode kept frames, and refine, between the codes
_CODE_MEMORY = 0.98
_UNUSED_BELOW = 0.04  # of an even share of the batch
_STILL_FOOT = 0.005  # metres a frame
_EXAMPLE_SHARE = 0.75  # of windows, from the examples; the rest are any stretch of the data
# Joints whose turns hardly move another joint: nods, shrugs and palms would otherwise be lost.
_EXPRESSIVE = rotation_columns(
    [JOINT[n] for n in ("head", "left_collar", "right_collar", "left_wrist", "right_wrist")]
)
_EXPRESSIVE_WEIGHTS = torch.tensor([2.0, 1.2, 1.2, 0.4, 0.4]).repeat_interleave(6)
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


def _gesture_loss(rows: Tensor, true_rows: Tensor) -> Tensor:
    error = (to_chest_frame(rows) - to_chest_frame(true_rows))[..., _EXPRESSIVE]
    error = error * _EXPRESSIVE_WEIGHTS.to(error.device)
    change = error.diff(dim=1)
    return 2 * error.abs().mean() + 4 * change.abs().mean() + 40 * change.square().mean()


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
        + 5 * _length((positions - true_positions)[:, :, _TIPS[2:]]).mean()
        + 3 * error[..., features.ROTATIONS].abs().mean()
        + 8 * error[..., features.HEIGHT].abs().mean()
        + 20 * slip_length.mean()
        + 10 * _length(slip.diff(dim=1)).mean()
        + 20 * (slip_length[:, :, FEET] * planted).mean()
        + _strike_loss(positions, true_positions, slip_length)
        + _gesture_loss(rows, true_rows)
        + 15 * _length(step).mean()
        + 5 * turn.abs().mean()
        # Errors that keep their sign add up to a wrong place and heading.
        + 1.5 * _length(step.cumsum(dim=1)).mean()
        + 1.0 * turn.cumsum(dim=1).abs().mean()
    )


def _lively_window(rows: Tensor, frames: int, rng: np.random.Generator) -> Tensor:
    """The busier of two cuts, since an action is often a small part of its example."""
    cuts = [rows[start : start + frames] for start in rng.integers(len(rows) - frames + 1, size=2)]
    return max(cuts, key=lambda cut: float(cut.diff(dim=0).square().sum()))


def set_statistics(tokenizer: Tokenizer, frames: Frames) -> None:
    rows = tokenizer.own_frame(with_positions(frames.rows[:: max(1, len(frames.rows) // 100_000)]))
    # Floors keep columns that hardly move in the data from being blown up.
    floor = torch.full((rows.shape[1],), 0.08)
    floor[: features.STEP.stop] = 0.01
    floor[features.ROTATIONS] = 0.2
    tokenizer.mean, tokenizer.std = rows.mean(dim=0), rows.std(dim=0).maximum(floor)


class TokenizerStage:
    name = "tokenizer"
    learning_rate = 2.5e-3
    weight_decay = 0.03
    fewest_steps = _UNQUANTISED_STEPS + 5
    muon = True
    keeps_tokens = False

    def __init__(
        self,
        tokenizer: Tokenizer,
        curriculum: Curriculum,
        val: Frames,
        batch_slots: int,
    ) -> None:
        self.tokenizer, self.curriculum, self.val = tokenizer, curriculum, val
        self.batch_slots, self.device = batch_slots, tokenizer.codebook.device
        self.is_new, config = not tokenizer.codebook.any(), tokenizer.config
        # Zero counts make the first update fill every code from the batch.
        counts = torch.full((config.parts, config.codes), float(not self.is_new))
        self.usage = nn.ParameterDict({"counts": nn.Parameter(counts, requires_grad=False)})
        self.network: nn.Module = nn.ModuleList([tokenizer, self.usage]).to(self.device)

    def keep_tokens(self) -> None:
        """Train only the decoder, so that a transformer that has learnt the tokens still fits."""
        self.tokenizer.encoder.requires_grad_(False)
        self.learning_rate, self.fewest_steps, self.keeps_tokens = 7e-4, 1, True

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        rows = self._windows(rng).to(self.device)
        positions = pelvis_relative(rows)
        with mixed_precision(self.device):
            latents = self.tokenizer.encode(with_positions(rows, positions))
        latents = latents.float()
        # Holding the latents at a steady size keeps the codebook's averages up with them.
        by_part = latents.view(-1, self._parts, latents.shape[2] // self._parts)
        penalty = 0.2 * by_part.square().mean(dim=(0, 2)).log().square().mean()
        if step >= _UNQUANTISED_STEPS or not self.is_new:
            tokens = self.tokenizer.quantise(latents.detach())
            miss = look_up(self.tokenizer.codebook, tokens) - latents
            if not self.keeps_tokens:
                self._move_codes(by_part.detach(), tokens.flatten(0, 1))
            penalty = penalty + 1.5 * miss.square().mean() / by_part.var(dim=0).mean()
            quantised = torch.from_numpy(rng.random((len(rows), 1, 1)) > _UNQUANTISED_SHARE)
            latents = latents + miss.detach() * quantised.to(self.device)
        with mixed_precision(self.device):
            decoded = self.tokenizer.decode(latents)
        return reconstruction_loss(decoded, rows, positions) + penalty

    @property
    def _parts(self) -> int:
        return self.tokenizer.config.parts

    def _move_codes(self, latents: Tensor, tokens: Tensor) -> None:
        """Running averages of each code's latents. Unused codes move to where the data is."""
        for codes, counts, own, chosen in zip(
            self.tokenizer.codebook.chunk(self._parts, dim=1),
            self.usage["counts"],
            latents.unbind(1),
            tokens.T,
            strict=True,
        ):
            even_share = len(own) / len(codes)
            sums = torch.zeros_like(codes).index_add_(0, chosen, own)
            sums = torch.lerp(sums, codes * counts[:, None], _CODE_MEMORY)
            counts.lerp_(chosen.bincount(minlength=len(codes)).float(), 1 - _CODE_MEMORY)
            unused = counts < _UNUSED_BELOW * even_share
            fresh = own[torch.randint(len(own), (len(codes),))]
            codes.copy_(torch.where(unused[:, None], fresh, sums / counts[:, None]))
            counts.masked_fill_(unused, even_share / 4)

    def validate(self) -> Figures:
        errors = []
        for clip in np.flatnonzero(self.val.lengths >= 4):
            rows = self.val.whole(clip)[None, : self.val.lengths[clip] // 4 * 4].to(self.device)
            positions = pelvis_relative(rows)
            tokens = self.tokenizer.quantise(self.tokenizer.encode(with_positions(rows, positions)))
            decoded = self.tokenizer.decode(look_up(self.tokenizer.codebook, tokens))
            errors.append(_length(pelvis_relative(decoded) - positions)[0])
        error = 100 * torch.cat(errors).mean(dim=0)
        ankles, wrists = error[_TIPS].view(2, 2).mean(dim=1).tolist()
        return {"joint_error_cm": error.mean().item(), "wrists_cm": wrists, "ankles_cm": ankles}

    def _windows(self, rng: np.random.Generator) -> Tensor:
        frames = int(rng.choice(_WINDOWS))
        count = max(1, 4 * self.batch_slots // frames)
        drawn = [self.curriculum.draw(rng)[1].rows for _ in range(int(count * _EXAMPLE_SHARE))]
        lively = [_lively_window(rows, frames, rng)[None] for rows in drawn if len(rows) >= frames]
        return torch.cat(
            [*lively, self.curriculum.frames.random_windows(count - len(lively), frames, rng)]
        )
