"""The last step of every task: finished curves go to their destination."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
from bpy.types import Object

from .. import rig
from ..keys import destinations, write_curves
from ..keys.writing import plan_writing
from ..properties.staging import record_block, staging_to_change
from .request import Keying, Request


@dataclass(frozen=True)
class Piece:
    """The keys of one stretch, and how they meet what is there."""

    keys: rig.Keys
    joins: tuple[bool, bool] = (False, False)
    key_poses: Sequence[int] = ()


def deliver(
    obj: Object, pieces: Sequence[Piece], keying: Keying, title: str, edit: bool
) -> list[str]:
    """Write the pieces and return the warnings. An `edit` in a new action starts from a copy."""
    warnings = []
    if keying.destination == "CURRENT":
        for piece in pieces[1:]:
            plan_writing(obj, piece.keys.frames, piece.keys.curves, piece.joins)
        for piece in pieces:
            warnings += _write(obj, piece, keying, over_old=True)
    else:
        batches = [[piece] for piece in pieces] if keying.destination == "STRIP" else [list(pieces)]
        for batch in batches:
            warnings += _write_takes(obj, {0: batch}, keying, title, edit)
            destinations.keep_take(obj)
    refresh_pose()
    return warnings


def offer_takes(obj: Object, pieces: Sequence[Piece], request: Request, edit: bool) -> list[str]:
    """One take a piece, made with the seeds from the step's on. The first is left playing."""
    (step,) = request.steps
    takes = {step.seed + number: [piece] for number, piece in enumerate(pieces)}
    warnings = _write_takes(obj, takes, request.keying, request.title, edit)
    block = None if request.joints else [step.start, step.end, step.prompt]
    staging_to_change(obj).takes.request = json.dumps(block)
    refresh_pose()
    return warnings


def keep_shown_take(obj: Object) -> int:
    """Returns the seed that it was made with."""
    takes = obj.bad_motion.takes
    seed: int = takes.actions[takes.shown - 1].seed
    block = json.loads(takes.request)
    destinations.keep_take(obj)
    if block:
        start, end, prompt = block
        record_block(obj, start, end, prompt, seed)
    return seed


def refresh_pose() -> None:
    scene = bpy.context.scene
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


def _write_takes(
    obj: Object, takes: dict[int, list[Piece]], keying: Keying, title: str, edit: bool
) -> list[str]:
    curves = next(iter(takes.values()))[0].keys.curves
    over_old = keying.destination == "CURRENT" or (keying.destination == "NEW" and edit)
    destinations.begin_takes(obj, keying.destination, title, curves)
    warnings = []
    try:
        for seed, pieces in takes.items():
            destinations.add_take(obj, seed, over_old)
            for piece in pieces:
                warnings += _write(obj, piece, keying, over_old)
    except Exception:
        destinations.discard_takes(obj)
        raise
    destinations.show_take(obj, 1)
    return warnings


def _write(obj: Object, piece: Piece, keying: Keying, over_old: bool) -> list[str]:
    return piece.keys.warnings + write_curves(
        obj,
        piece.keys.frames,
        piece.keys.curves,
        joins=piece.joins if over_old else (False, False),
        key_poses=piece.key_poses,
        tolerance=keying.tolerance,
    )
