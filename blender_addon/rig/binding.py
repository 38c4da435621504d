"""`Binding`: an armature with its bones found, its rest pose matched and its controls known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import ANCESTRY, JOINT_NAMES
from bad_core.request import chosen_joints
from bad_core.retarget.figure import Figure
from bad_core.retarget.rig import NO_BONE
from bad_core.retarget.slots import BoneMap

from ..keys.strips import list_playing_curves
from .body import Body, add_root, find_rig_body
from .controls import Control, Controls, FingerControls
from .evaluated_pose import ensure_evaluated, visit
from .fcurves import find_driven_paths
from .ik_markers import find_ik_markers
from .probe import probe
from .stored_controls import describe_state, read_controls, read_switches, store_controls
from .stored_map import read_chosen_controls
from .trials import list_watched_bones, rank_bone
from .wiring import HARMLESS, Wiring, name_switch, split_path

_MOST_CACHED = 16
_learned: dict[str, Controls] = {}


@dataclass(frozen=True, eq=False)
class Binding:
    figure: Figure
    controls: Controls
    wiring: Wiring | None
    """Only a control rig has one."""
    overridden: dict[int, str]
    """By joint, what would swallow its keys."""

    @property
    def has_controls(self) -> bool:
        return self.wiring is not None

    @property
    def read_bones(self) -> list[str]:
        return self.controls.read_bones

    @property
    def root(self) -> str | None:
        return None if self.figure.root == NO_BONE else self.figure.rig.names[self.figure.root]

    def rest(self, obj: Object, name: str) -> Array:
        """A bone's frame in the pose that was matched, which is nearly always its rest pose."""
        rig = self.figure.rig
        if name in rig.index:
            return np.asarray(rig.rest[rig.index[name]])
        return np.array(obj.data.bones[name].matrix_local)

    def choose_joints(self, part: Sequence[str] | None) -> set[int]:
        """The joints whose controls an edit of that `Block.part` keys."""
        picked = set(np.flatnonzero(chosen_joints(part)).tolist())
        rig = self.figure.rig
        for link in self.figure.links[1:]:
            loose = not rig.under[link.bone, self.figure.bones[0]]
            if loose and ANCESTRY[link.joint, list(picked)].any():
                picked.add(link.joint)
        return picked

    def choose_controls(self, part: Sequence[str] | None) -> list[Control]:
        picked = self.choose_joints(part)
        return [control for control in self.controls.keyed if control.joint in picked]


def bind(obj: Object) -> Binding:
    _check_armature(obj)
    with ensure_evaluated(obj):
        body = find_rig_body(obj, may_sample=True)
        if body.wiring is None:
            return _bind_skeleton(obj, _make_figure(body))
        state = describe_state(obj, body.wiring, _make_figure(body))
        for _ in _learn(obj, body, body.wiring, state):
            pass
        return _bind_controls(body, _learned[state])


def bind_on_frame(obj: Object, frame: int) -> Binding:
    """The rig with its switches as they stand on that frame."""
    binding = bind(obj)
    if has_keyed_switches(obj, binding):
        (binding,) = [bind(obj) for _ in visit(obj, [frame])]
    return binding


def has_keyed_switches(obj: Object, binding: Binding) -> bool:
    if not binding.wiring:
        return False
    keyed = {name_switch(fcurve) for fcurve in list_playing_curves(obj)}
    on_data = obj.data.animation_data and obj.data.animation_data.action
    return bool(on_data or keyed & binding.wiring.switches.keys())


def learn_controls(obj: Object) -> Iterator[None]:
    """Try a control rig that is new or has changed, in steps short enough for the interface."""
    _check_armature(obj)
    with ensure_evaluated(obj):
        body = find_rig_body(obj, may_sample=True)
    if body.wiring:
        yield
        yield from _learn(
            obj, body, body.wiring, describe_state(obj, body.wiring, _make_figure(body))
        )


def find_bone_map(obj: Object) -> BoneMap:
    """The map in use. It changes nothing, so a panel may ask."""
    body = find_rig_body(obj, may_sample=False)
    known = find_known_controls(obj) if body.wiring else None
    return {**({"root": known.root} if known and known.root else {}), **body.bones}


def find_known_controls(obj: Object) -> Controls | None:
    """What was last learned of a control rig, without trying it. A panel may ask this too."""
    stored = getattr(obj, "bad_motion_bones", None)
    known = _parse_stored(obj, stored.learned) if stored else None
    names = [*(each.name for each in known.keyed), *known.resting] if known else []
    return known if set(obj.pose.bones.keys()).issuperset(names) else None


