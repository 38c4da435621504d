"""Training BAD's transformer to restore corrupted tokens from text and hints."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..model import corruption, hints
from ..model.codebook import squared_distances
from ..model.config import Sampling, TransformerConfig
from ..model.folder import length_estimator, save_folder
from ..model.layouts import pelvis_relative, with_positions
from ..model.masks import motion_slots
from ..model.tokenizer import Tokenizer
from ..model.transformer import Transformer
from .batches import Batch, Batches, batch_of
from .curriculum import Curriculum
from .loop import Figures, mixed_precision
from .text_bank import TextBank

_MAX_REPLACED = 0.12  # of a clip's tokens; the paper's 0.4 suits far more training
_SOFTNESS = 0.1  # of the mean squared distance to the nearest code
_VISIBLE_WEIGHT = 0.15
_DETAIL_WEIGHT = 2.0
_NEAR_CODES = 8
_VALIDATION_SCENES = 384


class Standardise(nn.Module):
    """Centres and scales CLIP features, most of which is a large part that all texts share."""

    mean: Tensor
    std: Tensor

    def __init__(self, examples: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", examples.mean(dim=0))
        self.register_buffer("std", examples.std(dim=0, correction=0).clamp(min=0.1))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.std

    def fold_into(self, layer: nn.Linear, bias: Tensor) -> None:
        """Make `layer`, with `bias` added after it, take raw features."""
        layer.weight /= self.std
        bias -= layer.weight @ self.mean


class Heads(nn.Module):
    """`detail` guesses each slot's unquantised latent: a second lesson, never exported."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.detail = nn.Linear(config.width, config.code_dim)
        self.length = length_estimator(config)


