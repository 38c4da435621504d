"""What the transformer is shown: token ids with their MASKs, and the hybrid attention mask."""

import torch
from torch import Tensor
from torch.nn import functional

from .config import TransformerConfig

PREFIX_ROWS = 2  # the sentence row and the time row come before the slots
TIME_ROW = 1


def motion_slots(lengths: Tensor, slots: int) -> Tensor:
    """[B, slots], true where a slot holds motion and not END or PAD."""
    return torch.arange(slots, device=lengths.device) < lengths[:, None]


def input_ids(
    config: TransformerConfig, tokens: Tensor, lengths: Tensor, hidden: Tensor, ranks: Tensor
) -> Tensor:
    """`tokens` [B, S, parts] with MASKs where `hidden`, END after each clip and PAD beyond it.

    `ranks` is [B, S]: the slot is the unit of ordering, and its hidden parts share a MASK.
    """
    masks = config.mask_id + (ranks[..., None] if config.hybrid else 0)
    beyond = torch.arange(tokens.shape[1], device=tokens.device)[:, None] - lengths[:, None, None]
    ids = torch.where(hidden, masks, tokens)
    return torch.where(beyond < 0, ids, config.end_id + (beyond > 0))


def attention_mask(config: TransformerConfig, ids: Tensor) -> Tensor:
    """[B, S + 2, S + 2], true where a query (row) may see a key (column).

    Everything sees the visible slots. A hidden slot is seen by the time row and by hidden slots of
    equal or lower rank. Nothing sees PAD. A slot is hidden while any of its parts is.
    """
    ids = functional.pad(ids.amax(2), (PREFIX_ROWS, 0))
    present = (ids != config.pad_id)[:, None, :]
    if not config.hybrid:
        return present.repeat(1, ids.shape[1], 1)
    # Visible slots come after every rank, so that one comparison covers all the cases.
    order = torch.where(ids >= config.mask_id, ids - config.mask_id, config.slots)
    allowed = order[:, None, :] >= order[:, :, None]
    allowed[:, TIME_ROW] = True
    return allowed & present


def corrupt(
    config: TransformerConfig,
    target: Tensor,
    lengths: Tensor,
    hidden: Tensor,
    ranks: Tensor,
    max_replaced: float,
) -> Tensor:
    """BAD's corruption: `input_ids`, with a random share of each clip's tokens drawn at random."""
    replaced = torch.rand(target.shape) < torch.rand(len(target), 1, 1) * max_replaced
    noisy = torch.where(replaced, torch.randint(config.codes, target.shape), target)
    return input_ids(config, noisy, lengths, hidden, ranks)
