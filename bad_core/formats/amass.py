"""AMASS-style arrays: SMPL's axis-angle `poses` and `trans`, in a world with Z up."""

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.proportions import SMPL_OFFSETS, offsets_of, with_offsets
from ..motion.rotations import Array
from ..motion.skeleton import JOINT_COUNT
from ..motion.up_axis import find_up, study_frames
from . import limits
from .arrays import number, numbers

_RATE_NAMES = ("mocap_framerate", "mocap_frame_rate", "frame_rate", "fps")
NAMES = ("poses", "trans", *_RATE_NAMES)

_SMPL_H_WIDTH, _SMPL_X_WIDTH = 156, 165
# SMPL turns about its pelvis, which is not at its origin. These are typical rest places.
_SMPL_PELVIS, _SMPL_X_PELVIS = (0.0, -0.23, 0.03), (0.0, -0.35, 0.01)
_Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def to_arrays(motion: Motion, rest_joints: Array | None = None) -> dict[str, Array]:
    """For a body with these (joints, 3) rest positions, or else for a typical SMPL+H body."""
    if rest_joints is None:
        offsets, pelvis, width = SMPL_OFFSETS, np.array(_SMPL_PELVIS), _SMPL_H_WIDTH
    else:
        offsets, pelvis, width = offsets_of(rest_joints), rest_joints[0], rest_joints.size
    motion = _turned(with_offsets(motion, offsets), _Z_UP_TO_Y_UP.T)
    poses = np.zeros((len(motion), width))
    poses[:, : 3 * JOINT_COUNT] = rot.to_rotation_vector(motion.rotations).reshape(len(motion), -1)
    return {
        "poses": poses.round(9) + 0.0,  # The last bits can differ from run to run.
        "trans": motion.root - pelvis,
        "betas": np.zeros(16),
        "gender": np.array("neutral"),
        "mocap_framerate": np.array(float(motion.fps)),
        "mocap_frame_rate": np.array(float(motion.fps)),
    }


def from_arrays(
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
    if poses.shape[1] not in (3 * JOINT_COUNT, 72, _SMPL_H_WIDTH, _SMPL_X_WIDTH):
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
    motion = Motion(trans + pelvis, rotations, fps, offsets)
    # AMASS has Z up, but many generators write these arrays with Y up.
    joints = motion[study_frames(len(motion))].joints
    return _turned(motion, find_up(joints, {"Z": 0.5, "Y": 0}, up))


def _turned(motion: Motion, matrix: Array) -> Motion:
    rotations = motion.rotations.copy()
    rotations[:, 0] = matrix @ rotations[:, 0]
    return Motion(motion.root @ matrix.T, rotations, motion.fps, motion.offsets)
