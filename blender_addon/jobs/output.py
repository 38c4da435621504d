"""The last step of every task: finished curves go to their destination, if they play there."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf

import bpy
from bpy.types import ActionChannelbag, Object

from bad_core.errors import BadMotionError
from bad_core.motion.hands import AUTO
from bad_core.request import Block

from .. import rig
from ..keys import Curve, destinations, takes, write_curves
from ..keys.actions import copy_slot, ensure_channels
from ..keys.clip_marks import copy_marks
from ..keys.coverage import find_animated_span, find_body_curves
from ..keys.curves import PlaybackError, drop_locked
from ..keys.destinations import ActionEdit
from ..keys.migration import migrate_takes
from ..keys.strips import list_playing_strips
from ..properties.character import open_for_change, record_block
from ..properties.settings import Options
from ..rig.evaluated_pose import save_pose
from ..rig.playback import PlaybackCheck
from .editable import make_editable


@dataclass(frozen=True)
class Segment:
    """The keys of one stretch, and how they meet what is there."""

    keys: rig.Keys
    joins: tuple[bool, bool] = (False, False)
    key_poses: Sequence[int] = ()
    loop: bool = False


def write_segments(
    obj: Object, segments: Sequence[Segment], options: Options, title: str, builds_on_old: bool
) -> tuple[ActionEdit, list[str]]:
    """Write all the segments, or none. A new action that `builds_on_old` starts as a copy."""
    with writing(obj, segments, options, title, builds_on_old) as written:
        return written


@contextmanager
def writing(
    obj: Object, segments: Sequence[Segment], options: Options, title: str, builds_on_old: bool
) -> Iterator[tuple[ActionEdit, list[str]]]:
    """`write_segments`, taken back if anything fails before the block ends."""
    edits: list[ActionEdit] = []
    warnings: list[str] = []
    with ExitStack() as undo:
        undo.callback(save_pose(obj))
        for segment in segments:
            segment = _fit(obj, segment, options)
            again = edits and options.destination == "NEW"
            writer = _Writer(obj, "CURRENT" if again else options.destination, builds_on_old)
            edits.append(writer.write(segment, title))
            undo.callback(_revert, obj, edits[-1])
            warnings += writer.warnings
        refresh_pose()
        yield edits[-1], warnings
        undo.pop_all()
    for edit in edits:
        destinations.finish(edit)


@contextmanager
def trying(obj: Object, segment: Segment) -> Iterator[None]:
    """The segment plays until the block ends."""
    with ExitStack() as undo:
        undo.callback(save_pose(obj))
        undo.callback(_revert, obj, _Writer(obj, "CURRENT", True).write(segment, "Trial"))
        yield


def offer_takes(
    obj: Object, segments: Sequence[Segment], options: Options, block: Block, builds_on_old: bool
) -> tuple[ActionEdit, list[str]]:
    """One take a segment, made with the seeds from the block's on. The first is left playing."""
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise BadMotionError("Leave tweak mode to make takes.")
    segments = [_fit(obj, segment, options) for segment in segments]
    writer = _Writer(obj, options.destination, builds_on_old)
    # A channel that only some takes animate must be put back when another is shown.
    paths = [curve.data_path for segment in segments for curve in segment.keys.curves]
    with ExitStack() as undo:
        undo.callback(save_pose(obj))
        edit = writer.write(segments[0], name_action([block]), paths)
        undo.callback(_revert, obj, edit)
        slots = [copy_slot(edit.slot, ".Take 1")]
        undo.callback(lambda: bpy.data.batch_remove([slot.id_data for slot in slots]))
        for segment in segments[1:]:
            slots.append(copy_slot(edit.backup_slot, f".Take {len(slots) + 1}"))
            edit.restore_values(obj)
            writer.key(segment, edit.destination, ensure_channels(slots[-1]))
        undo.pop_all()
    character = open_for_change(obj)
    takes.store_takes(obj, edit, dict(enumerate(slots, block.seed)), shown=1)
    stored = [block.start, block.end - 1, block.prompt, *block.hands, *(block.part or ())]
    character.takes.request = json.dumps(stored)
    refresh_pose()
    return edit, writer.warnings


def show_take(obj: Object, number: int) -> None:
    _migrate(obj)
    takes.show_take(obj, number)
    refresh_pose()


def keep_shown_take(obj: Object) -> int:
    """Returns the seed that it was made with."""
    stored = obj.bad_motion.takes
    seed: int = stored.actions[stored.shown - 1].seed
    _migrate(obj)
    shown = stored.actions[stored.shown - 1].action
    if shown and stored.edited:
        copy_marks(shown, stored.edited)
    takes.keep_take(obj)
    if block := json.loads(stored.request):
        start, end, prompt, *more = block
        hands, joints = more[:2] or (AUTO, AUTO), tuple(more[2:]) or None
        record_block(obj, start, end, prompt, seed, stored.model, hands, joints=joints)
    refresh_pose()
    return seed


