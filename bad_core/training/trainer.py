"""From data folders to a model folder: the tokenizer, the action classifier, the transformer."""

import hashlib
import json
import math
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path

import torch
from tqdm import tqdm

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..material.dataset import Clip, Pack, load_dataset
from ..material.preparation import prepare_clip
from ..model.devices import choose_device
from ..model.folder import Networks, load_folder, save_folder
from ..model.layouts import RotationLayout
from ..model.text import TextEncoder
from ..model.tokenizer import Tokenizer
from ..paths import MODEL_GAPS, MODEL_HANDS, MODEL_WEIGHTS
from ..request import checked_seed
from .batches import Batches
from .classifier_stage import ClassifierStage, action_kinds, unfamiliar_texts
from .curriculum import Curriculum
from .gap_stage import FEWEST_FRAMES, GapStage
from .hand_stage import HandStage
from .loop import VERSION, Budget, Figures, Run, Stage
from .presets import PRESETS, VERSION_1_PRESETS, Preset
from .text_bank import TextBank
from .tokenizer_stage import TokenizerStage, set_statistics
from .transformer_stage import TransformerStage

CHECKPOINTS, CREDITS = "checkpoints", "CREDITS.md"
_SHORTEST_CLIP = 12  # frames
_STAND_IN_VALIDATION = 16
_CLASSIFIER_STEPS = 13  # for each action


@dataclass(frozen=True)
class Training:
    packs: tuple[Pack, ...]
    output: Path
    tokenizer_budget: Budget
    transformer_budget: Budget
    preset: str = "small"
    seed: int = 0
    device: str = "auto"
    labels: bool = True  # add the catalogue's model-labelled captions to the data's own
    hybrid: bool = True  # False trains with plain random masking, for comparison
    held_out: frozenset[str] = frozenset()  # normalised wordings that labelling must not add
    start_from: Path | None = None  # a model whose tokens are kept and whose networks go on


def train(job: Training) -> Figures:
    """Train, or go on from the checkpoints in `job.output`. Returns the last validation figures."""
    for budget in (job.tokenizer_budget, job.transformer_budget):
        if not (
            budget.seconds > 0 and budget.steps > 0 and min(*asdict(budget).values()) < math.inf
        ):
            raise BadMotionError("Give each stage a time or a number of steps above zero.")
    checked_seed(job.seed)
    device, start = choose_device(job.device), job.start_from and load_folder(job.start_from)
    clips, val_clips = _prepare_clips(job.packs)
    version, checkpoints = _claim_output(job, clips), job.output / CHECKPOINTS
    preset: Preset = (VERSION_1_PRESETS if version == 1 else PRESETS)[job.preset]
    if start:
        preset = replace(preset, transformer=start.transformer.config, sampling=start.sampling)
    curriculum = Curriculum(clips, job.labels, job.held_out, job.seed)
    val = Curriculum(val_clips, catalogue=False)

    def resume(stage: Stage) -> Run:
        return Run(stage, checkpoints / f"{stage.name}.pt", job.seed)

    torch.manual_seed(job.seed)
    tokenizer = start.tokenizer.requires_grad_() if start else Tokenizer(preset.tokenizer)
    if not start:
        set_statistics(tokenizer, curriculum.frames)
    tokens = TokenizerStage(tokenizer.to(device), curriculum, val.frames, preset.tokenizer_batch)
    if start:
        tokens.keep_tokens()
    run = resume(tokens)
    # Once the transformer has learnt its tokens, they must stay as they are.
    if start or not (checkpoints / "transformer.pt").exists():
        run.train(job.tokenizer_budget, lambda figures: _report(run, figures))
    figures = run.validate()

    encoder = TextEncoder.load(device, preset.transformer.text_encoder)
    texts = {"", *curriculum.texts(), *val.texts(), *unfamiliar_texts() * bool(curriculum.actions)}
    bank = TextBank(texts, checkpoints / "text.safetensors", encoder)
    actions, classifier = action_kinds(curriculum.actions) if version > 1 else {}, None
    if actions:
        torch.manual_seed(job.seed)
        reading = ClassifierStage(curriculum.labels, [*actions], bank)
        resume(reading).train(
            Budget(steps=_CLASSIFIER_STEPS * max(len(actions), 30)), lambda _: None
        )
        classifier = reading.classifier.eval()

    torch.manual_seed(job.seed)
    config = replace(preset.transformer, hybrid=job.hybrid, actions=len(actions))
    batches = Batches(curriculum, preset.transformer_batch, job.seed)
    stage = TransformerStage(config, tokenizer, classifier, [*actions], batches, val, bank)
    if start:
        stage.start_from(start)
    run = resume(stage)

    def export() -> None:
        transformer, length = stage.exported()
        networks = tokenizer, transformer, RotationLayout(), preset.sampling, length, classifier
        save_folder(job.output, Networks(job.output.name, *networks, actions))

    def on_validation(figures: Figures) -> None:
        _report(run, figures)
        export()

    _write_credits(job)
    run.train(job.transformer_budget, on_validation)
    export()
    torch.manual_seed(job.seed)
    hands = HandStage(curriculum.labels, curriculum.frames, [c.motion.hands for c in clips], bank)
    if start and start.hands:
        hands.start_from(start.hands)
    if steps := min(run.step, hands.steps):
        resume(hands).train(Budget(steps=steps), lambda _: None)
    hands.hands.save(job.output / MODEL_HANDS)
    if run.step >= GapStage.steps and sum(len(clip.motion) for clip in clips) >= FEWEST_FRAMES:
        torch.manual_seed(job.seed)
        gaps = GapStage(clips)
        resume(gaps).train(Budget(steps=gaps.steps), lambda _: None)
        gaps.gaps.save(job.output / MODEL_GAPS)
    return figures | run.validate()


