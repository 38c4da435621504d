"""What a set asks of a bent take: its own way up stairs and round furniture, and sound footing."""

import numpy as np

from ..constraints import Pin
from ..errors import BadMotionError
from ..motion.blending import overwrite
from ..motion.clip import Motion
from ..motion.pins import Pins, hold_pins
from ..motion.rotations import Array
from ..motion.spans import distance_to, runs
from ..request import Request
from ..terrain.levels import HEADROOM, SPACING, STEP, find_levels, follow_floor, track_feet
from ..terrain.mesh import Ground
from ..terrain.stepping import restep
from .root_warp import warp_root
from .route import can_step
from .timeline import Timeline

# In seconds and metres.
_STRIDE, _ROOM_TO_TURN, _ROOM_TO_PASS = 0.4, 0.7, 1.5
_SHOULDER = 0.22
_UNMOVED = 0.03
_MOST_DETOURS = 3
_STRIDING = 0.4  # a second
_WIDEST_GAP = 0.35


def keep_way(timeline: Timeline, motion: Motion, ground: Ground) -> None:
    """Mark the take's own places on stairs, and wherever bending would walk it into something."""
    fps, root = motion.fps, motion.root / timeline.scale + timeline.floor
    level = find_levels(ground, Motion(root[:1], motion.rotations[:1], fps))[0]
    misses = np.linalg.norm(timeline.ground - motion.root[:, ::2], axis=1)
    room = distance_to((misses > _UNMOVED) | timeline.on_path) / fps
    way, rows = follow_floor(ground, track_feet(motion) / timeline.scale, level)
    climbs = np.diff(np.cumsum(way.risers != 0)[rows], prepend=0) > 0
    for start, end in runs(distance_to(climbs) <= _STRIDE * fps):
        if room[start:end].min() > _ROOM_TO_TURN:
            flight = slice(start, end)
            timeline.ground[flight] = motion.root[flight, ::2]
            timeline.heading[flight] = motion.heading[flight]
    for _ in range(_MOST_DETOURS):
        bent = warp_root(motion, timeline).root / timeline.scale + timeline.floor
        free = np.flatnonzero((room > _ROOM_TO_PASS) & np.isnan(timeline.ground[:, 0]))[::3]
        points = np.insert(bent[free, ::2], 1, way.heights[rows[free]], axis=1)
        barred = ground.is_in_the_way(points, _SHOULDER, STEP, HEADROOM)
        if not barred.any():
            return
        for start, end in runs(barred):
            frame = free[(start + end) // 2]
            timeline.ground[frame] = motion.root[frame, ::2]


def step_anew(request: Request, ground: Ground, take: Motion, bent: Motion) -> Motion:
    """`bent`, which still has the heights of `take`, with its feet on the ground."""
    span = slice(max(request.start - 2, 0), request.end + 2)
    old, new = take[span], bent[span]
    frames = np.arange(len(take))[span]
    kept = (frames < request.start) | (frames >= request.end)
    changed = np.linalg.norm(new.joints - old.joints, axis=-1).max(axis=1) > _UNMOVED / 10
    kept |= distance_to(changed) > _STRIDE * take.fps
    if kept.all():
        return bent
    level = find_levels(ground, old[:1])[0]
    (was, then), (way, rows) = (follow_floor(ground, track_feet(c), level) for c in (old, new))
    speeds = np.diff(rows, prepend=0) * SPACING * take.fps
    striding = (speeds > _STRIDING) & (can_step(new) == 1) & ~kept
    faults = way.too_steep | _list_drops(way.drops)
    barred = ground.is_in_the_way(way.points[rows[striding]], 1.5 * SPACING, STEP, HEADROOM)
    if barred.any() or faults[rows[striding]].any():
        raise BadMotionError(
            "Bent that far, this take walks into something or off an edge. "
            "Move the mark less, or generate to find another way."
        )
    clip = restep(new, old, ground, way.heights[rows] - was.heights[then], kept)
    targets: dict[str, Array] = {}
    for pin in request.constraints_of(Pin):
        held = targets.setdefault(pin.joint, np.full((len(clip), 3), np.nan))
        held[pin.start - span.start : pin.end - span.start] = pin.positions
    if targets:
        clip = hold_pins(clip, Pins(targets, clip.fps, request.chosen, kept, np.ones_like(kept)))
    return overwrite(
        bent, request.start, clip[request.start - span.start : request.end - span.start]
    )


def _list_drops(drops: Array) -> Array:
    """Those that are too wide to step over."""
    wide = np.zeros_like(drops)
    for start, end in runs(drops, round(_WIDEST_GAP / SPACING)):
        wide[start:end] = True
    return wide