def find_keyed_bones(obj: Object, part: Sequence[str] | None = None) -> list[str]:
    """The bones that get keys for that part. A panel may ask this too."""
    body = find_rig_body(obj, may_sample=False)
    figure = _make_figure(body)
    if body.wiring is None:
        binding = _bind_skeleton(obj, figure)
    elif known := find_known_controls(obj):
        binding = Binding(figure, known, body.wiring, {})
    else:  # Until the rig has been tried, any bone that looks like a control may be one.
        picked = chosen_joints(part)
        bones = [figure.rig.names[link.bone] for link in figure.links if picked[link.joint]]
        return sorted(
            n for n in body.wiring.find_upstream(bones) if rank_bone(obj.pose.bones[n]) > 0
        )
    picked_joints, root = binding.choose_joints(part), binding.controls.root
    names = [control.name for control in binding.choose_controls(part)]
    names += [name for name, joint in binding.controls.resting.items() if joint in picked_joints]
    return list(dict.fromkeys([root, *names] if root and 0 in picked_joints else names))


def find_moved_joints(obj: Object, bone_names: Iterable[str]) -> list[str]:
    """The joints that these bones move. An IK control stands for its whole limb."""
    binding, names = bind(obj), set(bone_names)
    figure = binding.figure
    joints = {link.joint for link in figure.links if figure.rig.names[link.bone] in names}
    joints |= {0} if binding.root in names else set()
    joints |= {joint for name, joint in binding.controls.resting.items() if name in names}
    for control in binding.controls.keyed:
        if control.name in names:
            joints |= set(control.moves or (control.joint,))
    return [JOINT_NAMES[joint] for joint in sorted(joints)]


def _check_armature(obj: Object) -> None:
    if obj is None or obj.type != "ARMATURE":
        raise BadMotionError("Select an armature, or add the mannequin.")


@lru_cache(maxsize=_MOST_CACHED)
def _parse_stored(obj: Object, _text: str) -> Controls | None:
    return read_controls(obj, None)


def _learn(obj: Object, body: Body, wiring: Wiring, state: str) -> Iterator[None]:
    if state not in _learned:
        figure, controls = _make_figure(body), read_controls(obj, state)
        if controls is None:
            switches = read_switches(obj, wiring, figure)
            controls = yield from probe(obj, wiring, figure, switches, read_chosen_controls(obj))
        if len(_learned) >= _MOST_CACHED:
            _learned.clear()
        _learned[state] = controls
    store_controls(obj, state, _learned[state])


@lru_cache(maxsize=_MOST_CACHED)
def _make_figure(body: Body, root: str | None = None, stiff: tuple[int, ...] = ()) -> Figure:
    figure = Figure.of(*add_root(body, root))
    links = list(figure.links)
    for place in stiff:
        link, anchor = links[place], links[figure.link_of[links[place].anchor]]
        links[place] = replace(anchor, bone=link.bone, anchor=link.anchor)
    return replace(figure, links=links)


def _bind_controls(body: Body, controls: Controls) -> Binding:
    figure = _make_figure(body, controls.root, tuple(controls.stiff))
    return Binding(figure, controls, body.wiring, {})


def _bind_skeleton(obj: Object, figure: Figure) -> Binding:
    """Each bone is its own control, unless a constraint or a driver takes it over."""
    names, watched = figure.rig.names, list_watched_bones(figure)
    causes = {
        name: f"the driver on '{name}'"
        for name, channel in (split_path(path) for path, _ in find_driven_paths(obj))
        if channel.startswith(".rotation_")
    }
    for name in watched if figure.rig.driven else ():
        for each in obj.pose.bones[name].constraints:
            if (
                each.type not in HARMLESS
                and each.is_valid
                and each.enabled
                and each.influence > 0.5
            ):
                causes[name] = f"the constraint '{each.name}' on '{name}'"
    overridden = {
        j: causes[names[bone]] for j, bone in figure.bones.items() if names[bone] in causes
    }

    keyed = [Control(watched[place], link.joint, place) for place, link in enumerate(figure.links)]
    chains = [[names[b] for b in each.bones] for h in figure.hands.values() for each in h.fingers]
    fingers = {
        chain[0]: FingerControls(
            {} if causes.keys() & chain else {name: place for place, name in enumerate(chain)}
        )
        for chain in chains
    }
    root = None if figure.root == NO_BONE else names[figure.root]
    markers = find_ik_markers(obj, figure, keyed)
    controls = Controls(keyed + markers, watched[: len(keyed)], fingers, root=root)
    return Binding(figure, controls, None, overridden)
