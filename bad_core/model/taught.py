"""A taught move, as the model holds it and as its file does."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..errors import BadMotionError
from ..formats.taught_file import Learnt, Lesson, read_learnt, read_lessons
from ..motion.arms import describe_arms
from ..motion.clip import Motion
from ..motion.rotations import Array
from .adapter import Adapter
from .config import OFFERED_KINDS, TransformerConfig

_FINGER_WIDTH = 0.15  # of the distance between two poses of an arm


@dataclass(frozen=True, eq=False)
class Move:
    name: str
    kind: str
    seconds: float
    carries: bool
    """It is a gait or a seat, over which the arms may do something else."""
    wordings: list[str]
    cues: list[str]
    """For each wording, what the transformer is told. They differ among the gaits of a style."""
    meanings: Tensor
    """[wordings, features]"""
    unstyled: Tensor
    """For each wording of a style, the meaning of its gait alone. Zero for any other."""
    rivals: Tensor
    """The meanings of the nearest actions that the model knew before."""
    adapter: Adapter
    code_shifts: Tensor
    """[codes, code_dim] from each code to where this move's latents lie around it."""
    clips: tuple[Motion, ...]

    def as_learnt(self) -> Learnt:
        facts = ("name", "kind", "seconds", "carries", "wordings", "cues")
        tables = ("meanings", "unstyled", "rivals", "code_shifts")
        arrays = {name: getattr(self, name) for name in tables}
        return Learnt(
            {name: getattr(self, name) for name in facts},
            {name: own.numpy() for name, own in (arrays | self.adapter._asdict()).items()},
        )

    @cached_property
    def _fingers(self) -> tuple[Array, Array] | None:
        held = [(describe_arms(c), c.hands) for c in self.clips if c.hands is not None]
        # A rig whose fingers were never posed has them flat, which is no part of the move.
        held = [(arms, hands) for arms, hands in held if np.abs(hands[:, :, 1:]).max() > 0.3]
        if not held:
            return None
        return np.concatenate([arms for arms, _ in held]), np.concatenate([h for _, h in held])

    def curl_fingers(self, arms: Array) -> Array | None:
        """(frames, 2, 5, 3): what the clips' fingers do while an arm is held like that."""
        if self._fingers is None:
            return None
        shown, curls = map(torch.tensor, self._fingers)
        distances = torch.cdist(torch.tensor(arms).transpose(0, 1), shown.transpose(0, 1))
        shares = (-distances / _FINGER_WIDTH).softmax(2)
        return np.asarray(torch.einsum("hfs,shij->fhij", shares, curls))


def load_moves(file: Path, config: TransformerConfig) -> list[Move]:
    """The moves of a file that was made for this transformer."""
    lessons, blank = read_lessons(file), Adapter.start(config, torch.Generator())
    try:
        moves = [
            _move_of(learnt, lesson)
            for learnt, lesson in zip(read_learnt(file), lessons, strict=True)
        ]
        for move in moves:
            if not (
                [own.shape for own in move.adapter] == [own.shape for own in blank]
                and move.code_shifts.shape == (config.codes, config.code_dim)
                and move.meanings.shape == (len(move.cues), 2 * config.text_dim)
                and move.unstyled.shape == move.meanings.shape
                and move.rivals.shape[1:] == move.meanings.shape[1:]
                and len(move.wordings) == len(move.cues)
                and move.kind in OFFERED_KINDS
            ):
                raise ValueError("its sizes differ")
    except BadMotionError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise BadMotionError(f"{file} is damaged. Copy it again, or teach it again.") from error
    return moves


def _move_of(learnt: Learnt, lesson: Lesson) -> Move:
    arrays = {name: torch.tensor(own, dtype=torch.float32) for name, own in learnt.arrays.items()}
    adapter = Adapter(*(arrays.pop(name) for name in Adapter._fields))
    return Move(**learnt.facts, **arrays, adapter=adapter, clips=lesson.clips)  # type: ignore[arg-type]
