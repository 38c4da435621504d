"""Speeding the networks up for generating, in the precision that suits the device.

The residual stream, the layer norms, the logits and the confidences stay in float32.
"""

import os
from collections.abc import Callable
from typing import TypeVar, cast

import torch
from torch import nn

from ..errors import BadMotionError
from .devices import has_fast_bf16, has_onednn
from .linears import PackedConv, fast_linear
from .tokenizer import Conv, Tokenizer
from .transformer import Transformer

PRECISIONS = ("auto", "float32", "bfloat16", "int8")
VARIABLE = "BAD_MOTION_PRECISION"

_M = TypeVar("_M", bound=nn.Module)


def choose_precision(device: torch.device, *, allow_int8: bool) -> str:
    """What BAD_MOTION_PRECISION names, or else the fastest that the device has."""
    precision = os.environ.get(VARIABLE, "").strip().lower() or "auto"
    if precision not in PRECISIONS:
        raise BadMotionError(f"{VARIABLE} is {precision!r}. Use one of {', '.join(PRECISIONS)}.")
    if precision == "int8" and not has_onednn(device):
        raise BadMotionError(f"int8 needs an x86 CPU with AVX2. Unset {VARIABLE}.")
    if precision != "auto":
        return precision
    if has_fast_bf16(device):
        return "bfloat16"
    return "int8" if allow_int8 and has_onednn(device) else "float32"


def speed_up(transformer: Transformer, precision: str) -> Transformer:
    """Swaps the linear layers in place. It can't be trained, saved or moved afterwards."""

    def swapped(name: str, layer: nn.Linear) -> nn.Module:
        # Outside the blocks, layers are too small to gain from int8.
        exact = "head" in name or (precision == "int8" and "blocks." not in name)
        return fast_linear(layer.weight, layer.bias, "float32" if exact else precision)

    _swap(transformer, nn.Linear, swapped)
    return transformer


def speed_up_decoder(tokenizer: Tokenizer) -> Tokenizer:
    """The same for the tokenizer's decoder, always in float32."""
    if has_onednn(tokenizer.codebook.device):
        _swap(tokenizer.decoder, Conv, lambda _, conv: PackedConv(conv))
    return tokenizer


def _swap(network: nn.Module, kind: type[_M], swapped: Callable[[str, _M], nn.Module]) -> None:
    # By name, so that each old layer is freed as soon as it is replaced.
    for name in [name for name, layer in network.named_modules() if type(layer) is kind]:
        network.set_submodule(name, swapped(name, cast(_M, network.get_submodule(name))))
