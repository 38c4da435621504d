"""BVH files as `Motion`: ours exactly, any other skeleton through the bone mapper."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.hands import hold_shape
from ..motion.rotations import Array
from ..motion.skeleton import (
    JOINT,
    JOINT_COUNT,
    JOINT_NAMES,
    OFFSETS,
    PARENTS,
    TIPS,
    leg_length,
    to_world,
)
from ..motion.spans import runs
from ..motion.up_axis import AXES, study_frames
from ..retarget import transforms
from ..retarget.capture import Capture
from ..retarget.hand import Hand
from ..retarget.posing import SEGMENT_ENDS
from ..retarget.rig import NO_BONE, Rig
from . import finger_bones
from .bvh import Bvh, BvhFile, write_bvh

_CENTIMETRES = 100
_JOINT_FRAMES_AT_ONCE = 40_000
_last_hands: dict[str, dict[int, Hand]] = {}
"""By the hierarchy's text. Finding them takes longer than reading a clip."""


def load(path: Path, up: str | None) -> Motion:
    file = BvhFile.read(path)
    return _read_ours(file, up) or _read_capture(file, _study(file, up))


def save(motion: Motion, path: Path) -> None:
    names, parents, offsets, rotations = JOINT_NAMES, PARENTS, motion.offsets, motion.rotations
    tips = {name: np.array(tip) for name, tip in TIPS.items()}
    if motion.hands is not None:
        names, parents = names + finger_bones.NAMES, parents + finger_bones.PARENTS
        offsets = np.vstack([offsets, finger_bones.OFFSETS])
        rotations = np.hstack([rotations, finger_bones.pose_fingers(motion.hands)])
        tips |= finger_bones.TIPS
    offsets = offsets * _CENTIMETRES
    offsets[0] = 0
    ends = {j: tips[name] * _CENTIMETRES for j, name in enumerate(names) if j not in parents}
    translations = np.tile(offsets, (len(motion), 1, 1))
    translations[:, 0] = motion.root * _CENTIMETRES
    write_bvh(Bvh(names, parents, offsets, ends, rotations, translations, motion.fps), path)


def has_our_joints(file: BvhFile) -> bool:
    return sorted(file.names) in (sorted(JOINT_NAMES), sorted(JOINT_NAMES + finger_bones.NAMES))


def apply_edit(source: Path, edited: Motion, up: str | None) -> BvhFile:
    """The source file with only those frames and joints changed in which `edited` differs."""
    file = BvhFile.read(source)
    ours = _read_ours(file, up)
    capture = None if ours else _study(file, up)
    before = ours if capture is None else _read_capture(file, capture)
    assert before is not None
    count = len(before)
    changed = np.ones((len(edited), JOINT_COUNT), dtype=bool)
    for joint in range(JOINT_COUNT):
        turns = edited.rotations[:count, joint] - before.rotations[:, joint]
        changed[:count, joint] = np.abs(turns).max(axis=(1, 2)) > 1e-8
    changed[:count, 0] |= np.abs(edited.root[:count] - before.root).max(axis=1) > 1e-8
    added_pose = capture is not None and _starts_with_added_pose(file)
    changed[0] &= not added_pose

    # Bones that we don't animate, such as a tail, hold their last pose through added frames.
    file = replace(file, rows=file.rows + file.rows[-1:] * (len(edited) - count))
    for start, end in runs(changed.any(axis=1)):
        frames = np.arange(max(start - 2, 0), min(end + 2, len(edited)))
        inside = (frames >= start) & (frames < end)
        world = _read_world(file, np.maximum(frames, added_pose))
        redone = changed[start:end].any(axis=0)
        if capture is None:
            clip = edited[start:end]
            joints = {file.names.index(name): joint for name, joint in JOINT.items()}
            wanted = transforms.compose(clip.world_rotations, clip.joints * _CENTIMETRES)
            poses = {bone: wanted[:, joint] for bone, joint in joints.items() if redone[joint]}
            hips, size = 0, float(_CENTIMETRES)
        else:
            figure = capture.figure
            for joint in range(1, JOINT_COUNT):
                redone[joint] |= redone[PARENTS[joint]] and PARENTS[joint] not in figure.bones
            wanted = capture.pose_bones(edited[frames], ~inside, world, plant=bool(redone[0]))
            poses = {
                link.bone: wanted[inside, place]
                for place, link in enumerate(figure.links)
                if redone[link.joint] or (link.next_joint != NO_BONE and redone[link.next_joint])
            }
            hips, size = figure.bones[0], float(transforms.scale_of(figure.to_rig))
        _write_poses(file, frames[inside], poses, world[inside], hips, size)
    if before.hands is not None and edited.hands is not None:
        old = before.hands[np.arange(len(edited)).clip(max=count - 1)]
        for side, hand in _find_hands(file, capture).items():
            _write_curls(file, hand, old[:, side], edited.hands[:, side], int(added_pose))
    return file


