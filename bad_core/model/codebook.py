"""Looking latents up in residual codebooks."""

import torch
from torch import Tensor


def squared_distances(latents: Tensor, codebook: Tensor) -> Tensor:
    """(..., dim) against (codes, dim) -> (..., codes)."""
    own = latents.square().sum(dim=-1, keepdim=True)
    return own - 2 * latents @ codebook.T + codebook.square().sum(dim=-1)


def quantise(latents: Tensor, codebooks: Tensor) -> tuple[Tensor, Tensor]:
    """Each level's nearest index (levels, ...) and code (levels, ..., dim) to what is left."""
    indices, codes = [], []
    for codebook in codebooks:
        indices.append(squared_distances(latents, codebook).min(dim=-1).indices)
        codes.append(codebook[indices[-1]])
        latents = latents - codes[-1]
    return torch.stack(indices), torch.stack(codes)
