"""The paper's share of hidden tokens and its loss. Our training has its own of both."""

from torch import Tensor
from torch.nn import functional

from bad_core.model.masks import motion_slots


def hide_share(lengths: Tensor, share: Tensor, order: Tensor) -> Tensor:
    """[B, S]: hides that share of each clip, at least one slot, lowest in `order` first."""
    count = (share * lengths).round().clamp(min=1)
    return (order < count[:, None]) & motion_slots(lengths, order.shape[1])


def paper_loss(logits: Tensor, target: Tensor, lengths: Tensor) -> Tensor:
    """Cross-entropy at every motion slot, hidden or not, averaged by clip and then over clips."""
    motion = motion_slots(lengths, target.shape[1])
    losses = functional.cross_entropy(logits[motion].float(), target[motion], reduction="none")
    return (losses / lengths.repeat_interleave(lengths)).sum() / len(lengths)
