"""npz and npy files as `Motion`: ours, AMASS-style poses, joint positions, HumanML3D's features.

Our npz holds `joints` and the AMASS arrays for other programs, and the clip for an exact reload.
"""

from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..motion import humanml
from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.hands import CURLS
from ..motion.positions import motion_from_joints
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT, PARENTS, SMPL_OFFSETS, offsets_of
from ..motion.up_axis import find_up, study_frames
from . import finger_bones, limits
from .arrays import npz_names, number, numbers, read_npy, read_npz, write_npz

VERSION = 2  # 1 had no hands
_OUR_NAMES = ("bad_motion_version", "joints", "fps", "root", "rotations", "offsets")
_RATE_NAMES = ("mocap_framerate", "mocap_frame_rate", "frame_rate", "fps")
AMASS_NAMES = ("poses", "trans", *_RATE_NAMES)

_SMPL_JOINT_COUNTS = (JOINT_COUNT, 24, 52, 55)
_SMPL_H_WIDTH, _SMPL_X_WIDTH = 156, 165
_FINGERS = slice(-len(finger_bones.NAMES), None)
_FRAMES_AT_ONCE = 2000
# SMPL turns about its pelvis, which is not at its origin. These are typical rest places.
_SMPL_PELVIS, _SMPL_X_PELVIS = (0.0, -0.23, 0.03), (0.0, -0.35, 0.01)
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def load_npy(path: Path, up: str | None) -> Motion:
    return _from_positions(read_npy(path), FPS, up)


def save_npy(motion: Motion, path: Path) -> None:
    with path.open("wb") as file:
        np.save(file, motion.joints.astype(np.float32))


def load_npz(path: Path, up: str | None) -> Motion:
    names = npz_names(path)
    if "bad_motion_version" in names:
        return _from_ours(read_npz(path, (*_OUR_NAMES, "hands")))
    if "poses" in names:
        return from_amass(read_npz(path, AMASS_NAMES), up)
    if {"joints", "fps"} <= names:
        arrays = read_npz(path, ("joints", "fps"))
        return _from_positions(arrays["joints"], number(arrays["fps"], "fps"), up)
    raise BadMotionError(
        "It holds no motion. Save `joints` and `fps`, or `poses`, `trans` and `mocap_framerate`."
    )


def save_npz(motion: Motion, path: Path) -> None:
    clip = {name: getattr(motion, name) for name in _OUR_NAMES[1:]}
    clip |= {} if motion.hands is None else {"hands": motion.hands}
    write_npz(path, {"bad_motion_version": VERSION, **clip, **to_amass(motion)})


def _from_ours(arrays: dict[str, Array]) -> Motion:
    if (version := number(arrays["bad_motion_version"], "bad_motion_version")) > VERSION:
        raise BadMotionError(
            f"It is in version {version:g} of the format and this BAD Motion reads version "
            f"{VERSION}. Update BAD Motion."
        )
    if missing := [name for name in _OUR_NAMES if name not in arrays]:
        raise BadMotionError(f"It lacks `{missing[0]}`. Save it again from BAD Motion.")
    root, fps = numbers(arrays["root"], "root", (None, 3)), number(arrays["fps"], "fps")
    limits.check_length(len(root), fps)
    rotations = numbers(arrays["rotations"], "rotations", (len(root), JOINT_COUNT, 3, 3))
    if np.abs(rot.from_6d(rot.to_6d(rotations)) - rotations).max() > 1e-2:
        raise BadMotionError("Its `rotations` are not rotation matrices. Save it again.")
    offsets = numbers(arrays["offsets"], "offsets", (JOINT_COUNT, 3))
    hands = numbers(arrays["hands"], "hands", (len(root), *CURLS)) if "hands" in arrays else None
    motion = Motion(root, rotations, fps, offsets, hands)
    joints = numbers(arrays["joints"], "joints", (None, JOINT_COUNT, 3))
    if joints.shape != motion.joints.shape or np.abs(joints - motion.joints).max() > 1e-3:
        raise BadMotionError(
            "Its `joints` were changed and its `rotations` were not. To use the new positions, "
            "save only `joints` and `fps`."
        )
    return motion


def to_poses(motion: Motion, joints: int) -> Array:
    """(frames, joints, 3) axis-angle poses. In SMPL+H and SMPL-X the fingers come last."""
    poses = np.zeros((len(motion), joints, 3))
    poses[:, :JOINT_COUNT] = rot.to_rotation_vector(motion.rotations)
    if motion.hands is not None and 3 * joints >= _SMPL_H_WIDTH:
        poses[:, _FINGERS] = rot.to_rotation_vector(finger_bones.pose_fingers(motion.hands))
    return poses


