"""`MotionModel`: prompts and motion to tokens and back, for our models and the authors' alike."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from ..errors import BadMotionError
from ..motion.clip import FPS, Motion
from ..paths import bundled_model
from . import folder, hints
from .config import Sampling
from .devices import choose_device
from .masks import attention_mask
from .parts import Parts
from .precision import choose_precision, speed_up
from .released import CHECKPOINT, load_released
from .sampling import Prompt, Request, sample
from .text import TextEncoder

_USUAL_SECONDS = 4.0  # for a model with no length estimator
_FEWEST_ESTIMATED_TOKENS = 10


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
    hints: hints.Hints | None = None


def load_parts(path: str | os.PathLike[str] | None) -> Parts:
    """The bundled model, a model folder (or a file in one), or the authors' checkpoint."""
    place = Path(path).expanduser() if path else bundled_model()
    if place.name in (folder.CONFIG, folder.WEIGHTS):
        place = place.parent
    if any((place / name).exists() for name in (folder.CONFIG, folder.WEIGHTS)):
        return folder.load_folder(place)
    if place.is_file() or (place / CHECKPOINT).exists():
        return load_released(place)
    raise BadMotionError(
        f"There is no model at {place}. Name a folder written by `bad-motion train`, "
        f"or the authors' {CHECKPOINT}."
    )


class MotionModel:
    """Tensors go in and come out on the CPU, wherever the networks run."""

    def __init__(self, parts: Parts, device: torch.device) -> None:
        self.parts, self.device = parts, device
        self.name, self.sampling = parts.name, parts.sampling
        config = parts.transformer.config
        self.max_tokens, self.takes_hints = config.max_tokens, config.hint_dim > 0
        self.tokenizer = parts.tokenizer.to(device)
        precision = choose_precision(device, allow_int8=config.width >= 512)
        self.transformer = speed_up(parts.transformer.to(device), precision)
        self.text = TextEncoder.load(device)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str] | None = None, device: str = "auto"
    ) -> "MotionModel":
        return cls(load_parts(path), choose_device(device))

    @torch.no_grad()
    def encode(self, motion: Motion) -> Encoded:
        """One token for every four frames at 20 a second; the last frame is held to fill one."""
        rows = self.parts.layout.rows(hints.whole_tokens(motion))[None].to(self.device)
        tokens, latents = self.tokenizer.quantise(self.tokenizer.encode(rows))
        return Encoded(tokens[0].cpu(), latents[0].cpu())

    def sample(
        self,
        requests: Sequence[TokenRequest],
        sampling: Sampling | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> list[Tensor]:
        prepared = [self._prepared(request) for request in requests]
        return sample(self.transformer, prepared, sampling or self.sampling, progress)

    @torch.no_grad()
    def latents(self, tokens: Tensor, request: TokenRequest | None = None) -> Tensor:
        """The tokens' codes; with their request, plus the detail that the model expects there."""
        tokens = tokens.to(self.device)
        codes = self.tokenizer.codebooks[0][tokens].cpu()
        if request is None or self.parts.detail is None:
            return codes
        prepared, config = self._prepared(request), self.transformer.config
        ids = F.pad(tokens, (0, 1), value=config.end_id)[None]
        context = self.transformer.read(prepared.prompt.sentence[None], prepared.prompt.words[None])
        packed = None
        if prepared.hints is not None:
            packed = F.pad(prepared.hints, (0, 0, 0, 1))[None].to(self.device)
        rows = self.transformer(ids, attention_mask(config, ids), context, packed)
        return codes + self.parts.detail(rows[0, :-1].float().cpu())

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Motion:
        """Four frames a latent, starting over the origin and facing +Z. Not cleaned up."""
        rows = self.tokenizer.decode(latents[None].to(self.device))
        return self.parts.layout.motion(rows[0].cpu().numpy())

    def joints(self, latents: Tensor) -> Tensor:
        """(batch, tokens, code_dim) -> `decode`'s (batch, frames, 22, 3), differentiable."""
        return self.parts.layout.joints(self.tokenizer.decode(latents.to(self.device)).cpu())

    @torch.no_grad()
    def usual_seconds(self, prompt: str) -> float:
        """The median length of clips with such a caption."""
        if self.parts.length_estimator is None:
            return _USUAL_SECONDS
        logits = self.parts.length_estimator(self._prompt(prompt).sentence[None].cpu())[0]
        shares = logits[_FEWEST_ESTIMATED_TOKENS:].softmax(dim=0).cumsum(dim=0)
        tokens = _FEWEST_ESTIMATED_TOKENS + int((shares < 0.5).sum())
        return tokens * hints.FRAMES_PER_TOKEN / FPS

    def _prompt(self, text: str) -> Prompt:
        features = self.text.encode([text], padded=not self.transformer.config.mask_words)
        return Prompt(features.sentence[0], features.words[0])

    def _prepared(self, request: TokenRequest) -> Request:
        packed = None
        if self.takes_hints and request.hints is not None:
            given = request.hints.travel, request.hints.pose
            packed = hints.pack(*(torch.tensor(part, dtype=torch.float32) for part in given))
        # Only models that we train have seen empty prompts, which guidance needs.
        guided = request.prompt.strip() and self.sampling.rules == "trained"
        return Request(
            self._prompt(request.prompt),
            request.length,
            request.seed,
            request.known,
            packed,
            self._prompt("") if guided else None,
        )
