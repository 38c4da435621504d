"""The skeleton that a character has in an engine: one hierarchy, under one root bone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import bpy
import numpy as np
from bpy.types import Object, PoseBone

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from ..figure import TO_BLENDER
from ..rig.binding import Binding, bind
from ..rig.evaluated_pose import read_matrices, read_vectors
from ..rig.ik_markers import MARKER_NAMES
from .characters import Character
from .presets import Preset

# As shares of a metre on our own figure.
_TOUCHING = 0.002
_NEAR_ORIGIN = 0.25
_LEADING = ("ARMATURE", "CHILD_OF", "COPY_TRANSFORMS")


@dataclass(frozen=True, eq=False)
class GameSkeleton:
    """In metres with Y up. The root is first, and a parent comes before its children."""

    names: list[str]
    parents: list[int]
    sources: list[str]
    """The armature's bone that each one follows; "" for a root that was added."""
    rest: Array
    """(bones, 4, 4) with no scale."""
    lengths: Array
    from_armature: Array
    """(4, 4) from the armature's own space."""
    centred: bool


def measure_size(armature: Object) -> float:
    """The metres that the character covers for each one that our own figure does."""
    to_world = np.array(armature.matrix_world) @ bind(armature).figure.to_rig
    return float(transforms.scale_of(to_world) * bpy.context.scene.unit_settings.scale_length)


def find_game_skeleton(character: Character, preset: Preset) -> GameSkeleton:
    armature, binding = character.armature, bind(character.armature)
    to_metres = transforms.compose(TO_BLENDER.T * bpy.context.scene.unit_settings.scale_length)
    space, size = to_metres @ np.array(armature.matrix_world), measure_size(armature)
    figure = space @ binding.figure.to_rig
    near = rot.length((figure - space)[:3, 3]) < _NEAR_ORIGIN * size
    facing = rot.yaw(np.arctan2(figure[0, 2], figure[2, 2]))
    root = transforms.compose(facing, (space if near else figure)[:3, 3])
    if preset.centres:
        space, root = np.linalg.inv(root) @ space, np.eye(4)

    tree = _Hierarchy(character, binding, space, size).connect()
    sources = [_find_root(armature, binding)]
    for source in sources:
        sources += [bone for bone, parent in tree.items() if parent == source]
    parents = [-1, *(sources.index(tree[source]) for source in sources[1:])]
    bones = armature.data.bones
    frames = np.array([space @ bones[name].matrix_local if name else root for name in sources])
    lengths = rot.length(frames[:, :3, 1]) * [bones[n].length if n else 0.2 * size for n in sources]
    rest = transforms.compose(transforms.rotation_of(frames), frames[:, :3, 3])
    if preset.centres:
        rest[0] = root
    names = ["root" if preset.centres else sources[0] or find_free_name("root", sources)]
    for name in sources[1:]:
        names.append(find_free_name(preset.clean(name), names))
    return GameSkeleton(names, parents, sources, rest, lengths, space, preset.centres)


def _find_root(armature: Object, binding: Binding) -> str:
    """The root control, or the deform bone that copies it to carry a skeleton of its own."""
    copies = [
        bone.name
        for bone in armature.pose.bones
        if bone.bone.use_deform and not bone.parent and bone.children
        for each in bone.constraints
        if each.type == "COPY_TRANSFORMS" and each.subtarget == binding.root
    ]
    return str(next(iter(copies), binding.root or ""))


def find_free_name(name: str, taken: list[str]) -> str:
    """Engines don't tell names apart by their case."""
    folded = {each.casefold() for each in taken}
    choices = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(choice for choice in choices if choice.casefold() not in folded)