def to_amass(motion: Motion, rest_joints: Array | None = None) -> dict[str, Array]:
    """For a body with these (joints, 3) rest positions, or else for a typical SMPL+H body."""
    if rest_joints is None:
        offsets, pelvis, width = SMPL_OFFSETS, np.array(_SMPL_PELVIS), _SMPL_H_WIDTH
    else:
        offsets, pelvis, width = offsets_of(rest_joints), rest_joints[0], rest_joints.size
    motion = motion.resized(offsets).rotated(_Y_UP_TO_Z_UP)
    poses = to_poses(motion, width // 3).reshape(len(motion), -1)
    return {
        "poses": poses.round(9) + 0.0,  # The last bits can differ from run to run.
        "trans": motion.root - pelvis,
        "betas": np.zeros(16),
        "gender": np.array("neutral"),
        "mocap_framerate": np.array(float(motion.fps)),
        "mocap_frame_rate": np.array(float(motion.fps)),
    }


def from_amass(
    arrays: dict[str, Array], up: str | None, rest_joints: Array | None = None
) -> Motion:
    """The clip on a body with these rest positions, or else on a typical one."""
    rate_name = next((name for name in _RATE_NAMES if name in arrays), None)
    if rate_name is None or not {"poses", "trans"} <= arrays.keys():
        raise BadMotionError("An SMPL clip needs `poses`, `trans` and `mocap_framerate`. Add them.")
    trans, fps = numbers(arrays["trans"], "trans", (None, 3)), number(arrays[rate_name], rate_name)
    limits.check_length(len(trans), fps)
    poses = arrays["poses"]
    if poses.ndim == 3:
        poses = poses.reshape(len(poses), poses.shape[1] * poses.shape[2])
    poses = numbers(poses, "poses", (len(trans), None))
    if poses.shape[1] not in np.multiply(_SMPL_JOINT_COUNTS, 3):
        raise BadMotionError(
            f"Its `poses` have {poses.shape[1]} values a frame. Save axis-angle poses of SMPL "
            f"(72), SMPL+H ({_SMPL_H_WIDTH}) or SMPL-X ({_SMPL_X_WIDTH})."
        )
    if rest_joints is None:
        offsets = SMPL_OFFSETS
        pelvis = np.array(_SMPL_X_PELVIS if poses.shape[1] == _SMPL_X_WIDTH else _SMPL_PELVIS)
    else:
        offsets, pelvis = offsets_of(rest_joints), rest_joints[0]
    rotations = rot.from_rotation_vector(poses[:, : 3 * JOINT_COUNT].reshape(len(poses), -1, 3))
    fingers, hands = poses.reshape(len(poses), -1, 3)[:, _FINGERS], None
    if poses.shape[1] >= _SMPL_H_WIDTH and fingers.any():
        parts = np.array_split(fingers, len(fingers) // _FRAMES_AT_ONCE + 1)
        hands = np.vstack([finger_bones.read_curls(rot.from_rotation_vector(p)) for p in parts])
    motion = Motion(trans + pelvis, rotations, fps, offsets, hands)
    # AMASS has Z up, but many generators write these arrays with Y up.
    joints = motion[study_frames(len(motion))].joints
    return motion.rotated(find_up(joints, {"Z": 0.5, "Y": 0}, up))


def _from_positions(array: Array, fps: float, up: str | None) -> Motion:
    if array.ndim > 2 and len(array) == 1 and (_is_features(array[0]) or _is_joints(array[0])):
        array = array[0]  # a batch of one
    if not (_is_features(array) or _is_joints(array)):
        raise BadMotionError(
            f"Its shape is {array.shape}. Save one clip, as joint positions (frames, "
            f"{JOINT_COUNT}, 3) or as HumanML3D features (frames, {humanml.FEATURE_COUNT})."
        )
    limits.check_length(len(array), fps)
    if _is_features(array):
        joints = humanml.to_joints(numbers(array, "features", (None, None)))
        _check_figure(joints, "Save the features with their normalisation undone.")
    else:
        joints = numbers(array[:, :JOINT_COUNT], "joints", (None, JOINT_COUNT, 3))
        _check_figure(joints, "Save positions in metres, in SMPL's joint order.")
        joints = joints @ find_up(joints, {"Y": 2, "Z": 0}, up).T
    return motion_from_joints(joints, fps)


def _is_features(array: Array) -> bool:
    return array.shape[1:] == (humanml.FEATURE_COUNT,)


def _is_joints(array: Array) -> bool:
    return array.ndim == 3 and array.shape[1] in _SMPL_JOINT_COUNTS and array.shape[2] == 3


def _check_figure(joints: Array, remedy: str) -> None:
    lengths = np.linalg.norm(joints[:, 1:] - joints[:, PARENTS[1:]], axis=-1)
    usual = np.median(lengths, axis=0)
    size = usual.sum() / humanml.BONE_LENGTHS.sum()
    stretch = np.abs(lengths - usual).mean(axis=0).sum()
    if not 0.3 < size < 2 or stretch > 0.15 * usual.sum():
        raise BadMotionError(f"Its bones do not have a person's steady lengths. {remedy}")
