"""`Body`: the humanoid in an armature, be it a plain skeleton or the skin of a control rig."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.retarget.bone_map import check_map, mapped_parent
from bad_core.retarget.capture import stand_in_scene
from bad_core.retarget.hierarchy import rearrange
from bad_core.retarget.mapping import find_bones
from bad_core.retarget.neutral_pose import find_figure, rests_in_motion, stands_straight
from bad_core.retarget.rig import NO_BONE, Rig
from bad_core.retarget.skin import find_body
from bad_core.retarget.slots import ARM, LEG, BoneMap

from .evaluated_pose import find_scene, sample_action, scene_fps
from .skin import describe, list_skin_bones
from .stored_map import read_stored_map
from .wiring import Wiring

_MOST_CACHED = 16


@dataclass(frozen=True, eq=False)
class Body:
    rig: Rig
    bones: BoneMap
    wiring: Wiring | None = None
    """Only a control rig has one. Its `rig` and `bones` lack the root, which is found by trial."""
    whole: Rig | None = None
    """All of a control rig's bones."""
    settled: bool = True
    """Whether looking at its animation could not change the map."""


_found: dict[tuple[object, ...], Body | str] = {}


def find_rig_body(obj: Object, may_sample: bool) -> Body:
    rig, skin, stored = describe(obj), list_skin_bones(obj), read_stored_map(obj)
    data = obj.animation_data
    key = (
        *(rig.names, rig.parents, rig.rest.tobytes(), tuple(rig.up.round()), tuple(skin)),
        tuple(stored.items()) if stored is not None else None,
        tuple(_list_constraints(obj)) if rig.driven else (),
        len(data.drivers) if data else 0,
    )
    found = _found.get(key)
    unsure = isinstance(found, str) or (found and not found.settled)
    if found is None or (unsure and may_sample and _is_bare_capture(obj)):
        if len(_found) >= _MOST_CACHED:
            _found.clear()
        found = _found[key] = _search(obj, rig, skin, stored, may_sample)
    if isinstance(found, str):
        raise BadMotionError(f"'{obj.name}' can't be animated. {found}")
    return found


def add_root(body: Body, root: str | None) -> tuple[Rig, BoneMap]:
    """A control rig's skeleton and map, under the control that was found to carry it all."""
    whole = body.whole
    if whole is None or root is None or root in body.bones.values():
        return body.rig, body.bones
    top, inside = whole.index[root], [whole.index[name] for name in body.rig.names]
    parents = {
        bone: top if parent == NO_BONE else inside[parent]
        for bone, parent in zip(inside, body.rig.parents, strict=True)
    }
    return rearrange(whole, parents | {top: NO_BONE}), {"root": root, **body.bones}


def _list_constraints(obj: Object) -> list[tuple[str, ...]]:
    return [
        (each.name, getattr(each, "subtarget", ""), getattr(each, "pole_subtarget", ""))
        for bone in obj.pose.bones
        for each in bone.constraints
    ]


def _search(
    obj: Object, rig: Rig, skin: list[str], stored: BoneMap | None, may_sample: bool
) -> Body | str:
    """The body, or why there is none."""
    if stored is not None:
        check_map(
            rig,
            {
                slot: name
                for slot, name in stored.items()
                if slot != "root" or name not in rig.index
            },
        )
    wiring, wanted = Wiring.of(obj), [*skin, *(stored or {}).values()]
    try:
        if wiring.constrained & wiring.find_upstream(wanted):
            body = _find_in_control_rig(rig, skin, stored)
            hands = [body.rig.index[name] for slot, name in body.bones.items() if "wrist" in slot]
            fingers = [
                body.rig.names[bone] for hand in hands for bone in body.rig.descendants(hand)
            ]
            if wiring.constrained & wiring.find_upstream([*body.bones.values(), *fingers]):
                return replace(body, wiring=wiring)
        body = _find_in_skeleton(obj, rig, may_sample)
        carrying = rig.under[[rig.index[name] for name in skin]].any(axis=0)
        if not carrying[
            [rig.index[body.bones[slot]] for slot in ("left_hip", "left_shoulder")]
        ].all():
            with suppress(BadMotionError):  # That was a spare skeleton, which moves no skin.
                body = _find_in_skeleton(obj, _find_skin(rig, skin), may_sample)
    except BadMotionError as error:
        if stored is None:
            return str(error)
        body = Body(rig, stored)
    if stored is None:
        return body
    known = body.rig if body.rig.index.keys() >= set(stored.values()) else rig
    check_map(known, stored)
    return Body(known, stored, settled=body.settled)


