"""Motion files as actions on a character, which is left as it was found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Action, Object

from bad_core import Motion

from .. import rig
from ..keys import write_curves
from ..keys.actions import assign
from .characters import Character


@dataclass(frozen=True)
class Take:
    armature: Object
    action: Action
    frames: range
    loop: bool
    placement: rig.Placement
    warnings: list[str]

    def play(self) -> None:
        assign(self.armature, self.action, self.action.slots[0].identifier)


@contextmanager
def performed(character: Character, clips: list[dict[str, Any]]) -> Iterator[list[Take]]:
    """An action for each clip. No shot may depend on the ones that its Blender made before."""
    armature, scene = character.armature, bpy.context.scene
    start = scene.frame_start
    placement = rig.standing_place(armature, start)
    resting: dict[tuple[str, int], Any] = {}
    takes = []
    for clip in clips:
        motion = Motion.load(clip["file"])
        frames = range(start, start + len(motion))
        root_motion = "IN_PLACE" if clip["in_place"] else "AUTO"
        keys = rig.compute_keys(
            armature, motion, start, frames[-1], root_motion=root_motion, loop=clip["loop"]
        )
        for curve in keys.curves:
            value = armature.path_resolve(curve.data_path)
            value = value[curve.index] if hasattr(value, "__len__") else value
            resting.setdefault((curve.data_path, curve.index), value)
        write_curves(armature, keys.frames, keys.curves)
        action = armature.animation_data.action
        action.rename(clip["name"], mode="ALWAYS")
        takes.append(Take(armature, action, frames, clip["loop"], placement, keys.warnings))
        _rest(armature, resting)
    try:
        yield takes
    finally:
        _rest(armature, resting)
        bpy.data.batch_remove([take.action for take in takes])
        scene.frame_set(start)


def _rest(armature: Object, values: dict[tuple[str, int], Any]) -> None:
    armature.animation_data.action = None
    for (path, index), value in values.items():
        if hasattr(current := armature.path_resolve(path), "__len__"):
            current[index] = value
        else:  # A rig's own switch: pose.bones["name"]["switch"]
            owner, _, name = path.rpartition('["')
            armature.path_resolve(owner)[bpy.utils.unescape_identifier(name[:-2])] = value
    armature.update_tag()
