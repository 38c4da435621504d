"""The hand network: from a prompt and the arms to each hand's shape, and its curls around it."""

import numpy as np
import torch
from torch import Tensor, nn

from ..motion.arms import FEATURE_COUNT
from ..motion.hands import SHAPES
from .masks import motion_slots
from .side_network import SideNetwork

LEARNT_SHAPES = SHAPES | {"thumb": np.vstack([(0.0, -0.15, -0.15), SHAPES["fist"][1:]])}
_WIDTH = 160
_HEADS = 3


class HandNetwork(SideNetwork):
    title, without = "hand network", "relaxed hands"

    def __init__(self, text_dim: int) -> None:
        super().__init__()
        self.attention = nn.Linear(text_dim, _HEADS)
        self.text_in = nn.Sequential(
            nn.Linear(_HEADS * text_dim, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 2 * _WIDTH)
        )
        self.arms_in = nn.Linear(2 * FEATURE_COUNT, _WIDTH)
        self.out = nn.Sequential(
            nn.GELU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.GELU(),
            nn.Linear(_WIDTH, len(LEARNT_SHAPES) * 16),
        )
        # Training sets these from the data.
        self.centre = nn.Parameter(torch.zeros(FEATURE_COUNT), requires_grad=False)
        self.spread = nn.Parameter(torch.ones(FEATURE_COUNT), requires_grad=False)
        shapes = torch.tensor(np.array([*LEARNT_SHAPES.values()]), dtype=torch.float32)
        self.shapes = nn.Parameter(shapes, requires_grad=False)

    def read(self, words: Tensor, counts: Tensor) -> Tensor:
        """[B, 2, width]: what the prompts say to the left and the right hand."""
        real = motion_slots(counts, words.shape[1])[..., None]
        shares = self.attention(words).masked_fill(~real, -torch.inf).softmax(1)
        told: Tensor = self.text_in((shares.mT @ words).flatten(1))
        return told.view(len(words), 2, -1)

    def forward(self, told: Tensor, arms: Tensor) -> tuple[Tensor, Tensor]:
        """[..., 2, shapes] logits and each shape's [..., 2, shapes, 5, 3] curls."""
        arms = (arms - self.centre) / self.spread
        hidden = self.arms_in(torch.cat([arms, arms.flip(-2)], -1)) + told
        values = self.out(hidden).unflatten(-1, (len(self.shapes), -1))
        return values[..., 0], self.shapes + values[..., 1:].unflatten(-1, (5, 3)) / 4
