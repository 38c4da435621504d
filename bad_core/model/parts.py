"""What a model consists of, whichever kind of file it came from."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from .config import Sampling
from .layouts import Layout
from .tokenizer import Tokenizer
from .transformer import Transformer


@dataclass(frozen=True)
class Parts:
    name: str
    tokenizer: Tokenizer
    transformer: Transformer
    layout: Layout
    sampling: Sampling
    """The settings that suit these weights."""
    length_estimator: Callable[[Tensor], Tensor] | None = None
    """Sentence features (batch, 512) -> logits; class c is a clip of c tokens."""
