"""Small networks that need none of the body's weights, each in a file of its own beside them."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import save
from torch import Tensor, nn

from ..atomic import atomic_path
from ..errors import BadMotionError

VERSION = 1


class SideNetwork(nn.Module):
    title: str
    without: str
    """What a model gives when it has no such file."""

    def save(self, file: Path) -> None:
        weights = {
            name: (tensor.half() if tensor.ndim == 2 else tensor).cpu()
            for name, tensor in self.state_dict().items()
        }
        with atomic_path(file) as scratch:
            scratch.write_bytes(save(weights | {"version": torch.tensor(VERSION)}))

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor], file: Path, *sizes: int) -> Self:
        with torch.device("meta"):
            network = cls(*sizes)
        try:
            if weights.pop("version") > VERSION:
                raise BadMotionError(f"{file} was written by a newer BAD Motion. Update this one.")
            network.load_state_dict(weights, assign=True)
        except (KeyError, RuntimeError) as error:
            raise BadMotionError(
                f"{file} is not this model's {cls.title}. Copy it from the same model folder, "
                f"or delete it for {cls.without}."
            ) from error
        return network.eval().requires_grad_(False)
