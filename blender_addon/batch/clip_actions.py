"""A shot's motion as keys on a character."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
from bpy.types import Action, Object

from bad_core.batch.blender_calls import NamedMotion
from bad_core.constraints import Pin

from .. import rig
from ..keys import write_curves
from ..rig.evaluated_pose import save_pose


@dataclass(frozen=True)
class ClipAction:
    action: Action
    frames: range
    loop: bool
    placement: rig.Placement
    warnings: list[str]


def compute_clip_keys(
    armature: Object, clip: NamedMotion, start: int, placement: rig.Placement
) -> rig.Keys:
    """The clip keeps its own path and heading, so that its speed and direction are exact."""
    return rig.compute_keys(
        armature,
        clip.motion,
        start,
        start + len(clip.motion) - 1,
        root_motion="IN_PLACE" if clip.in_place else "AUTO",
        loop=clip.loop,
        placement=placement,
        pins=[pin for pin in clip.constraints if isinstance(pin, Pin)],
        new_action=True,
    )


@contextmanager
def key_clip(armature: Object, clip: NamedMotion, placement: rig.Placement) -> Iterator[ClipAction]:
    """Play the clip for a while. No shot may depend on the ones that its Blender made before."""
    scene, restore_pose = bpy.context.scene, save_pose(armature)
    keys = compute_clip_keys(armature, clip, scene.frame_start, placement)
    write_curves(armature, keys.frames, keys.curves)
    action = armature.animation_data.action
    action.rename(clip.name, mode="ALWAYS")
    frames = range(scene.frame_start, scene.frame_start + len(clip.motion))
    try:
        yield ClipAction(action, frames, clip.loop, placement, keys.warnings)
    finally:
        bpy.data.actions.remove(action)
        restore_pose()
        scene.frame_current = scene.frame_start
