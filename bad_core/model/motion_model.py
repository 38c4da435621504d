"""`MotionModel`: prompts and motion to latents and back, for our models and the authors' alike."""

import copy
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property, lru_cache, wraps
from itertools import islice
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..errors import BadMotionError
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT
from ..paths import (
    MODEL_CONFIG,
    MODEL_WEIGHTS,
    base_place,
    bundled_model,
    model_place,
    taught_files,
)
from .actions import Reading, odds_of
from .body_parts import BODY_PARTS
from .clauses import Clauses, first_window, second_window
from .config import OFFERED_KINDS, Sampling
from .devices import CPU, choose_device, is_gpu_fault, one_thread, report_fallback
from .folder import Networks, load_folder, load_gaps
from .gaps import GapNetwork
from .hints import FRAMES_PER_TOKEN, pack, whole_tokens
from .precision import choose_precision, speed_up
from .recognition import Recogniser, meaning_of
from .released import CHECKPOINT, load_released
from .sampling import ClipInput, Prompt, sample
from .taught import Move, load_moves
from .text import TextEncoder
from .tokenizer import look_up
from .window import Window as Window

_USUAL_SECONDS = 4.0  # for a model with no length estimator
_FEWEST_ESTIMATED_TOKENS = 10
_WIDEST_ON_ONE_THREAD = 512
_CACHED_PROMPTS = 128
_NEAREST = 3
_FAMILIAR_FROM = 6.45  # log odds, from the val prompts: training has far more known texts than not

_P = ParamSpec("_P")
_T = TypeVar("_T")


