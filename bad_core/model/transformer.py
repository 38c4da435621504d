"""BAD's transformer, for the authors' checkpoints and the bundled model alike."""

import math
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .adapter import Adapter
from .blocks import CrossBlock, SelfBlock
from .config import TransformerConfig
from .graphs import Graphs
from .masks import PREFIX_ROWS, motion_slots
from .tokenizer import look_up

COUNT_DIM = 256
PROGRESS_WAVES = 4
ROTARY_BASE = 1000.0
_ACTION_GAIN = 4.0  # lets each action's vectors learn fast, though few batches hold it


class Context(NamedTuple):
    """All that depends on the prompts alone, and so is computed once for every pass."""

    sentence_row: Tensor  # [B, 1, width]
    for_slots: Tensor | None  # [B, 1, width]
    memories: list[list[Tensor]]  # each cross block's keys and values
    word_bias: Tensor | None  # [B, 1, 1, words]
    actions: Tensor | None  # [B, roles, blocks * width]
    has_sequel: Tensor | None  # [B, 1]


class PartHead(nn.Module):
    """One part's logits, given its slot's row and the codes of the parts drawn before it."""

    def __init__(self, config: TransformerConfig, earlier: int) -> None:
        super().__init__()
        self.row_in = nn.Linear(config.width, config.width)
        self.earlier_in = _optional(earlier * config.code_dim // config.parts, config.width)
        self.out = nn.Linear(config.width, config.codes)

    def forward(self, rows: Tensor, earlier: Tensor) -> Tensor:
        """What `out` reads."""
        hidden = self.row_in(rows)
        if self.earlier_in is not None:
            hidden = hidden + self.earlier_in(earlier)
        return rows + functional.gelu(hidden)


class Transformer(nn.Module):
    """Predicts the code at every slot from token ids, an attention mask and a prompt."""

    codebook: Tensor
    positions: Tensor
    rotation: Tensor
    count_table: Tensor
    # `speed_up` sets these.
    is_packed = False
    graphs: Graphs | None = None

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config = config
        width, rows = config.width, config.slots + PREFIX_ROWS
        self.register_buffer("codebook", torch.zeros(config.codes, config.code_dim))
        self.register_buffer("positions", _sine_table(rows, width), persistent=False)
        self.register_buffer("rotation", _rotary_table(rows, config.head_dim), persistent=False)
        self.register_buffer("count_table", _count_table(config.slots + 1), persistent=False)

        self.special = nn.Parameter(torch.empty(config.slots + 2, config.code_dim))
        self.code_in = nn.Linear(config.code_dim, width)
        self.word_in = nn.Linear(config.text_dim, width)
        self.sentence_in = nn.Linear(config.text_dim, width)
        self.hidden_count_in = _count_embedder(width)
        self.length_in = _count_embedder(width)
        self.progress_in = _optional(2 * PROGRESS_WAVES * config.progress, width)
        self.hint_in = _optional(config.hint_dim, width)
        self.sentence_to_slots = _optional(config.text_dim * config.sentence_to_slots, width)
        self.cross_blocks = nn.ModuleList(CrossBlock(config) for _ in config.cross_at)
        self.blocks = nn.ModuleList(SelfBlock(config) for _ in range(config.blocks))
        self.final_norm = nn.LayerNorm(width)
        self.hidden_in = _optional(config.parts * (config.parts > 1), width)
        if config.actions:
            self.action_in = nn.Parameter(torch.empty(2 * config.actions, config.blocks, width))
        if config.parts == 1:
            self.head = nn.Linear(width, config.codes, bias=False)
        else:
            self.part_heads = nn.ModuleList(PartHead(config, n) for n in range(config.parts))
        if not self.special.is_meta:
            self._initialise()

    @classmethod
    def from_weights(cls, config: TransformerConfig, weights: dict[str, Tensor]) -> "Transformer":
        """A transformer ready to sample, built without allocating weights twice."""
        with torch.device("meta"):
            transformer = cls(config)
        transformer.load_state_dict({k: v.float() for k, v in weights.items()}, assign=True)
        return transformer.eval().requires_grad_(False)

    def _initialise(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.02)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        # Inputs start as loud as the sine table, which would otherwise drown them for a long time.
        earlier = [head.earlier_in for head in self.modules() if isinstance(head, PartHead)]
        for layer in (self.code_in, self.progress_in, self.hint_in, self.hidden_in, *earlier):
            if layer is not None:
                nn.init.normal_(layer.weight, std=0.7 * layer.in_features**-0.5)
        nn.init.normal_(self.special, std=0.02)
        self.special.data[:2].normal_()  # END and PAD
        if self.config.actions:
            nn.init.normal_(self.action_in, std=0.01)

    def read(
        self,
        sentence: Tensor,
        words: Tensor,
        counts: Tensor | None = None,
        odds: Tensor | None = None,
    ) -> Context:
        """Prepares text features [B, C] and [B, T, C], of which `counts` words are not padding.

        `odds` are the action classifier's.
        """
        sentence, words = sentence.to(self.special)[:, None], words.to(self.special)
        words = self.word_in(words)
        word_bias = actions = has_sequel = None
        if odds is not None:
            odds = odds.to(self.special)
            actions = _ACTION_GAIN * odds @ self.action_in.flatten(1)
            has_sequel = odds[:, 1, : self.config.actions].sum(1, keepdim=True)
        if self.config.mask_words and counts is not None:
            real = motion_slots(counts.to(words.device), words.shape[1])
            word_bias = _bias(real[:, None, None], words.dtype)
        return Context(
            self.sentence_in(sentence),
            None if self.sentence_to_slots is None else self.sentence_to_slots(sentence),
            [block.read(words) for block in self.cross_blocks if isinstance(block, CrossBlock)],
            word_bias,
            actions,
            has_sequel,
        )

    def forward(
        self,
        ids: Tensor,
        allowed: Tensor,
        context: Context,
        hints: Tensor | None = None,
        adapter: Adapter | None = None,
    ) -> Tensor:
        """The final rows [B, S, width] for `ids` [B, S, parts], which `logits` reads.

        S may be anything that reaches the longest clip's END. `hints` is [B, S, hint_dim].
        """
        config, slots = self.config, ids.shape[1]
        slot_ids = ids.amax(2)
        lengths = (slot_ids == config.end_id).int().argmax(1)
        x = self._cross(0, self._embed(ids, lengths, context, hints), context)

        time_row = self.hidden_count_in(self.count_table[(slot_ids >= config.mask_id).sum(1)])
        time_row = time_row + self.length_in(self.count_table[lengths])
        x = torch.cat([context.sentence_row.to(x.dtype), time_row[:, None].to(x.dtype), x], 1)
        x = x + self.positions[: slots + PREFIX_ROWS]

        precision = context.sentence_row.dtype  # what linear layers give, under autocast too
        bias = _bias(allowed[:, None], precision)
        rotation = self.rotation[:, : x.shape[1]].to(precision) if config.rotary else None
        roles = _role_shares(lengths, slots, context.has_sequel)
        for index, block in enumerate(self.blocks):
            if roles is not None and context.actions is not None:
                x = x + roles @ context.actions.chunk(config.blocks, dim=2)[index]
            if adapter is not None:
                x = adapter.before_block(x, index)
            x = block(self._cross(index, x, context) if index else x, bias, rotation)
        rows: Tensor = self.final_norm(x[:, PREFIX_ROWS:])
        return rows

    def logits(
        self,
        rows: Tensor,
        part: int,
        earlier: Tensor,
        guidance: float = 1,
        adapter: Adapter | None = None,
    ) -> Tensor:
        """[..., codes] for a part of slots whose earlier parts have the latents `earlier`.

        `rows` is [1, ..., width], or [2, ..., width] with the unprompted rows second.
        """
        if adapter is not None:
            own = self.logits(rows, part, earlier, guidance)
            return adapter.logits(own, rows[0], part, earlier, self.codebook)
        if self.config.parts == 1:
            out: nn.Module = self.head
        else:
            head = cast(PartHead, self.part_heads[part])
            rows, out = head(rows, earlier), head.out
        # The last layer is linear, so guiding its input is guiding the logits, at half the cost.
        logits: Tensor = out(rows[0] if len(rows) == 1 else torch.lerp(rows[1], rows[0], guidance))
        return logits.float()

    def _embed(
        self, ids: Tensor, lengths: Tensor, context: Context, hints: Tensor | None
    ) -> Tensor:
        codes = look_up(torch.cat([self.codebook, self.special]), ids)
        x: Tensor = self.code_in(codes) + self.positions[: ids.shape[1]]
        if self.hidden_in is not None:
            x = x + self.hidden_in((ids >= self.config.mask_id).to(x.dtype))
        if self.progress_in is not None:
            x = x + self.progress_in(_progress_waves(lengths, ids.shape[1]).to(x.dtype))
        if self.hint_in is not None and hints is not None:
            x = x + self.hint_in(hints.to(x.dtype))
        return x if context.for_slots is None else x + context.for_slots

    def _cross(self, index: int, x: Tensor, context: Context) -> Tensor:
        """Runs the cross blocks that come before self block `index`."""
        for at, block, memory in zip(
            self.config.cross_at, self.cross_blocks, context.memories, strict=True
        ):
            if at == index:
                x = block(x, memory, context.word_bias)
        return x


def _optional(inputs: int, width: int) -> nn.Linear | None:
    return nn.Linear(inputs, width, bias=False) if inputs else None


def _count_embedder(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(COUNT_DIM, width), nn.SiLU(), nn.Linear(width, width))


def _bias(allowed: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(allowed, dtype=dtype).masked_fill_(~allowed, -math.inf)


def _angles(rows: int, waves: int, base: float = 10000.0) -> Tensor:
    """[rows, waves]. On the CPU by name, so that the tables exist in a model built on `meta`."""
    rates = base ** (-torch.arange(waves, dtype=torch.float64, device="cpu") / waves)
    return torch.arange(rows, device="cpu")[:, None] * rates


def _sine_table(rows: int, width: int) -> Tensor:
    angles = _angles(rows, width // 2)
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1).float()


def _count_table(rows: int) -> Tensor:
    angles = _angles(rows, COUNT_DIM // 2)
    return torch.cat([angles.cos(), angles.sin()], 1).float()


def _rotary_table(rows: int, channels: int) -> Tensor:
    angles = _angles(rows, channels // 2, ROTARY_BASE)
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([torch.cat([cos, cos], 1), torch.cat([-sin, sin], 1)]).float()


def _role_shares(lengths: Tensor, slots: int, has_sequel: Tensor | None) -> Tensor | None:
    """[B, rows, roles]: around the middle of a clip, its main action gives way to the next."""
    if has_sequel is None:
        return None
    progress = (torch.arange(-PREFIX_ROWS, slots, device=lengths.device) + 0.5) / lengths[:, None]
    later = (4 * progress - 1.5).clamp(0, 1)
    return torch.stack([1 - later * has_sequel, later, torch.ones_like(later)], 2)


def _progress_waves(lengths: Tensor, slots: int) -> Tensor:
    """[B, slots, 2 * waves]: sinusoids of how far through its clip each slot lies."""
    progress = (torch.arange(slots, device=lengths.device) + 0.5) / lengths[:, None]
    waves = torch.arange(1, PROGRESS_WAVES + 1, device=lengths.device)
    angles = math.pi * progress[..., None] * waves
    return torch.cat([angles.cos(), angles.sin()], 2)
