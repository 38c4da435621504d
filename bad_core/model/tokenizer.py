"""The VQ-VAE between feature rows and tokens. Tensors are (batch, time, channels)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .codebook import quantise


@dataclass(frozen=True)
class TokenizerConfig:
    """The defaults are the authors' released tokenizer."""

    features: int = 263
    extra_inputs: int = 0  # columns that only the encoder reads
    width: int = 512
    codes: int = 8192
    code_dim: int = 32
    levels: int = 1  # codebooks: the first gives the token, each further one codes what is left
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


class Tokenizer(nn.Module):
    """Padding changes the result near a clip's end, so batch only clips of one length."""

    codebooks: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, config: TokenizerConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = _encoder(config)
        self.decoder = _decoder(config)
        self.register_buffer("codebooks", torch.zeros(config.levels, config.codes, config.code_dim))
        # The networks see (rows - mean) / std.
        self.register_buffer("mean", torch.zeros(config.features + config.extra_inputs))
        self.register_buffer("std", torch.ones(config.features + config.extra_inputs))

    def encode(self, rows: Tensor) -> Tensor:
        """(batch, frames, columns) -> unquantised latents (batch, tokens, code_dim)."""
        rows = (rows - self.mean) / self.std
        stacked = rows.reshape(len(rows), -1, rows.shape[2] * self.config.frame_stack)
        latents: Tensor = self.encoder(stacked)
        return latents

    def quantise(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens, and the latents as all the codebooks together give them back."""
        indices, codes = quantise(latents, self.codebooks)
        return indices[0], codes.sum(dim=0)

    def decode(self, latents: Tensor) -> Tensor:
        """(batch, tokens, code_dim) -> (batch, frames, features)."""
        count = self.config.features
        rows: Tensor = self.decoder(latents).reshape(len(latents), -1, count)
        return rows * self.std[:count] + self.mean[:count]
