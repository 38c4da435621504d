"""`Trials`: moving the bones that an animator could key, and seeing what the body does."""

import re
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias, TypeVar

import numpy as np
from bpy.types import PoseBone

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms
from bad_core.retarget.figure import Figure

from .control_solver import find_location_axes
from .fcurves import find_driven_paths
from .limb_planes import list_limbs
from .trial_rig import TrialRig
from .wiring import Wiring

T = TypeVar("T")
Steps: TypeAlias = Generator[None, None, T]
"""Yields after each evaluation of the rig."""

_TURN = np.array([0.31, 0.17, 0.26])  # radians, about no axis that a bone is likely to lie along
_MOST_OBSCURE = 250
_MECHANISM = re.compile(r"(?<![a-z])(mch|org|def|vis)(?![a-z])", re.IGNORECASE)
_TWEAK = re.compile(r"tweak|twk", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Effect:
    """What moving one control did to the watched bones."""

    own: Array
    """(4, 4) the control's own move."""
    before: Array
    after: Array
    """(watched, 4, 4)"""
    changed: Array
    """(watched,) whether each moved at all."""
    turned: Array
    """(watched,) whether each turned as the control did."""
    swung: Array
    """(watched,) how far each one's direction changed, in radians."""
    carried: Array
    """(watched,) whether each one's head went where the control took it."""


class Trials:
    """The watched bones are the figure's links, and then its fingers."""

    def __init__(self, rig: TrialRig, wiring: Wiring, figure: Figure, chosen: Iterable[str]):
        self.rig, self.wiring, self.figure, self.limbs = rig, wiring, figure, list_limbs(figure)
        self.watched = list_watched_bones(figure)
        self.size = self.limbs[0].length
        self.upstream = cache(lambda name: wiring.find_upstream([name]))
        self.reach: dict[str, set[int]] = {}
        for place, name in enumerate(self.watched):
            for source in self.upstream(name):
                self.reach.setdefault(source, set()).add(place)
        self.ranks = self._rank_candidates() | {name: 99 for name in chosen if name in self.reach}
        self._names = sorted(self.reach)
        self._heads = np.array([rig.bones[name].bone.head_local for name in self._names])
        self._places = [rig.places[name] for name in self.watched]
        self._from_rest = np.linalg.inv([self.rest(name) for name in self.watched])

    def rest(self, name: str) -> Array:
        return np.array(self.rig.bones[name].bone.matrix_local)

    def pose(self, bases: Mapping[str, Array]) -> Steps[Array]:
        poses = self.rig.pose(bases)
        yield
        return poses

    def pose_each(self, all_bases: Iterable[Mapping[str, Array]]) -> Steps[Array]:
        poses = []
        for bases in all_bases:
            poses.append(self.rig.pose(bases))
            yield
        return np.array(poses)

    def see_body(self, poses: Array) -> Array:
        """The links' (..., links, 4, 4) moves, from the poses of all bones."""
        count = len(self.figure.links)
        return np.asarray(
            to_rigid(poses[..., self._places[:count], :, :]) @ self._from_rest[:count]
        )

    def see_moves(self, poses: Array, names: list[str]) -> Array:
        from_rest = np.linalg.inv([self.rest(name) for name in names])
        return np.asarray(to_rigid(poses[:, [self.rig.places[name] for name in names]]) @ from_rest)

    def watch_instead(self, link: int, name: str) -> None:
        self._places[link] = self.rig.places[name]
        self._from_rest[link] = np.linalg.inv(self.rest(name))

    def list_twins(self, link: int) -> list[str]:
        """The bones that start where a link does, the first to be evaluated first."""
        head = self.rest(self.watched[link])[:3, 3]
        twins = [
            self._names[each]
            for each in np.flatnonzero(rot.length(self._heads - head) < 2e-3 * self.size)
        ]
        return sorted(twins, key=lambda name: len(self.upstream(name)))

    def make_turn(self, name: str, vector: Array = _TURN) -> Array:
        free = np.logical_not(self.rig.bones[name].lock_rotation)
        return transforms.compose(rot.from_rotation_vector(vector * free))

    def make_shift(self, name: str, shift: Array, poses: Array) -> Array:
        """The channels that move a resting bone by `shift` in the armature's space."""
        axes = to_rigid(poses[self.rig.places[name]])[:3, :3]
        axes = axes @ find_location_axes(self.rig.bones[name].bone)
        return transforms.compose(np.eye(3), shift @ axes)

    def can_turn(self, name: str) -> bool:
        return not all(self.rig.bones[name].lock_rotation)

    def can_shift(self, name: str) -> bool:
        bone = self.rig.bones[name]
        return not (any(bone.lock_location) or bone.bone.use_connect)

    def try_each(
        self, nudges: Mapping[str, Array], base: Mapping[str, Array]
    ) -> Steps[dict[str, Effect]]:
        """Those that have an effect. Bones that can't reach the same part are tried together."""
        rounds: list[tuple[set[int], list[str]]] = []
        for name in sorted(nudges, key=lambda name: (-len(self.reach[name]), name)):
            found = next((each for each in rounds if not each[0] & self.reach[name]), None)
            if found is None:
                rounds.append(found := (set(), []))
            found[0].update(self.reach[name])
            found[1].append(name)
        effects = {}
        before = to_rigid(self.rig.recall(base)) if rounds else np.empty(0)
        for _, names in rounds:
            nudged = {name: base.get(name, np.eye(4)) @ nudges[name] for name in names}
            after = yield from self.pose({**base, **nudged})
            watched = to_rigid(after[self._places])
            for name in names:
                if effect := self._compare(name, before, after, watched):
                    effects[name] = effect
        return effects

    def _compare(self, name: str, poses: Array, moved: Array, watched: Array) -> Effect | None:
        place, reach = self.rig.places[name], list(self.reach[name])
        before = poses[self._places]
        after = before.copy()
        after[reach] = watched[reach]
        misses = np.abs(after - before)[:, :3]
        changed = (misses[..., :3].max((1, 2)) > 5e-3) | (misses[..., 3].max(1) > 1e-3 * self.size)
        if not changed.any():
            return None
        own = to_rigid(moved[place]) @ transforms.inverse(poses[place])
        meant = own @ before
        left, whole = ((meant - each)[:, :3] for each in (after, before))
        # A bone that stretches to the next joint keeps its direction, but may roll its own way.
        aimed = rot.length(left[..., 1]) < 0.25 * rot.length(whole[..., 1]) - 5e-3
        rolled = (
            np.abs(left[..., :3]).sum((1, 2)) < 0.15 * np.abs(whole[..., :3]).sum((1, 2)) - 5e-3
        )
        carried = rot.length(left[..., 3]) < 0.2 * rot.length(whole[..., 3]) + 1e-3 * self.size
        swung = rot.angle(before[:, :3, 1], after[:, :3, 1])
        return Effect(own, before, after, changed, aimed | rolled, swung, carried)

    def _rank_candidates(self) -> dict[str, int]:
        bones = self.rig.bones
        driven = {path for path, _ in find_driven_paths(self.rig.obj)}
        ranks = {
            name: rank_bone(bones[name])
            for name in sorted(self.reach.keys() - self.wiring.sliders)
            if not all([*bones[name].lock_location, *bones[name].lock_rotation])
            and not any(
                bones[name].path_from_id(channel) in driven
                for channel in ("rotation_euler", "rotation_quaternion")
            )
        }
        if len(ranks) > _MOST_OBSCURE:
            # Of a great many bones, the hidden ones are the rig's machinery.
            for name, rank in list(ranks.items()):
                parent = bones[name].parent
                if parent and rank > ranks.get(parent.name, rank) and not _is_shown(parent):
                    del ranks[parent.name]
            return {name: rank for name, rank in ranks.items() if rank > 0}
        return ranks


def rank_bone(bone: PoseBone) -> int:
    """How much a bone looks like one that an animator would key."""
    looks = 2 * bool(bone.custom_shape) + 2 * _is_shown(bone)
    return looks - 4 * bool(_MECHANISM.search(bone.name)) - bool(_TWEAK.search(bone.name))


def list_watched_bones(figure: Figure) -> list[str]:
    fingers = [bone for hand in figure.hands.values() for bone in hand.bones]
    return [figure.rig.names[bone] for bone in (*figure.linked, *fingers)]


def to_rigid(matrices: Array) -> Array:
    return transforms.compose(transforms.rotation_of(matrices), matrices[..., :3, 3])


def _is_shown(bone: PoseBone) -> bool:
    collections = bone.bone.collections
    return not collections or any(each.is_visible for each in collections)
