"""The two samplers, OAAS and CBS, on a batch of clips.

Every shape is known before the first pass and nothing is read back, so a GPU can replay the whole.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map_only

from .adapter import Adapter
from .choosing import draw_codes, temperature_of, without_repeats
from .config import Sampling
from .masks import PREFIX_ROWS, attention_mask
from .transformer import Context, Transformer


class Batch(NamedTuple):
    """B clips, padded to S slots. The last slot is never a motion's, so it takes idle writes."""

    ids: Tensor  # [B, S, parts]
    queue: Tensor  # [B, S] the hidden slots in the order of their ranks, and then the last slot
    counts: Tensor  # [B, passes + 1] how many are hidden before each pass, and at the end
    offsets: Tensor  # [B, passes, S] into the noise
    first_mask: Tensor
    hints: Tensor | None  # [B, S, hint_dim]
    context: Context  # of the B prompts, and then of the empty ones if there is guidance
    adapter: Adapter | None  # the taught move that all B ask for


def run_passes(
    transformer: Transformer,
    sampling: Sampling,
    noise: Tensor,
    widths: tuple[int, ...],
    batch: Batch,
    progress: Callable[[float], None] = lambda _: None,
) -> Tensor:
    """`batch.ids` with every slot settled. Each pass draws the first `widths` of the queue."""
    config, (ids, queue, counts, *_, context, adapter) = transformer.config, batch
    size, last = config.parts * config.codes, ids.shape[1] - 1
    prompted = tree_map_only(Tensor, lambda own: own[: len(batch.ids)], context)
    places = torch.arange(last + 1, device=ids.device)
    for step, width in enumerate(widths):
        if step == math.ceil(sampling.guided_share * sampling.passes):
            batch = batch._replace(context=prompted)
        slots, settling = queue[:, :width], counts[:, step, None] - counts[:, step + 1, None]
        own = noise.unfold(0, size + 1, 1)[batch.offsets[:, step].gather(1, slots)]
        rows = _predict(transformer, sampling, batch, ids).take_along_dim(slots[None, ..., None], 2)
        codes, confidence = _draw_slots(
            transformer, sampling, rows, ids, slots, own[..., :size], adapter
        )
        if sampling.sampler == "cbs":
            fade = (1 - (step + 1) / (counts > 0).sum(1, keepdim=True)).clamp(min=0)
            confidence = confidence + sampling.confidence_noise * fade * own[..., size]
            confidence = confidence.masked_fill(slots == last, -math.inf)
            order = confidence.argsort(dim=1, descending=True, stable=True)
            slots, codes = slots.gather(1, order), codes.take_along_dim(order[..., None], 1)
            queue = torch.cat([slots, queue[:, width:]], 1)
        settles = places[:width] < settling
        codes = codes.where(settles[..., None], ids[:, last:])
        ids = ids.scatter(1, slots.where(settles, last)[..., None].expand_as(codes), codes)
        queue = queue.gather(1, (places + settling).clamp(max=last))
        progress((step + 1) / len(widths))
    return ids


def _predict(transformer: Transformer, sampling: Sampling, batch: Batch, ids: Tensor) -> Tensor:
    """[1 or 2, B, S, width]: the rows with the prompt, and without it."""
    if sampling.rules == "trained":
        allowed = attention_mask(transformer.config, ids)
    else:
        # The authors show the last slot from the start, and only ever switch columns on.
        shown = functional.pad(ids.amax(2) < transformer.config.codes, (PREFIX_ROWS, 0))
        allowed = batch.first_mask | shown[:, None]
    branches, hints = len(batch.context[0]) // len(ids), batch.hints
    if branches > 1:
        ids, allowed = ids.repeat(2, 1, 1), allowed.repeat(2, 1, 1)
        hints = None if hints is None else hints.repeat(2, 1, 1)
    rows: Tensor = transformer(ids, allowed, batch.context, hints, batch.adapter)
    return rows.view(branches, -1, *rows.shape[1:])


def _draw_slots(
    transformer: Transformer,
    sampling: Sampling,
    rows: Tensor,
    ids: Tensor,
    slots: Tensor,
    noise: Tensor,
    adapter: Adapter | None,
) -> tuple[Tensor, Tensor]:
    """The slots' tokens, each part seeing those before it, and for CBS their mean log odds."""
    config, codes = transformer.config, ids.take_along_dim(slots[..., None], 1)
    confidence, earlier = noise.new_zeros(slots.shape), noise.new_zeros(*slots.shape, 0)
    own_noise, is_random = noise.chunk(config.parts, dim=2), temperature_of(sampling) > 0
    for part, codebook in enumerate(transformer.codebook.chunk(config.parts, dim=1)):
        logits = transformer.logits(rows, part, earlier, sampling.guidance, adapter)
        if sampling.repeat_penalty:
            logits = without_repeats(logits, ids[..., part], slots, sampling.repeat_penalty)
        drawn = draw_codes(logits, sampling, own_noise[part]) if is_random else logits.argmax(2)
        if sampling.sampler == "cbs":
            confidence += logits.log_softmax(2).gather(2, drawn[..., None])[..., 0] / config.parts
        given = codes[..., part]
        codes[..., part] = given = given.where(given < config.codes, drawn)
        earlier = torch.cat([earlier, codebook[given]], 2)
    return codes, confidence