def _prepare_clips(packs: tuple[Pack, ...]) -> tuple[list[Clip], list[Clip]]:
    """The train and val clips, with their feet planted. The test split is never read."""
    clips = [
        replace(clip, motion=prepare_clip(clip.motion, clip.in_place), weight=pack.weight)
        for pack in packs
        for clip in tqdm(load_dataset(pack.folder, ("train", "val")), desc=pack.folder.name)
        if len(clip.motion) >= _SHORTEST_CLIP
    ]
    train_clips = [clip for clip in clips if clip.split == "train"]
    val_clips = [clip for clip in clips if clip.split == "val"]
    captioned = [clip for clip in train_clips if clip.captions]
    if not captioned:
        raise BadMotionError(
            f"{', '.join(str(pack.folder) for pack in packs)} has no captioned clip of "
            f"{_SHORTEST_CLIP} frames or more in the train split. Add captions, or put `train` in "
            "the split column."
        )
    if not any(clip.captions for clip in val_clips):
        tqdm.write("No captioned val clips: the validation figures are taken on training clips.")
        val_clips = captioned[:_STAND_IN_VALIDATION]
    return train_clips, val_clips


def _claim_output(job: Training, clips: list[Clip]) -> int:
    """The version of the run in the folder. One with another model or another run is refused."""
    listing = json.dumps([(c.name, len(c.motion), [*map(astuple, c.captions)]) for c in clips])
    first = {
        "version": 1,
        "clips": hashlib.sha256(listing.encode()).hexdigest(),
        "preset": job.preset,
        "seed": job.seed,
        "labels": job.labels,
        "masking": "hybrid" if job.hybrid else "plain",
    }
    identity = first | {
        "version": VERSION,
        "weights": [pack.weight for pack in job.packs],
        "continues a model": job.start_from is not None,
    }
    record, text = job.output / CHECKPOINTS / "run.json", json.dumps(identity, indent=2)
    if record.exists():
        if record.read_bytes() == json.dumps(first, indent=2).encode():
            return 1
        if record.read_bytes() != text.encode():
            raise BadMotionError(
                f"{job.output} holds a run with other data or settings, or from a newer version "
                f"(see {record}). Give the same ones to resume it, or choose another folder."
            )
    elif (job.output / MODEL_WEIGHTS).exists():
        raise BadMotionError(f"{job.output} already holds a model. Choose another folder.")
    else:
        with atomic_path(record) as scratch:
            scratch.write_bytes(text.encode())
    return VERSION


def _write_credits(job: Training) -> None:
    if credits := [f"- **{p.folder.name}:** {p.credit}\n" for p in job.packs if p.credit]:
        with atomic_path(job.output / CREDITS) as scratch:
            scratch.write_bytes("".join(["# The data of this model\n\n", *credits]).encode())


def _report(run: Run, figures: Figures) -> None:
    values = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
    tqdm.write(f"{run.stage.name}, step {run.step}, {run.seconds / 60:.1f} min: {values}")
