"""Short texts that change when a block's constraints do, and are the same on every frame."""

from collections.abc import Iterable
from hashlib import blake2b

import bpy
from bpy.types import Object, PropertyGroup

from bad_core.errors import BadMotionError

from .. import rig

_SETTINGS = {
    "waypoints": ("frame", "face"),
    "pins": ("limb", "frame_start", "frame_end"),
    "seats": ("face", "frame_start", "frame_end"),
    "looks": ("frame_start", "frame_end"),
    "path": ("path_start", "path_end"),
}
_TRANSFORMS = ("location", "rotation_euler", "rotation_quaternion", "scale")


def fingerprint(obj: Object, constraints: Iterable[tuple[str, PropertyGroup]]) -> str:
    """`constraints` has the kind and the entry of each."""
    parts: list[object] = [True] if obj.bad_motion.ground else []
    for kind, entry in constraints:
        target = entry.path if kind == "path" else entry.target
        parts += [getattr(entry, name) for name in _SETTINGS[kind]]
        if target and target.type == "ARMATURE" and (kind == "looks" or getattr(entry, "bone", "")):
            parts += [entry.bone, *(block.inputs for block in target.bad_motion.blocks)]
        for spline in target.data.splines if kind == "path" and target.type == "CURVE" else ():
            parts += [point.co[:] for point in spline.points]
            parts += [(p.co[:], p.handle_left[:], p.handle_right[:]) for p in spline.bezier_points]
        while target and target != obj:
            parts += _read_transform(target)
            target = target.parent
    return _digest(parts)


def fingerprint_poses(obj: Object, start: int, end: int) -> str:
    """The key poses between those frames; empty if there are none. The ends may be seams."""
    from ..keys.key_poses import find_key_poses, read_posed_values

    try:
        bones = rig.find_keyed_bones(obj)
    except BadMotionError:
        return ""
    frames = find_key_poses(obj, bones, start + 1, end - 1, rig.scene_fps(bpy.context.scene))
    return _digest([frames, read_posed_values(obj, bones, frames)]) if frames else ""


def _digest(parts: list[object]) -> str:
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _read_transform(obj: Object) -> list[object]:
    """Each channel's keys, or if it has none its value."""
    from ..keys.strips import list_playing_curves

    keyed = {(c.data_path, c.array_index): c for c in list_playing_curves(obj)}
    parts: list[object] = []
    for name in _TRANSFORMS:
        for index, value in enumerate(getattr(obj, name)):
            if fcurve := keyed.get((name, index)):
                value = [0.0] * 2 * len(fcurve.keyframe_points)
                fcurve.keyframe_points.foreach_get("co", value)
            parts.append(value)
    return parts