def discard_takes(obj: Object) -> list[str]:
    _migrate(obj)
    warnings = takes.discard_takes(obj)
    refresh_pose()
    return warnings


def choose_root_motion(options: Options) -> str:
    """Under a travelling root, planted IK feet would have to move backwards."""
    editable = options.root_motion == "AUTO" and options.precision
    return "FLAT_FEET" if editable else options.root_motion


def name_action(blocks: Sequence[Block]) -> str:
    return ", ".join(block.prompt for block in blocks if block.prompt) or "In-between"


def refresh_pose() -> None:
    scene = bpy.context.scene
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


def _fit(obj: Object, segment: Segment, options: Options) -> Segment:
    if not options.precision:
        return segment
    keys = make_editable(obj, segment.keys, options, segment.key_poses, segment.loop)
    return replace(segment, keys=keys)


def _migrate(obj: Object) -> None:
    open_for_change(obj)
    migrate_takes(obj)


def _revert(obj: Object, edit: ActionEdit) -> None:
    if edit.action == edit.original:
        edit.merge(edit.slot, edit.backup_slot)
    destinations.revert(obj, edit)


class _Writer:
    """Writes one range: where it was asked to go, or else, if it can't play there, in a strip."""

    def __init__(self, obj: Object, destination: str, builds_on_old: bool) -> None:
        self._obj, self._wanted = obj, destination
        self._over_old = destination == "CURRENT" or (destination == "NEW" and builds_on_old)
        self._body = find_body_curves(obj, rig.find_keyed_bones(obj))
        self._locked: set[str] = set()
        self._keeps = (False, False)
        self.warnings: list[str] = []

    def write(self, segment: Segment, title: str, paths: Sequence[str] = ()) -> ActionEdit:
        obj, frames = self._obj, segment.keys.frames
        if self._over_old:
            free, self.warnings = drop_locked(obj, segment.keys.curves)
            self._locked = {c.data_path for c in segment.keys.curves} - {c.data_path for c in free}
        # A loop over the whole of a cycle is meant to take its place.
        span = find_animated_span(obj, self._body, endless=not segment.loop)
        if span and self._over_old:
            self._keeps = (span[0] < frames[0] - 0.01, span[1] > frames[-1] + 0.01)
        paths = list(dict.fromkeys([*paths, *(curve.data_path for curve in segment.keys.curves)]))
        tweaking = obj.animation_data and obj.animation_data.use_tweak_mode
        may_move = self._over_old and not tweaking
        hides_strips = may_move and list_playing_strips(obj) and not self._body
        in_strip = partial(self._attempt, segment, "STRIP", title, paths, (-inf, inf))
        if self._wanted == "STRIP" or (hides_strips and self._wanted == "CURRENT"):
            return in_strip()
        kept = span if any(self._keeps) or any(segment.joins) else None
        try:
            return self._attempt(segment, self._wanted, title, paths, kept)
        except PlaybackError:
            # If a strip fails too, the cause in the user's own action is the one to mend.
            if may_move:
                with suppress(PlaybackError):
                    return in_strip()
            raise

    def key(self, segment: Segment, destination: str, channels: ActionChannelbag) -> list[Curve]:
        curves = [curve for curve in segment.keys.curves if curve.data_path not in self._locked]
        joined = self._over_old and destination != "STRIP"
        self.warnings += segment.keys.warnings
        write_curves(
            self._obj,
            segment.keys.frames,
            curves,
            channels=channels,
            joins=segment.joins if joined else (False, False),
            keeps=self._keeps if joined else (False, False),
            key_poses=segment.key_poses,
        )
        return curves

    def _attempt(
        self,
        segment: Segment,
        destination: str,
        title: str,
        paths: list[str],
        kept: tuple[float, float] | None,
    ) -> ActionEdit:
        obj, frames = self._obj, segment.keys.frames
        playback = PlaybackCheck.of(obj, segment.keys, segment.joins, kept)
        copied = destination == "NEW" and self._over_old and obj.animation_data
        source = obj.animation_data.action_slot if copied else None
        edit = destinations.begin(obj, destination, title, paths, frames, source)
        try:
            off = playback.check(self.key(segment, destination, edit.channels))
        except BaseException:
            _revert(obj, edit)
            raise
        self.warnings += [warning for warning in off if warning not in self.warnings]
        if edit.state.get("muted"):
            self.warnings.append("The NLA was turned on for the strip, with its old tracks muted.")
        return edit
