"""The VQ-VAE between feature rows and tokens. Tensors are (batch, time, channels)."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .body_parts import BODY_PARTS, encoder_columns, from_chest_frame, to_chest_frame


@dataclass(frozen=True)
class TokenizerConfig:
    """The defaults are the authors' released tokenizer."""

    features: int = 263
    extra_inputs: int = 0  # columns that only the encoder reads
    width: int = 512
    codes: int = 8192
    code_dim: int = 32  # shared out evenly among the parts
    parts: int = 1  # tokens in a slot: one for the whole body, or one for each of BODY_PARTS
    part_width: int = 128  # of each part's own encoder
    unquantised: bool = False  # the decoder has also learnt latents that lie between the codes
    frame_stack: int = 1  # frames laid side by side, so that every layer runs at the token rate
    downsamplings: int = 2
    encoder_units: int = 3
    decoder_units: int = 3
    dilation_growth: int = 3
    layer_norm: bool = False  # residual units start with a layer norm and use GELU, not ReLU


class Conv(nn.Linear):
    """A zero-padded convolution over time as one matrix product, which is faster on a CPU.

    The weight is (out, kernel * in), tap by tap.
    """

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__(kernel * inputs, outputs)
        self.kernel, self.stride, self.dilation = kernel, stride, dilation

    def forward(self, x: Tensor) -> Tensor:
        if self.kernel > 1:
            padding = (self.kernel - 1) // 2 * self.dilation
            span = x.shape[1] // self.stride * self.stride
            x = F.pad(x, (0, 0, padding, padding))
            starts = range(0, self.kernel * self.dilation, self.dilation)
            x = torch.cat([x[:, start : start + span : self.stride] for start in starts], dim=-1)
        return super().forward(x)


class ResidualUnit(nn.Module):
    def __init__(self, width: int, dilation: int, layer_norm: bool) -> None:
        super().__init__()
        self.before = nn.LayerNorm(width, elementwise_affine=False) if layer_norm else nn.ReLU()
        self.conv1 = Conv(width, width, dilation=dilation)
        self.between = nn.GELU() if layer_norm else nn.ReLU()
        self.conv2 = Conv(width, width, kernel=1)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.conv2(self.between(self.conv1(self.before(x))))
        return x + change


class RepeatSteps(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.repeat_interleave(2, dim=1)


class PartEncoders(nn.Module):
    """Each part is encoded from its own columns, so that one can change while the rest are kept."""

    def __init__(self, config: TokenizerConfig) -> None:
        super().__init__()
        row, frames = config.features + config.extra_inputs, range(config.frame_stack)
        self.columns = [
            [frame * row + column for frame in frames for column in encoder_columns(part)]
            for part in BODY_PARTS
        ]
        own = replace(
            config,
            width=config.part_width,
            code_dim=config.code_dim // config.parts,
            extra_inputs=0,
        )
        self.parts = nn.ModuleList(
            _encoder(replace(own, features=len(encoder_columns(part)))) for part in BODY_PARTS
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = zip(self.parts, self.columns, strict=True)
        return torch.cat([encoder(x[..., columns]) for encoder, columns in parts], dim=-1)


def _units(config: TokenizerConfig, count: int) -> list[nn.Module]:
    dilations = [config.dilation_growth**power for power in reversed(range(count))]
    return [ResidualUnit(config.width, dilation, config.layer_norm) for dilation in dilations]


def _encoder(config: TokenizerConfig) -> nn.Sequential:
    width, inputs = config.width, (config.features + config.extra_inputs) * config.frame_stack
    if not config.downsamplings:
        layers = [Conv(inputs, width, kernel=1), *_units(config, config.encoder_units)]
    else:
        layers = [Conv(inputs, width), nn.ReLU()]
    for _ in range(config.downsamplings):
        layers += [Conv(width, width, kernel=4, stride=2), *_units(config, config.encoder_units)]
    return nn.Sequential(*layers, Conv(width, config.code_dim))


def _decoder(config: TokenizerConfig) -> nn.Sequential:
    width, outputs = config.width, config.features * config.frame_stack
    first = Conv(config.code_dim, width)
    if not config.downsamplings:
        units = _units(config, config.decoder_units)
        return nn.Sequential(first, *units, Conv(width, outputs, kernel=1))
    layers: list[nn.Module] = [first, nn.ReLU()]
    for _ in range(config.downsamplings):
        layers += [*_units(config, config.decoder_units), RepeatSteps(), Conv(width, width)]
    return nn.Sequential(*layers, Conv(width, width), nn.ReLU(), Conv(width, outputs))


def look_up(table: Tensor, ids: Tensor) -> Tensor:
    """(..., parts) ids -> (..., code_dim): each part takes its own columns of its row."""
    parts = ids.shape[-1]
    rows = ids * parts + torch.arange(parts, device=ids.device)
    return F.embedding(rows, table.view(len(table) * parts, -1)).flatten(-2)


class Tokenizer(nn.Module):
    """Padding changes the result near a clip's end, so batch only clips of one length."""

    codebook: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, config: TokenizerConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = _encoder(config) if config.parts == 1 else PartEncoders(config)
        self.decoder = _decoder(config)
        self.register_buffer("codebook", torch.zeros(config.codes, config.code_dim))
        # The networks see (rows - mean) / std.
        self.register_buffer("mean", torch.zeros(config.features + config.extra_inputs))
        self.register_buffer("std", torch.ones(config.features + config.extra_inputs))

    def own_frame(self, rows: Tensor) -> Tensor:
        """The rows that `mean` and `std` describe."""
        return rows if self.config.parts == 1 else to_chest_frame(rows)

    def encode(self, rows: Tensor) -> Tensor:
        """(batch, frames, columns) -> unquantised latents (batch, slots, code_dim)."""
        rows = (self.own_frame(rows) - self.mean) / self.std
        stacked = rows.reshape(len(rows), -1, rows.shape[2] * self.config.frame_stack)
        latents: Tensor = self.encoder(stacked)
        return latents

    def distances(self, latents: Tensor) -> Tensor:
        """(count, code_dim) -> (parts, count, codes) squared distances."""
        own, codes = (
            x.unflatten(1, (self.config.parts, -1)).transpose(0, 1)
            for x in (latents, self.codebook)
        )
        sizes: Tensor = own.square().sum(dim=2, keepdim=True) + codes.square().sum(dim=2)[:, None]
        return sizes.baddbmm_(own, codes.mT, alpha=-2)

    def quantise(self, latents: Tensor) -> Tensor:
        """(..., code_dim) -> the nearest tokens (..., parts)."""
        nearest = self.distances(latents.flatten(0, -2)).min(dim=2).indices
        return nearest.T.reshape(*latents.shape[:-1], self.config.parts)

    def decode(self, latents: Tensor) -> Tensor:
        """(batch, slots, code_dim) -> (batch, frames, features)."""
        count = self.config.features
        rows: Tensor = self.decoder(latents).reshape(len(latents), -1, count)
        rows = rows * self.std[:count] + self.mean[:count]
        return rows if self.config.parts == 1 else from_chest_frame(rows)
