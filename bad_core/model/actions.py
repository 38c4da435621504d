"""Reading a prompt as the actions that the model has learnt, and telling when it is none of them.

The transformer has too little data to learn English as well as motion. This small network learns
the wordings, in seconds, and hands the transformer its odds beside the text's own features.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .masks import motion_slots

ROLES = 3  # the main action, one that follows it, and one that goes on beside it
_WIDTH = 96
_OTHERS = 48  # prototypes of the data's own captions, and as many of what there is no motion for
_SHARPNESS = 2.0  # a blend of two actions looks like neither


class Reading(NamedTuple):
    logits: Tensor
    """[B, ROLES, actions]"""
    unmirrored: Tensor
    """[B, ROLES, actions]: the log odds that it is done on the side that its clips show."""
    present: Tensor
    """[B, ROLES - 1]: the log odds that the prompt has a second, and a simultaneous, action."""
    familiar: Tensor
    """[B]: the log odds that the model has a motion for it."""
    said: Tensor
    """[B, ROLES, text_dim]: the unit features that were compared with each action's."""


class ActionClassifier(nn.Module):
    def __init__(self, text_dim: int, actions: int) -> None:
        super().__init__()
        self.word_in = nn.Linear(text_dim, _WIDTH)
        self.context = nn.Linear(3 * _WIDTH, _WIDTH)
        self.attention = nn.Linear(_WIDTH, 2 * ROLES)
        self.present = nn.Linear(_WIDTH, ROLES - 1)
        self.side = nn.Linear(_WIDTH, 1)
        self.adapter = nn.Sequential(
            nn.Linear(text_dim, text_dim), nn.GELU(), nn.Linear(text_dim, text_dim)
        )
        self.others = nn.Parameter(torch.zeros(2, _OTHERS, text_dim))
        self.prototypes = nn.Parameter(torch.zeros(actions, text_dim))
        self.centre = nn.Parameter(torch.zeros(text_dim))
        self.log_scale = nn.Parameter(torch.tensor(3.0))
        self.handedness = nn.Parameter(torch.zeros(actions))
        self.side_gain = nn.Parameter(torch.ones(actions))

    def forward(self, words: Tensor, counts: Tensor) -> Reading:
        real = motion_slots(counts, words.shape[1])[..., None]
        own = self.word_in(words).relu() * real
        # What has come before a word and what is yet to come say which clause it is in.
        before, after = own.cummax(1).values, own.flip(1).cummax(1).values.flip(1)
        hidden = self.context(torch.cat([own, before, after], 2)).relu() * real
        scores = self.attention(hidden).masked_fill(~real, -torch.inf)
        on_action, on_side = scores.softmax(1).mT.chunk(2, dim=1)
        said = functional.normalize(on_action @ (words + self.adapter(words)) - self.centre, dim=2)
        known, captioned, strange = (
            self.log_scale.exp() * (said @ functional.normalize(prototypes, dim=1).T).float()
            for prototypes in (self.prototypes, *self.others)
        )
        return Reading(
            known,
            on_side @ self.side(own) * self.side_gain + self.handedness,
            self.present(hidden.amax(1)),
            (torch.cat([known, captioned], 2).logsumexp(2) - strange.logsumexp(2))[:, 0],
            said,
        )


def odds_of(reading: Reading, counts: Tensor) -> Tensor:
    """What the transformer is told. The empty prompt has no action."""
    used = functional.pad(reading.present > 0, (1, 0), value=True) & (counts > 2)[:, None]
    shares = (_SHARPNESS * reading.logits).softmax(2) * used[..., None]
    odds = signed_odds(shares, (reading.unmirrored / 2).tanh())
    # A prompt that says one thing in two clauses does not ask for it twice.
    odds[:, 1:] *= functional.cosine_similarity(odds[:, :1], odds[:, 1:], dim=2)[..., None] < 0.5
    return odds


def signed_odds(shares: Tensor, sides: Tensor) -> Tensor:
    """[B, ROLES, 2 * actions]: each action's share, then the same signed by its side."""
    return torch.cat([shares, shares * sides], 2)
