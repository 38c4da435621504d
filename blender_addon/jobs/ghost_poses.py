"""Reading what ghosts show: the key poses, and the takes that are not playing."""

import json
from collections.abc import Sequence

from bpy.types import Object

from bad_core import Motion
from bad_core.motion.blending import concatenate

from .. import rig
from .context_frames import keeping_poses
from .output import show_take

_MOST_FRAMES = 600


def read_key_poses(obj: Object, frames: Sequence[int]) -> tuple[Motion, rig.Placement]:
    with keeping_poses():
        placement = rig.find_placement(obj, frames[:1])
        return concatenate([rig.read_motion(obj, [f], placement) for f in frames]), placement


def read_takes(obj: Object) -> tuple[list[Motion], range, rig.Placement]:
    """Each undecided take, on these scene frames. The one that was playing plays again."""
    takes = obj.bad_motion.takes
    start, end, *_ = json.loads(takes.request)
    frames, shown, motions = (
        range(start, end + 1, (end - start) // _MOST_FRAMES + 1),
        takes.shown,
        [],
    )
    with keeping_poses():
        placement = rig.find_placement(obj, [start])
        try:
            for number in range(len(takes.actions)):
                show_take(obj, number + 1)
                motions.append(rig.read_motion(obj, frames, placement))
        finally:
            show_take(obj, shown)
    return motions, frames, placement
