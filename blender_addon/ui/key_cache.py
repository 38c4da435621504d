"""What the interface shows about a character's keys, worked out once for each change to them."""

from collections.abc import Callable
from typing import Any, TypeVar

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Object, Scene

from bad_core.errors import BadMotionError

from .. import rig

T = TypeVar("T")
_known: dict[Callable[..., Any], tuple[object, list[Any]]] = {}
_DATA_IS_REPLACED = ("load_post", "undo_post", "redo_post")


def key_poses(obj: Object) -> list[int]:
    return _cache(_key_poses, obj)


def root_trail(obj: Object) -> list[tuple[float, float, float]]:
    return _cache(_root_trail, obj)


def block_poses(obj: Object) -> list[str]:
    """Each block's `poses`."""
    return _cache(_block_poses, obj) or [""] * len(obj.bad_motion.blocks)


def _block_poses(obj: Object, _start: int, _end: int) -> list[str]:
    return [block.poses for block in obj.bad_motion.blocks]


def _key_poses(obj: Object, start: int, end: int) -> list[int]:
    from ..keys.key_poses import find_key_poses

    return find_key_poses(
        obj, rig.find_keyed_bones(obj), start, end, rig.scene_fps(bpy.context.scene)
    )


def _root_trail(obj: Object, start: int, end: int) -> list[tuple[float, float, float]]:
    from ..keys.coverage import animated_span, body_curves
    from ..keys.trail import compute_trail

    bones = rig.find_keyed_bones(obj, ["pelvis"])
    first, last = animated_span(obj, body_curves(obj, bones)) or (0, 0)
    start, end = max(start, round(first)), min(end, round(last))
    return (
        compute_trail(obj, bones, start, end) if start < end and obj.animation_data.action else []
    )


def _cache(find: Callable[[Object, int, int], list[T]], obj: Object) -> list[T]:
    """What `find` gives over the panel's range and the blocks."""
    spans = [bpy.context.scene.bad_motion, *obj.bad_motion.blocks]
    start, end = min(s.frame_start for s in spans), max(s.frame_end for s in spans)
    data = obj.animation_data
    if not data or end < start or obj.mode == "EDIT":
        return []
    playing = (data.action and data.action.session_uid, len(data.nla_tracks))
    state = (obj.session_uid, playing, [(span.frame_start, span.frame_end) for span in spans])
    if find not in _known or _known[find][0] != state:
        try:
            _known[find] = state, find(obj, start, end)
        except BadMotionError:  # The Rig subpanel says what is wrong with this armature.
            _known[find] = state, []
    return _known[find][1]


@persistent
def _forget(*_args: object) -> None:
    _known.clear()


@persistent
def _on_update(_scene: Scene, depsgraph: Depsgraph) -> None:
    if depsgraph.id_type_updated("ACTION"):
        _known.clear()
    elif any(update.is_updated_transform for update in depsgraph.updates):
        _known.pop(_root_trail, None)


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_on_update)
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).append(_forget)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_on_update)
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).remove(_forget)
    _forget()
