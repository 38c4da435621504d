"""Training BAD's transformer to restore corrupted tokens from text and hints."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..material.batch import Batch, batch_of, given_hints
from ..material.targets import SOFTNESS, hidden_parts, soft_targets, surprise_of
from ..model import hints
from ..model.actions import ActionClassifier, odds_of, signed_odds
from ..model.config import TransformerConfig
from ..model.folder import Networks, length_estimator
from ..model.layouts import pelvis_relative, with_positions
from ..model.masks import attention_mask, corrupt, motion_slots
from ..model.tokenizer import Tokenizer
from ..model.transformer import PartHead, Transformer
from .batches import Batches
from .classifier_stage import targets_of
from .curriculum import Curriculum
from .labels import Label
from .loop import Figures, mixed_precision
from .text_bank import TextBank

_MAX_REPLACED = 0.06  # of a clip's tokens; the paper's 0.4 suits far more training
_READ_SHARE = 0.1  # of the catalogue's labels, given as the classifier reads them
_VALIDATION_EXAMPLES = 384


class Standardise(nn.Module):
    """Centres and scales text features, much of which is a part that all texts share."""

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


def _start_heads(transformer: Transformer) -> None:
    """Codes that lie near each other start with like weights, so that what one learns, all do."""
    heads = [head for head in transformer.modules() if isinstance(head, PartHead)]
    for head, codes in zip(heads, transformer.codebook.chunk(max(len(heads), 1), 1), strict=False):
        waves = 0.5 * torch.randn(codes.shape[1], head.out.in_features)
        head.out.weight.data = 0.06 * (codes @ waves + 7 * torch.rand(waves.shape[1])).cos()


def _emphasis(latents: Tensor, batch: Batch[Label], parts: int) -> Tensor:
    """[B, S, parts] loss weights, about 1 on average and highest where a part is least as usual.

    The blow of a punch is two tokens among twenty that wait, and it is what viewers look for.
    """
    real = motion_slots(batch.lengths, latents.shape[1])[..., None].to(latents.device)
    share = real / real.sum(dim=1, keepdim=True)
    offsets = latents.float() - (share * latents).sum(dim=1, keepdim=True)
    distances = offsets.unflatten(2, (parts, -1)).norm(dim=3)
    usual = (share * distances).sum(dim=1, keepdim=True) + 0.3 * (share * distances).sum(1).mean()
    weights: Tensor = 0.4 + (distances / usual).clamp(max=2).square() * 0.8
    return weights


class TransformerStage:
    name = "transformer"
    learning_rate = 2.5e-3
    weight_decay = 0.05
    fewest_steps = 1
    muon = True

    def __init__(
        self,
        config: TransformerConfig,
        tokenizer: Tokenizer,
        classifier: ActionClassifier | None,
        names: list[str],
        batches: Batches,
        val: Curriculum,
        bank: TextBank,
    ) -> None:
        self.config, self.tokenizer, self.batches = config, tokenizer.eval(), batches
        self.classifier, self.bank, self.device = classifier, bank, tokenizer.codebook.device
        self.names = names
        own_texts = sorted(batches.curriculum.texts())
        sample = bank[own_texts[:: max(1, len(own_texts) // 1000)]]
        real_words = motion_slots(sample.counts, sample.words.shape[1])
        self.sentences = Standardise(sample.sentence)
        self.words = Standardise(sample.words[:, 1:][real_words[:, 1:]])
        self.transformer, self.length = Transformer(config), length_estimator(config)
        codebook = tokenizer.codebook
        self.transformer.codebook.copy_(codebook / codebook.square().mean().sqrt())
        _start_heads(self.transformer)
        nn.init.zeros_(self.length.weight)
        heads = nn.ModuleDict({"length": self.length})
        parts = [self.transformer, heads, self.sentences, self.words]
        self.network: nn.Module = nn.ModuleList(parts).to(self.device)

        rng = np.random.default_rng(0)
        labels = [val.captions[i] for i in rng.permutation(len(val.captions))]
        drawn = [(x, val.augmenter.alone(x.main, rng)) for x in labels[:_VALIDATION_EXAMPLES]]
        drawn.sort(key=lambda one: len(one[1].rows))
        self.val_batches = [batch_of(drawn[i : i + 48], rng) for i in range(0, len(drawn), 48)]

    @torch.no_grad()
    def start_from(self, model: Networks) -> None:
        """Go on from a finished model. Its actions keep their vectors, wherever they now stand."""
        weights = model.transformer.state_dict() | {"codebook": self.transformer.codebook}
        if self.names:
            learnt, numbers = weights.pop("action_in", None), [*model.actions]
            own = self.transformer.action_in.unflatten(0, (2, -1))
            for number, name in enumerate(self.names):
                if learnt is not None and name in model.actions:
                    own[:, number] = learnt.unflatten(0, (2, -1))[:, numbers.index(name)]
        self.transformer.load_state_dict(weights, strict=False)
        self.learning_rate *= 0.6  # the full rate would first undo what its last steps polished
        if isinstance(model.length_estimator, nn.Linear):
            self.length.load_state_dict(model.length_estimator.state_dict())
        for standardise in (self.sentences, self.words):  # those weights take raw features
            standardise.mean.zero_()
            standardise.std.fill_(1)

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        losses = []
        for batch in self.batches[step]:
            surprise, sentence = self._surprise(batch, training=True)
            usual = batch.usual_lengths.to(self.device)
            length = F.cross_entropy(self.length(sentence), usual, reduction="none")
            losses.append(surprise.mean() + 0.1 * (length * (usual > 0)).mean())
        return torch.stack(losses).mean()

    def validate(self) -> Figures:
        """Nats a hidden token: from the text alone, from nothing, and with half of them known."""
        names = "loss_from_text", "loss_without_text", "loss_half_known"
        found: dict[str, list[Tensor]] = {name: [] for name in names}
        for batch in self.val_batches:
            everything = motion_slots(batch.lengths, batch.hidden.shape[1])
            half = everything & (2 * batch.ranks >= batch.lengths[:, None] - 1)
            no_travel, no_pose = batch.travel_given & False, batch.pose_given & False
            bare = replace(batch, hidden=everything, travel_given=no_travel, pose_given=no_pose)
            unprompted = [replace(label, text="") for label in batch.labels]
            cases = bare, replace(bare, labels=unprompted), replace(bare, hidden=half)
            for name, case in zip(names, cases, strict=True):
                found[name].append(self._surprise(case, training=False)[0])
        return {name: torch.cat(own).mean().item() for name, own in found.items()}

    @torch.no_grad()
    def exported(self) -> tuple[Transformer, nn.Linear]:
        """The transformer and the length estimator, made to take raw text features."""
        transformer, length = copy.deepcopy(self.transformer), copy.deepcopy(self.length)
        self.words.fold_into(transformer.word_in, transformer.word_in.bias)
        for layer in (transformer.sentence_in, length):
            self.sentences.fold_into(layer, layer.bias)
        if transformer.sentence_to_slots is not None:
            self.sentences.fold_into(transformer.sentence_to_slots, transformer.code_in.bias)
        return transformer, length

    def _surprise(self, batch: Batch[Label], training: bool) -> tuple[Tensor, Tensor]:
        """The cross-entropy of each hidden token, and the sentence features."""
        config, features = self.config, batch.rows.to(self.device)
        sentence, words, counts = self.bank[[label.text for label in batch.labels]]
        with torch.no_grad():
            positions = pelvis_relative(features)
            with mixed_precision(self.device):
                latents = self.tokenizer.encode(with_positions(features, positions))
            near, shares = soft_targets(self.tokenizer, latents, SOFTNESS if training else 1e-3)
            tokens = near[..., 0].T.unflatten(0, latents.shape[:2])
            full = hints.hints_of_rows(features, positions)
            packed = given_hints(batch, *full) if config.hint_dim else None
            odds = self._odds(batch, words, counts)
        hidden = hidden_parts(batch, config.parts)
        ids = corrupt(
            config, tokens.cpu(), batch.lengths, hidden, batch.ranks, _MAX_REPLACED * training
        ).to(self.device)
        sentence, words = (
            self.sentences(sentence.to(self.device)),
            self.words(words.to(self.device)),
        )
        chosen = batch.hidden.flatten().nonzero()[:, 0].to(self.device)
        with mixed_precision(self.device):
            context = self.transformer.read(sentence, words, counts, odds)
            rows = self.transformer(ids, attention_mask(config, ids), context, packed)
            surprise = surprise_of(self.transformer, rows, chosen, near, shares)
        if training:
            surprise = surprise * _emphasis(latents, batch, config.parts).flatten(0, 1)[chosen]
        return surprise[hidden.to(self.device).flatten(0, 1)[chosen]], sentence

    def _odds(self, batch: Batch[Label], words: Tensor, counts: Tensor) -> Tensor | None:
        """Mostly the true actions, where a label names them: a misreading would teach nothing."""
        if self.classifier is None:
            return None
        classes, unmirrored = targets_of(batch.labels, self.names)
        shares = F.one_hot(classes + 1, len(self.names) + 1)[..., 1:].float()
        odds = signed_odds(shares, 2 * unmirrored[..., None] - 1)
        read = (classes[:, 0] < 0) | (torch.rand(len(classes)) < _READ_SHARE)
        if read.any():
            odds[read] = odds_of(self.classifier(words[read], counts[read]), counts[read])
        return odds
