"""Motions as actions on a character, which is left as it was found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
from bpy.types import Action, Object

from bad_core.batch.blender_calls import NamedMotion
from bad_core.constraints import Pin

from .. import rig
from ..keys import write_curves
from ..keys.actions import assign
from ..rig.evaluated_pose import save_pose
from .characters import Character


@dataclass(frozen=True)
class ClipAction:
    armature: Object
    action: Action
    frames: range
    loop: bool
    placement: rig.Placement
    warnings: list[str]

    def play(self) -> None:
        assign(self.armature, self.action, self.action.slots[0].identifier)


@contextmanager
def key_clips(character: Character, clips: list[NamedMotion]) -> Iterator[list[ClipAction]]:
    """An action for each clip. No shot may depend on the ones that its Blender made before."""
    armature, scene = character.armature, bpy.context.scene
    start = scene.frame_start
    placement = rig.find_placement(armature, [start])
    restore_pose = save_pose(armature)
    takes = []
    for clip in clips:
        frames = range(start, start + len(clip.motion))
        root_motion = "IN_PLACE" if clip.in_place else "AUTO"
        keys = rig.compute_keys(
            armature,
            clip.motion,
            start,
            frames[-1],
            root_motion=root_motion,
            loop=clip.loop,
            placement=placement if clip.constraints else None,  # It keeps the path as it is.
            pins=[pin for pin in clip.constraints if isinstance(pin, Pin)],
        )
        write_curves(armature, keys.frames, keys.curves)
        action = armature.animation_data.action
        action.rename(clip.name, mode="ALWAYS")
        takes.append(ClipAction(armature, action, frames, clip.loop, placement, keys.warnings))
        armature.animation_data.action = None
        restore_pose()
    try:
        yield takes
    finally:
        armature.animation_data.action = None
        restore_pose()
        bpy.data.batch_remove([take.action for take in takes])
        scene.frame_set(start)
