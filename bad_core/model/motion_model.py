"""`MotionModel`: prompts and motion to tokens and back, for our models and the authors' alike."""

import copy
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Concatenate, ParamSpec, TypeVar

import torch
from torch import Tensor

from ..errors import BadMotionError
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..paths import MODEL_CONFIG, MODEL_WEIGHTS, model_place
from . import folder
from .config import Sampling
from .devices import CPU, choose_device, is_gpu_fault, one_thread, report_fallback
from .hints import FRAMES_PER_TOKEN, Hints, pack, whole_tokens
from .parts import Parts
from .precision import choose_precision, speed_up, speed_up_decoder
from .released import CHECKPOINT, load_released
from .sampling import Prompt, Request, sample
from .text import TextEncoder

_USUAL_SECONDS = 4.0  # for a model with no length estimator
_FEWEST_ESTIMATED_TOKENS = 10
_WIDEST_ON_ONE_THREAD = 512

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Encoded:
    tokens: Tensor
    """(tokens,)"""
    latents: Tensor
    """(tokens, code_dim), with the detail that the tokens alone lose."""


@dataclass(frozen=True)
class TokenRequest:
    prompt: str
    """Empty for no prompt."""
    length: int
    seed: int
    known: Tensor | None = None
    """(length,) with -1 where the token is to be sampled."""
    hints: Hints | None = None


def load_parts(path: str | os.PathLike[str] | None) -> Parts:
    """The bundled model, a model folder (or a file in one), or the authors' checkpoint."""
    place = model_place(path)
    if any((place / name).exists() for name in (MODEL_CONFIG, MODEL_WEIGHTS)):
        parts = folder.load_folder(place)
        return parts if path else replace(parts, name="the bundled model")
    if place.is_file() or (place / CHECKPOINT).exists():
        return load_released(place)
    raise BadMotionError(
        f"There is no model at {place}. Name a folder written by `bad-motion train`, "
        f"or the authors' {CHECKPOINT}."
    )


def _on_device(
    method: Callable[Concatenate["MotionModel", _P], _T],
) -> Callable[Concatenate["MotionModel", _P], _T]:
    """Runs on the model's threads. If a GPU fails, moves the model to the CPU and tries again."""

    @wraps(method)
    def guarded(model: "MotionModel", /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            with model.threads():
                return method(model, *args, **kwargs)
        except RuntimeError as error:
            if not is_gpu_fault(error, model.device):
                raise
            report_fallback(model.device, error)
        model.device = CPU
        model._place()
        return guarded(model, *args, **kwargs)

    return guarded


class MotionModel:
    """Tensors go in and come out on the CPU, wherever the networks run."""

    def __init__(self, parts: Parts, device: torch.device) -> None:
        self.parts, self.device = parts, device
        self.name, self.sampling = parts.name, parts.sampling
        config = parts.transformer.config
        self.max_tokens, self.takes_hints = config.max_tokens, config.hint_dim > 0
        # Only models that we train have seen empty prompts, which guidance needs.
        self._is_ours = parts.sampling.rules == "trained"
        self._is_small = config.width <= _WIDEST_ON_ONE_THREAD
        self._place()

    @_on_device
    def _place(self) -> None:
        # A GPU gets copies, so that the CPU can take over from it.
        parts = self.parts if self.device == CPU else copy.deepcopy(self.parts)
        # What int8 does to the authors' weights is unmeasured, so it is never chosen for them.
        self.precision = choose_precision(self.device, allow_int8=self._is_ours)
        self.tokenizer = speed_up_decoder(parts.tokenizer.to(self.device))
        self.transformer = speed_up(parts.transformer.to(self.device), self.precision)
        self.text = TextEncoder.load(self.device)

    def threads(self) -> AbstractContextManager[None]:
        """A block in which torch uses as many CPU threads as suit a model of this size."""
        return one_thread() if self._is_small else nullcontext()

    @cached_property
    def offsets(self) -> Array:
        """The skeleton of the clips that this model makes."""
        return self.decode(self.latents(torch.zeros(1, dtype=torch.int64))).offsets

    @classmethod
    def load(
        cls, path: str | os.PathLike[str] | None = None, device: str = "auto"
    ) -> "MotionModel":
        return cls(load_parts(path), choose_device(device))

    @_on_device
    @torch.no_grad()
    def encode(self, motion: Motion) -> Encoded:
        """One token for every four frames at 20 a second; the last frame is held to fill one."""
        rows = self.parts.layout.rows(whole_tokens(motion))[None].to(self.device)
        tokens, latents = self.tokenizer.quantise(self.tokenizer.encode(rows))
        return Encoded(tokens[0].cpu(), latents[0].cpu())

    @_on_device
    def sample(
        self,
        requests: Sequence[TokenRequest],
        sampling: Sampling | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> list[Tensor]:
        prepared = [self._prepared(request) for request in requests]
        # A small model leaves the other cores free, so a second clip can use one.
        workers = 2 if self._is_small and self.device == CPU else 1
        return sample(self.transformer, prepared, sampling or self.sampling, progress, workers)

    @_on_device
    def latents(self, tokens: Tensor) -> Tensor:
        return self.tokenizer.codebooks[0][tokens.to(self.device)].cpu()

    @_on_device
    @torch.no_grad()
    def decode(self, latents: Tensor) -> Motion:
        """Four frames a latent, starting over the origin and facing +Z. Not cleaned up."""
        rows = self.tokenizer.decode(latents[None].to(self.device))
        return self.parts.layout.motion(rows[0].cpu().numpy())

    @_on_device
    def joints(self, latents: Tensor) -> Tensor:
        """(batch, tokens, code_dim) -> `decode`'s (batch, frames, 22, 3), differentiable."""
        return self.parts.layout.joints(self.tokenizer.decode(latents.to(self.device)).cpu())

    @_on_device
    @torch.no_grad()
    def usual_seconds(self, prompt: str) -> float:
        """The median length of clips with such a caption."""
        if self.parts.length_estimator is None:
            return _USUAL_SECONDS
        logits = self.parts.length_estimator(self._prompt(prompt).sentence[None].cpu())[0]
        shares = logits[_FEWEST_ESTIMATED_TOKENS:].softmax(dim=0).cumsum(dim=0)
        tokens = _FEWEST_ESTIMATED_TOKENS + int((shares < 0.5).sum())
        return tokens * FRAMES_PER_TOKEN / FPS

    def _prompt(self, text: str) -> Prompt:
        features = self.text.encode([text], padded=not self.transformer.config.mask_words)
        return Prompt(features.sentence[0], features.words[0])

    def _prepared(self, request: TokenRequest) -> Request:
        packed = None
        if self.takes_hints and request.hints is not None:
            given = request.hints.travel, request.hints.pose
            packed = pack(*(torch.tensor(part, dtype=torch.float32) for part in given))
        guided = self._is_ours and request.prompt.strip()
        return Request(
            self._prompt(request.prompt),
            request.length,
            request.seed,
            request.known,
            packed,
            self._prompt("") if guided else None,
        )
