"""Teaching: from lessons to a .taught file."""

import copy
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import BadMotionError, BadMotionWarning
from ..fingerprints import digest, fingerprint_weights
from ..formats.taught_file import Lesson, read_lessons, read_summary, write_taught
from ..material.augment import MAX_FRAMES
from ..material.sides import plain
from ..model.config import OFFERED_KINDS
from ..model.devices import CPU, has_fast_bf16
from ..model.motion_model import MotionModel, load_networks
from ..model.precision import CastLinear
from ..model.recognition import meaning_of
from ..model.taught import Move
from ..model.transformer import Transformer
from ..motion.clip import FPS, Motion
from ..paths import TAUGHT_SUFFIX, base_place, cache_dir, model_place
from ..request import Progress
from . import fitting
from .examples import Examples, generate_settings, is_gait
from .lessons import (
    gather,
    lesson_of,
    prepare,
    read_data,
    with_other_sides,
    with_rests,
    words_of_name,
)
from .styles import GAITS, in_style

StrPath = str | os.PathLike[str]
_RIVALS = 16  # of each wording
_SEATED = 0.7  # metres of pelvis height
_USUAL_SECONDS = 4.0


def teach(
    clips: StrPath | Mapping[str, Motion | Sequence[Motion]],
    output: StrPath,
    progress: Progress | None = None,
) -> Path:
    """Teach a folder of motion files, or clips by their words. Returns the file that was written.

    `output` is a model folder or a .taught file, and `Generator.load` takes either. A folder that
    holds no trained model stands for the bundled one.
    """
    if isinstance(clips, Mapping):
        name = words_of_name(next(iter(clips), ""))[:60] or "moves"
        lessons = [
            lesson_of(repr(words), words, clip)
            for words, own in clips.items()
            for clip in ([own] if isinstance(own, Motion) else own)
        ]
    else:
        data = Path(clips).expanduser().resolve()
        name, lessons = data.stem, read_data(data)
    file = place = model_place(output)
    if place.suffix != TAUGHT_SUFFIX:
        if place.is_file():
            raise BadMotionError(f"{place} is a file. Name a folder, or a {TAUGHT_SUFFIX} file.")
        file = place / (name + TAUGHT_SUFFIX)
        _check_replaceable(file, lessons)
    teach_lessons(lessons, file, base_place(file), progress or (lambda _: None))
    return file


def _check_replaceable(file: Path, lessons: Sequence[Lesson]) -> None:
    """The user did not choose this file's name, and it may hold the only copy of other clips."""
    given = {plain(text) for one in with_other_sides(lessons) for text in one.wordings}
    for name in read_summary(file).names if file.exists() else ():
        if plain(name) not in given:
            raise BadMotionError(
                f'{file} holds "{name}", which would be lost. Delete that file, or give the '
                f"name of a new {TAUGHT_SUFFIX} file as the output."
            )


def made_for(file: Path, base: Path) -> Path:
    """The file or, if it was made for other weights, a cached copy that is made for these."""
    weights = fingerprint_weights(base)
    if read_summary(file).model == weights:
        return file
    remade = cache_dir() / "taught" / f"{str(digest(file))[:16]}-{weights}{TAUGHT_SUFFIX}"
    if not remade.exists():
        note = f"{file.name} was made for another model, and is being taught again from its clips."
        warnings.warn(note, BadMotionWarning, stacklevel=2)
        teach_lessons(read_lessons(file), remade, base, lambda _: None)
    return remade


def teach_lessons(lessons: Sequence[Lesson], file: Path, base: Path, progress: Progress) -> None:
    lessons = [prepare(lesson) for lesson in with_other_sides(gather(lessons))]
    networks, weights = load_networks(base), fingerprint_weights(base)
    if networks.classifier is None or networks.transformer.config.parts == 1:
        raise BadMotionError(
            f"The model at {base} has no list of actions, so it can't be taught. "
            "Use the bundled model, or one that this version has trained."
        )
    transformer = _for_fitting(networks.transformer)
    model = MotionModel(networks, CPU)
    for text in (text for lesson in lessons for text in lesson.wordings):
        model.text.tokenize(text)
    with model.threads():
        progress(0)
        settings = generate_settings(model, any(map(is_gait, lessons)))
        known = _read_known(model)
        cues = [*GAITS, *(lesson.wordings[0] for lesson in lessons)]
        prompts = {text: model.read_prompt(text) for text in cues}

        def learn(lesson: Lesson, on_step: Callable[[], None]) -> Move:
            examples, steps = Examples(lesson, settings), _count_steps(lesson)
            fitted = fitting.fit(transformer, model.tokenizer, examples, prompts, steps, on_step)
            said = _list_wordings(lesson, [*examples.gaits])
            meanings = torch.stack([model.read_meaning(text) for text in said])
            unstyled = torch.zeros_like(meanings)
            for row, (text, (_, gait)) in enumerate(said.items()):
                if gait and in_style(gait, text):
                    unstyled[row] = model.read_meaning(gait)
            rivals = _find_rivals(lesson, meanings, known)
            facts = (
                lesson.wordings[0],
                *_describe(lesson),
                [*said],
                [cue for cue, _ in said.values()],
            )
            return Move(*facts, meanings, unstyled, rivals, *fitted, lesson.clips)

        moves = _run_together(learn, lessons, progress)
    write_taught(file, weights, lessons, [move.as_learnt() for move in moves])


