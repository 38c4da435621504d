"""An armature's actions, or a range of its frames, read as lessons. The scene is left as it was."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Action, Object

from bad_core.errors import BadMotionError
from bad_core.formats.taught_file import Lesson
from bad_core.motion.clip import FPS
from bad_core.teaching.lessons import check_seconds, lesson_of

from .. import rig
from ..keys.actions import list_curves, read_values, restore_values

_REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}
_PLAIN = {"use_nla": False, "action_influence": 1.0, "action_blend_type": "REPLACE"}


def find_slot(obj: Object, action: Action) -> bpy.types.ActionSlot | None:
    """The action's slot that moves bones of this armature, the armature's own first."""
    bones = {bone.path_from_id() for bone in obj.pose.bones}
    slots = [
        slot
        for slot in action.slots
        if any(curve.data_path.rpartition(".")[0] in bones for curve in list_curves(slot))
    ]
    return max(slots, key=lambda s: (obj in s.users(), s.name_display == obj.name), default=None)


def read_range(
    obj: Object, start: float, end: float, words: str, repeats: bool | None, name: str = ""
) -> Lesson:
    """What the armature does on those frames, both included."""
    name = name or f"The range {start:g} to {end:g}"
    step = rig.scene_fps(bpy.context.scene) / FPS
    count = int(max(end - start, 0) / step + 1e-6) + 1
    check_seconds(name, count / FPS)
    frames = start + step * np.arange(count)
    motion = rig.read_motion(obj, frames, rig.find_placement(obj, frames))
    if np.ptp(motion.joints, axis=0).max() < 1e-5:
        raise BadMotionError(f"{name} shows no motion on '{obj.name}'. Choose frames that do.")
    return lesson_of(name, words, motion, repeats)


def read_actions(obj: Object, words: Mapping[str, str], repeats: bool | None) -> list[Lesson]:
    """Each named action by itself, with its words."""
    lessons = []
    rig.find_bone_map(obj)  # before any other action is on it
    for name, own in words.items():
        action = bpy.data.actions.get(name)
        slot = action and find_slot(obj, action)
        if not slot:
            raise BadMotionError(
                f"No action '{name}' moves bones of '{obj.name}'. Select the rig it was made for."
            )
        goes_on = True if repeats is None and action.use_cyclic else repeats
        with _playing(obj, slot):
            start, end = action.frame_range
            lessons.append(read_range(obj, start, end, own, goes_on, f"The action '{name}'"))
    return lessons


@contextmanager
def _playing(obj: Object, slot: bpy.types.ActionSlot) -> Iterator[None]:
    had_data, data = obj.animation_data is not None, obj.animation_data_create()
    if data.use_tweak_mode:
        raise BadMotionError("A strip is being tweaked. Leave tweak mode, or teach a range.")
    action, own_slot = data.action, data.action_slot
    settings = {name: getattr(data, name) for name in (*_PLAIN, "last_slot_identifier")}
    # What the present action keys and this one does not would stay frozen in mid-step.
    stale = {curve.data_path for curve in list_curves(own_slot)}
    paths = [bone.path_from_id(name) for bone in obj.pose.bones for name in _REST]
    values = read_values(obj, [*paths, *_REST])
    properties = {
        (bone.name, key): value
        for bone in obj.pose.bones
        for key, value in bone.items()
        if isinstance(value, int | float)
    }
    try:
        restore_values(obj, {p: _REST[p.rpartition(".")[2]] for p in paths if p in stale})
        data.action = slot.id_data
        data.action_slot = slot
        for name, value in _PLAIN.items():
            setattr(data, name, value)
        yield
    finally:
        data.action = action
        if action:
            data.action_slot = own_slot
        for name, value in settings.items():
            setattr(data, name, value)
        if not had_data:
            obj.animation_data_clear()
        for (bone, key), value in properties.items():
            obj.pose.bones[bone][key] = value
        bpy.context.view_layer.update()
        restore_values(obj, values)