def _write_curls(file: BvhFile, hand: Hand, old: Array, new: Array, first: int) -> None:
    """Turn the fingers by the change in their curls, which keeps their own spread and twist."""
    changed = np.abs(new - old).max(axis=(1, 2)) > 1e-8
    changed[:first] = False
    for start, end in runs(changed):
        frames = np.arange(start, end)
        values, near = file.parse(frames), file.parse(np.maximum(frames[:1] - 1, 0))[0]
        turns = hand.pose(new[frames]) @ rot.inverse(hand.pose(old[frames]))
        for place, bone in enumerate(hand.bones):
            local = file.get_joint(values, bone)
            local[:, :3, :3] = turns[:, place] @ local[:, :3, :3]
            file.set_joint(values, bone, local, near)
        file.set_rows(frames, values)


def _write_poses(
    file: BvhFile, frames: Array, poses: dict[int, Array], old: Array, hips: int, size: float
) -> None:
    """Give bones these poses in the world, as far as their channels allow."""
    values, world = file.parse(frames), old.copy()
    # The hips may have no position channels of their own; then a bone above them takes the travel.
    carrier = hips
    while not file.has_position(carrier) and file.parents[carrier] != NO_BONE:
        carrier = file.parents[carrier]
    near = file.parse(np.maximum(frames[:1] - 1, 0))[0]
    for bone, parent in enumerate(file.parents):
        above = np.eye(4) if parent == NO_BONE else world[:, parent]
        if bone in poses:
            file.set_joint(values, bone, transforms.inverse(above) @ poses[bone], near)
        elif bone == carrier and hips in poses:
            moved = old[:, bone].copy()
            moved[:, :3, 3] += (poses[hips] - old[:, hips])[:, :3, 3]
            file.set_joint(values, bone, transforms.inverse(above) @ moved, near)
        world[:, bone] = above @ file.get_joint(values, bone)
    for bone, wanted in poses.items():
        if rot.length((world[:, bone] - wanted)[:, :3, 3]).max() > 0.2 * size:
            raise BadMotionError(
                f"The file lacks the channels to move {file.names[bone]!r} as the edit does. "
                "Write an .npz file instead."
            )
    file.set_rows(frames, values)


def _read_ours(file: BvhFile, up: str | None) -> Motion | None:
    """The clip, if the file has our joints and rest pose, in centimetres and with Y up."""
    if not has_our_joints(file) or up not in (None, "Y", "y"):
        return None
    order = [file.names.index(name) for name in JOINT_NAMES]
    if [file.parents[index] for index in order] != [-1, *(order[joint] for joint in PARENTS[1:])]:
        return None
    offsets = file.offsets[order] / _CENTIMETRES
    offsets[0] = 0
    t_pose = (rot.unit(offsets) * rot.unit(OFFSETS))[SEGMENT_ENDS].sum(axis=-1).min() > 0.9
    if not (t_pose and 0.4 < leg_length(offsets) < 2):
        return None
    sliding = [joint for joint in order[1:] if file.has_position(joint)]
    root, rotations = np.empty((len(file), 3)), np.empty((len(file), JOINT_COUNT, 3, 3))
    hands = _find_hands(file, None)
    curls = hold_shape("relaxed", len(file)) if hands else None
    for frames in _batches(file):
        bvh = file.decode(frames)
        for side, hand in hands.items():
            assert curls is not None
            curls[frames, side] = hand.read(_turn_from_wrist(bvh, hand))
        if sliding and np.abs(bvh.translations - file.offsets)[:, sliding].max() >= 1e-3:
            return None
        root[frames] = bvh.translations[:, 0] / _CENTIMETRES
        bvh.rotations.take(order, axis=1, out=rotations[frames[0] : frames[-1] + 1], mode="clip")
    standard = np.abs(offsets - OFFSETS).max() < 1e-9
    return Motion(root, rotations, file.fps, OFFSETS if standard else offsets, curls)


