"""What an action tells a game about itself: whether it loops, its speed, and its footfalls."""

from hashlib import sha256

import numpy as np
from bpy.types import Action, ActionSlot

from bad_core.motion.facts import ClipFacts

from .actions import list_curves

_PROPERTY = "bad_motion_clip"
_VERSION = 1
_MARKERS = {"left": "footfall.L", "right": "footfall.R"}


def mark_clip(action: Action, facts: ClipFacts, start: int, fps: float, in_place: bool) -> None:
    """For a new action, whose keys begin on `start`."""
    action.use_cyclic = facts.loop
    stored = {"version": _VERSION, "in_place": in_place, "speed": facts.speed}
    action[_PROPERTY] = stored | ({} if facts.direction is None else {"direction": facts.direction})
    for side, name in _MARKERS.items():
        for seconds in facts.footfalls[side]:
            action.pose_markers.new(name).frame = start + round(seconds * fps)


def copy_marks(source: Action, action: Action) -> None:
    """From a take to the new action that it is kept in. An edited clip keeps its own."""
    if _PROPERTY in source and _PROPERTY not in action:
        action.use_cyclic, action[_PROPERTY] = source.use_cyclic, source[_PROPERTY].to_dict()
        for marker in source.pose_markers:
            action.pose_markers.new(marker.name).frame = marker.frame


def read_marks(action: Action, frames: range, fps: float) -> tuple[ClipFacts, bool]:
    """The facts, with the markers where the user has left them; and whether it is in place."""
    stored, markers = action.get(_PROPERTY, {}), action.pose_markers
    footfalls = {
        side: sorted(
            round((marker.frame - frames[0]) / fps, 4)
            for marker in markers
            if marker.name == name and marker.frame in frames
        )
        for side, name in _MARKERS.items()
    }
    duration, speed = round((len(frames) - 1) / fps, 4), stored.get("speed", 0.0)
    facts = ClipFacts(duration, action.use_cyclic, speed, stored.get("direction"), footfalls)
    return facts, bool(stored.get("in_place"))


def mark_listed(slot: ActionSlot) -> None:
    """Make a marked action part of a move set."""
    slot.id_data[_PROPERTY]["digest"] = _digest(slot)


def is_listed(action: Action) -> bool:
    return "digest" in action.get(_PROPERTY, {})


def is_untouched(action: Action, identifier: str) -> bool:
    """Whether a list made the action, for the slot of that name, and it is still as it was."""
    if not is_listed(action) or action.asset_data or action.slots.keys() != [identifier]:
        return False
    return bool(action[_PROPERTY]["digest"] == _digest(action.slots[0]))


def _digest(slot: ActionSlot) -> str:
    curves = list_curves(slot)
    markers = [(marker.name, marker.frame) for marker in slot.id_data.pose_markers]
    digest = sha256(repr([markers, [(c.mute, len(c.modifiers)) for c in curves]]).encode())
    for curve in curves:
        points = np.empty(2 * len(curve.keyframe_points), np.float32)
        curve.keyframe_points.foreach_get("co", points)
        digest.update(points.tobytes())
    return digest.hexdigest()
