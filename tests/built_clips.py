"""Clips made from scratch, for tests that must run without captured motion."""

from dataclasses import replace

import numpy as np

from bad_core.motion import ik
from bad_core.motion import rotations as rot
from bad_core.motion.clip import Motion
from bad_core.motion.skeleton import JOINT, JOINT_COUNT
from bad_core.motion.smoothing import gaussian
from bad_core.motion.spans import smoothstep

STANDING_HEIGHT = 0.961


def t_pose(frames=20, fps=20):
    root = np.tile([0, STANDING_HEIGHT, 0], (frames, 1))
    return Motion(root, np.tile(np.eye(3), (frames, JOINT_COUNT, 1, 1)), fps)


def posed(motion, **turns):
    """Set joints to rotation vectors, either one or one a frame."""
    rotations = motion.rotations.copy()
    for name, vectors in turns.items():
        rotations[:, JOINT[name]] = rot.from_rotation_vector(np.asarray(vectors, dtype=float))
    return replace(motion, rotations=rotations)


def flailing(seed=0, frames=30, fps=20, size=1.0):
    """Smooth random rotations and travel, with no regard for the floor or for anatomy."""
    random = np.random.default_rng(seed)
    turns = gaussian(random.normal(size=(frames, JOINT_COUNT, 3)), 4) * size
    root = gaussian(random.normal(size=(frames, 3)), 4) + np.array([0, 1, 0])
    return Motion(root, rot.from_rotation_vector(turns), fps)


def stance(frames, fps=20):
    """(frames, 2) when each foot of `walk` is down."""
    return (np.arange(frames)[:, None] / fps + (0, 0.5)) % 1 < 0.6 + 1e-9


def walk(frames=80, fps=20, slide=0.0):
    """A metre and two steps each second. `slide` adds that share of travel, so the feet skate."""
    time = np.arange(frames) / fps
    swing = np.outer(0.3 * np.cos(2 * np.pi * time), (1, 0, 0))
    motion = posed(
        t_pose(frames, fps), left_elbow=(0, -0.5, 0), right_elbow=(0, 0.5, 0), spine2=swing / 10
    )
    for name, side in (("left_shoulder", 1), ("right_shoulder", -1)):
        hanging = rot.about_axis(2, -1.3 * side)
        motion.rotations[:, JOINT[name]] = rot.from_rotation_vector(swing * side) @ hanging
    root = np.column_stack([0 * time, 0.9 - 0.015 * np.cos(4 * np.pi * (time - 0.05)), time])
    motion = replace(motion, root=root)
    for ankle, x, lag in (("left_ankle", 0.088, 0), ("right_ankle", -0.088, 0.5)):
        step, phase = np.divmod(time + lag, 1)
        air = np.clip((phase - 0.6) / 0.4, 0, 1)
        z = step + smoothstep(air) - lag + 0.3
        lift = 0.1 * np.sin(np.pi * air)
        motion = ik.reach(motion, ankle, np.column_stack([x + 0 * z, 0.075 + lift, z]))
    return replace(motion, root=root * (1, 1, 1 + slide))


def lying(frames=20, face_down=False):
    body = posed(
        t_pose(frames),
        pelvis=(np.pi / 2 if face_down else -np.pi / 2, 0, 0),
        left_shoulder=(0, 0, -1.2),
        right_shoulder=np.outer(np.linspace(0.4, 1.2, frames), (0, 0, 1)),
        left_ankle=(0.9, 0, 0),
        right_ankle=(0.9, 0, 0),
    )
    return body.moved(shift=(0, 0.08 - STANDING_HEIGHT, 0))


def crawl(frames=40):
    """On hands and knees."""
    time = np.arange(frames) / 20
    swing = np.outer(0.25 * np.sin(4 * time), (1, 0, 0))
    body = posed(
        t_pose(frames),
        pelvis=(1.45, 0, 0),
        left_hip=swing - (1.45, 0, 0),
        right_hip=-swing - (1.45, 0, 0),
        left_knee=(1.6, 0, 0) - swing,
        right_knee=np.add((1.6, 0, 0), swing),
        left_ankle=(1, 0, 0),
        right_ankle=(1, 0, 0),
        left_shoulder=(0, -1.3, 0),
        right_shoulder=(0, 1.3, 0),
        left_elbow=(0, -0.6, 0),
        right_elbow=(0, 0.6, 0),
    )
    root = np.column_stack([0 * time, STANDING_HEIGHT + 0 * time, 0.3 * time])
    root[:, 1] += 0.03 - body.joints[..., 1].min(axis=1)
    return replace(body, root=root)


def angles_between(first, second):
    return np.linalg.norm(rot.to_rotation_vector(rot.inverse(first) @ second), axis=-1)
