"""The trial of a device for one model: generating, editing, and the gradient that editing needs."""

import copy
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from . import precision
from .folder import Networks
from .motion_model import MotionModel, Window

_SLOTS = 20


@dataclass(frozen=True)
class GeneratingTrial:
    networks: Networks

    def identity(self) -> str:
        networks = self.networks.tokenizer, self.networks.transformer
        digest = hashlib.sha256(
            repr([n.config for n in networks] + [self.networks.sampling]).encode()
        )
        for network in networks:
            for weights in network.parameters():
                digest.update(weights.detach().flatten()[:64].float().numpy().tobytes())
        return f"model {digest.hexdigest()[:16]} {os.environ.get(precision.VARIABLE, '')}".strip()

    def answer(self, device: torch.device) -> list[Tensor]:
        model = self._model(device, "float32")
        slots = min(_SLOTS, model.max_tokens)
        [sampled] = model.sample([Window("a person walks forward", slots, seed=0)])
        known = model.encode(model.decode(sampled)).clone()
        known[slots // 3 : -slots // 3] = torch.nan
        [edited] = model.sample([Window("a person jumps", slots, 1, known)])
        latents = edited[None].clone().requires_grad_()
        with torch.enable_grad():
            joints = model.joints(latents)
            [gradient] = torch.autograd.grad(joints.square().sum(), latents)
        _require_on(device, model)
        return [sampled, edited, joints.detach(), gradient]

    def prepare(self, device: torch.device) -> Callable[[int], object]:
        model = self._model(device)

        def generate(run: int) -> None:
            # A new prompt and length each time, as in use. Some GPUs compile anew for each shape.
            window = Window(f"a person takes {run} steps", min(_SLOTS + run, model.max_tokens), run)
            model.decode(model.sample([window])[0])
            _require_on(device, model)

        return generate

    def _model(self, device: torch.device, precision: str = "") -> MotionModel:
        # On the CPU a model packs its networks in place, and then they can't be moved.
        return MotionModel(copy.deepcopy(self.networks), device, precision)


def _require_on(device: torch.device, model: MotionModel) -> None:
    if model.device != device:
        raise RuntimeError("it failed during its check")
