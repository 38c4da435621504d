"""Named model sizes."""

from dataclasses import dataclass, replace

from ..model.body_parts import BODY_PARTS
from ..model.config import PAPER, Sampling, TransformerConfig
from ..model.hints import HINT_DIM
from ..model.layouts import POSITION_COUNT
from ..model.tokenizer import TokenizerConfig
from ..motion.features import FEATURE_COUNT

# Chosen on the val split, with the bundled model.
_SAMPLING = Sampling(
    "oaas", guidance=2.5, temperature=0.7, passes=8, confidence_noise=8.0, guided_share=0.5
)


@dataclass(frozen=True)
class Preset:
    tokenizer: TokenizerConfig
    transformer: TransformerConfig
    tokenizer_batch: int  # slots a step
    transformer_batch: int
    sampling: Sampling = _SAMPLING

    def resized(self, tokenizer: dict[str, int], **transformer: object) -> "Preset":
        own = replace(self.tokenizer, **tokenizer)  # type: ignore[arg-type]
        shared = {"codes": own.codes, "code_dim": own.code_dim, "parts": own.parts}
        resized = replace(self.transformer, **shared, **transformer)  # type: ignore[arg-type]
        return replace(self, tokenizer=own, transformer=resized)


_PAPER_TOKENIZER = TokenizerConfig(features=FEATURE_COUNT, extra_inputs=POSITION_COUNT)
_SMALL = Preset(
    replace(
        _PAPER_TOKENIZER,
        width=320,
        unquantised=True,
        frame_stack=4,
        downsamplings=0,
        encoder_units=2,
        decoder_units=4,
        dilation_growth=1,
        layer_norm=True,
    ),
    TransformerConfig(
        width=256,
        heads=4,
        blocks=6,
        cross_at=(0,),
        mlp_ratio=3,
        text_encoder="minilm",
        text_dim=384,
        dropout=0.0,
        rotary=True,
        mask_words=True,
        progress=True,
        hint_dim=HINT_DIM,
        sentence_to_slots=True,
    ),
    tokenizer_batch=1280,
    transformer_batch=2048,
).resized({"codes": 512, "code_dim": 8 * len(BODY_PARTS), "parts": len(BODY_PARTS)})
_WHOLE_BODY = replace(
    _SMALL,
    sampling=replace(_SAMPLING, guidance=4.0, passes=16, repeat_penalty=6.0, guided_share=1.0),
).resized(
    {"codes": 2048, "code_dim": 32, "parts": 1, "decoder_units": 5},
    cross_at=(0, 2),
    text_encoder="clip",
    text_dim=512,
)


def _tiny(preset: Preset) -> Preset:
    sizes = {"width": 48, "part_width": 16, "codes": 64, "encoder_units": 1, "decoder_units": 1}
    tiny = preset.resized(sizes, width=32, heads=2, blocks=1, cross_at=(0,))
    return replace(tiny, tokenizer_batch=96, transformer_batch=160)


PRESETS = {
    "small": _SMALL,
    "tiny": _tiny(_SMALL),  # for trying a data folder out in seconds
    # Training pads prompts with zeros, not with CLIP's own padding, so they are masked here too.
    "paper": Preset(
        _PAPER_TOKENIZER,
        replace(PAPER, mask_words=True),
        tokenizer_batch=4096,
        transformer_batch=8192,
    ),
}
# What those names meant in version 1 of the checkpoints.
VERSION_1_PRESETS = PRESETS | {"small": _WHOLE_BODY, "tiny": _tiny(_WHOLE_BODY)}
