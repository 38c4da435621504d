"""Sizes and settings of the transformer and its samplers. Needs no torch."""

import math
from dataclasses import dataclass

from ..errors import BadMotionError

SAMPLERS = ("cbs", "oaas")
SCHEDULES = ("cosine", "linear")
# "trained" shows the model what it saw in training and gives a short clip all its passes.
# "reference" is the authors' program on a batch; "reference-alone" is the same on a single clip,
# for which it stops early.
RULES = ("trained", "reference", "reference-alone")
MAX_PASSES = 200
ADJUSTABLE: dict[str, tuple[type, str]] = {
    "sampler": (str, " or ".join(SAMPLERS)),
    "guidance": (float, "how hard to follow the prompt; 1 is plain"),
    "temperature": (float, "higher gives more variety"),
    "passes": (int, "sampling passes"),
}
"""The fields of `Sampling` that users set, as keywords, options and columns: type and effect."""
# Our models are trained to read this prompt as: go on from the known tokens, and start nothing new.
CARRY_ON = "carry on as before"
OFFERED_KINDS = ("once", "held", "cyclic")  # of a model's actions, those named by a prompt


@dataclass(frozen=True)
class TransformerConfig:
    """The transformer's design. The defaults are those of the authors' released model."""

    codes: int = 8192
    code_dim: int = 32
    parts: int = 1  # tokens in a slot
    width: int = 1024
    heads: int = 16
    blocks: int = 16
    cross_at: tuple[int, ...] = (0, 0)  # for each cross block, the self block that it precedes
    mlp_ratio: int = 4
    text_encoder: str = "clip"
    text_dim: int = 512
    actions: int = 0  # how many the action classifier tells apart
    slots: int = 50
    dropout: float = 0.1  # on what each block adds to the residual stream
    rotary: bool = False  # relative positions in self-attention
    mask_words: bool = False  # cross-attention ignores the prompt's padding
    progress: bool = False  # each slot is told how far through its clip it lies
    hint_dim: int = 0
    sentence_to_slots: bool = False
    hybrid: bool = True  # False is plain random masking: one MASK id and full attention

    def __post_init__(self) -> None:
        object.__setattr__(self, "cross_at", tuple(self.cross_at))  # JSON gives a list
        if self.heads < 1 or self.width % self.heads or self.width % 2:
            raise BadMotionError(
                f"A width of {self.width} can't be split among {self.heads} heads. "
                "Use an even multiple of the number of heads."
            )
        if self.rotary and self.head_dim % 2:
            raise BadMotionError("Rotary positions need an even number of channels in each head.")
        if any(not 0 <= index < self.blocks for index in self.cross_at):
            raise BadMotionError(f"cross_at must name blocks from 0 to {self.blocks - 1}.")

    @property
    def head_dim(self) -> int:
        return self.width // self.heads

    @property
    def max_tokens(self) -> int:
        return self.slots - 1

    @property
    def end_id(self) -> int:
        return self.codes

    @property
    def pad_id(self) -> int:
        return self.codes + 1

    @property
    def mask_id(self) -> int:
        """The id of MASK_0; a hidden slot of rank r holds `mask_id + r`."""
        return self.codes + 2


PAPER = TransformerConfig()


@dataclass(frozen=True)
class Sampling:
    """How tokens are drawn. The defaults are the paper's, but for `rules`."""

    sampler: str = "cbs"
    guidance: float = 1.0  # logits = unprompted + guidance * (prompted - unprompted); 1 is off
    temperature: float | None = None  # 0 takes the likeliest code; None is 1 in CBS, 0 in OAAS
    passes: int = 10
    top_p: float = 1.0  # 1 is off
    top_k: int = 0  # 0 is off
    confidence_noise: float = 0.0  # CBS: noise on the log confidences, fading over the passes
    repeat_penalty: float = 0.0  # off a code's logit, for each use beside the slot
    guided_share: float = 1.0  # of the passes; the later ones mostly follow their neighbours
    schedule: str = "cosine"
    rules: str = "trained"

    def __post_init__(self) -> None:
        for name, choices in (("sampler", SAMPLERS), ("schedule", SCHEDULES), ("rules", RULES)):
            if getattr(self, name) not in choices:
                raise BadMotionError(
                    f"There is no {name} {getattr(self, name)!r}. Use {' or '.join(choices)}."
                )
        amounts = "guidance", "temperature", "confidence_noise", "repeat_penalty", "guided_share"
        for name in (*amounts, "top_k"):
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and value >= 0):
                raise BadMotionError(f"The {name} is {value}. Give a number of 0 or more.")
        if not (isinstance(self.passes, int) and 1 <= self.passes <= MAX_PASSES):
            raise BadMotionError(
                f"The number of passes is {self.passes}. "
                f"Give a whole number from 1 to {MAX_PASSES}."
            )
        if not 0 < self.top_p <= 1:
            raise BadMotionError(f"The top_p is {self.top_p}. Give a number above 0, at most 1.")
