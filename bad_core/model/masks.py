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
    """`tokens` [B, S] with MASKs at the hidden slots, END after each clip and PAD beyond it."""
    masks = config.mask_id + (ranks if config.hybrid else 0)
    beyond = torch.arange(tokens.shape[1], device=tokens.device) - lengths[:, None]
    ids = torch.where(hidden, masks, tokens)
    return torch.where(beyond < 0, ids, config.end_id + (beyond > 0))


def attention_mask(config: TransformerConfig, ids: Tensor) -> Tensor:
    """[B, S + 2, S + 2], true where a query (row) may see a key (column).

    Everything sees the visible slots. A hidden slot is seen by the time row and by hidden slots of
    equal or lower rank. Nothing sees PAD.
    """
    ids = functional.pad(ids, (PREFIX_ROWS, 0))
    present = (ids != config.pad_id)[:, None, :]
    if not config.hybrid:
        return present.repeat(1, ids.shape[1], 1)
    # Visible slots come after every rank, so that one comparison covers all the cases.
    order = torch.where(ids >= config.mask_id, ids - config.mask_id, config.slots)
    allowed = order[:, None, :] >= order[:, :, None]
    allowed[:, TIME_ROW] = True
    return allowed & present
