"""Sampling many clips: which share a batch, and all that a batch needs, made before it starts."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map, tree_map_only

from ..errors import BadMotionError
from .adapter import Adapter
from .choosing import Chance
from .config import Sampling, TransformerConfig
from .masks import PREFIX_ROWS, attention_mask, input_ids
from .passes import Batch, run_passes
from .schedule import hidden_counts
from .transformer import Context, Transformer

_CPU_BATCH, _GPU_BATCH = 8, 256  # clips; more would only leave a processor's cache
# Padding goes to a multiple of these, so that shapes are few: each new one compiles a kernel.
_WORD_STEP, _DRAW_STEP, _GPU_SLOT_STEP = 16, 8, 25


@dataclass(frozen=True, eq=False)
class Prompt:
    """One prompt's features: `sentence` [C], and all the `words` [T, C] to attend to."""

    sentence: Tensor
    words: Tensor
    odds: Tensor | None = None  # the action classifier's
    adapter: Adapter | None = None  # a taught move's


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
    """Each request's tokens [length, parts], on the CPU, with `workers` batches at a time.

    On a CPU they are the same alone and in any company.
    """
    clips = [_known_tokens(transformer.config, request) for request in requests]
    wanted = {n: request for n, request in enumerate(requests) if (clips[n] < 0).any()}
    groups, done = [*_groups(transformer, wanted, workers)], 0

    def report(share: float, size: int) -> None:
        if progress is not None:
            progress((done + share * size) / len(wanted))

    def run(group: list[int], on_pass: Callable[[float], None] = lambda _: None) -> Tensor:
        own = [requests[number] for number in group]
        chances = [Chance(request.seed) for request in own]
        return sample_batch(transformer, own, sampling, chances, on_pass).cpu()

    with ThreadPoolExecutor(workers) if min(workers, len(groups)) > 1 else nullcontext() as pool:
        jobs = [pool.submit(run, group) if pool else None for group in groups]
        try:
            for group, job in zip(groups, jobs, strict=True):
                ids = job.result() if job else run(group, partial(report, size=len(group)))
                if job:
                    report(1, len(group))  # from the caller's own thread, so only once a batch
                done += len(group)
                for number, own in zip(group, ids, strict=True):
                    clips[number] = own[: requests[number].length].clone()
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
    return clips


def _groups(
    transformer: Transformer, requests: dict[int, ClipInput], workers: int
) -> Iterator[list[int]]:
    """Clips of one shape, shared out among the workers.

    A CPU batches them only where a row's rounding does not depend on the other rows: in oneDNN's
    packed products on one thread.
    """
    most = _CPU_BATCH if transformer.is_packed and torch.get_num_threads() == 1 else 1
    most = most if transformer.codebook.is_cpu else _GPU_BATCH
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, request in requests.items():
        taught: Hashable = None
        if request.prompt.adapter is not None:  # its products are not packed
            taught = number if transformer.codebook.is_cpu else id(request.prompt.adapter)
        alike[_shape(transformer, request), request.unprompted is None, taught].append(number)
    for numbers in alike.values():
        count = math.ceil(len(numbers) / most / workers) * workers
        yield from filter(None, (numbers[first::count] for first in range(count)))


def _shape(transformer: Transformer, request: ClipInput) -> tuple[int, int]:
    """The slots and the words that a clip is padded to, whatever it is batched with."""
    config, slots, words = transformer.config, request.length + 1, len(request.prompt.words)
    if transformer.graphs is not None:
        slots = min(slots + -slots % _GPU_SLOT_STEP, config.slots)
    return slots, words + -words % _WORD_STEP * config.mask_words


