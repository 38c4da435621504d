"""A whole evaluation: the chosen parts, gathered into one JSON-ready report."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import BadMotionError
from ..generator import Generator
from ..material.dataset import Clip, load_dataset
from .baseline import Lookup, TrainingPoses
from .captions import SHORTEST
from .confirmation import confirm_checks
from .editing import evaluate_editing
from .evaluator import Evaluator
from .hands import measure_hands
from .obedience import measure_familiarity, run_checks
from .posture import measure_posture
from .reconstruction import tokenizer_errors
from .retrieval import chosen_samples, run_retrieval
from .sheets import write_sheets

_EDITING_TRIALS = 50


def evaluate(
    generator: Generator,
    folders: Sequence[Path],
    split: str,
    parts: Collection[str],
    seeds: int,
    limit: int,
    evaluator_file: Path | None,
    sheets_folder: Path | None,
) -> dict[str, Any]:
    """`limit` caps the captions that are generated, and the editing trials of each kind."""
    report: dict[str, Any] = {
        "model": generator.model.name,
        "split": split,
        "seeds": seeds,
        "sampling": asdict(generator.model.sampling),
    }
    # Whatever can be refused is read first, before minutes go into generating.
    clips = clips_of(folders, split) if {"retrieval", "tokenizer", "editing"} & {*parts} else []
    if "retrieval" in parts:
        samples, evaluator = chosen_samples(clips, limit), Evaluator.load(evaluator_file)
    training = clips_of(folders, "train") if {"baseline", "confirmation"} & {*parts} else []
    lookup = Lookup(training) if "baseline" in parts else None

    if sheets_folder:
        report["sheets"] = write_sheets(generator, split, sheets_folder, limit)
    if "checks" in parts:
        report["checks"] = run_checks(generator, split, seeds, lookup)
    if "familiarity" in parts:
        report["familiarity"] = measure_familiarity(generator, split)
    if "posture" in parts:
        report["posture"] = measure_posture(generator, limit)
    if "hands" in parts:
        held_out = clips or [clip for folder in folders for clip in load_dataset(folder, [split])]
        report["hands"] = measure_hands(generator, held_out, split, seeds)
    if "retrieval" in parts:
        poses = TrainingPoses([clip.motion for clip in training]) if lookup else None
        report["retrieval"] = run_retrieval(generator, samples, evaluator, seeds, lookup, poses)
    if "tokenizer" in parts:
        report["tokenizer"] = tokenizer_errors(generator.model, clips)
    if "editing" in parts:
        report["editing"] = evaluate_editing(generator, clips, split, min(limit, _EDITING_TRIALS))
    if "confirmation" in parts:
        report["confirmation"] = confirm_checks(training)
    return report


def clips_of(folders: Sequence[Path], split: str) -> list[Clip]:
    clips = [c for f in folders for c in load_dataset(f, [split]) if len(c.motion) >= SHORTEST]
    if not clips:
        raise BadMotionError(
            f"There is no clip of a second or more in the {split} split of "
            f"{', '.join(map(str, folders))}. "
            "Mark some in the split column of captions.csv, or choose another --split."
        )
    return clips
