"""A .taught file: the user's clips and words, and what one model has learnt from them.

It is an npz of plain arrays. The clips let it be made again for another model.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.hands import CURLS
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT
from . import limits
from .arrays import npz_names, numbers, read_npz, write_npz

VERSION = 1


@dataclass(frozen=True)
class Lesson:
    """Clips of one move, and one or more ways to say it."""

    wordings: tuple[str, ...]
    clips: tuple[Motion, ...]
    repeats: bool | None = None
    """Whether it goes on, like a walk, or happens once. With None the clips decide."""


@dataclass(frozen=True)
class Summary:
    model: str
    """The fingerprint of the weights that it was made for."""
    names: tuple[str, ...]


@dataclass(frozen=True)
class Learnt:
    """What a model needs to perform one move. `model/taught.py` gives it meaning."""

    facts: Mapping[str, Any]
    arrays: Mapping[str, Array]


def write_taught(
    path: Path, model: str, lessons: Sequence[Lesson], learnt: Sequence[Learnt]
) -> None:
    """The lessons' clips are on the standard skeleton, at the model's frame rate."""
    arrays: dict[str, Any] = {}
    for number, lesson in enumerate(lessons):
        for index, clip in enumerate(lesson.clips):
            track = {"root": clip.root, "rotations": rot.to_quaternion(clip.rotations)}
            track |= {} if clip.hands is None else {"hands": clip.hands}
            arrays |= {f"clip.{number}.{index}.{k}": v.astype("f4") for k, v in track.items()}
    for number, move in enumerate(learnt):
        arrays |= {f"move.{number}.{k}": v.astype("f2") for k, v in move.arrays.items()}
    about = {
        "version": VERSION,
        "model": model,
        "lessons": [
            {"wordings": one.wordings, "clips": len(one.clips), "repeats": one.repeats}
            for one in lessons
        ],
        "moves": [move.facts for move in learnt],
    }
    with atomic_path(path) as scratch:
        write_npz(scratch, {"about": np.frombuffer(json.dumps(about).encode(), "u1"), **arrays})


def read_summary(path: Path) -> Summary:
    with _opened(path) as about:
        return Summary(about["model"], tuple(str(one["wordings"][0]) for one in about["lessons"]))


def read_lessons(path: Path) -> list[Lesson]:
    with _opened(path) as about:
        arrays = _read_arrays(path, "clip.")
        return [
            Lesson(
                tuple(map(str, one["wordings"])),
                tuple(_clip(arrays, f"{number}.{index}.") for index in range(one["clips"])),
                one["repeats"],
            )
            for number, one in enumerate(about["lessons"])
        ]


def read_learnt(path: Path) -> list[Learnt]:
    with _opened(path) as about:
        moves: list[dict[str, Array]] = [{} for _ in about["moves"]]
        for key, array in _read_arrays(path, "move.").items():
            number, name = key.split(".")
            moves[int(number)][name] = numbers(array, name, array.shape)
        return [Learnt(*move) for move in zip(about["moves"], moves, strict=True)]


def _read_arrays(path: Path, prefix: str) -> dict[str, Array]:
    names = [name for name in npz_names(path) if name.startswith(prefix)]
    return {name.removeprefix(prefix): array for name, array in read_npz(path, names).items()}


def _clip(arrays: Mapping[str, Array], prefix: str) -> Motion:
    hands = arrays.get(prefix + "hands")
    rotations = numbers(arrays[prefix + "rotations"], "rotations", (None, JOINT_COUNT, 4))
    return Motion(
        numbers(arrays[prefix + "root"], "root", (None, 3)),
        rot.from_quaternion(rotations),
        hands=None if hands is None else numbers(hands, "hands", (None, *CURLS)),
    )


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Any]]:
    with limits.reading(path):
        try:
            about = json.loads(read_npz(path, ["about"])["about"].tobytes())
            if about["version"] > VERSION:
                raise BadMotionError("It was written by a newer BAD Motion, so update this one.")
            yield about
        except BadMotionError:
            raise
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            raise BadMotionError(
                "It holds no taught moves, or is damaged. Copy it again, or teach them again."
            ) from error
