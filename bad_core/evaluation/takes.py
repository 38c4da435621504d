"""Generating the clips that are measured."""

from collections.abc import Sequence

from tqdm import trange

from ..generator import Generator
from ..motion.clip import Motion

_BATCH = 32


def generate_takes(
    generator: Generator,
    prompts: Sequence[str],
    seconds: Sequence[float | None],
    run: int,
    clean: bool = True,
) -> list[Motion]:
    """One run's clips. No two prompts or runs share a seed, so that their luck is independent."""
    seeds = range(run * len(prompts), (run + 1) * len(prompts))
    takes = []
    for start in trange(0, len(prompts), _BATCH, desc=f"seed {run}", leave=False, disable=None):
        batch = slice(start, start + _BATCH)
        takes += generator.generate_many(prompts[batch], seconds[batch], seeds[batch], clean=clean)
    return takes