class TransformerStage:
    name = "transformer"
    learning_rate = 2.5e-3
    weight_decay = 0.08
    fewest_steps = 1

    def __init__(
        self,
        config: TransformerConfig,
        tokenizer: Tokenizer,
        batches: Batches,
        val: Curriculum,
        text_cache: Path,
    ) -> None:
        self.config, self.tokenizer, self.batches = config, tokenizer.eval(), batches
        self.device = tokenizer.codebooks.device
        own_texts = sorted(batches.curriculum.texts())
        self.bank = TextBank({"", *own_texts, *val.texts()}, text_cache, self.device)
        sample = self.bank[own_texts[:: max(1, len(own_texts) // 1000)]]
        real_words = motion_slots(sample.counts, sample.words.shape[1])
        self.sentences = Standardise(sample.sentence)
        self.words = Standardise(sample.words[:, 1:][real_words[:, 1:]])
        self.transformer, self.heads = Transformer(config), Heads(config)
        self.code_size = tokenizer.codebooks[0].square().mean().sqrt().item()
        self.transformer.codebook.copy_(tokenizer.codebooks[0] / self.code_size)
        for head in (self.heads.detail, self.heads.length):
            nn.init.zeros_(head.weight)
        parts = [self.transformer, self.heads, self.sentences, self.words]
        self.network: nn.Module = nn.ModuleList(parts).to(self.device)

        rng = np.random.default_rng(0)
        lessons = [val.captioned[i] for i in rng.permutation(len(val.captioned))]
        drawn = [(x.texts[0], val.scenes.draw(x, rng)) for x in lessons[:_VALIDATION_SCENES]]
        drawn.sort(key=lambda one: len(one[1].rows))
        self.val_batches = [batch_of(drawn[i : i + 48], rng) for i in range(0, len(drawn), 48)]

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        return torch.stack([self._loss(batch) for batch in self.batches[step]]).mean()

    def validate(self) -> Figures:
        """Nats a hidden token: from the text alone, from nothing, and with half of them known."""
        totals = torch.zeros(3, 2, device=self.device)
        for batch in self.val_batches:
            everything = motion_slots(batch.lengths, batch.hidden.shape[1])
            half = torch.rand(everything.shape, generator=torch.Generator().manual_seed(0)) < 0.5
            no_travel, no_pose = batch.travel_given & False, batch.pose_given & False
            bare = replace(batch, hidden=everything, travel_given=no_travel, pose_given=no_pose)
            cases = (
                bare,
                replace(bare, texts=[""] * len(half)),
                replace(bare, hidden=half & everything),
            )
            for total, case in zip(totals, cases, strict=True):
                torch.manual_seed(0)
                rows, _, latents = self._predict(case, max_replaced=0)
                hidden = case.hidden.to(self.device)
                tokens = self.tokenizer.quantise(latents[hidden] * self.code_size)[0]
                total[0] += F.cross_entropy(
                    self.transformer.head(rows[hidden]), tokens, reduction="sum"
                )
                total[1] += len(tokens)
        names = "loss_from_text", "loss_without_text", "loss_half_known"
        return dict(zip(names, (totals[:, 0] / totals[:, 1]).tolist(), strict=True))

    @torch.no_grad()
    def export(self, folder: Path, sampling: Sampling) -> None:
        transformer, length = copy.deepcopy(self.transformer), copy.deepcopy(self.heads.length)
        self.words.fold_into(transformer.word_in, transformer.word_in.bias)
        for layer in (transformer.sentence_in, length):
            self.sentences.fold_into(layer, layer.bias)
        if transformer.sentence_to_slots is not None:
            self.sentences.fold_into(transformer.sentence_to_slots, transformer.code_in.bias)
        save_folder(folder, self.tokenizer, transformer, length, sampling)

    def _predict(self, batch: Batch, max_replaced: float) -> tuple[Tensor, Tensor, Tensor]:
        """The transformer's rows for the corrupted batch, the ids it saw, and the true latents."""
        features = batch.rows.to(self.device)
        with torch.no_grad():
            positions = pelvis_relative(features)
            with mixed_precision(self.device):
                latents = self.tokenizer.encode(with_positions(features, positions))
            latents = latents.float() / self.code_size
            tokens = squared_distances(latents, self.transformer.codebook).min(dim=-1).indices
            packed = self._hints(batch, features, positions) if self.config.hint_dim else None
        draws = corruption.draw(
            self.config,
            batch.lengths,
            torch.default_generator,
            hidden=batch.hidden,
            max_replaced=max_replaced,
        )
        corrupted = corruption.corrupt(self.config, tokens.cpu(), batch.lengths, draws)
        ids, allowed = corrupted.ids.to(self.device), corrupted.allowed.to(self.device)
        sentence, words, counts = (part.to(self.device) for part in self.bank[batch.texts])
        with mixed_precision(self.device):
            context = self.transformer.read(self.sentences(sentence), self.words(words), counts)
            rows = self.transformer(ids, allowed, context, packed)
        return rows.float(), ids, latents

    def _hints(self, batch: Batch, features: Tensor, positions: Tensor) -> Tensor:
        travel, pose = hints.hints_of_rows(features, positions)
        # Users' paths and poses are never quite what a body would do.
        travel = travel + 0.04 * torch.randn_like(travel)
        pose = pose + 0.012 * torch.randn_like(pose)
        return hints.pack(
            travel.masked_fill(~batch.travel_given.to(self.device), torch.nan),
            pose.masked_fill(~batch.pose_given.to(self.device)[..., None], torch.nan),
        )

    def _loss(self, batch: Batch) -> Tensor:
        rows, ids, latents = self._predict(batch, _MAX_REPLACED)
        codebook = self.transformer.codebook
        motion = motion_slots(batch.lengths, ids.shape[1]).to(self.device)
        rows, ids, latents = rows[motion], ids[motion], latents[motion]
        hidden = ids >= self.config.mask_id

        # Neighbouring codes are nearly the same motion. Sharing the target among them teaches
        # that, which a small data set could not do code by code.
        distances, near = squared_distances(latents, codebook).topk(_NEAR_CODES, largest=False)
        shares = (-distances / (_SOFTNESS * distances[:, 0].mean())).softmax(dim=1)
        with mixed_precision(self.device):
            logits = self.transformer.head(rows)
        surprise = -(logits.float().log_softmax(dim=1).gather(1, near) * shares).sum(dim=1)
        weights = torch.where(hidden, 1, _VISIBLE_WEIGHT)

        shown = codebook[ids.clamp(max=len(codebook) - 1)] * ~hidden[:, None]
        # A replaced token says nothing about its slot's latent.
        honest = hidden | (ids == near[:, 0])
        detail = F.mse_loss((shown + self.heads.detail(rows))[honest], latents[honest])

        sentence = self.sentences(self.bank[batch.texts].sentence.to(self.device))
        usual = batch.usual_lengths.to(self.device)
        length = F.cross_entropy(self.heads.length(sentence), usual, reduction="none")
        restoring: Tensor = (surprise * weights).sum() / weights.sum()
        return restoring + _DETAIL_WEIGHT * detail + 0.1 * (length * (usual > 0)).mean()
