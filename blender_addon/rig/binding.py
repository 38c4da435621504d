"""`Binding`: an armature with its bones found, its rest pose matched and its controls known."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import ANCESTRY, JOINT_NAMES
from bad_core.request import chosen_joints
from bad_core.retarget.bone_map import check_map
from bad_core.retarget.capture import stand_in_scene
from bad_core.retarget.figure import Figure
from bad_core.retarget.mapping import find_bones
from bad_core.retarget.neutral_pose import find_figure, rests_in_motion, stands_straight
from bad_core.retarget.rig import NO_BONE, Rig
from bad_core.retarget.slots import BoneMap

from . import rigify
from .controls import Control, find_controls
from .evaluated_pose import (
    ensure_evaluated,
    find_scene,
    read_matrices,
    read_vectors,
    sample_action,
    scene_fps,
)
from .fcurves import find_driven_paths
from .stored_map import read_stored_map

_MOST_CACHED = 16
_found: dict[tuple[object, ...], tuple[tuple[Rig, BoneMap] | str, bool]] = {}


@dataclass(frozen=True, eq=False)
class Binding:
    figure: Figure
    controls: list[Control]
    read_bones: list[str]
    """For each link, the pose bone that shows where it is."""
    overridden: dict[int, str]
    """By joint, what would swallow its keys."""

    @property
    def root(self) -> str | None:
        return None if self.figure.root == NO_BONE else self.figure.rig.names[self.figure.root]

    def rest(self, obj: Object, name: str) -> Array:
        """A bone's frame in the pose that was matched, which is nearly always its rest pose."""
        rig = self.figure.rig
        if name in rig.index:
            return np.asarray(rig.rest[rig.index[name]])
        return np.array(obj.data.bones[name].matrix_local)

    def choose_controls(self, part: Sequence[str] | None) -> list[Control]:
        """The controls that an edit of that `Block.part` keys."""
        picked = set(np.flatnonzero(chosen_joints(part)).tolist())
        rig = self.figure.rig
        for link in self.figure.links[1:]:
            loose = not rig.under[link.bone, self.figure.bones[0]]
            if loose and ANCESTRY[link.joint, list(picked)].any():
                picked.add(link.joint)
        return [control for control in self.controls if control.joint in picked]


def bind(obj: Object) -> Binding:
    if obj is None or obj.type != "ARMATURE":
        raise BadMotionError("Select an armature, or add the mannequin.")
    with ensure_evaluated(obj):
        return _binding(obj, _find_figure(obj, may_sample=True))


def _binding(obj: Object, figure: Figure) -> Binding:
    names = figure.rig.names
    overridden: dict[int, str] = {}
    if rigify.is_rigify(obj):
        figure = rigify.stiffen_neck(figure)
        trunk = rigify.find_trunk_controls(figure)
        read_bones = [trunk.get(bone, names[bone]) for bone in figure.linked]
        controls = rigify.find_controls(obj, figure)
    else:
        read_bones = [names[bone] for bone in figure.linked]
        controls, overridden = find_controls(obj, figure)

    driven = {path for path, _ in find_driven_paths(obj)}
    for joint, bone in figure.bones.items():
        path = obj.pose.bones[names[bone]].path_from_id() if driven else ""
        if any(each.startswith(f"{path}.rotation_") for each in driven):
            overridden[joint] = f"the driver on '{names[bone]}'"
    return Binding(figure, controls, read_bones, overridden)


def find_bone_map(obj: Object) -> BoneMap:
    """The map in use. It changes nothing, so a panel may ask."""
    return dict(_map_bones(obj, may_sample=False)[1])


def find_keyed_bones(obj: Object, part: Sequence[str] | None = None) -> list[str]:
    """The bones that get keys for that part. A panel may ask this too."""
    binding = _binding(obj, _find_figure(obj, may_sample=False))
    names = [control.name for control in binding.choose_controls(part)]
    return [binding.root, *names] if binding.root and chosen_joints(part)[0] else names


def find_moved_joints(obj: Object, bone_names: Iterable[str]) -> list[str]:
    """The joints that these bones move. An IK control stands for its whole limb."""
    binding, names = bind(obj), set(bone_names)
    figure = binding.figure
    joints = {link.joint for link in figure.links if figure.rig.names[link.bone] in names}
    joints |= {0} if binding.root in names else set()
    for control in binding.controls:
        if control.name in names:
            joints |= set(control.moves or (control.joint,))
    return [JOINT_NAMES[joint] for joint in sorted(joints)]


def _find_figure(obj: Object, may_sample: bool) -> Figure:
    rig, bones = _map_bones(obj, may_sample)
    return _figure(rig, tuple(bones.items()))


@lru_cache(maxsize=_MOST_CACHED)
def _figure(rig: Rig, bones: tuple[tuple[str, str], ...]) -> Figure:
    return Figure.of(rig, dict(bones))


def _map_bones(obj: Object, may_sample: bool) -> tuple[Rig, BoneMap]:
    rig, stored = describe(obj), read_stored_map(obj)
    key = (rig.names, rig.parents, rig.rest.tobytes(), rig.driven, tuple(rig.up.round()))
    if key not in _found or (may_sample and not _found[key][1] and _is_bare_capture(obj)):
        if len(_found) >= _MOST_CACHED:
            _found.clear()
        _found[key] = _search(obj, rig, may_sample)
    found = _found[key][0]
    if stored is not None:
        rig = rig if isinstance(found, str) else found[0]
        check_map(rig, stored)
        return rig, stored
    if isinstance(found, str):
        raise BadMotionError(f"'{obj.name}' can't be animated. {found}")
    return found


def _search(obj: Object, rig: Rig, may_sample: bool) -> tuple[tuple[Rig, BoneMap] | str, bool]:
    """The rig and its map, or why there is none; and whether its animation can't change that."""
    found = find_figure(rig)
    settled = found is not None and (stands_straight(found[0]) or bool(rig.driven))
    if not settled and may_sample and _is_bare_capture(obj):
        world = sample_action(obj, rig.names)
        seconds = np.ptp(obj.animation_data.action.frame_range) / scene_fps(find_scene(obj))
        with suppress(BadMotionError):
            if found is None or rests_in_motion(found[0], world):
                return stand_in_scene(rig, world, seconds), True
        settled = found is not None
    try:
        return (rig, found[1] if found else find_bones(rig)), settled
    except BadMotionError as error:
        return str(error), False


def _is_bare_capture(obj: Object) -> bool:
    """A skin is bound in a pose that someone chose. Without one, a file may rest in any frame."""
    animated = obj.animation_data and obj.animation_data.action
    return bool(animated) and not any(child.type == "MESH" for child in obj.children)


def describe(obj: Object) -> Rig:
    """The bones that make the body: all of them, or a control rig's original skeleton."""
    bones = obj.data.bones
    index = {name: place for place, name in enumerate(bones.keys())}
    to_rig = np.linalg.pinv(np.array(obj.matrix_world)[:3, :3])
    rig = Rig(
        names=tuple(index),
        parents=tuple(index[bone.parent.name] if bone.parent else NO_BONE for bone in bones),
        rest=read_matrices(bones, "matrix_local"),
        tails=read_vectors(bones, "tail_local", 3),
        up=rot.unit(to_rig[:, 2]),
        forward=rot.unit(-to_rig[:, 1]),
        driven=frozenset(index[bone.name] for bone in obj.pose.bones if bone.constraints),
    )
    return rigify.skeleton(rig) if rigify.is_rigify(obj) else rig
