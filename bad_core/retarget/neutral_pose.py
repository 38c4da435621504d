"""A neutral pose for a skeleton that rests in none.

Captures often have a zero pose that is no pose at all, and an FBX without a skin rests in whichever
frame it was exported on. The clip may never stand either, so the pose comes from the bones' shapes.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.ik import HINGES, limb
from ..motion.rotations import Array
from ..motion.skeleton import (
    ANCESTRY,
    FEET,
    FOOT_HEIGHTS,
    JOINT,
    OFFSETS,
    OPPOSITE,
    PARENTS,
    TIPS,
    to_world,
)
from . import transforms
from .figure import LEGS, Figure
from .limbs import best_body, limb_pairs
from .mapping import find_bones
from .posing import SEGMENTS, TRUNK
from .rig import NO_BONE, Rig
from .slots import BoneMap

_X, _Y, _ = np.eye(3)
_T_POSE = ANCESTRY @ OFFSETS
_SHOULDERS = [JOINT["left_shoulder"], JOINT["right_shoulder"]]
_COLLARS = [JOINT["left_collar"], JOINT["right_collar"]]
_HINGE_OF = {limb(end)[0]: end for end in HINGES}
_TIPS = {JOINT[name]: np.array(tip) for name, tip in TIPS.items()}
# In figure space, where the legs are 0.82 m long.
_EXACT, _MIRRORED, _LOPSIDED = 0.005, 0.05, 0.2
_SAME_POSE, _SHORTEST_BONE = 0.05, 0.03


def find_figure(rig: Rig) -> tuple[Figure, BoneMap] | None:
    """The rig as it rests, if that is a figure that is roughly mirrored left and right."""
    with suppress(BadMotionError):
        bones = find_bones(rig)
        figure = Figure.of(rig, bones)
        if _asymmetry(figure) < _LOPSIDED:
            return figure, bones
    return None


def stands_straight(figure: Figure) -> bool:
    """Whether it rests mirrored, with its legs, back and neck in line."""
    # A captured body that lies flat is nearly that too, but only a design is mirrored exactly.
    mirrored = _asymmetry(figure) < (_MIRRORED if _is_upright(figure) else _EXACT)
    return mirrored and bool(_is_straight(figure, figure.points, 15))


def rests_in_motion(figure: Figure, world: Array) -> bool:
    """Whether a bent rest pose is a moment of (frames, bones, 4, 4) motion, and no design."""
    bones = list(figure.bones.values())
    to_pelvis = figure.rig.rest[bones[0]] @ transforms.inverse(world[:, bones[:1]])
    misses = transforms.apply(to_pelvis, world[..., :3, 3][:, bones]) - figure.rig.heads[bones]
    apart = rot.length(misses).max(axis=1) / transforms.scale_of(figure.to_rig)
    # Keys on a few bones leave a designed pose, which is mirrored exactly, all but untouched.
    designed = _asymmetry(figure) < _EXACT and _is_upright(figure) and apart.max() < _LOPSIDED
    return bool(apart.min() < _SAME_POSE and not designed)


def stand_up(rig: Rig, world: Array, seconds: float) -> tuple[Figure, BoneMap]:
    """The rig in a T-pose, given (frames, bones, 4, 4) poses from all over a clip that long."""
    spread = world[..., :3, 3][:, ~_find_carriers(rig)].var(axis=1).sum(axis=-1)
    posed = _take_mean_pose(rig, world[np.argsort(-spread, kind="stable")[: len(world) // 2 + 1]])
    bones = find_bones(_stretch_legs(posed))
    # A bowed head is easily missed until the back is straight.
    figure = Figure.of(posed, bones)
    with suppress(BadMotionError):
        again = find_bones(_straighten(figure, world, set(figure.bones), _has_square_axes(figure)))
        if again.keys() > bones.keys():
            figure, bones = Figure.of(posed, again), again
    straight = _is_straight(figure, world[..., :3, 3], 25)
    if straight.any():
        figure = Figure.of(_take_mean_pose(rig, world[straight]), bones)

    # Shapes are exact on a designed rig and rough on one that was fitted to an actor's markers.
    # Where they are rough, the way that the body stands is better evidence, if it does stand.
    designed, joints = _has_square_axes(figure), set(figure.bones)
    if not designed or straight.mean() * seconds >= 1:
        joints -= {*TRUNK[-2:], *_COLLARS}
    if not designed and straight.any():
        joints -= set(TRUNK)
    rig = _straighten(figure, world, joints, designed)
    return Figure.of(_set_on_floor(figure, rig, world), bones), bones


def turn_bone(rig: Rig, bone: int, turn: Array, carried: Array | None = None) -> Rig:
    """The rig with a bone turned about its joint at rest. By default it carries its descendants."""
    carried = rig.under[:, bone] if carried is None else carried
    move = transforms.compose(turn, rig.heads[bone] - turn @ rig.heads[bone])
    rest, tails = rig.rest.copy(), rig.tails.copy()
    rest[carried], tails[carried] = move @ rest[carried], transforms.apply(move, tails[carried])
    return replace(rig, rest=rest, tails=tails)


def _is_upright(figure: Figure) -> bool:
    return bool(rot.unit(figure.to_rig[:3, 1]) @ figure.rig.up > 0.99)


def _is_straight(figure: Figure, points: Array, degrees: float) -> Array:
    """Whether shins, thighs, back and neck are that nearly in line, in (..., bones, 3) poses."""
    levels = [*LEGS.T[::-1], _SHOULDERS, [JOINT["head"]]]
    levels = [[figure.bones.get(j, figure.bones[0]) for j in level] for level in levels]
    line = np.stack([points[..., level, :].mean(axis=-2) for level in levels], axis=-2)
    if not figure.bones.keys() >= set(LEGS[:, 2]):
        line[..., 0, :] = 2 * line[..., 1, :] - line[..., 2, :]
    line = line if JOINT["head"] in figure.bones else line[..., :-1, :]
    leans = rot.unit(np.diff(line, axis=-2)) * rot.unit(line[..., 3:4, :] - line[..., :1, :])
    limits = np.cos(np.radians([degrees, degrees, 12, 35]))[: leans.shape[-2]]
    return np.asarray((leans.sum(axis=-1) > limits).all(axis=-1))


def _has_square_axes(figure: Figure) -> bool:
    """Whether the hips' and the chest's own axes run exactly across the body."""
    rig = figure.rig
    for pair in (LEGS[:, 0], _COLLARS):
        if all(joint in figure.bones for joint in (*pair, PARENTS[pair[0]])):
            left, right = rig.heads[[figure.bones[joint] for joint in pair]]
            across = np.abs((left - right) @ rig.rest[figure.bones[PARENTS[pair[0]]], :3, :3])
            if np.median(across) > 0.02 * across.max() + 1e-4 * transforms.scale_of(figure.to_rig):
                return False
    return True


def _find_carriers(rig: Rig) -> Array:
    """The bones that carry the whole body. They turn with it, so they have no useful mean."""
    return np.asarray(rig.under.sum(axis=0) > max(0.8 * len(rig), 1))


def _asymmetry(figure: Figure) -> float:
    paired = [joint for joint in figure.bones if OPPOSITE[joint] in figure.bones]
    points = figure.points[[figure.bones[joint] for joint in paired]]
    twins = figure.points[[figure.bones[OPPOSITE[joint]] for joint in paired]]
    return float(np.abs(points * (-1, 1, 1) - twins).max())


def _take_mean_pose(rig: Rig, world: Array) -> Rig:
    parents = np.array(rig.parents)
    local = np.where(
        (parents == NO_BONE)[:, None, None], world, transforms.inverse(world[:, parents]) @ world
    )
    mean = np.where(_find_carriers(rig)[:, None, None], local[0], local.mean(axis=0))
    mean = transforms.compose(transforms.rotation_of(mean), mean[:, :3, 3])
    rest = to_world(mean, rig.parents)
    tails = transforms.apply(rest @ transforms.inverse(rig.rest), rig.tails)
    return replace(rig, rest=rest, tails=tails)


def _stretch_legs(rig: Rig) -> Rig:
    """Legs in line with the back, or else a body on all fours would pass for a quadruped."""
    limbs = best_body(rig, *limb_pairs(rig))
    if limbs is None:
        return rig
    arms, legs = limbs
    down = (rig.heads[legs[:, 0]] - rig.heads[arms[:, 0]]).sum(axis=0)
    for leg in (each[each != NO_BONE] for each in legs):
        for place, bone in enumerate(leg[:-1]):
            # Some of the bend stays, as it shows which way the figure faces.
            swing = rot.between(rig.heads[leg[place + 1]] - rig.heads[bone], down)
            carried = rig.under[:, leg[place:]].any(axis=1)
            rig = turn_bone(rig, bone, rot.slerp(np.eye(3), swing, 0.9), carried)
    return rig


def _straighten(figure: Figure, world: Array, joints: set[int], designed: bool) -> Rig:
    """Stand the body upright, and lay the bones of those joints as ours lie in a T-pose."""
    rig, bones, size = figure.rig, figure.bones, float(transforms.scale_of(figure.to_rig))
    hips, shoulders = (rig.heads[[bones[j] for j in pair]] for pair in (LEGS[:, 0], _SHOULDERS))
    back = rot.unit((shoulders - hips).mean(axis=0))
    forward = rot.unit(np.cross(rot.between(back, rig.up) @ (hips[0] - hips[1]), rig.up))
    axes = np.column_stack([np.cross(rig.up, forward), rig.up, forward])

    aims = rig.tails_aim
    links = [link for link in figure.links if link.bend or link.bone == bones[link.joint]]
    for place, link in enumerate(links):
        bone, joint, own = link.bone, link.joint, rig.rest[link.bone, :3, :3]
        if place and joint not in joints:
            continue
        beyond = [other for other in links[place + 1 :] if ANCESTRY[other.joint, joint]]
        onward = [o for o in beyond if joint not in TRUNK or o.joint in TRUNK]
        onward = [o for o in onward if rig.distance(bone, o.bone) > _SHORTEST_BONE * size]
        if onward:
            end = onward[0].next_joint if onward[0].bend else onward[0].joint
            along = rig.heads[onward[0].bone] - (rig.heads[bone] if place else hips.mean(axis=0))
            target = _T_POSE[end] - _T_POSE[[joint] if place else LEGS[:, 0]].mean(axis=0)
        else:
            target = _TIPS.get(joint, _Y if joint in TRUNK else OFFSETS[FEET[1]])
            target = OFFSETS[PARENTS.index(joint)] if joint in SEGMENTS else target
            along, tail = axes @ target, rig.tails[bone] - rig.heads[bone]
            if designed:
                along = tail if aims and tail @ along > 0 else _nearest_axis(own, along)
        along, target = rot.unit(along), rot.unit(target)
        if place == 0 and (joint not in joints or along @ back < np.cos(np.radians(50))):
            along, target = back, rot.unit((_T_POSE[_SHOULDERS] - _T_POSE[LEGS[:, 0]]).sum(axis=0))
        turn = rot.between(along @ axes, target) @ axes.T

        side, our_side = (None, _X) if link.bend else _side(rig, bones, joint, world, size)
        if side is None and designed and (joint in TRUNK or joint in FEET):
            side = _nearest_axis(own, turn[0])
        if side is not None:
            roll = transforms.signed_angle(turn @ side, our_side, target)
            turn = rot.from_rotation_vector(target * roll) @ turn
        # Axes that don't merely point at the next joint are the body's own, and show the rest pose.
        pointing = aims or np.abs(along @ own).max() > 0.999
        if designed and not pointing and joint not in SEGMENTS:
            square = np.round(turn @ own)
            if np.trace(square.T @ turn @ own) > 1 + 2 * np.cos(np.radians(25)):
                turn = square @ own.T if np.abs(square).sum() == 3 else turn
        carried = rig.under[:, [bone, *(other.bone for other in beyond)]].any(axis=1)
        rig = turn_bone(rig, bone, axes @ turn, carried)
    return rig


def _nearest_axis(frame: Array, direction: Array) -> Array:
    axes = np.concatenate([frame.T, -frame.T])
    return np.asarray(axes[(axes @ direction).argmax()])


def _set_on_floor(figure: Figure, rig: Rig, world: Array) -> Rig:
    """`rig`, which is the figure in another pose, with its soles on the level of the clip's."""
    size = transforms.scale_of(figure.to_rig)
    heights = (FOOT_HEIGHTS - FOOT_HEIGHTS[1]) * size
    feet = {figure.bones[j]: h for j, h in zip(FEET, heights, strict=True) if j in figure.bones}
    knees = {figure.bones[knee]: figure.joints[knee, 1] * size for knee in LEGS[:, 1]}
    sole = min(rig.heads[bone] @ rig.up - height for bone, height in (feet or knees).items())
    floor = np.percentile((world[..., :3, 3][:, figure.linked] @ rig.up).min(axis=1), 20)
    if floor > 0.06 * size:  # it jumps, swims or lies on something
        floor = 0.0
    lift = np.outer(rig.under[:, figure.linked].any(axis=1), rig.up * (floor - sole))
    rest = transforms.compose(rig.rest[:, :3, :3], rig.heads + lift)
    return replace(rig, rest=rest, tails=rig.tails + lift)


def _side(
    rig: Rig, bones: dict[int, int], joint: int, world: Array, size: float
) -> tuple[Array | None, Array]:
    """A direction across the bone that fixes its roll, if any, and the same on our skeleton."""
    if joint in _HINGE_OF and JOINT[_HINGE_OF[joint]] in bones:
        chain = [bones[each] for each in limb(_HINGE_OF[joint])]
        upper, lower = rot.unit(np.diff(world[..., :3, 3][:, chain], axis=1)).swapaxes(0, 1)
        turns = transforms.rotation_of(world[:, chain[0]])
        bends = rot.rotate(rot.inverse(turns), np.cross(upper, lower))
        if rot.length(bends).max() > np.sin(np.radians(30)):
            hinge = rig.rest[chain[0], :3, :3] @ (rot.length(bends) @ bends)
            return hinge, np.asarray(HINGES[_HINGE_OF[joint]])
    for pair in (LEGS[:, 0], _COLLARS):
        if joint == PARENTS[pair[0]] and all(each in bones for each in pair):
            left, right = rig.heads[[bones[each] for each in pair]]
            if joint == 0 or np.linalg.norm(left - right) > _SHORTEST_BONE * size:
                return left - right, _X
    return None, _X
