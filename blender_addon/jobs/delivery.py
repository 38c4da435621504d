"""The last step of every task: finished curves go to their destination, if they play there."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf

import bpy
from bpy.types import Action, ActionChannelbag, Object

from bad_core.errors import BadMotionError

from .. import rig
from ..keys import Curve, destinations, survey, takes, write_curves
from ..keys.actions import copy_of, ensure_channels
from ..keys.destinations import Edit
from ..keys.migration import migrate_takes
from ..keys.strips import playing_strips
from ..keys.writing import PlaybackError, unlocked
from ..properties.staging import record_block, staging_to_change
from ..rig.playback import Playback
from ..rig.sampling import pose_restorer
from .request import Keying, Request


@dataclass(frozen=True)
class Piece:
    """The keys of one stretch, and how they meet what is there."""

    keys: rig.Keys
    joins: tuple[bool, bool] = (False, False)
    key_poses: Sequence[int] = ()
    loop: bool = False


@dataclass
class Delivery:
    """Where the keys went."""

    action: Action
    destination: str
    warnings: list[str] = field(default_factory=list)


def deliver(
    obj: Object, pieces: Sequence[Piece], keying: Keying, title: str, builds_on_old: bool
) -> Delivery:
    """Write all the pieces, or none. A new action that `builds_on_old` starts as a copy."""
    edits: list[Edit] = []
    warnings: list[str] = []
    with ExitStack() as undo:
        undo.callback(pose_restorer(obj))
        for piece in pieces:
            again = edits and keying.destination == "NEW"
            writer = _Writer(obj, keying, "CURRENT" if again else keying.destination, builds_on_old)
            edits.append(writer.write(piece, title))
            undo.callback(_take_back, obj, edits[-1])
            warnings += writer.warnings
        undo.pop_all()
    for edit in edits:
        destinations.finish(edit)
    refresh_pose()
    return Delivery(edits[-1].action, edits[-1].destination, warnings)


def offer_takes(
    obj: Object, pieces: Sequence[Piece], request: Request, builds_on_old: bool, model: str
) -> Delivery:
    """One take a piece, made with the seeds from the step's on. The first is left playing."""
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise BadMotionError("Leave tweak mode to make takes.")
    (step,), keying = request.steps, request.keying
    writer = _Writer(obj, keying, keying.destination, builds_on_old)
    # A channel that only some takes animate must be put back when another is shown.
    paths = [curve.data_path for piece in pieces for curve in piece.keys.curves]
    with ExitStack() as undo:
        undo.callback(pose_restorer(obj))
        edit = writer.write(pieces[0], request.title, paths)
        undo.callback(_take_back, obj, edit)
        slots = [copy_of(edit.slot, ".Take 1")]
        undo.callback(lambda: bpy.data.batch_remove([slot.id_data for slot in slots]))
        for piece in pieces[1:]:
            slots.append(copy_of(edit.backup_slot, f".Take {len(slots) + 1}"))
            edit.restore_values(obj)
            writer.key(piece, edit.destination, ensure_channels(slots[-1]))
        undo.pop_all()
    staging = staging_to_change(obj)
    takes.store_takes(obj, edit, dict(enumerate(slots, step.seed)), shown=1)
    block = None if request.joints else [step.start, step.end, step.prompt]
    staging.takes.request, staging.takes.model = json.dumps(block), model
    refresh_pose()
    return Delivery(edit.action, edit.destination, writer.warnings)


def show_take(obj: Object, number: int) -> None:
    _migrate(obj)
    takes.show_take(obj, number)
    refresh_pose()


def keep_shown_take(obj: Object) -> int:
    """Returns the seed that it was made with."""
    stored = obj.bad_motion.takes
    seed: int = stored.actions[stored.shown - 1].seed
    _migrate(obj)
    takes.keep_take(obj)
    if block := json.loads(stored.request):
        start, end, prompt = block
        record_block(obj, start, end, prompt, seed, stored.model)
    refresh_pose()
    return seed


