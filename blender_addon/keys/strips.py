"""NLA strips: which of them play, and adding one on top without changing what plays elsewhere."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Action, ActionSlot, FCurve, NlaStrip, NlaTrack, Object

from .actions import list_current_curves, list_curves

PLAIN_STACK = {
    "action_blend_type": "REPLACE",
    "action_extrapolation": "HOLD",
    "action_influence": 1.0,
}
ENDLESS_MARGIN = 1000
"""How many frames beyond the scene a strip plays an action that has no end, such as a cycle."""


def list_playing_strips(obj: Object) -> list[NlaStrip]:
    """From the bottom track up."""
    return [strip for track in _playing_tracks(obj) for strip in track.strips if not strip.mute]


def _playing_tracks(obj: Object) -> list[NlaTrack]:
    data = obj.animation_data
    if not data or not data.use_nla:
        return []
    tracks = [track for track in data.nla_tracks if track.is_solo] or data.nla_tracks
    return [track for track in tracks if not track.mute]


def is_stacked(obj: Object) -> bool:
    """With no strips under it, an action plays in full and holds its ends, whatever is set."""
    return any(track.strips for track in _playing_tracks(obj))


def list_playing_curves(obj: Object) -> list[FCurve]:
    """The curves of the action and of the strips that play."""
    return list_current_curves(obj) + [
        c for s in list_playing_strips(obj) for c in list_curves(s.action_slot)
    ]


def is_endless(fcurve: FCurve) -> bool:
    """Whether it may go on changing beyond its keys."""
    return fcurve.extrapolation != "CONSTANT" or any(not m.mute for m in fcurve.modifiers)


def add_strip(obj: Object, slot: ActionSlot, first: float, last: float) -> NlaTrack:
    """A new top track on which those frames of the slot's action play, at their own time."""
    action: Action = slot.id_data
    track = obj.animation_data.nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, int(first), action)
    strip.action_slot, strip.extrapolation, strip.use_sync_length = slot, "NOTHING", False
    # Blender clamps each end against the other, so the strip is widened before it is trimmed.
    strip.action_frame_end = max(last, strip.action_frame_end)
    strip.action_frame_start, strip.action_frame_end = first, last
    strip.frame_start_ui = first
    return track


def push_down(obj: Object, frames: Sequence[float]) -> NlaTrack:
    """Move the active action to a strip that plays as it did, around `frames` too."""
    data, scene = obj.animation_data, bpy.context.scene
    blend, extrapolation, influence = (read_stack(obj) if is_stacked(obj) else PLAIN_STACK).values()
    first, last = data.action.frame_range
    keyed = data.action.curve_frame_range
    if any(map(is_endless, list_current_curves(obj))):
        ends = [*keyed, *frames, scene.frame_start, scene.frame_end]
        keyed = min(ends) - ENDLESS_MARGIN, max(ends) + ENDLESS_MARGIN
    first = keyed[0] if extrapolation == "HOLD" else first
    last = keyed[1] if extrapolation != "NOTHING" else last
    track = add_strip(obj, data.action_slot, first, max(last, first + 1))
    (strip,) = track.strips
    strip.blend_type, strip.extrapolation = blend, extrapolation
    if influence != 1:
        strip.use_animated_influence, strip.influence = True, influence
        strip.keyframe_insert("influence", frame=first)
    data.action = None
    set_stack(obj, PLAIN_STACK)
    return track


def read_stack(obj: Object) -> dict[str, Any]:
    """How the active action is blended over the strips."""
    return {name: getattr(obj.animation_data, name) for name in PLAIN_STACK}


def set_stack(obj: Object, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        setattr(obj.animation_data, name, value)
