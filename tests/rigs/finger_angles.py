"""What a hand is doing, judged from the places of its joints alone."""

import numpy as np


def finger_angles(points, axes):
    """Degrees: the bend at each of a finger's joints, and how far each bone points sideways.

    The columns of `axes` run along the palm, across it to the thumb, and out of it.
    """
    steps = np.diff(points, axis=0) @ axes
    pitches = np.unwrap(np.arctan2(steps[:, 2], steps[:, 0]))
    aside = np.arcsin(steps[:, 1] / np.linalg.norm(steps, axis=1))
    return np.degrees(np.diff(pitches, prepend=0)), np.degrees(aside)


def assert_fist(fingers, axes):
    """`fingers` has each one's (joints, 3) points, thumb first."""
    for points in fingers[1:]:
        bends, aside = finger_angles(points, axes)
        assert (bends > 50).all(), bends
        assert (bends < 110).all(), bends
        assert np.abs(aside).max() < 15, aside
    # The thumb comes out of the palm, and each joint takes it further across the fingers.
    aside = finger_angles(fingers[0], axes)[1]
    assert (fingers[0][1] - fingers[0][0]) @ axes[:, 2] > 0
    assert (np.diff(aside) < -15).all(), aside


def assert_flat(fingers, axes):
    for points in fingers[1:]:
        bends = finger_angles(points, axes)[0]
        assert np.abs(bends).max() < 12, bends
    assert finger_angles(fingers[0], axes)[1].min() > 10
