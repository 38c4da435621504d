"""Learning codebooks by running averages, with unused codes moved to where the data is."""

import torch
from torch import Tensor, nn

from ..model.codebook import quantise

_MEMORY = 0.98
_UNUSED_BELOW = 0.04  # of an even share of the batch


class CodebookUpdate(nn.Module):
    counts: Tensor

    def __init__(self, levels: int, codes: int) -> None:
        super().__init__()
        # Zero counts make the first update fill every code from the batch.
        self.register_buffer("counts", torch.zeros(levels, codes))

    @torch.no_grad()
    def forward(self, latents: Tensor, codebooks: Tensor) -> Tensor:
        """Quantise (count, dim) latents to (levels, count, dim), then move `codebooks` in place."""
        indices, codes = quantise(latents, codebooks)
        residuals = latents - codes.cumsum(dim=0) + codes
        for codebook, counts, chosen, residual in zip(
            codebooks, self.counts, indices, residuals, strict=True
        ):
            even_share = len(latents) / len(codebook)
            sums = torch.zeros_like(codebook).index_add_(0, chosen, residual)
            sums = torch.lerp(sums, codebook * counts[:, None], _MEMORY)
            counts.lerp_(chosen.bincount(minlength=len(codebook)).float(), 1 - _MEMORY)
            unused = counts < _UNUSED_BELOW * even_share
            fresh = residual[torch.randint(len(residual), (len(codebook),))]
            codebook.copy_(torch.where(unused[:, None], fresh, sums / counts[:, None]))
            counts.masked_fill_(unused, even_share / 4)
        return codes
