"""The two samplers, OAAS and CBS, for generating and for editing."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..errors import BadMotionError
from .choosing import Chance, draw_codes, gumbel, temperature_of, without_repeats
from .config import Sampling, TransformerConfig
from .masks import PREFIX_ROWS, attention_mask, input_ids
from .schedule import hidden_counts
from .transformer import Context, Transformer


@dataclass(frozen=True)
class Prompt:
    """One prompt's features: `sentence` [C], and all the `words` [T, C] to attend to."""

    sentence: Tensor
    words: Tensor
    odds: Tensor | None = None  # the action classifier's


@dataclass(frozen=True)
class ClipInput:
    """One clip to sample. `unprompted`, the empty prompt's features, switches guidance on."""

    prompt: Prompt
    length: int
    seed: int
    known: Tensor | None = None  # [length, parts], -1 where unknown
    hints: Tensor | None = None  # [length, hint_dim]
    unprompted: Prompt | None = None


def sample(
    transformer: Transformer,
    requests: Sequence[ClipInput],
    sampling: Sampling,
    progress: Callable[[float], None] | None = None,
    workers: int = 1,
) -> list[Tensor]:
    """Each request's tokens [length, parts], on the CPU, with `workers` clips under way at a time.

    A clip never shares a matrix product with another, as kernels round differently for different
    shapes. So its tokens are the same alone and in any company.
    """
    clips: list[Tensor] = []

    def report(done: float) -> None:
        if progress is not None:
            progress((len(clips) + done) / len(requests))

    def run(request: ClipInput, progress: Callable[[float], None] = lambda _: None) -> Tensor:
        return sample_clip(transformer, request, sampling, Chance(request.seed), progress)

    if min(workers, len(requests)) <= 1:
        for request in requests:
            clips.append(run(request, report))
    else:
        pool = ThreadPoolExecutor(workers)
        try:
            for tokens in pool.map(run, requests):
                report(1)  # from the caller's own thread, so only once a clip
                clips.append(tokens)
        finally:
            pool.shutdown(cancel_futures=True)
    return [tokens.cpu().clone() for tokens in clips]


@torch.inference_mode()
def sample_clip(
    transformer: Transformer,
    request: ClipInput,
    sampling: Sampling,
    chance: Chance,
    progress: Callable[[float], None],
) -> Tensor:
    """One clip's tokens, on the transformer's device. No pass reads anything back from there."""
    config, device, length = transformer.config, transformer.codebook.device, request.length
    known = _known_tokens(config, request)
    unknown = (known < 0).any(1)
    if not unknown.any():
        return known
    ranks = chance.ranks(torch.ones_like(unknown) if sampling.rules == "trained" else unknown)
    counts = hidden_counts(sampling, length, int(unknown.sum()))
    hidden_slots = ranks.masked_fill(~unknown, length).argsort()[: counts[0]].to(device)
    known, ranks = functional.pad(known, (0, 0, 0, 1))[None], functional.pad(ranks, (0, 1))[None]
    ids = input_ids(config, known, torch.tensor([length]), known < 0, ranks).to(device)
    predict = _predictor(transformer, request, sampling, ids)

    for step, (count, left) in enumerate(zip(counts, [*counts[1:], 0], strict=True)):
        settling = count - left
        if not settling:
            continue  # the next pass would draw all of these slots again
        slots = hidden_slots[:settling] if sampling.sampler == "oaas" else hidden_slots
        noise = None
        if temperature_of(sampling):
            noise = chance.uniform(step, length, config.parts * config.codes).to(device)[slots]
        codes, confidence = _draw_slots(
            transformer, predict(ids)[:, slots], ids[0], slots, sampling, noise
        )
        if sampling.sampler == "cbs" and left:
            if sampling.confidence_noise:
                noise = gumbel(chance.uniform(step, length, 1)).to(device)
                fade = 1 - (step + 1) / len(counts)
                confidence = confidence + sampling.confidence_noise * fade * noise[slots, 0]
            order = confidence.argsort(descending=True, stable=True)
            hidden_slots, codes = hidden_slots[order], codes[order]
        ids = ids.index_copy(1, hidden_slots[:settling], codes[None, :settling])
        hidden_slots = hidden_slots[settling:]
        progress((step + 1) / len(counts))
    return ids[0, :length]