def _find_in_skeleton(obj: Object, rig: Rig, may_sample: bool) -> Body:
    found = find_figure(rig)
    settled = found is not None and (stands_straight(found[0]) or bool(rig.driven))
    if not settled and may_sample and _is_bare_capture(obj):
        world = sample_action(obj, rig.names)
        seconds = np.ptp(obj.animation_data.action.frame_range) / scene_fps(find_scene(obj))
        with suppress(BadMotionError):
            if found is None or rests_in_motion(found[0], world):
                return Body(*stand_in_scene(rig, world, seconds))
        settled = found is not None
    return Body(rig, found[1] if found else find_bones(rig), settled=settled)


def _is_bare_capture(obj: Object) -> bool:
    """A skin is bound in a pose that someone chose. Without one, a file may rest in any frame."""
    animated = obj.animation_data and obj.animation_data.action
    return bool(animated) and not any(child.type == "MESH" for child in obj.children)


def _find_skin(rig: Rig, skin: list[str]) -> Rig:
    return find_body(rig, [rig.index[name] for name in skin])


def _find_in_control_rig(whole: Rig, skin: list[str], stored: BoneMap | None) -> Body:
    """The skin's bones hung joint from joint. Twist bones are left to the rig."""
    parents: dict[int, int] = {}
    bones = stored or {}
    try:
        rig = _find_skin(whole, skin)
        inside = [whole.index[name] for name in rig.names]
        parents = {
            b: inside[p] if p != NO_BONE else p for b, p in zip(inside, rig.parents, strict=True)
        }
        found = find_bones(rig)
        # A stored map may name a helper that lies where the skin's own bone does.
        bones = {
            slot: found[slot]
            if name not in skin and _lie_together(whole, name, found.get(slot))
            else name
            for slot, name in (stored or found).items()
        }
    except BadMotionError:
        if stored is None:
            raise
    bones = {slot: name for slot, name in bones.items() if slot != "root"}
    mapped = {slot: whole.index[name] for slot, name in bones.items()}

    def list_way(bone: int) -> list[int]:
        return [] if bone == NO_BONE else [bone, *list_way(parents.get(bone, NO_BONE))]

    parents[mapped["pelvis"]] = NO_BONE
    for slot, bone in mapped.items():
        if slot != "pelvis":
            above, way = mapped[mapped_parent(bones, slot)], list_way(bone)
            if slot.partition("_")[2] in (*ARM[1:], *LEG[1:]) or (
                set(way[1:]) & set(mapped.values()) and above not in way
            ):
                parents[bone] = above
            elif above not in way:
                parents[way[-1] if "spine" in slot else bone] = above
    kept = {bone: up for bone, up in parents.items() if mapped["pelvis"] in list_way(bone)}
    whole = replace(whole, driven=frozenset(range(len(whole))))
    rig = rearrange(whole, kept)
    check_map(rig, bones)
    return Body(rig, bones, whole=whole)


def _lie_together(rig: Rig, name: str, other: str | None) -> bool:
    if other is None:
        return False
    bone = rig.index[name]
    return bool(
        rig.distance(bone, rig.index[other]) < 0.02 * rot.length(rig.tails[bone] - rig.heads[bone])
    )
