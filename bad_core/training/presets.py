"""Named model sizes."""

from dataclasses import dataclass, replace

from ..model.config import PAPER, Sampling, TransformerConfig
from ..model.hints import HINT_DIM
from ..model.layouts import POSITION_COUNT
from ..model.tokenizer import TokenizerConfig
from ..motion.features import FEATURE_COUNT

# Chosen on the val split, with the bundled model.
_SAMPLING = Sampling(
    "oaas", guidance=4.0, temperature=0.8, passes=16, confidence_noise=8.0, repeat_penalty=6.0
)


@dataclass(frozen=True)
class Preset:
    tokenizer: TokenizerConfig
    transformer: TransformerConfig
    tokenizer_batch: int  # tokens a step
    transformer_batch: int
    sampling: Sampling = _SAMPLING


_PAPER_TOKENIZER = TokenizerConfig(features=FEATURE_COUNT, extra_inputs=POSITION_COUNT)
_SMALL = Preset(
    replace(
        _PAPER_TOKENIZER,
        width=320,
        codes=2048,
        levels=5,
        frame_stack=4,
        downsamplings=0,
        encoder_units=2,
        decoder_units=5,
        dilation_growth=1,
        layer_norm=True,
    ),
    TransformerConfig(
        codes=2048,
        width=256,
        heads=4,
        blocks=6,
        cross_at=(0, 2),
        mlp_ratio=3,
        dropout=0.05,
        rotary=True,
        mask_words=True,
        progress=True,
        hint_dim=HINT_DIM,
        sentence_to_slots=True,
    ),
    tokenizer_batch=1536,
    transformer_batch=3072,
)

PRESETS = {
    "small": _SMALL,
    # For trying a data folder out in seconds.
    "tiny": Preset(
        replace(_SMALL.tokenizer, width=48, codes=64, levels=2, encoder_units=1, decoder_units=1),
        replace(_SMALL.transformer, codes=64, width=32, heads=2, blocks=1, cross_at=(0,)),
        tokenizer_batch=96,
        transformer_batch=160,
    ),
    # Training pads prompts with zeros, not with CLIP's own padding, so they are masked here too.
    "paper": Preset(
        _PAPER_TOKENIZER,
        replace(PAPER, mask_words=True),
        tokenizer_batch=4096,
        transformer_batch=8192,
    ),
}
