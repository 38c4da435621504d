"""Speeding the transformer up for generating, in the precision that suits the device.

The residual stream, the layer norms, the logits and the confidences stay in float32.
"""

import os
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import BadMotionError
from .devices import has_fast_bf16, has_onednn
from .graphs import Graphs
from .transformer import Transformer

PRECISIONS = ("auto", "float32", "bfloat16", "int8")
VARIABLE = "BAD_MOTION_PRECISION"

_USUAL_ROWS = 64  # guides oneDNN's choice of layout; any number of rows works
# oneDNN and torch each keep a kernel for every shape seen: 250 MB once all clip lengths have come
# up. This many hold the last few lengths. Both read their setting when they are first used.
_KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "192", "LRU_CACHE_CAPACITY": "192"}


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
    # By name, so that each old layer is freed as soon as it is replaced.
    for name in [name for name, layer in transformer.named_modules() if type(layer) is nn.Linear]:
        layer = cast(nn.Linear, transformer.get_submodule(name))
        # Outside the blocks, layers are too small to gain from int8.
        exact = "head" in name or (precision == "int8" and "blocks." not in name)
        fast = _fast_linear(layer.weight, layer.bias, "float32" if exact else precision)
        transformer.set_submodule(name, fast)
    transformer.is_packed = not any(type(layer) is CastLinear for layer in transformer.modules())
    if transformer.codebook.is_cuda:
        transformer.graphs = Graphs()
    return transformer


def _fast_linear(weight: Tensor, bias: Tensor | None, precision: str) -> nn.Module:
    """A layer that multiplies in "float32", "bfloat16" or "int8", and passes no gradient."""
    for variable, capacity in _KERNEL_CACHES.items():
        os.environ.setdefault(variable, capacity)
    weight, bias = weight.detach(), None if bias is None else bias.detach().clone()
    if precision == "int8":
        return Int8Linear(weight, bias)
    device, dtype = weight.device, getattr(torch, precision)
    packs = has_onednn(device) and (dtype == torch.float32 or has_fast_bf16(device))
    return (PackedLinear if packs else CastLinear)(weight, bias, dtype)


class CastLinear(nn.Module):
    """Multiplies, and answers, in `dtype`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self.weight = weight.to(dtype)
        self.bias = None if bias is None else bias.to(dtype)

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x.to(self.dtype), self.weight, self.bias)


class PackedLinear(CastLinear):
    """The same with the weight in oneDNN's own layout, which torch would redo on every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__(weight, bias, dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, _USUAL_ROWS)
        self._multiply = torch.ops.mkldnn._linear_pointwise.default

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self._multiply(x.to(self.dtype), self.weight, self.bias, "none", [], "")
        return y


class Int8Linear(nn.Module):
    """Integer products, with a scale for each row of the weight and each row of the input."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        # Seven bits: AVX2 adds pairs of products in 16 bits, which eight would overflow.
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / 63
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.weight = torch.ops.onednn.qlinear_prepack(whole, [_USUAL_ROWS, weight.shape[1]])
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        self.bias = torch.zeros(len(weight)) if bias is None else bias
        # Inputs are unsigned, 128 too high; this bias takes that out again.
        self.offset = -128 * whole.sum(1) * self.scales
        self._multiply = torch.ops.onednn.qlinear_pointwise.default

    def forward(self, x: Tensor) -> Tensor:
        scale = x.abs().amax(-1, keepdim=True).clamp_(min=1e-12).div_(127)
        whole = (x / scale).add_(128.5).to(torch.uint8)
        operands = (whole, 1.0, 0, self.weight, self.scales, self.zeros, self.offset)
        y: Tensor = self._multiply(*operands, 1.0, 0, torch.float32, "none", [], "")
        return torch.addcmul(self.bias, y, scale, out=y)
