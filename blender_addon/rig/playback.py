"""Whether new keys play as they should: the motion inside their range, and no change outside it.

Only a few frames are evaluated, however long the animation is.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from bpy.types import NlaStrip, Object

from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from ..keys import Curve
from ..keys.actions import find_current_channels, list_current_curves, to_action_time
from ..keys.curves import PlaybackError
from ..keys.strips import ENDLESS_MARGIN, PLAIN_STACK, list_playing_strips, read_stack
from .evaluated_pose import find_parented_root, parent_space, read_world_poses, visit
from .retarget import Keys

# Metres on our own figure, and radians.
_SAME_PLACE, _SAME_TURN = 5e-4, 1e-3
_MOST_LANDMARKS = 4


@dataclass(frozen=True, eq=False)
class PlaybackCheck:
    """What played before the keys were written."""

    obj: Object
    keys: Keys
    outside: list[float]
    inside: list[float]
    poses: Array
    """(outside, bones, 4, 4) in the world."""
    spaces: list[Array]
    """The object's parent space on the inside frames, if a constraint could undo keys on it."""

    @classmethod
    def of(
        cls, obj: Object, keys: Keys, joins: tuple[bool, bool], kept: tuple[float, float] | None
    ) -> "PlaybackCheck":
        """`kept` has the first and last frames that must play as before, the range apart."""
        first, last = int(keys.frames[0]), int(keys.frames[-1])
        outside = _outside_frames(obj, first, last, joins, kept) if kept else []
        inside = _inside_frames(obj, first, last)
        poses = np.array([read_world_poses(obj) for _ in visit(obj, outside)] if outside else [])
        root = find_parented_root(obj)
        constrained = obj.constraints or root
        spaces = [parent_space(obj, root) for _ in visit(obj, inside)] if constrained else []
        return cls(obj, keys, outside, inside, poses, spaces)

    def check(self, curves: list[Curve]) -> list[str]:
        """Raise PlaybackError unless `curves` play and all else stays. Names limbs that are off."""
        obj, keys, fault, seen = self.obj, self.keys, None, []
        allowed = {curve.data_path: 0.002 + curve.slack for curve in curves}
        for number, _ in enumerate(visit(obj, [*self.inside, *self.outside])):
            if number < len(self.inside):
                fault = fault or self._inside_fault(number, curves, allowed)
                seen.append(self._read_poses(number))
            else:
                fault = fault or self._outside_fault(number - len(self.inside))
        if fault:
            raise PlaybackError(fault)
        # A locked channel is known to hold the body back, and has had its warning.
        if keys.body is None or not {curve.data_path for curve in keys.curves} <= allowed.keys():
            return []
        at = (np.array(self.inside) - keys.frames[0]).astype(int)
        return keys.body.compare(obj, np.array(seen), at)

    def _inside_fault(
        self, number: int, curves: list[Curve], allowed: dict[str, float]
    ) -> str | None:
        obj, keys, frame = self.obj, self.keys, self.inside[number]
        at = int(frame - keys.frames[0])
        played = {path: obj.path_resolve(path) for path in allowed}
        for curve in curves:
            if curve.free is not None and not curve.free[at]:
                continue
            value = curve.values[at]
            miss = abs(played[curve.data_path][curve.index] - value)
            if miss > allowed[curve.data_path] + 1e-5 * abs(value):
                return f"The new keys would not play on frame {frame:g}. {explain_stack(obj)}"
        return None

    def _read_poses(self, number: int) -> Array:
        """The bones as seen from where the object's own channels should have put it."""
        obj = self.obj
        world = (
            self.spaces[number] @ np.array(obj.matrix_basis) if self.spaces else obj.matrix_world
        )
        return np.asarray(np.linalg.pinv(np.array(world)) @ read_world_poses(obj))

    def _outside_fault(self, number: int) -> str | None:
        place, turn = self._misses(read_world_poses(self.obj), self.poses[number])
        if place <= _SAME_PLACE and turn <= _SAME_TURN:
            return None
        frame, cause = self.outside[number], explain_stack(self.obj)
        return f"The new keys would change frame {frame:g}, which is outside the range. {cause}"

    def _misses(self, played: Array, meant: Array) -> tuple[float, float]:
        """The largest distance between world matrices, and about the largest angle."""
        world = np.array(self.obj.matrix_world)
        size = self.keys.size * float(transforms.scale_of(world))
        misses = np.linalg.norm((played - meant)[..., :3, :], axis=-2)
        axes = np.linalg.norm(meant[..., :3, :3], axis=-2).max()
        # Blender's matrices are single precision, which shows far from the origin.
        place = misses[..., 3].max() - 1e-6 * np.abs(meant[..., 3]).max()
        return float(place / max(size, 1e-9)), float(misses[..., :3].max() / max(axes, 1e-9))


