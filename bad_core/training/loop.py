"""The optimisation loop that every stage shares: schedule, budget, checkpoints and resume."""

import math
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..model.devices import has_fast_bf16
from ..model.folder import upgrade_weights

Figures = dict[str, float]
VERSION = 2  # of everything in a run's folder of checkpoints
_CHECKPOINT_SECONDS = 120
_VALIDATIONS = 12
_WARM_UP_STEPS = 40
_DECAY_SHARE = 0.7  # the rate falls to zero over this last part of the budget


class Stage(Protocol):
    name: str
    network: nn.Module
    """Everything that training changes, so that its state is all a resume needs."""
    learning_rate: float
    weight_decay: float
    fewest_steps: int
    muon: bool

    def loss(self, step: int, rng: np.random.Generator) -> Tensor: ...

    def validate(self) -> Figures: ...


@dataclass(frozen=True)
class Budget:
    """A stage ends when either runs out, and its schedule follows whichever is further gone."""

    seconds: float = math.inf
    steps: float = math.inf


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 where it is fast; emulated, it is about seventy times slower than float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device))


def _optimisers(stage: Stage) -> list[torch.optim.Optimizer]:
    parameters = [p for p in stage.network.parameters() if p.requires_grad]
    # Muon learns about twice as fast per step, but it works in bf16 inside.
    muon = stage.muon and has_fast_bf16(parameters[0].device)
    wide = [p for p in parameters if p.ndim == 2 and min(p.shape) >= 128]
    rest = [p for p in parameters if p.ndim != 2 or min(p.shape) < 128]
    groups: list[dict[str, Any]] = [
        {"params": rest, "weight_decay": 0.0},
        {"params": [] if muon else wide},
    ]
    decay = stage.weight_decay
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=decay, fused=True)
    if not (muon and wide):
        return [adam]
    return [
        adam,
        torch.optim.Muon(
            wide, weight_decay=decay, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
    ]


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise BadMotionError(f"{path} is damaged. Delete it to redo that stage.") from error
    return state


def _upgrade(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Version 1 also held further codebooks with their counts, and a head for a second loss."""
    return {
        name: tensor[:1] if name == "1.counts" else tensor
        for name, tensor in upgrade_weights(weights).items()
        if not name.startswith("1.detail.")
    }


class Run:
    """One stage's progress. Each step draws from its own seed, so a resume is exact."""

    def __init__(self, stage: Stage, checkpoint: Path, seed: int) -> None:
        self.stage, self.checkpoint, self.seed = stage, checkpoint, seed
        self.optimisers = _optimisers(stage)
        self.step, self.seconds = 0, 0.0
        if checkpoint.exists():
            state = read_checkpoint(checkpoint)
            is_current = state.get("version") == VERSION
            weights = state["network"]
            stage.network.load_state_dict(weights if is_current else _upgrade(weights))
            # Another machine may use other optimisers; then only their momentum is lost.
            if is_current and len(state["optimisers"]) == len(self.optimisers):
                for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                    optimiser.load_state_dict(saved)
            self.step, self.seconds = state["step"], state["seconds"]

    def share_of(self, budget: Budget) -> float:
        spent = max(self.step / budget.steps, self.seconds / budget.seconds)
        return min(1.0, spent, self.step / self.stage.fewest_steps)

    def train(self, budget: Budget, on_validation: Callable[[Figures], None]) -> None:
        """Go on until the budget is spent."""
        saved_at, share = self.seconds, self.share_of(budget)
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(desc=self.stage.name, total=1.0, initial=share, bar_format=layout) as bar:
            while share < 1:
                started = time.monotonic()
                loss = self._step(min(1.0, (1 - share) / _DECAY_SHARE))
                self.seconds += time.monotonic() - started
                before, share = share, self.share_of(budget)
                bar.set_postfix(step=self.step, loss=f"{loss:.3f}", refresh=False)
                bar.update(share - bar.n)
                if int(share * _VALIDATIONS) > int(before * _VALIDATIONS):
                    on_validation(self.validate())
                if share >= 1 or self.seconds - saved_at > _CHECKPOINT_SECONDS:
                    self.save()
                    saved_at = self.seconds

    def validate(self) -> Figures:
        self.stage.network.eval()
        with torch.no_grad():
            return self.stage.validate()

    def save(self) -> None:
        state = {
            "version": VERSION,
            "network": self.stage.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "step": self.step,
            "seconds": self.seconds,
        }
        with atomic_path(self.checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(state, file)

    def _step(self, rate_share: float) -> float:
        rng = np.random.default_rng([self.seed, self.step])
        torch.manual_seed(int(rng.integers(2**62)))
        network = self.stage.network.train()
        loss = self.stage.loss(self.step, rng)
        if not loss.isfinite():
            raise BadMotionError(
                f"The {self.stage.name}'s loss is not finite at step {self.step}. "
                "Look for a clip with wild values; the last checkpoint is kept."
            )
        network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        self.step += 1
        rate = self.stage.learning_rate * rate_share * min(1.0, self.step / _WARM_UP_STEPS)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
        return loss.item()
