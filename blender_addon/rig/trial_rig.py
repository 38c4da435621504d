"""`TrialRig`: a copy of an armature in a scene of its own, which can be posed at no risk."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import ID, Object, Scene
from mathutils import Matrix

from bad_core.motion.rotations import Array

from .evaluated_pose import read_matrices
from .wiring import find_holding_bones, list_targets, split_path

_MARK = "bad_motion_trial"


class TrialRig:
    """It has no animation and no meshes, and only the constraints and drivers of `needed` bones."""

    def __init__(self, original: Object, needed: set[str]) -> None:
        self._scene: Scene = _mark(bpy.data.scenes.new(".Trial"))
        self._copies: dict[Object, Object] = {}
        self.obj = obj = self._copy(original)
        obj.parent, obj.data.pose_position = None, "POSE"
        obj.constraints.clear()
        obj.modifiers.clear()
        obj.data.animation_data_clear()
        read = self._prune_drivers(original, needed) if obj.animation_data else set()
        self.bones = dict(obj.pose.bones.items())
        self.places = {name: place for place, name in enumerate(self.bones)}
        for name, bone in self.bones.items():
            bone.matrix_basis.identity()
            if name not in read:  # Blender copies them for each evaluation.
                bone.id_properties_clear()
            if name not in needed and bone.bone.bbone_segments > 1:
                bone.bone.bbone_segments = 1
            for constraint in list(bone.constraints):
                if name not in needed:
                    bone.constraints.remove(constraint)
                elif not self._bring_targets(original, constraint):
                    constraint.enabled = False
        self._posed: Mapping[str, Array] = {}
        self._known: dict[tuple[tuple[str, bytes], ...], Array] = {}

    def pose(self, bases: Mapping[str, Array]) -> Array:
        """Every bone's pose, with these (4, 4) channels on some bones and the others at rest."""
        for name in self._posed.keys() - bases.keys():
            self.bones[name].matrix_basis.identity()
        for name, basis in bases.items():
            if basis is not self._posed.get(name):
                self.bones[name].matrix_basis = Matrix(basis.tolist())
        self._posed = dict(bases)
        self._scene.view_layers[0].update()
        return read_matrices(self.obj.pose.bones, "matrix")

    def recall(self, bases: Mapping[str, Array]) -> Array:
        """A `pose` that is asked for again and again."""
        key = tuple((name, basis.tobytes()) for name, basis in bases.items())
        if key not in self._known:
            self._known[key] = self.pose(bases)
        return self._known[key]

    def set_switches(self, values: Mapping[str, float]) -> None:
        self._known.clear()
        for path, value in values.items():
            if not path.endswith('"]'):
                channel, _, index = path[:-1].rpartition("[")
                self.obj.path_resolve(channel)[int(index)] = value
                continue
            owner, _, name = path.removesuffix('"]').rpartition('["')
            holder = self.obj.path_resolve(owner.removesuffix(".")) if owner else self.obj
            name = bpy.utils.unescape_identifier(name)
            holder[name] = type(holder[name])(value)
        self.obj.update_tag(refresh={"DATA"})
        if any(path.startswith("data") for path in values):
            self.obj.data.update_tag()

    def _prune_drivers(self, original: Object, needed: set[str]) -> set[str | None]:
        """Returns the bones whose properties any of them reads."""
        data, read = self.obj.animation_data, set()
        data.use_tweak_mode = data.use_nla = False
        data.action = None
        for driver in list(data.drivers):
            for target in (each for v in driver.driver.variables for each in v.targets):
                read.add(split_path(target.data_path)[0])
                if target.id == original.data:
                    target.id = self.obj.data
            name, rest = split_path(driver.data_path)
            if name not in needed or rest.startswith((".bbone", ".custom_shape", ".hide")):
                data.drivers.remove(driver)
        return read

    def _copy(self, original: Object) -> Object:
        copy = self._copies[original] = _mark(original.copy())
        if original.type == "ARMATURE":
            copy.data = _mark(original.data.copy())
        copy.hide_viewport = False
        self._scene.collection.objects.link(copy)
        return copy

    def _bring_targets(self, original: Object, constraint: bpy.types.Constraint) -> bool:
        """Copy the helper objects that the rig moves. False if it follows something else."""
        outside = {target for target, _ in list_targets(constraint)} - {self.obj}
        if not all(find_holding_bones(original, target) for target in outside):
            return False
        for target in outside - self._copies.keys():
            helper = self._copy(target)
            if helper.parent == original:
                inverse = np.array(helper.matrix_parent_inverse)
                helper.parent = self.obj
                helper.matrix_parent_inverse = Matrix(inverse.tolist())
            for hook in helper.modifiers:
                if hook.type == "HOOK" and hook.object == original:
                    inverse = np.array(hook.matrix_inverse)
                    hook.object = self.obj
                    hook.matrix_inverse = Matrix(inverse.tolist())
        for holder in getattr(constraint, "targets", [constraint]) if outside else ():
            for name in ("target", "pole_target"):
                if getattr(holder, name, None) in outside:
                    setattr(holder, name, self._copies[getattr(holder, name)])
        return True


@contextmanager
def open_trial_rig(original: Object, needed: set[str]) -> Iterator[TrialRig]:
    try:
        yield TrialRig(original, needed)
    finally:
        remove_trial_rigs()


def remove_trial_rigs() -> None:
    """Those too that an undo step or a save caught while they were in use."""
    groups = (bpy.data.scenes, bpy.data.objects, bpy.data.armatures)
    if found := [each for group in groups for each in group if _MARK in each]:
        bpy.data.batch_remove(found)


def _mark(copy: ID) -> ID:
    copy[_MARK] = True
    return copy
