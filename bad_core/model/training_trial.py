"""The trial of a device for training: one step of a network with the layers that ours have."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

_WIDTH, _HEAD, _SLOTS, _BLOCKS = 256, 64, 50, 4


class TrainingTrial:
    def identity(self) -> str:
        return "training"

    def answer(self, device: torch.device) -> list[Tensor]:
        return _step(*_draw(device, clips=2))

    def prepare(self, device: torch.device) -> Callable[[int], object]:
        step = partial(_step, *_draw(device, clips=32))
        return lambda _: step()


def _draw(device: torch.device, clips: int) -> list[Tensor]:
    draw = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    kernel, projection = draw(_WIDTH, _WIDTH, 3), draw(3 * _WIDTH, _WIDTH)
    tensors = draw(clips, _SLOTS, _WIDTH), kernel / _WIDTH, projection / _WIDTH**0.5
    return [tensor.to(device).requires_grad_() for tensor in tensors]


@torch.enable_grad()
def _step(clips: Tensor, kernel: Tensor, projection: Tensor) -> list[Tensor]:
    x = functional.conv1d(clips.mT, kernel, padding=1).mT
    for _ in range(_BLOCKS):
        projected = functional.linear(functional.layer_norm(x, [_WIDTH]), projection)
        query, key, value = projected.unflatten(2, (3, -1, _HEAD)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        x = x + functional.gelu(attended.transpose(1, 2).flatten(2))
    gradients = torch.autograd.grad(x.square().mean(), [kernel, projection])
    return [tensor.detach().cpu() for tensor in (x, *gradients)]
