"""Training the gap network on gaps cut at random from the clips."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ..material.dataset import Clip
from ..model.gaps import LOOKS, GapNetwork, joints_of, poses_of
from ..motion.clip import FPS
from ..solver.guess_blend import LONGEST
from .loop import Figures

FEWEST_FRAMES = 5 * 3600 * FPS  # on less, it would learn the clips by heart
_TIMES = 5  # judged in each gap
_SHORTEST = 0.25  # seconds
_SHORT_SIDES = 0.1  # of the sides: a kept stretch may be only two frames


class GapStage:
    name = "gaps"
    learning_rate = 2e-3
    weight_decay = 0.2
    fewest_steps = 1
    muon = True
    steps = 3000

    def __init__(self, clips: Sequence[Clip], batch: int = 256) -> None:
        # Copies, one at a time, since a clip would keep the world rotations that it has worked out.
        motions = (own for clip in clips for own in (replace(clip.motion), clip.motion.mirrored()))
        self.poses = torch.cat([torch.tensor(poses_of(motion)).float() for motion in motions])
        self.lengths = np.repeat([len(clip.motion) for clip in clips], 2)
        self._firsts = np.cumsum(self.lengths) - self.lengths
        self._odds = np.cumsum(np.repeat([clip.weight for clip in clips], 2) * self.lengths**0.8)
        self.gaps, self.batch = GapNetwork(), batch
        self.network: nn.Module = self.gaps

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        clips = self._odds.searchsorted(rng.random(self.batch) * self._odds[-1])
        last, rates = self.lengths[clips] - 1, FPS * np.exp(rng.uniform(-0.25, 0.25, self.batch))
        seconds = rng.triangular(_SHORTEST, 1.5, LONGEST, self.batch).clip(max=0.9 * last / rates)
        starts = rng.random(self.batch) * (last - seconds * rates)
        kept = np.where(
            rng.random((self.batch, 2, 1)) < _SHORT_SIDES, rng.random((self.batch, 2, 1)), 2
        )
        looks = np.minimum(LOOKS, (kept * LOOKS[-1]).clip(min=LOOKS[1]))
        shares = (np.arange(_TIMES) + rng.random((self.batch, _TIMES))) / _TIMES
        times = np.hstack([-looks[:, 0], seconds[:, None] + looks[:, 1], seconds[:, None] * shares])

        frames = (starts[:, None] + times * rates[:, None]).clip(0, last[:, None] - 1e-3)
        rows = torch.from_numpy(self._firsts[clips, None] + frames.astype(np.int64))
        between = torch.tensor(frames % 1).float()[..., None, None]
        sides, truth = self.poses[rows].lerp(self.poses[rows + 1], between).split(2 * len(LOOKS), 1)
        given = torch.tensor(seconds).float(), torch.tensor(shares).float()
        guess: Tensor = self.gaps(sides.unflatten(1, (2, -1)), *given)
        misses = ((joints_of(guess) - joints_of(truth)).square().sum(dim=-1) + 1e-6).sqrt()
        # Twists, nods and palms move no joint.
        return torch.add(10 * misses.mean(), (guess - truth).abs().mean())

    def validate(self) -> Figures:
        """`bad-motion evaluate` measures finished in-betweens."""
        return {}
