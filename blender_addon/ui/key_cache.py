"""What the interface shows about a character's keys, worked out once for each change to them."""

from collections.abc import Callable
from typing import Any, TypeVar

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Object, Scene

from bad_core.errors import BadMotionError

from .. import rig
from ..properties.fingerprint import fingerprint_poses

T = TypeVar("T")
_known: dict[tuple[str, int], tuple[object, list[Any]]] = {}
_TRAIL_POINTS = 120
_DATA_IS_REPLACED = ("load_post", "undo_post", "redo_post")


def _cached(find: Callable[[Object, int, int], list[T]]) -> Callable[[Object], list[T]]:
    """Turns `find` into a look-up of what it gives over the panel's range and the blocks."""

    def look_up(obj: Object) -> list[T]:
        spans = [bpy.context.scene.bad_motion, *obj.bad_motion.blocks]
        start, end = min(s.frame_start for s in spans), max(s.frame_end for s in spans)
        data = obj.animation_data
        if not data or end < start or obj.mode == "EDIT":
            return []
        playing = (data.action and data.action.session_uid, len(data.nla_tracks))
        state = (playing, [(span.frame_start, span.frame_end) for span in spans])
        key = find.__name__, obj.session_uid
        if key not in _known or _known[key][0] != state:
            try:
                _known[key] = state, find(obj, start, end)
            except BadMotionError:  # The Rig subpanel says what is wrong with this armature.
                _known[key] = state, []
        return _known[key][1]

    return look_up


@_cached
def block_poses(obj: Object, _start: int, _end: int) -> list[str]:
    return [block.poses for block in obj.bad_motion.blocks]


@_cached
def key_poses(obj: Object, start: int, end: int) -> list[int]:
    from ..keys.key_poses import find_key_poses

    return find_key_poses(
        obj, rig.find_keyed_bones(obj), start, end, rig.scene_fps(bpy.context.scene)
    )


@_cached
def posed_values(obj: Object, start: int, end: int) -> list[str]:
    return [fingerprint_poses(obj, start - 1, end + 1)]


@_cached
def moves_itself(obj: Object, _start: int, _end: int) -> list[bool]:
    """Empty for an object that stays where it is put."""
    from ..keys.strips import list_playing_curves

    is_keyed = any("." not in fcurve.data_path for fcurve in list_playing_curves(obj))
    return [True] * bool(is_keyed or obj.parent or obj.constraints)


@_cached
def root_trail(obj: Object, start: int, end: int) -> list[tuple[int, list[float]]]:
    """Frames, and where the hips are on them."""
    from ..keys.coverage import find_animated_span, find_body_curves
    from ..keys.trail import compute_trail

    bones = rig.find_keyed_bones(obj, ["pelvis"])
    first, last = find_animated_span(obj, find_body_curves(obj, bones)) or (0, 0)
    start, end = max(start, round(first)), min(end, round(last))
    if start >= end or not obj.animation_data.action:
        return []
    frames = [*range(start, end, (end - start) // _TRAIL_POINTS + 1), end]
    return list(zip(frames, compute_trail(obj, bones, frames), strict=True))


@persistent
def _forget(*_args: object) -> None:
    _known.clear()


@persistent
def _on_frame(_scene: Scene, depsgraph: Depsgraph) -> None:
    """Setting the frame takes in the changes that are waiting, and reports them only here."""
    if depsgraph.id_type_updated("ACTION"):
        _known.clear()


@persistent
def _on_update(_scene: Scene, depsgraph: Depsgraph) -> None:
    if depsgraph.id_type_updated("ACTION"):
        _known.clear()
    for update in depsgraph.updates:
        if update.is_updated_transform:
            _known.pop(("root_trail", update.id.original.session_uid), None)


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_on_update)
    bpy.app.handlers.frame_change_post.append(_on_frame)
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).append(_forget)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_on_update)
    bpy.app.handlers.frame_change_post.remove(_on_frame)
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).remove(_forget)
    _forget()
