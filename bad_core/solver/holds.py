"""Holds: the frames between two key poses that are the same."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..constraints import KeyPose, LookAt
from ..request import Request

_SAME = 0.005  # metres
_WHOLE_BLOCK = 0.8


def find_holds(request: Request) -> Iterator[range]:
    """Ranges of frames that keep the pose of the frame before them.

    Two poses with all of a prompt between them are where its action starts and ends, and no hold.
    """
    poses = {key.frame: key.pose for key in request.constraints_of(KeyPose)}
    for frame in (request.start - 1, request.end):
        if request.source is not None and 0 <= frame < len(request.source):
            poses[frame] = request.source[frame : frame + 1]
    if len(poses) < 2:
        return
    others = [
        request.frames_of(c) for c in request.constraints if not isinstance(c, KeyPose | LookAt)
    ]
    for first, last in pairwise(sorted(poses)):
        apart = np.abs(poses[first].joints - poses[last].joints).max()
        if apart > _SAME * poses[first].leg_scale:
            continue
        is_busy = any(first + 1 < other.stop and other.start < last for other in others) or any(
            min(block.end, last + 1) - max(block.start, first)
            >= _WHOLE_BLOCK * (block.end - block.start)
            for block in request.blocks
            if block.prompt
        )
        is_between_kept = first < request.start and last == request.end
        if not (is_busy or is_between_kept):
            yield range(first + 1, last)