def _run_together(
    learn: Callable[[Lesson, Callable[[], None]], Move],
    lessons: Sequence[Lesson],
    progress: Progress,
) -> list[Move]:
    """A move on each of a few cores. `progress` is called from this thread, and may raise."""
    total, done, stopped = sum(map(_count_steps, lessons)), list[None](), Event()

    def on_step() -> None:
        done.append(None)
        if stopped.is_set():
            raise InterruptedError

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 3)) as pool:
        jobs = [pool.submit(learn, lesson, on_step) for lesson in lessons]
        try:
            while wait(jobs, 0.1, FIRST_EXCEPTION).not_done:
                for job in jobs:
                    if job.done():
                        job.result()
                progress(len(done) / total)
            return [job.result() for job in jobs]
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def _for_fitting(transformer: Transformer) -> Transformer:
    """A copy whose layers are as fast as they can be while they still pass gradients."""
    own, dtype = copy.deepcopy(transformer), torch.bfloat16 if has_fast_bf16(CPU) else torch.float32
    for name, layer in [*own.named_modules()]:
        if type(layer) is nn.Linear:
            own.set_submodule(name, CastLinear(layer.weight, layer.bias, dtype))
    return own


def _count_steps(lesson: Lesson) -> int:
    """More to remember takes longer."""
    seconds = sum(clip.seconds for clip in lesson.clips) + 8 * is_gait(lesson)
    return round(fitting.STEPS * float(np.clip((seconds / 4) ** 0.5, 0.8, 2)))


def _describe(lesson: Lesson) -> tuple[str, float, bool]:
    """Its kind, its usual seconds, and whether it leaves the arms free."""
    seconds = float(np.median([clip.seconds for clip in lesson.clips]))
    if not lesson.repeats:
        seconds = float(np.median([with_rests(clip).seconds for clip in lesson.clips]))
        return "once", min(seconds + 0.1, MAX_FRAMES / FPS), False
    is_seated = all(clip.root[:, 1].max() < _SEATED for clip in lesson.clips)
    kind = "cyclic" if seconds < _USUAL_SECONDS or is_gait(lesson) else "held"
    return kind, _USUAL_SECONDS, is_gait(lesson) or is_seated


def _list_wordings(lesson: Lesson, others: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each way to ask for the move: what the transformer is then told, and the gait, if any.

    `others` are the gaits that were given its style.
    """
    name, own = lesson.wordings[0], next(gait for gait in GAITS if gait not in others)
    said = dict.fromkeys(lesson.wordings, (name, own if others else ""))
    for gait in GAITS if others else ():
        if text := in_style(gait, name):
            said.setdefault(text, (gait if gait in others else name, gait))
    return said


@torch.no_grad()
def _read_known(model: MotionModel) -> dict[str, Tensor]:
    """The meaning of each action's name."""
    names = [name for name, kind in model.networks.actions.items() if kind in OFFERED_KINDS]
    sentence, words, counts = model.text.encode_bulk(names).select(range(len(names)))
    assert model.networks.classifier is not None
    said = model.networks.classifier.forward(words, counts).said[:, 0]
    return dict(zip(names, meaning_of(sentence, said), strict=True))


def _find_rivals(lesson: Lesson, meanings: Tensor, known: Mapping[str, Tensor]) -> Tensor:
    """An action of the very same name is replaced, and so is no rival."""
    own = set(map(plain, lesson.wordings))
    others = torch.stack([meaning for name, meaning in known.items() if plain(name) not in own])
    return others[(meanings @ others.T).topk(min(_RIVALS, len(others))).indices.unique()]
