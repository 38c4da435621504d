"""Where new keys go: the current action, a new one or an NLA strip, at once or as takes.

A take is an action of its own, assigned for the time being. All that is needed to keep one or to
go back is stored on the object, so takes survive undo and saving.
"""

import json
from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Action, FCurve, Object

from bad_core.errors import BadMotionError

from .actions import assign, check_writable, scene_time
from .curve import Curve
from .survey import playing_strips
from .values import restore_values, values_of

_STACK_SETTINGS = ("action_blend_type", "action_extrapolation", "action_influence")


def choose_destination(obj: Object, wanted: str, body: Sequence[FCurve], frames: range) -> str:
    """`wanted`, unless keys there would hide the strips below or not play as they were made."""
    check_writable(obj)
    data = obj.animation_data
    if data and data.use_tweak_mode:
        if wanted != "CURRENT":
            raise BadMotionError("Leave tweak mode to make takes, a new action or a new strip.")
        first, last = sorted(scene_time(obj, frame) for frame in _tweaked_frames(obj))
        if frames[0] < first - 0.01 or frames[-1] > last + 0.01:
            raise BadMotionError(
                f"The tweaked strip plays on frames {first:g} to {last:g} only. "
                "Stay within them, or leave tweak mode."
            )
    elif wanted == "CURRENT" and playing_strips(obj):
        stack = [getattr(data, name) for name in _STACK_SETTINGS]
        if not body or stack != ["REPLACE", "HOLD", 1]:
            return "STRIP"
    return wanted


def _tweaked_frames(obj: Object) -> tuple[float, float]:
    data = obj.animation_data
    strips = [s for track in data.nla_tracks for s in track.strips if s.action == data.action]
    strip = max(strips, key=lambda strip: (strip.active, strip.select))
    return strip.action_frame_start, strip.action_frame_end


def begin_takes(obj: Object, destination: str, name: str, curves: Sequence[Curve]) -> None:
    """Remember what is there. `curves` are the channels that the takes will animate."""
    takes, data = obj.bad_motion.takes, obj.animation_data
    before = {
        "animated": data is not None,
        "values": values_of(obj, curves),
    }
    data = obj.animation_data_create()
    before["stack"] = {setting: getattr(data, setting) for setting in _STACK_SETTINGS}
    before["slot"] = data.action_slot and data.action_slot.identifier
    takes.original, takes.destination, takes.title = data.action, destination, name
    if destination == "STRIP":
        before["track"] = _push_down(obj) if data.action else None
        _set_stack(obj, {"action_extrapolation": "NOTHING"})
    takes.before = json.dumps(before)


def add_take(obj: Object, seed: int, from_original: bool) -> None:
    """Assign another take, to be written to: a copy of the original action, or an empty one."""
    takes = obj.bad_motion.takes
    slot = json.loads(takes.before)["slot"]
    take = takes.actions.add()
    take.seed = seed
    if from_original and takes.original:
        take.action = takes.original.copy()
        take.action.use_fake_user = False
    else:
        take.action, slot = bpy.data.actions.new(takes.title), None
    take.slot = slot or take.action.slots.new("OBJECT", obj.name).identifier
    take.action.name = f"{takes.title} (take {len(takes.actions)})"
    assign(obj, take.action, take.slot)


def show_take(obj: Object, number: int) -> None:
    """Play a take, counting from 1, or with 0 what was there before."""
    takes = obj.bad_motion.takes
    before = json.loads(takes.before)
    takes.shown = number
    restore_values(obj, before["values"])
    if number:
        assign(obj, takes.actions[number - 1].action, takes.actions[number - 1].slot)
    else:
        assign(obj, None if takes.destination == "STRIP" else takes.original, before["slot"])


def keep_take(obj: Object) -> None:
    """Keep the take that is shown and delete the others."""
    takes = obj.bad_motion.takes
    show_take(obj, takes.shown)
    original, kept = takes.original, obj.animation_data.action
    destination, name = takes.destination, takes.title
    _forget_takes(obj, spare=kept)
    if destination == "CURRENT" and original and _only_ours(obj, original):
        name, kept.use_fake_user = original.name, original.use_fake_user
        original.user_remap(kept)
        bpy.data.actions.remove(original)
    elif destination == "CURRENT":
        name = original.name if original else f"{obj.name}Action"
    elif destination == "NEW":
        # Blender drops an action that nothing plays when the file is saved.
        for action in (kept, original):
            if action and action.is_editable:
                action.use_fake_user = True
    kept.name = name
    if destination == "STRIP":
        _push_down(obj)


def discard_takes(obj: Object) -> None:
    takes, data = obj.bad_motion.takes, obj.animation_data_create()
    before = json.loads(takes.before)
    if track := data.nla_tracks.get(before.get("track") or ""):
        data.nla_tracks.remove(track)
    restore_values(obj, before["values"])
    assign(obj, takes.original, before["slot"])
    _set_stack(obj, before["stack"])
    _forget_takes(obj)
    if not (before["animated"] or data.drivers or data.nla_tracks):
        obj.animation_data_clear()


def _forget_takes(obj: Object, spare: Action | None = None) -> None:
    takes = obj.bad_motion.takes
    actions = [take.action for take in takes.actions if take.action not in (None, spare)]
    takes.actions.clear()
    takes.original, takes.before, takes.shown = None, "", 0
    for action in actions:
        # A duplicate of the character may still be choosing among the same takes.
        if not action.users:
            bpy.data.actions.remove(action)


def _only_ours(obj: Object, action: Action) -> bool:
    """Whether nothing is lost if a changed copy takes the action's place."""
    players = [player for slot in action.slots for player in slot.users()]
    return bool(action.is_editable and all(player == obj for player in players))


def _push_down(obj: Object) -> str:
    """Move the active action to a new top track, playing as it did. Returns the track's name."""
    data = obj.animation_data
    track = data.nla_tracks.new()
    track.name = data.action.name
    start = data.action.frame_range[0]
    strip = track.strips.new(data.action.name, int(start), data.action)
    strip.action_slot, strip.frame_start_ui = data.action_slot, start
    strip.blend_type, strip.extrapolation = data.action_blend_type, data.action_extrapolation
    if data.action_influence < 1:
        strip.use_animated_influence, strip.influence = True, data.action_influence
        strip.keyframe_insert("influence", frame=start)
    data.action = None
    _set_stack(obj, dict(zip(_STACK_SETTINGS, ("REPLACE", "HOLD", 1.0), strict=True)))
    return str(track.name)


def _set_stack(obj: Object, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        setattr(obj.animation_data, name, value)
