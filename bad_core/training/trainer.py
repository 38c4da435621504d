"""From a data folder to a model folder: the tokenizer first, then the transformer."""

import hashlib
import json
import math
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path

import torch
from tqdm import tqdm

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..model.devices import choose_device
from ..model.tokenizer import Tokenizer
from ..motion.features import to_features
from ..motion.planting import plant_feet
from ..paths import MODEL_WEIGHTS
from ..request import checked_seed
from .batches import Batches
from .curriculum import Curriculum
from .dataset import Clip, load_dataset
from .frames import Frames
from .loop import Budget, Figures, Run
from .presets import PRESETS
from .tokenizer_stage import TokenizerStage
from .transformer_stage import TransformerStage

CHECKPOINTS = "checkpoints"
VERSION = 1  # of everything in that folder
_SHORTEST_CLIP = 12  # frames
_STAND_IN_VALIDATION = 16


@dataclass(frozen=True)
class Training:
    data: Path
    output: Path
    tokenizer_budget: Budget
    transformer_budget: Budget
    preset: str = "small"
    seed: int = 0
    device: str = "auto"
    labels: bool = True  # add model-labelled captions to the data's own
    hybrid: bool = True  # False trains with plain random masking, for comparison
    held_out: frozenset[str] = frozenset()  # normalised wordings that labelling must not add


def train(job: Training) -> Figures:
    """Train, or go on from the checkpoints in `job.output`. Returns the last validation figures."""
    for budget in (job.tokenizer_budget, job.transformer_budget):
        if not (
            budget.seconds > 0 and budget.steps > 0 and min(*asdict(budget).values()) < math.inf
        ):
            raise BadMotionError("Give each stage a time or a number of steps above zero.")
    checked_seed(job.seed)
    preset, device = PRESETS[job.preset], choose_device(job.device)
    clips, val_clips = _prepared_clips(job.data)
    _claim_output(job, clips)
    frames, val_frames = (
        Frames([to_features(clip.motion) for clip in split]) for split in (clips, val_clips)
    )
    curriculum = Curriculum(clips, frames, job.labels, job.held_out)
    checkpoints = job.output / CHECKPOINTS

    torch.manual_seed(job.seed)
    tokenizer = Tokenizer(preset.tokenizer)
    tokenizer.mean, tokenizer.std = frames.statistics()
    first = TokenizerStage(tokenizer, curriculum, val_frames, preset.tokenizer_batch, device)
    run = Run(first, checkpoints / "tokenizer.pt", job.seed)
    # Once the transformer has learnt its tokens, the tokenizer must stay as it is.
    if not (checkpoints / "transformer.pt").exists():
        run.train(job.tokenizer_budget, lambda figures: _report(run, figures))
    figures = run.validate()

    batches = Batches(curriculum, preset.transformer_batch, job.seed)
    val = Curriculum(val_clips, val_frames, labels=False)
    config = replace(preset.transformer, hybrid=job.hybrid)
    torch.manual_seed(job.seed)
    second = TransformerStage(config, tokenizer, batches, val, checkpoints / "text.safetensors")
    run = Run(second, checkpoints / "transformer.pt", job.seed)

    def on_validation(figures: Figures) -> None:
        _report(run, figures)
        second.export(job.output, preset.sampling)

    run.train(job.transformer_budget, on_validation)
    second.export(job.output, preset.sampling)
    return figures | run.validate()


def _prepared_clips(folder: Path) -> tuple[list[Clip], list[Clip]]:
    """The train and val clips, with their feet planted. The test split is never read."""
    clips = [c for c in load_dataset(folder, ("train", "val")) if len(c.motion) >= _SHORTEST_CLIP]
    clips = [replace(c, motion=plant_feet(c.motion)) for c in tqdm(clips, desc="planting feet")]
    train_clips = [clip for clip in clips if clip.split == "train"]
    val_clips = [clip for clip in clips if clip.split == "val"]
    captioned = [clip for clip in train_clips if clip.captions]
    if not captioned:
        raise BadMotionError(
            f"{folder} has no captioned clip of {_SHORTEST_CLIP} frames or more in the train "
            "split. Add captions, or put `train` in the split column."
        )
    if not any(clip.captions for clip in val_clips):
        tqdm.write("No captioned val clips: the validation figures are taken on training clips.")
        val_clips = captioned[:_STAND_IN_VALIDATION]
    return train_clips, val_clips


def _claim_output(job: Training, clips: list[Clip]) -> None:
    """Refuse a folder that holds another model, or the checkpoints of another run."""
    listing = json.dumps([(c.name, len(c.motion), [*map(astuple, c.captions)]) for c in clips])
    identity = {
        "version": VERSION,
        "clips": hashlib.sha256(listing.encode()).hexdigest(),
        "preset": job.preset,
        "seed": job.seed,
        "labels": job.labels,
        "masking": "hybrid" if job.hybrid else "plain",
    }
    record, text = job.output / CHECKPOINTS / "run.json", json.dumps(identity, indent=2)
    if record.exists():
        if record.read_bytes() != text.encode():
            raise BadMotionError(
                f"{job.output} holds a run with other data or settings, or from another version "
                f"(see {record}). Give the same ones to resume it, or choose another folder."
            )
    elif (job.output / MODEL_WEIGHTS).exists():
        raise BadMotionError(f"{job.output} already holds a model. Choose another folder.")
    else:
        with atomic_path(record) as scratch:
            scratch.write_bytes(text.encode())


def _report(run: Run, figures: Figures) -> None:
    values = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
    tqdm.write(f"{run.stage.name}, step {run.step}, {run.seconds / 60:.1f} min: {values}")
