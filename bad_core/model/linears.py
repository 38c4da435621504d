"""Linear layers with frozen weights, packed once for the device that multiplies them."""

import os
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .devices import has_fast_bf16, has_onednn
from .tokenizer import Conv

_USUAL_ROWS = 64  # guides oneDNN's choice of layout; any number of rows works
# oneDNN and torch each keep a kernel for every shape seen: 250 MB once all clip lengths have come
# up. This many hold the last few lengths. Both read their setting when they are first used.
_KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "96", "LRU_CACHE_CAPACITY": "96"}


def fast_linear(weight: Tensor, bias: Tensor | None, precision: str) -> nn.Module:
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


class _ThroughPacked(torch.autograd.Function):
    """A packed product, with the gradient of its input from the packed transpose."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, ahead: nn.Module, back: nn.Module) -> Any:
        ctx.back = back
        return ahead(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return ctx.back(gradient.contiguous()), None, None


class _PackedProduct(nn.Linear):
    ahead: nn.Module
    back: nn.Module

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = _ThroughPacked.apply(x, self.ahead, self.back)  # type: ignore[no-untyped-call]
        return y


class PackedConv(Conv, _PackedProduct):
    """A frozen `Conv` in packed float32, which edits can still be steered through."""

    def __init__(self, conv: Conv) -> None:
        with torch.device("meta"):
            super().__init__(1, 1, conv.kernel, conv.stride, conv.dilation)
        del self.weight, self.bias
        self.ahead = fast_linear(conv.weight, conv.bias, "float32")
        self.back = fast_linear(conv.weight.T.contiguous(), None, "float32")