def _inside_frames(obj: Object, first: int, last: int) -> list[float]:
    middle = (first + last) // 2
    frames = [*np.linspace(first, last, 5), min(middle + 1, last)]
    met = [(max(a, first) + min(b, last)) / 2 for a, b in _spans(obj) if a < last and b > first]
    return sorted({round(frame) for frame in frames + met[-_MOST_LANDMARKS:]})


def _outside_frames(
    obj: Object, first: int, last: int, joins: tuple[bool, bool], kept: tuple[float, float]
) -> list[float]:
    before, after = first - (1 if joins[0] else 0.5), last + (1 if joins[1] else 0.5)
    reach = ENDLESS_MARGIN / 2
    start = max(min(kept[0], before), first - reach) if kept[0] < first - 0.01 else first
    end = min(max(kept[1], after), last + reach) if kept[1] > last + 0.01 else last

    def outside(frames: list[float]) -> list[float]:
        return [f for f in frames if min(start, kept[0]) <= f <= max(end, kept[1]) and apart(f)]

    def apart(frame: float) -> bool:
        return (frame <= before and start < first) or (frame >= after and end > last)

    middle = (first + last) / 2
    frames = outside([start, before - 7, before - 1.5, before, after, after + 1.5, after + 7, end])
    for found in ([(a + b) / 2 for a, b in _spans(obj)], list(_repeats(obj, middle))):
        frames += sorted(set(outside(found)), key=lambda f: abs(f - middle))[:_MOST_LANDMARKS]
    return sorted(set(frames))


def _spans(obj: Object) -> list[tuple[float, float]]:
    """The stretches on which something else has a say: strips, and modifiers with a range."""
    modifiers = [m for fcurve in list_current_curves(obj) for m in fcurve.modifiers]
    owners = [*list_playing_strips(obj), *(m for m in modifiers if m.use_restricted_range)]
    return list(dict.fromkeys((owner.frame_start, owner.frame_end) for owner in owners))


def _repeats(obj: Object, frame: float) -> Iterator[float]:
    """Other scene frames on which the active action's keys for `frame` may play."""
    channels = find_current_channels(obj)
    if channels is None:
        return
    time = to_action_time(obj, frame)
    pace = abs(to_action_time(obj, frame + 1) - time) or 1
    for period in {np.ptp(fcurve.range()) for fcurve in channels.fcurves if fcurve.modifiers}:
        yield from (frame - period / pace, frame + period / pace)
    for strip in list_playing_strips(obj):
        if strip.action == channels.id_data:
            yield from _plays_on(strip, time)


def _plays_on(strip: NlaStrip, time: float) -> list[float]:
    start, end = strip.action_frame_start, strip.action_frame_end
    into = end - time if strip.use_reverse else time - start
    return [strip.frame_start + (into + turn * (end - start)) * strip.scale for turn in (0, 1)]


def explain_stack(obj: Object) -> str:
    """The likeliest cause among the object's actions and strips, and its remedy."""
    data, fcurves = obj.animation_data, list_current_curves(obj)
    if solo := next((track for track in data.nla_tracks if track.is_solo), None):
        return f"The NLA track '{solo.name}' is soloed. Turn its star off."
    if data.use_tweak_mode:
        strips = [s for s in list_playing_strips(obj) if s.action == data.action]
        strip = max(strips, key=lambda strip: (strip.active, strip.select), default=None)
        frames = f"on frames {strip.frame_start:g} to {strip.frame_end:g}" if strip else "nowhere"
        return (
            f"The tweaked strip plays {frames}, and may be blended, repeated or covered there. "
            "Leave tweak mode, and the keys will go to a strip of their own."
        )
    if modifier := next((m for c in fcurves for m in c.modifiers if not m.mute), None):
        return f"The action has a {modifier.type.title()} modifier. Bake it, or mute it."
    if any(fcurve.mute or (fcurve.group and fcurve.group.mute) for fcurve in fcurves):
        return "The action has muted channels. Unmute them."
    if fcurves and list_playing_strips(obj) and read_stack(obj) != PLAIN_STACK:
        return "The action is blended with NLA strips. Set it to Replace, with full influence."
    return "The rig's strips, drivers or constraints are in the way. Bake the animation first."