def _turn_from_wrist(bvh: Bvh, hand: Hand) -> Array:
    """(frames, joints, 3, 3) rotations in the wrist's frame, right for that hand alone."""
    turns = bvh.rotations.copy()
    turns[:, hand.wrist] = np.eye(3)
    for bone in sorted(hand.bones):
        turns[:, bone] = turns[:, bvh.parents[bone]] @ turns[:, bone]
    return turns


def _find_hands(file: BvhFile, capture: Capture | None) -> dict[int, Hand]:
    """The hands that have fingers, by side."""
    if capture is not None:
        return capture.figure.hands
    if len(file.names) == JOINT_COUNT:
        return {}
    key = file.header.rpartition("}")[0]
    if key not in _last_hands:
        _last_hands.clear()
        _last_hands[key] = finger_bones.find_hands(_rig_of(file))
    return _last_hands[key]


def _read_hands(file: BvhFile, hands: dict[int, Hand], first: int) -> Array | None:
    if not hands:
        return None
    curls = hold_shape("relaxed", len(file))
    for frames in _batches(file):
        world = _read_world(file, np.maximum(frames, first))
        for side, hand in hands.items():
            curls[frames, side] = hand.read(world)
    return curls


def _rig_of(file: BvhFile) -> Rig:
    still = transforms.compose(np.tile(np.eye(3), (len(file.names), 1, 1)), file.offsets)
    rest = to_world(still, file.parents)
    tails = rest[:, :3, 3] + [joint.end_site or (0, 0, 0) for joint in file.joints]
    return Rig(file.names, file.parents, rest, tails, AXES["Y"], AXES["Z"])


def _study(file: BvhFile, up: str | None) -> Capture:
    frames = np.arange(_starts_with_added_pose(file), len(file))[study_frames(len(file))]
    return Capture.of(_rig_of(file), _read_world(file, frames), len(file) / file.fps, up)


def _read_capture(file: BvhFile, capture: Capture) -> Motion:
    root, rotations = np.empty((len(file), 3)), np.empty((len(file), JOINT_COUNT, 3, 3))
    first = _starts_with_added_pose(file)
    for frames in _batches(file):
        clip = capture.motion(_read_world(file, np.maximum(frames, first)), file.fps)
        root[frames], rotations[frames] = clip.root, clip.rotations
    hands = _read_hands(file, _find_hands(file, capture), first)
    return Motion(root, rotations, file.fps, hands=hands)


def _batches(file: BvhFile) -> list[Array]:
    """The frames in parts, as the matrices of a whole long file would take gigabytes."""
    parts = -(-len(file) * len(file.names) // _JOINT_FRAMES_AT_ONCE)
    return np.array_split(np.arange(len(file)), parts)


def _starts_with_added_pose(file: BvhFile) -> bool:
    """Many converters put a T-pose before the first real frame."""
    turns = file.decode(np.arange(min(len(file), 4))).rotations
    steps = np.abs(np.diff(turns, axis=0)).max(axis=(-1, -2)).sum(axis=-1)
    return len(file) >= 4 and bool(steps[0] > max(5 * steps[1:].max(), 2))


def _read_world(file: BvhFile, frames: Array) -> Array:
    bvh = file.decode(frames)
    return to_world(transforms.compose(bvh.rotations, bvh.translations), file.parents)
