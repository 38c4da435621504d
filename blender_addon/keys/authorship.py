"""Whether the user has animated a bone in a range."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from bpy.types import FCurve, Object

from .actions import list_current_curves, list_curves, to_action_time
from .keyframes import CODES, are_ours, index_after, index_at, is_user_key, read_keys
from .strips import list_playing_strips

_FIELDS = ("co", "type", "period", "interpolation")
_AT_REST = 0.01
_FEW_KEYS = 40


class UserKeys:
    """The keys that an armature plays, in its action and its strips, and that are not ours."""

    def __init__(self, obj: Object) -> None:
        self._obj = obj
        self._action = _group_by_owner(list_current_curves(obj))
        strips = list_playing_strips(obj)
        self._strips = [(s, _group_by_owner(list_curves(s.action_slot))) for s in strips]

    def pose(self, bones: Sequence[str], start: int, end: int) -> bool:
        """Whether any pose those bones on the scene frames from start to end."""
        obj = self._obj
        owners = [obj.pose.bones[name].path_from_id() for name in bones if name in obj.pose.bones]
        layers = [(self._action, to_action_time(obj, start), to_action_time(obj, end))]
        for strip, curves in self._strips:
            if strip.frame_start <= end and strip.frame_end >= start:
                own = (strip.action_frame_start, strip.action_frame_end)
                in_place = own == (strip.frame_start, strip.frame_end) and not strip.use_reverse
                first, last = (start, end) if in_place else own
                layers.append((curves, first, last))
        return any(
            _is_posed(fcurve, first, last)
            for curves, first, last in layers
            for owner in owners
            for fcurve in curves.get(owner, ())
        )


def _group_by_owner(fcurves: list[FCurve]) -> dict[str, list[FCurve]]:
    groups = defaultdict(list)
    for fcurve in fcurves:
        groups[fcurve.data_path.rpartition(".")[0]].append(fcurve)
    return groups


def _is_posed(fcurve: FCurve, first: float, last: float) -> bool:
    if fcurve.sampled_points:
        return True
    count = len(fcurve.keyframe_points)
    if count < _FEW_KEYS and are_ours(fcurve, 0, count):
        return False
    keys = read_keys(fcurve, index_at(fcurve, first), index_after(fcurve, last), _FIELDS)
    keys = keys[is_user_key(keys)]
    if not len(keys):
        return False
    # Importers give a bone that only rests linear keys, or a stepped one at each end.
    name = fcurve.data_path.rpartition(".")[2]
    rest = name == "scale" or (name, fcurve.array_index) == ("rotation_quaternion", 0)
    moved = np.abs(np.abs(keys["co"][:, 1]) - rest) > _AT_REST
    blocked = (keys["interpolation"] == CODES["interpolation"]["CONSTANT"]) & (
        len(fcurve.keyframe_points) > 2
    )
    return bool(
        (moved | blocked | (keys["interpolation"] > CODES["interpolation"]["LINEAR"])).any()
    )