def load_networks(path: str | os.PathLike[str] | None) -> Networks:
    """The bundled model, a model folder (or a file in one), or the authors' checkpoint."""
    place = base_place(model_place(path))
    if any((place / name).exists() for name in (MODEL_CONFIG, MODEL_WEIGHTS)):
        networks = load_folder(place)
        return networks if path else replace(networks, name="the bundled model")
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

    def __init__(
        self,
        networks: Networks,
        device: torch.device,
        precision: str = "",
        moves: Sequence[Move] = (),
    ) -> None:
        self.moves = moves
        self.kinds = {**networks.actions, **{move.name: move.kind for move in moves}}
        """Of every action that `recognise` may name."""
        self.networks, self.device, self._named_precision = networks, device, precision
        self.name, self.sampling = networks.name, networks.sampling
        config = networks.transformer.config
        self.max_tokens, self.takes_hints = config.max_tokens, config.hint_dim > 0
        # Only models that we train have seen empty prompts, which guidance needs.
        self._is_ours = networks.sampling.rules == "trained"
        self.code_dim = config.code_dim
        self._is_small = config.width <= _WIDEST_ON_ONE_THREAD
        self._place()

    @_on_device
    def _place(self) -> None:
        # A GPU gets copies, so that the CPU can take over from it.
        networks = self.networks if self.device == CPU else copy.deepcopy(self.networks)
        # What int8 does to the authors' weights is unmeasured, so it is never chosen for them.
        usual = choose_precision(self.device, allow_int8=self._is_ours)
        self.precision = self._named_precision or usual
        self.tokenizer = networks.tokenizer.to(self.device)
        self.transformer = speed_up(networks.transformer.to(self.device), self.precision)
        self.text = TextEncoder.load(self.device, self.transformer.config.text_encoder)
        self._prompt = lru_cache(_CACHED_PROMPTS)(self.read_prompt)
        self._taught = Recogniser(self.moves, self.read_meaning, self._reading_of)
        self._reading = lru_cache(_CACHED_PROMPTS)(self._classify)

    def threads(self) -> AbstractContextManager[None]:
        """A block in which torch uses as many CPU threads as suit a model of this size."""
        return one_thread() if self._is_small else nullcontext()

    @cached_property
    def offsets(self) -> Array:
        """The skeleton of the clips that this model makes."""
        return self.decode(self.tokenizer.codebook[:1]).offsets

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        device: str = "auto",
        taught: Sequence[Path] = (),
    ) -> "MotionModel":
        """With the taught moves that lie at `path`, and those of the `taught` files."""
        from .generating_trial import GeneratingTrial  # which is made of this class

        networks, place, moves = load_networks(path), model_place(path), list[Move]()
        for file in (*taught_files(place), *taught):
            from ..teaching.teacher import made_for  # which is made of this class too

            moves += load_moves(made_for(file, base_place(place)), networks.transformer.config)
        if path and taught_files(place):
            networks = replace(networks, name=place.resolve().name)
        return cls(networks, choose_device(device, GeneratingTrial(networks)), moves=moves)

    @_on_device
    @torch.no_grad()
    def encode(self, motion: Motion, quantised: bool = False) -> Tensor:
        """Latents for every four frames at 20 a second; the last frame is held to fill a slot.

        Unless `quantised`, they keep what detail the decoder can use beyond the tokens.
        """
        rows = self.networks.layout.rows(whole_tokens(motion))[None].to(self.device)
        latents = self.tokenizer.encode(rows)[0]
        if quantised or not self.tokenizer.config.unquantised:
            latents = look_up(self.tokenizer.codebook, self.tokenizer.quantise(latents))
        return latents.cpu()

    def channels_of(self, joints: Array) -> Tensor:
        """(code_dim,) true for the latents of every body part that has one of the (22,) joints."""
        parts = [bool(joints[own].any()) for own in BODY_PARTS.values()]
        parts = parts if self.transformer.config.parts > 1 else [any(parts)]
        return torch.tensor(parts).repeat_interleave(self.code_dim // len(parts))

    @_on_device
    def sample(
        self,
        windows: Sequence[Window],
        sampling: Sampling | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> list[Tensor]:
        """Each window's latents. The known ones come back as they were given."""
        split = {n: two for n, w in enumerate(windows) if (two := self._taught.clauses(w.prompt))}
        if split:
            return self._sample_clauses(windows, split, sampling, progress)
        inputs = [self._input_for(window) for window in windows]
        # A small model leaves the other cores free, so a second clip can use one.
        workers = 2 if self._is_small and self.device == CPU else 1
        tokens = sample(self.transformer, inputs, sampling or self.sampling, progress, workers)
        sampled = [look_up(self.tokenizer.codebook, own.to(self.device)).cpu() for own in tokens]
        for latents, own, window in zip(sampled, tokens, windows, strict=True):
            if match := self._taught.match(window.prompt):
                latents += look_up(match.move.code_shifts, own)
        return [
            latents if window.known is None else latents.where(window.known.isnan(), window.known)
            for window, latents in zip(windows, sampled, strict=True)
        ]

    def _sample_clauses(
        self,
        windows: Sequence[Window],
        split: dict[int, Clauses],
        sampling: Sampling | None,
        progress: Callable[[float], None] | None,
    ) -> list[Tensor]:
        firsts = [*windows]
        for n, clauses in split.items():
            before, after = self.usual_seconds(clauses.first), self.usual_seconds(clauses.second)
            firsts[n] = first_window(windows[n], clauses, before / (before + after))
        sampled = self.sample(firsts, sampling, progress)
        legs = self.channels_of(
            np.isin(range(JOINT_COUNT), BODY_PARTS["hips"] + BODY_PARTS["legs"])
        )
        seconds = [second_window(windows[n], own, sampled[n], legs) for n, own in split.items()]
        for n, end in zip(split, self.sample(seconds, sampling), strict=True):
            sampled[n] = torch.cat([sampled[n][: windows[n].length - len(end)], end])
        return sampled

    @_on_device
    @torch.no_grad()
    def decode(self, latents: Tensor) -> Motion:
        """Four frames a latent, starting over the origin and facing +Z. Not cleaned up."""
        rows = self.tokenizer.decode(latents[None].to(self.device))
        return self.networks.layout.motion(rows[0].cpu().numpy())

    @_on_device
    def joints(self, latents: Tensor) -> Tensor:
        """(batch, tokens, code_dim) -> `decode`'s (batch, frames, 22, 3), differentiable."""
        return self.networks.layout.joints(self.tokenizer.decode(latents.to(self.device)).cpu())

    @_on_device
    @torch.no_grad()
    def usual_seconds(self, prompt: str) -> float:
        """The median length of clips with such a caption."""
        if clauses := self._taught.clauses(prompt):
            first, second = self.usual_seconds(clauses.first), self.usual_seconds(clauses.second)
            return (
                second
                if clauses.at_once
                else min(first + second, self.max_tokens * FRAMES_PER_TOKEN / FPS)
            )
        if match := self._taught.match(prompt):
            return match.move.seconds
        if self.networks.length_estimator is None:
            return _USUAL_SECONDS
        logits = self.networks.length_estimator(self._prompt(prompt).sentence[None].cpu())[0]
        shares = logits[_FEWEST_ESTIMATED_TOKENS:].softmax(dim=0).cumsum(dim=0)
        tokens = _FEWEST_ESTIMATED_TOKENS + int((shares < 0.5).sum())
        return tokens * FRAMES_PER_TOKEN / FPS

    @_on_device
    def happens_once(self, prompt: str) -> bool:
        """Whether the prompt ends in an action that is over when it has been done."""
        if clauses := self._taught.clauses(prompt):
            return not clauses.at_once and self.happens_once(clauses.second)
        if match := self._taught.match(prompt):
            return match.move.kind == "once"
        odds, kinds = self._prompt(prompt).odds, [*self.networks.actions.values()]
        if odds is None:
            return False
        main, sequel = odds[:2, : len(kinds)]
        shares = sequel if sequel.any() else main
        return bool(shares[[kind == "once" for kind in kinds]].sum() > 0.5)

    @_on_device
    @torch.no_grad()
    def recognise(self, prompt: str) -> tuple[bool, list[str]]:
        """Whether the prompt is like any that was trained on, and the nearest actions' names."""
        reading, actions = self._reading(prompt), [*self.networks.actions.items()]
        if reading is None:
            return True, []
        if clauses := self._taught.clauses(prompt):
            first, second = self.recognise(clauses.first), self.recognise(clauses.second)
            return first[0] and second[0], second[1] if first[0] and not second[0] else first[1]
        ranked = (actions[number] for number in reading.logits[0, 0].argsort(descending=True))
        names = (name for name, kind in ranked if kind in OFFERED_KINDS)
        if match := self._taught.match(prompt):
            return True, [*dict.fromkeys([match.move.name, *islice(names, _NEAREST)])][:_NEAREST]
        is_listed = prompt.strip().lower() in self.networks.actions
        return is_listed or bool(reading.familiar[0] > _FAMILIAR_FROM), [*islice(names, _NEAREST)]

    @_on_device
    @torch.no_grad()
    def shape_hands(self, prompt: str, arms: Array) -> tuple[Array, Array]:
        """The hand network's logits and curls, for a model that has one."""
        match = self._taught.match(prompt)
        if match and (shown := match.move.curl_fingers(arms)) is not None:
            return np.zeros((*shown.shape[:2], 1)), shown[:, :, None]
        network = self.networks.hands
        assert network is not None
        _, words, counts = self.text.encode([prompt])
        logits, curls = network(network.read(words.cpu(), counts.cpu()), torch.tensor(arms).float())
        return logits.double().numpy(), curls.double().numpy()

    @_on_device
    def guess_gap(self, before: Motion, after: Motion, frames: int) -> Motion:
        """As `GapNetwork.guess`, which stays on the CPU."""
        return self._gaps.guess(before, after, frames)

    @cached_property
    def _gaps(self) -> GapNetwork:
        return self.networks.gaps or load_gaps(bundled_model())

    @torch.no_grad()
    def read_prompt(self, text: str) -> Prompt:
        """What the transformer is told of a text, whatever has been taught."""
        sentence, words, counts = self.text.encode([text], not self.transformer.config.mask_words)
        reading = self._reading(text)
        odds = odds_of(reading, counts.cpu())[0] if reading else None
        return Prompt(sentence[0], words[0], odds)

    def asks_for_taught(self, prompt: str) -> bool:
        """If not, the prompt gives exactly what it would with nothing taught."""
        return bool(self._taught.match(prompt) or self._taught.clauses(prompt))

    def read_meaning(self, text: str) -> Tensor:
        """The features by which prompts are matched with taught moves."""
        return meaning_of(self._prompt(text).sentence, self._reading_of(text).said[0, 0])

    def _reading_of(self, text: str) -> Reading:
        reading = self._reading(text)
        assert reading is not None
        return reading

    @torch.no_grad()
    def _classify(self, text: str) -> Reading | None:
        classifier = self.networks.classifier
        if classifier is None:
            return None
        _, words, counts = self.text.encode([text])
        return classifier.forward(words.cpu(), counts.cpu())

    def _input_for(self, window: Window) -> ClipInput:
        tokens = packed = None
        if window.known is not None:
            tokens = self.tokenizer.quantise(window.known.nan_to_num().to(self.device)).cpu()
            tokens[window.known.isnan().unflatten(1, (tokens.shape[1], -1))[..., 0]] = -1
        if self.takes_hints and window.hints is not None:
            given = window.hints.travel, window.hints.pose
            packed = pack(*(torch.tensor(part, dtype=torch.float32) for part in given))
        unprompted = self._prompt("") if self._is_ours and window.prompt.strip() else None
        prompt = self._prompt(window.prompt)
        if match := self._taught.match(window.prompt):
            # Guidance would push away from what a model that never saw the move expects.
            prompt, unprompted = replace(self._prompt(match.cue), adapter=match.move.adapter), None
        return ClipInput(prompt, window.length, window.seed, tokens, packed, unprompted)
