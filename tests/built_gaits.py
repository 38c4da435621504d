"""A walk built from the joint angles of human gait, and measures of legs for judging it."""

from dataclasses import replace

import numpy as np
from built_clips import posed, t_pose

from bad_core.motion.skeleton import FEET, FOOT_HEIGHTS

# Degrees at each tenth of a stride, from heel strike.
THIGH_FORWARD = (22, 20, 12, 2, -8, -15, -8, 10, 22, 25)
KNEE_BEND = (5, 15, 12, 6, 5, 10, 35, 60, 48, 18)
TOES_UP = (18, 2, 0, 0, -2, -14, -48, -48, -15, 10)


def over_a_stride(degrees, phase):
    harmonics = np.fft.rfft(np.radians(degrees))[:5] * (0.1, 0.2, 0.2, 0.2, 0.2)
    return (np.exp(2j * np.pi * np.outer(phase, np.arange(5))) @ harmonics).real


def upright_walk(fps=20, speed=1.0, extra_bend=0):
    """Four strides of a second. At a `speed` of 1 the travel about matches the steps."""
    time, turns = np.arange(4 * fps) / fps, {}
    for side, lag in (("left", 0), ("right", 0.5)):
        thigh, knee, toes = (
            over_a_stride(angles, time + lag) for angles in (THIGH_FORWARD, KNEE_BEND, TOES_UP)
        )
        thigh, knee = thigh + np.radians(extra_bend / 2), knee + np.radians(extra_bend)
        for joint, angle in (("hip", -thigh), ("knee", knee), ("ankle", thigh - knee - toes)):
            turns[f"{side}_{joint}"] = np.outer(angle, (1, 0, 0))
    clip = posed(t_pose(len(time), fps), **turns)
    lowest = (clip.joints[:, FEET, 1] - FOOT_HEIGHTS).min(axis=1)
    return replace(clip, root=clip.root + np.column_stack([0 * time, -lowest, 1.2 * speed * time]))


def knee_bends(clip):
    """(frames, 2) degrees between thigh and shin."""
    thighs, shins = (clip.joints[:, j : j + 2] - clip.joints[:, j - 3 : j - 1] for j in (4, 7))
    sines = np.linalg.norm(np.cross(thighs, shins), axis=-1)
    return np.degrees(np.arctan2(sines, (thighs * shins).sum(axis=-1)))


def skate(clip):
    """The mean ground speed of the stillest foot joint that is within 2.5 cm of the floor."""
    feet = clip.joints[:, FEET]
    down = feet[..., 1] - FOOT_HEIGHTS < 0.025
    speeds = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1) * clip.fps
    stillest = np.where(down[1:] & down[:-1], speeds, np.inf).min(axis=1)
    return stillest[np.isfinite(stillest)].mean()