def discard_takes(obj: Object) -> list[str]:
    _migrate(obj)
    warnings = takes.discard_takes(obj)
    refresh_pose()
    return warnings


def refresh_pose() -> None:
    scene = bpy.context.scene
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


def _migrate(obj: Object) -> None:
    staging_to_change(obj)
    migrate_takes(obj)


def _take_back(obj: Object, edit: Edit) -> None:
    if edit.action == edit.original:
        edit.merge(edit.slot, edit.backup_slot)
    destinations.take_back(obj, edit)


class _Writer:
    """Writes one range: where it was asked to go, or else, if it can't play there, in a strip."""

    def __init__(self, obj: Object, keying: Keying, destination: str, builds_on_old: bool) -> None:
        self._obj, self._tolerance, self._wanted = obj, keying.tolerance, destination
        self._over_old = destination == "CURRENT" or (destination == "NEW" and builds_on_old)
        self._body = survey.body_curves(obj, rig.bones_of(obj))
        self._locked: set[str] = set()
        self._keeps = (False, False)
        self.warnings: list[str] = []

    def write(self, piece: Piece, title: str, paths: Sequence[str] = ()) -> Edit:
        obj, frames = self._obj, piece.keys.frames
        if self._over_old:
            free, self.warnings = unlocked(obj, piece.keys.curves)
            self._locked = {c.data_path for c in piece.keys.curves} - {c.data_path for c in free}
        # A loop over the whole of a cycle is meant to take its place.
        span = survey.animated_span(obj, self._body, endless=not piece.loop)
        if span and self._over_old:
            self._keeps = (span[0] < frames[0] - 0.01, span[1] > frames[-1] + 0.01)
        paths = list(dict.fromkeys([*paths, *(curve.data_path for curve in piece.keys.curves)]))
        tweaking = obj.animation_data and obj.animation_data.use_tweak_mode
        may_move = self._over_old and not tweaking
        hides_strips = may_move and playing_strips(obj) and not self._body
        in_strip = partial(self._attempt, piece, "STRIP", title, paths, (-inf, inf))
        if self._wanted == "STRIP" or (hides_strips and self._wanted == "CURRENT"):
            return in_strip()
        kept = span if any(self._keeps) or any(piece.joins) else None
        try:
            return self._attempt(piece, self._wanted, title, paths, kept)
        except PlaybackError:
            # If a strip fails too, the cause in the user's own action is the one to mend.
            if may_move:
                with suppress(PlaybackError):
                    return in_strip()
            raise

    def key(self, piece: Piece, destination: str, channels: ActionChannelbag) -> list[Curve]:
        curves = [curve for curve in piece.keys.curves if curve.data_path not in self._locked]
        joined = self._over_old and destination != "STRIP"
        self.warnings += piece.keys.warnings + write_curves(
            self._obj,
            piece.keys.frames,
            curves,
            channels=channels,
            joins=piece.joins if joined else (False, False),
            keeps=self._keeps if joined else (False, False),
            key_poses=piece.key_poses,
            tolerance=self._tolerance,
        )
        return curves

    def _attempt(
        self,
        piece: Piece,
        destination: str,
        title: str,
        paths: list[str],
        kept: tuple[float, float] | None,
    ) -> Edit:
        obj, frames = self._obj, piece.keys.frames
        playback = Playback.of(obj, piece.keys, piece.joins, kept)
        copied = destination == "NEW" and self._over_old and obj.animation_data
        source = obj.animation_data.action_slot if copied else None
        edit = destinations.begin(obj, destination, title, paths, frames, source)
        try:
            playback.check(self.key(piece, destination, edit.channels), self._tolerance)
        except BaseException:
            _take_back(obj, edit)
            raise
        if edit.state.get("muted"):
            self.warnings.append("The NLA was turned on for the strip, with its old tracks muted.")
        return edit
