"""A short text that changes when constraints do. It is the same on every frame, and quick."""

from collections.abc import Iterable
from hashlib import blake2b

from bpy.types import Object, PropertyGroup

_SETTINGS = {
    "waypoints": ("frame", "face"),
    "pins": ("limb", "frame_start", "frame_end"),
    "path": ("path_start", "path_end"),
}
_TRANSFORMS = ("location", "rotation_euler", "rotation_quaternion", "scale")


def fingerprint(constraints: Iterable[tuple[str, PropertyGroup]]) -> str:
    """`constraints` has the kind and the entry of each."""
    parts: list[object] = []
    for kind, entry in constraints:
        target = entry.path if kind == "path" else entry.target
        parts += [getattr(entry, name) for name in _SETTINGS[kind]]
        for spline in target.data.splines if kind == "path" and target.type == "CURVE" else ():
            parts += [point.co[:] for point in spline.points]
            parts += [(p.co[:], p.handle_left[:], p.handle_right[:]) for p in spline.bezier_points]
        while target and target != entry.id_data:
            parts += _placing(target)
            target = target.parent
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _placing(obj: Object) -> list[object]:
    """Each channel's keys, or if it has none its value."""
    from ..keys.strips import playing_curves

    keyed = {(c.data_path, c.array_index): c for c in playing_curves(obj)}
    parts: list[object] = []
    for name in _TRANSFORMS:
        for index, value in enumerate(getattr(obj, name)):
            if fcurve := keyed.get((name, index)):
                value = [0.0] * 2 * len(fcurve.keyframe_points)
                fcurve.keyframe_points.foreach_get("co", value)
            parts.append(value)
    return parts
