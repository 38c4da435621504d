"""Simple motions built from joint angles, whose meaning is known by construction."""

import numpy as np

from bad_core import Motion
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import FEET, FOOT_HEIGHTS, JOINT


def posed(frames, **turns):
    """Standing on the floor with the arms down, then turned as `joint=(axis, degrees)`."""
    rotations = np.tile(np.eye(3), (frames, 22, 1, 1))
    turns = {"left_shoulder": (2, -80), "right_shoulder": (2, 80)} | turns
    for name, (axis, degrees) in turns.items():
        rotations[:, JOINT[name]] = rot.about_axis(axis, np.radians(degrees))
    root = np.zeros((frames, 3))
    root[:, 1] = -(Motion(root, rotations).joints[:, FEET, 1] - FOOT_HEIGHTS).min(axis=1)
    return Motion(root, rotations)


def travelling(motion, forward=0.0, leftward=0.0, turn=0.0):
    """In metres a second, and degrees over the whole clip."""
    facing = rot.yaw(np.radians(np.linspace(0, turn, len(motion))))
    rotations = motion.rotations.copy()
    rotations[:, 0] = facing @ rotations[:, 0]
    steps = facing @ np.array([leftward, 0, forward]) / 20
    return Motion(motion.root + np.cumsum(steps, axis=0), rotations)


def walk(speed=1.1, seconds=4, turn=0.0):
    frames = round(20 * seconds)
    swing = 20 * speed * np.sin(np.arange(frames) * np.pi / 10)
    return travelling(posed(frames, left_hip=(0, swing), right_hip=(0, -swing)), speed, turn=turn)


def sidestep_left():
    spread = 12 + 12 * np.sin(np.arange(60) * np.pi / 10)
    return travelling(posed(60, left_hip=(2, spread), right_hip=(2, -spread)), leftward=0.5)


def jump():
    standing = posed(40)
    time = np.arange(40) / 20 - 1
    return Motion(
        standing.root + np.outer((0.3 - 4.9 * time**2).clip(0), (0, 1, 0)), standing.rotations
    )


def bump(width, frames=60):
    return np.exp(-(((np.arange(frames) - frames / 2) / width) ** 2))


def kick_left():
    return posed(60, left_hip=(0, -85 * bump(4)))


def wave_left():
    forearm = 90 + 25 * np.sin(np.arange(60) * np.pi / 5)
    return posed(60, left_shoulder=(2, 0), left_elbow=(2, forearm))


def legs_bent(hip, knee, lean):
    share = np.interp(np.arange(80), [10, 25, 55, 70], [0, 1, 1, 0])
    legs = {"hip": hip, "knee": knee, "ankle": -hip - knee}
    turns = {
        f"{side}_{name}": (0, angle * share)
        for side in ("left", "right")
        for name, angle in legs.items()
    }
    return posed(80, spine1=(0, lean * share), **turns)