@torch.inference_mode()
def sample_batch(
    transformer: Transformer,
    requests: Sequence[ClipInput],
    sampling: Sampling,
    chances: Sequence[Chance],
    progress: Callable[[float], None],
) -> Tensor:
    """[clips, slots, parts] ids on the transformer's device, for clips of one `_shape`."""
    config, device, graphs = transformer.config, transformer.codebook.device, transformer.graphs
    slots, words = _shape(transformer, requests[0])
    clips = [_start(config, *clip, sampling, slots) for clip in zip(requests, chances, strict=True)]
    padded = [*requests]
    if graphs is not None:  # each size of batch is a graph of its own
        spare = 2 ** math.ceil(math.log2(len(clips))) - len(clips)
        clips, padded = clips + clips[:1] * spare, padded + padded[:1] * spare
    ids, queue, counts, offsets = (_stack(own) for own in zip(*clips, strict=True))
    if graphs is not None:  # and so is each number of passes
        idle = min(sampling.passes, slots) - offsets.shape[1]
        counts, offsets = (
            functional.pad(counts, (0, idle)),
            functional.pad(offsets, (0, 0, 0, idle)),
        )
    first_mask, lengths = attention_mask(config, ids), torch.tensor([r.length for r in padded])
    first_mask[torch.arange(len(ids)), :, PREFIX_ROWS + lengths - 1] = True
    hints = None
    if any(request.hints is not None for request in padded):
        hints = torch.zeros(len(ids), slots, config.hint_dim)
        for own, request in zip(hints, padded, strict=True):
            own[: request.length] = 0 if request.hints is None else request.hints
    prompts = [request.prompt for request in padded]
    if sampling.guidance != 1:
        prompts += [request.unprompted for request in padded if request.unprompted is not None]
    context = _read(transformer, prompts, words)
    batch = Batch(ids, queue, counts, offsets, first_mask, hints, context, prompts[0].adapter)
    batch = tree_map_only(Tensor, lambda tensor: tensor.to(device), batch)

    drawn = counts[:, :-1] if sampling.sampler == "cbs" else -counts.diff()
    most = drawn.amax(0).tolist()
    widths = tuple(slots if graphs else min(own + -own % _DRAW_STEP, slots) for own in most)
    noise = chances[0].noise(config.parts * config.codes + 1, device)
    work = partial(run_passes, transformer, sampling, noise, widths)
    if graphs is None:
        return work(batch, progress)
    ids = graphs.run(sampling, work, batch)[: len(requests)]
    progress(1)
    return ids


def _start(
    config: TransformerConfig, request: ClipInput, chance: Chance, sampling: Sampling, slots: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """One clip's `ids`, `queue`, `counts` and `offsets`, as a `Batch` has them."""
    length, known = request.length, _known_tokens(config, request)
    unknown, spare = (known < 0).any(1), slots - length
    ranks = chance.ranks(torch.ones_like(unknown) if sampling.rules == "trained" else unknown)
    counts = [*hidden_counts(sampling, length, int(unknown.sum())), 0]
    # After a pass that settles nothing, the next would draw all the same slots again.
    steps = [step for step, (count, left) in enumerate(pairwise(counts)) if count > left]
    queue = ranks.masked_fill(~unknown, length).argsort()[: counts[0]]
    known, ranks = functional.pad(known, (0, 0, 0, spare)), functional.pad(ranks, (0, spare))
    return (
        input_ids(config, known[None], torch.tensor([length]), known[None] < 0, ranks[None])[0],
        functional.pad(queue, (0, slots - len(queue)), value=slots - 1),
        torch.tensor([*(counts[step] for step in steps), 0]),
        functional.pad(chance.offsets(steps, length), (0, spare)),
    )


def _stack(tensors: Sequence[Tensor]) -> Tensor:
    return torch.nn.utils.rnn.pad_sequence([*tensors], batch_first=True)


def _read(transformer: Transformer, prompts: Sequence[Prompt], words: int) -> Context:
    """Each prompt is read once and by itself, so that its company can't change its rounding."""
    read = {
        prompt: transformer.read(
            prompt.sentence[None],
            functional.pad(prompt.words, (0, 0, 0, words - len(prompt.words)))[None],
            torch.tensor([len(prompt.words)]),
            None if prompt.odds is None else prompt.odds[None],
        )
        for prompt in dict.fromkeys(prompts)
    }
    joined: Context = tree_map(
        lambda *own: None if own[0] is None else torch.cat(own), *map(read.get, prompts)
    )
    return joined


def _known_tokens(config: TransformerConfig, request: ClipInput) -> Tensor:
    if not 1 <= request.length <= config.max_tokens:
        raise BadMotionError(
            f"A clip of {request.length} tokens was asked for. "
            f"This model makes 1 to {config.max_tokens} at a time."
        )
    return (
        torch.full((request.length, config.parts), -1) if request.known is None else request.known
    )
