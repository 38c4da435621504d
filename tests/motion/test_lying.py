from dataclasses import replace

import numpy as np
from built_clips import lying

from bad_core.motion import rotations as rot
from bad_core.motion.lying import lay_on_floor
from bad_core.motion.skeleton import JOINT


def shaken(metres, hertz):
    body = lying(2).sampled(np.zeros(80), 20)
    sway = metres * np.sin(2 * np.pi * hertz * np.arange(80) / 20)
    return replace(body, root=body.root + np.outer(sway, (1, 0, 0)))


def head_travel(motion):
    return rot.length(np.diff(motion.joints[10:-10, JOINT["head"]], axis=0)).sum()


def test_a_body_at_rest_on_the_floor_does_not_quiver():
    body = shaken(0.01, 2.5)
    assert head_travel(lay_on_floor(body)) < 0.1 * head_travel(body)


def test_breathing_and_thrashing_on_the_floor_are_kept():
    for body in (shaken(0.01, 0.25), shaken(0.2, 1.5)):
        assert head_travel(lay_on_floor(body)) > 0.8 * head_travel(body)
