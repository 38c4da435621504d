"""Cutting a request down to a stretch of its frames. No torch."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..constraints import Constraint, KeyPose, Path, Pin, Waypoint
from ..motion.blending import concatenate
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..request import Block, Request
from .timeline import Polyline


def blocks_within(blocks: Iterable[Block], start: int, end: int) -> tuple[Block, ...]:
    return tuple(
        replace(block, start=max(block.start, start), end=min(block.end, end))
        for block in blocks
        if max(block.start, start) < min(block.end, end)
    )


def constraints_within(
    request: Request, start: int, end: int, travelling: Array | None = None
) -> Iterator[Constraint]:
    """The key poses, waypoints, pins and paths of those frames.

    A path is shared out among the frames on which the body is `travelling`.
    """
    for constraint in request.constraints:
        frames = request.frames_of(constraint)
        first, last = max(frames.start, start), min(frames.stop, end)
        if first >= last:
            continue
        if isinstance(constraint, KeyPose | Waypoint):
            yield constraint
        elif isinstance(constraint, Pin):
            held = constraint.positions[first - frames.start : last - frames.start]
            yield Pin(constraint.joint, first, last, held, str(constraint))
        elif isinstance(constraint, Path):
            pace = np.ones(len(frames)) if travelling is None else travelling[frames]
            gone = np.append(0, np.cumsum(pace if pace.any() else np.ones(len(frames))))
            line = Polyline.of(request, constraint)
            near, far = line.length * gone[[first - frames.start, last - frames.start]] / gone[-1]
            if far > near:
                inner = line.distances[(line.distances > near) & (line.distances < far)]
                yield Path(line.at(np.hstack([near, inner, far])), first, last, str(constraint))


def held_until(motion: Motion, end: int) -> Motion:
    """The clip with its last frame repeated up to frame `end`."""
    return motion[np.arange(end).clip(max=len(motion) - 1)]


def joined(before: Motion | None, end: int, after: Motion) -> Motion:
    """A source for a gap: `before` from frame 0, and `after` from frame `end`."""
    return concatenate([held_until(before or after[:1], end), after])