class _Hierarchy:
    """Finds each exported bone's parent. In a control rig, most hang from bones left out."""

    def __init__(self, character: Character, binding: Binding, space: Array, size: float) -> None:
        self._armature = armature = character.armature
        bones, rig = armature.data.bones, binding.figure.rig
        self._root, self._reach = _find_root(armature, binding), _TOUCHING * size
        self._index = {name: place for place, name in enumerate(bones.keys())}
        self._heads = transforms.apply(space, read_matrices(bones, "matrix_local")[:, :3, 3])
        self._tails = transforms.apply(space, read_vectors(bones, "tail_local", 3))
        self._has_controls = any(bone.constraints for bone in armature.pose.bones)
        if self._has_controls:
            kept = {bone.name for bone in bones if bone.use_deform} | MARKER_NAMES
            kept |= {child.parent_bone for child in armature.children}
        else:
            above = bones[self._root].parent_recursive if self._root else ()
            skinned = {group.name for mesh in character.meshes for group in mesh.vertex_groups}
            kept = set(self._index) - ({bone.name for bone in above} - skinned)
        self._kept = [name for name in self._index if name in kept and name != self._root]
        self._places = [self._index[name] for name in self._kept]
        body = [rig.names[bone] for bone in binding.figure.linked]
        self._body = {self._find_twin(name) for name in body}
        self._hips = self._find_twin(body[0]) or self._find_nearest(body[0], self._kept)[1]
        self._tree: dict[str, str] = {}

    def connect(self) -> dict[str, str]:
        """Bone -> parent, in the armature's order."""
        tree, loose = self._tree, []
        for name in self._kept:
            parent = self._armature.data.bones[name].parent
            if parent and parent.name in self._kept:
                tree[name] = parent.name
            else:
                loose.append(name)
        top = self._find_top(self._hips)
        tree[top] = self._root
        for name in loose:
            if name != top and (parent := self._choose_parent(name)) is not None:
                tree[name] = parent
        # What is left joins the body where it lies nearest to it.
        while loose := [name for name in loose if name not in tree]:
            joined = [name for name in self._kept if self._find_top(name) == self._root]
            _, parent, name = min((*self._find_nearest(name, joined), name) for name in loose)
            tree[name] = parent
        return {name: tree[name] for name in self._kept}

    def _choose_parent(self, name: str) -> str | None:
        bone = self._armature.pose.bones[name]
        under_root = bool(bone.parent) and bone.parent.name == self._root
        if name not in self._body and (name in MARKER_NAMES or not self._has_controls):
            return self._root
        gaps = rot.length(self._tails[self._places] - self._heads[self._index[name]])
        touching = [self._kept[place] for place in np.flatnonzero(gaps < self._reach)]
        above = list(filter(None, map(self._find_twin, self._list_leaders(bone))))
        # A hand may hang from its IK control, and that from the torso.
        choices = touching + above if name in self._body else above + touching
        choices += [self._root] * (under_root and name not in self._body)
        return next((each for each in choices if self._find_top(each) != name), None)

    def _list_leaders(self, bone: PoseBone) -> Iterator[str]:
        """The bones that carry this one, as parents or through constraints; the nearest first."""
        seen = {bone.name}
        while True:
            targets = [
                target.subtarget
                for constraint in bone.constraints
                if constraint.type in _LEADING and not bone.parent
                for target in getattr(constraint, "targets", [constraint])
                if target.target == self._armature and getattr(target, "weight", 1) > 0
            ]
            bone = bone.parent or self._armature.pose.bones.get(targets[0] if targets else "")
            if not bone or bone.name in seen:
                return
            seen.add(bone.name)
            yield bone.name

    def _find_twin(self, name: str) -> str | None:
        """The exported bone that starts where this one does, and points the same way."""
        if name in self._kept:
            return name
        place, aims = self._index[name], rot.unit(self._tails - self._heads)
        near = rot.length(self._heads[self._places] - self._heads[place]) < self._reach
        alike = np.where(near, aims[self._places] @ aims[place], -1)
        return self._kept[alike.argmax()] if alike.max() > 0.98 else None

    def _find_nearest(self, name: str, others: list[str]) -> tuple[float, str]:
        """The distance from a bone's head to the nearest of the others, and that one."""
        places = [self._index[other] for other in others]
        spans = (self._tails - self._heads)[places]
        offsets = self._heads[self._index[name]] - self._heads[places]
        along = np.clip((offsets * spans).sum(axis=-1) / (spans * spans).sum(axis=-1), 0, 1)
        gaps = rot.length(offsets - along[:, None] * spans)
        return float(gaps.min()), others[gaps.argmin()]

    def _find_top(self, name: str) -> str:
        while name in self._tree:
            name = self._tree[name]
        return name
