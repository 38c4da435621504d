"""What the solver asks of the model."""

from dataclasses import dataclass

from torch import Tensor

from .hints import Hints


@dataclass(frozen=True)
class Window:
    """A run of slots to sample, no longer than the model's `max_tokens`."""

    prompt: str
    """Empty for no prompt."""
    length: int
    seed: int
    known: Tensor | None = None
    """(length, code_dim) latents, NaN for the slots and the body parts to be sampled."""
    hints: Hints | None = None
