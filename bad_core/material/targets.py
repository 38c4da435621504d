"""The transformer's task: which tokens it has to restore, and how far off it is."""

from torch import Tensor, stack

from ..model.adapter import Adapter
from ..model.body_parts import BODY_PARTS
from ..model.tokenizer import Tokenizer, look_up
from ..model.transformer import Transformer
from .batch import Batch, L

SOFTNESS = 0.2  # of the squared distance to the nearest code
_NEAR_CODES = 4


def hidden_parts(batch: Batch[L], parts: int) -> Tensor:
    """[B, S, parts], true for the tokens to restore."""
    hidden = batch.hidden[..., None].repeat(1, 1, parts)
    if parts > 1:
        hidden[batch.legs_known, :, : [*BODY_PARTS].index("trunk")] = False
    return hidden


def soft_targets(tokenizer: Tokenizer, latents: Tensor, softness: float) -> tuple[Tensor, Tensor]:
    """[parts, B * S, few] each: the codes nearest to [B, S, code_dim] latents, and their shares.

    Neighbouring codes are nearly the same motion. Sharing the target among them teaches that,
    which a small data set could not do code by code.
    """
    distances = tokenizer.distances(latents.float().flatten(0, 1))
    distances, near = distances.topk(_NEAR_CODES, largest=False)
    distances = distances.clamp(min=1e-6)
    return near, (-distances / (softness * distances[..., :1])).softmax(dim=2)


def surprise_of(
    transformer: Transformer,
    rows: Tensor,
    chosen: Tensor,
    near: Tensor,
    shares: Tensor,
    adapter: Adapter | None = None,
) -> Tensor:
    """[chosen, parts] cross-entropies, for some of the B * S slots of the transformer's rows."""
    config, near, shares = transformer.config, near[:, chosen], shares[:, chosen]
    codes, size = look_up(transformer.codebook, near[..., 0].T), config.code_dim // config.parts
    rows, surprises = rows.flatten(0, 1).index_select(0, chosen)[None], []
    for part in range(config.parts):
        logits = transformer.logits(rows, part, codes[:, : part * size], adapter=adapter)
        surprises.append(-(logits.log_softmax(1).gather(1, near[part]) * shares[part]).sum(1))
    return stack(surprises, 1)