def _draw_slots(
    transformer: Transformer,
    rows: Tensor,
    ids: Tensor,
    slots: Tensor,
    sampling: Sampling,
    noise: Tensor | None,
) -> tuple[Tensor, Tensor]:
    """The slots' tokens, each part seeing those before it, and for CBS their mean log odds."""
    config, codes = transformer.config, ids[slots]
    confidence, earlier = rows.new_zeros(len(slots)), rows.new_zeros(len(slots), 0)
    for part, codebook in enumerate(transformer.codebook.chunk(config.parts, dim=1)):
        logits = transformer.logits(rows, part, earlier, sampling.guidance)
        if sampling.repeat_penalty:
            logits = without_repeats(logits, ids[:, part], slots, sampling.repeat_penalty)
        if noise is None:
            drawn = logits.argmax(1)
        else:
            drawn = draw_codes(logits, sampling, noise.chunk(config.parts, dim=1)[part])
        if sampling.sampler == "cbs":
            confidence += logits.log_softmax(1).gather(1, drawn[:, None])[:, 0] / config.parts
        codes[:, part] = torch.where(codes[:, part] < config.codes, codes[:, part], drawn)
        earlier = torch.cat([earlier, codebook[codes[:, part]]], 1)
    return codes, confidence


def _read(transformer: Transformer, prompts: Sequence[Prompt]) -> Context:
    odds = [prompt.odds for prompt in prompts if prompt.odds is not None]
    return transformer.read(
        torch.stack([prompt.sentence for prompt in prompts]),
        torch.nn.utils.rnn.pad_sequence([prompt.words for prompt in prompts], batch_first=True),
        torch.tensor([len(prompt.words) for prompt in prompts]),
        torch.stack(odds) if odds else None,
    )


def _slot_hints(request: ClipInput, device: torch.device) -> Tensor | None:
    """[1, length + 1, hint_dim]: END has no hint."""
    if request.hints is None:
        return None
    return functional.pad(request.hints, (0, 0, 0, 1))[None].to(device)


def _known_tokens(config: TransformerConfig, request: ClipInput) -> Tensor:
    if not 1 <= request.length <= config.max_tokens:
        raise BadMotionError(
            f"A clip of {request.length} tokens was asked for. "
            f"This model makes 1 to {config.max_tokens} at a time."
        )
    return (
        torch.full((request.length, config.parts), -1) if request.known is None else request.known
    )


def _predictor(
    transformer: Transformer, request: ClipInput, sampling: Sampling, first_ids: Tensor
) -> Callable[[Tensor], Tensor]:
    """A function from ids [1, L + 1, parts] to the rows with the prompt, and without it."""
    config = transformer.config
    prompts = [request.prompt]
    if request.unprompted is not None and sampling.guidance != 1:
        prompts.append(request.unprompted)
    context, hints = _read(transformer, prompts), _slot_hints(request, first_ids.device)
    first_mask = attention_mask(config, first_ids)
    first_mask[:, :, PREFIX_ROWS + request.length - 1] = True

    def predict(ids: Tensor) -> Tensor:
        if sampling.rules == "trained":
            allowed = attention_mask(config, ids)
        else:
            # The authors show the last slot from the start, and only ever switch columns on.
            shown = functional.pad(ids.amax(2) < config.codes, (PREFIX_ROWS, 0))
            allowed = first_mask | shown[:, None]
        rows: Tensor = transformer(ids.expand(len(prompts), -1, -1), allowed, context, hints)
        return rows

    return predict
