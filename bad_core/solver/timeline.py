"""A request laid out frame by frame, on a figure of the model's size.

Only the generated frames and a little of what is kept beside them are here, so that the work does
not grow with the source.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..constraints import KeyPose, Path, Pin, Waypoint
from ..motion import skeleton
from ..motion.blending import concatenate, overwrite
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.sitting import is_seated
from ..motion.skeleton import JOINT_COUNT
from ..request import Block, Request
from .edit_kinds import PLANS, Plan
from .holds import find_holds

CONTEXT_SECONDS = 1.6
ON_PATH = 0.3
"""How near to a path, in metres, a place must be to count as lying on it."""
_RAISED_FLOOR = 0.15  # kept feet that never come lower than this are standing on something
_HANGING = -0.3  # seated feet whose toes point down as far as this stand on nothing
_TREADMILL = 0.3  # m/s


@dataclass(frozen=True, eq=False)
class Polyline:
    """A path, to be followed from frame `start` up to frame `end`."""

    points: Array
    distances: Array
    start: int
    end: int

    @classmethod
    def of(cls, request: Request, path: Path, scale: float = 1, first: int = 0) -> Polyline:
        """A path that touches kept frames starts or ends on them, so that it leaves no step."""
        frames, points = request.frames_of(path), np.asarray(path.points, dtype=float) * scale
        start = frames.start - (frames.start == request.start > 0)
        end = frames.stop + (frames.stop == request.end < len(request.source or ()))
        steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
        distances = np.append(0, np.cumsum(steps[steps > 0]))
        return cls(points[np.append(True, steps > 0)], distances, start - first, end - first)

    @property
    def ends(self) -> dict[int, Array]:
        return {self.start: self.points[0], self.end - 1: self.points[-1]}

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    def at(self, distances: Array) -> Array:
        return np.stack([np.interp(distances, self.distances, v) for v in self.points.T], axis=-1)

    def locate(self, place: Array, frame: int) -> tuple[float, float]:
        """How far along the path a place lies, and how far off it.

        Where the path passes it more than once, the time decides.
        """
        starts, steps = self.points[:-1], np.diff(self.points, axis=0)
        lengths = np.diff(self.distances)
        share = (((place - starts) * steps).sum(axis=1) / lengths**2).clip(0, 1)
        off = np.linalg.norm(starts + share[:, None] * steps - place, axis=1)
        along = self.distances[:-1] + share * lengths
        due = self.length * (frame - self.start) / (self.end - 1 - self.start)
        best = np.argmin(off + ON_PATH / 4 * np.abs(along - due) / self.length)
        return float(along[best]), float(off[best])


@dataclass(frozen=True, eq=False)
class Timeline:
    """Frames count from the first kept one. NaN stands wherever nothing is asked."""

    request: Request
    blocks: tuple[Block, ...]
    base: Motion
    """The pose of each `posed` frame, and of the joints that are not `chosen` on every frame."""
    posed: Array
    """(frames,) kept frames and key poses."""
    ground: Array
    """(frames, 2) where the pelvis must be."""
    heading: Array
    """(frames,) where the body must face."""
    tracks: tuple[Polyline, ...]
    pins: dict[str, Array]
    """(frames, 3) for each pinned joint."""
    scale: float
    floor: Array
    """(frames, 3) the request's places are taken from the floor's, then multiplied by `scale`."""
    guess: Motion | None = None
    """For a plain in-between, the likeliest motion on every frame."""

    def __len__(self) -> int:
        return len(self.base)

    @property
    def fps(self) -> float:
        return self.base.fps

    @property
    def chosen(self) -> Array:
        return self.request.chosen

    @property
    def start(self) -> int:
        return self.blocks[0].start

    @property
    def end(self) -> int:
        return self.blocks[-1].end

    @property
    def marks(self) -> Array:
        """The frames on which the pelvis has a place to be."""
        return np.flatnonzero(~np.isnan(self.ground[:, 0]))

    @property
    def on_path(self) -> Array:
        """(frames,) true while a path is followed."""
        followed = np.zeros(len(self), dtype=bool)
        for track in self.tracks:
            followed[track.start : track.end] = True
        return followed

    @property
    def is_prompted(self) -> bool:
        return any(block.prompt for block in self.blocks)

    @property
    def kind(self) -> str:
        inside = (self.marks >= max(self.start, 1)) & (self.marks < self.end)
        if self.chosen[0] and (inside.any() or self.pins or self.tracks):
            return "steered"
        if self.chosen.all() and not self.posed.any():
            return "free"
        if self.start == 0 or self.end == len(self):
            return "open end"
        kind = "action in a gap" if self.is_prompted else "in-between"
        return f"pinned {kind}" if self.pins else kind

    @cached_property
    def plan(self) -> Plan:
        return PLANS[self.kind]


def timeline_of(request: Request, default_offsets: Array) -> Timeline:
    offsets, source = request.offsets(default_offsets), request.source
    context = round(CONTEXT_SECONDS * request.fps)
    first = max(request.start - context, 0)
    last = max(request.end, 0 if source is None else min(request.end + context, len(source)))
    frames = np.arange(first, last)
    if source is None:
        rest = np.broadcast_to(np.eye(3), (last, JOINT_COUNT, 3, 3))
        base = Motion(np.zeros((last, 3)), rest, request.fps, offsets)
    else:
        base = source[frames.clip(max=len(source) - 1)]
    posed = (frames < request.start) | (frames >= request.end)
    floor = np.zeros((len(base), 3))
    if posed.sum() >= request.fps:
        floor[:, 1] = floor_height(base[posed])
        if not request.constraints:
            floor[:, ::2] = np.outer(frames - request.start, _floor_step(base, posed))
    scale = skeleton.leg_length(default_offsets) / skeleton.leg_length(offsets)

    root, rotations = base.root.copy(), base.rotations.copy()
    for key in request.constraints_of(KeyPose):
        posed[key.frame - first] = True
        rotations[key.frame - first, request.chosen] = key.pose.rotations[0, request.chosen]
        if request.chosen[0]:
            root[key.frame - first] = key.pose.root[0]
    for hold in find_holds(request):
        within, pose = slice(hold.start - first, hold.stop - first), hold.start - 1 - first
        posed[within], rotations[within, request.chosen] = True, rotations[pose, request.chosen]
        if request.chosen[0]:
            root[within] = root[pose]
    base = Motion((root - floor) * scale, rotations, request.fps, offsets * scale)

    placed = posed | ~request.chosen[0]
    ground, heading = np.full((len(base), 2), np.nan), np.full(len(base), np.nan)
    if placed.any():
        ground[placed], heading[placed] = base.root[placed, ::2], base[placed].heading
    tracks = tuple(
        Polyline.of(request, path, scale, first) for path in request.constraints_of(Path)
    )
    pins: dict[str, Array] = {}
    for constraint in request.constraints:
        span = request.frames_of(constraint)
        start, end = span.start - first, span.stop - first
        if isinstance(constraint, Waypoint) and not posed[start]:
            ground[start] = constraint.x * scale, constraint.z * scale
            if constraint.heading is not None:
                heading[start] = constraint.heading
        elif isinstance(constraint, Pin):
            held = pins.setdefault(constraint.joint, np.full((len(base), 3), np.nan))
            held[start:end] = (constraint.positions - floor[start:end]) * scale
    for track in tracks:
        for frame, point in track.ends.items():
            if np.isnan(ground[frame, 0]):
                ground[frame] = point
    if len(base) == request.end - request.start and np.isnan(ground[0, 0]):
        ground[0] = (0, 0) if source is None else base.root[0, ::2]
        heading[0] = 0 if source is None else base[:1].heading[0]

    blocks = tuple(replace(b, start=b.start - first, end=b.end - first) for b in request.blocks)
    return Timeline(request, blocks, base, posed, ground, heading, tracks, pins, scale, floor)


def floor_height(kept: Motion) -> float:
    """The height of what the kept frames stand on; the model knows only the floor at zero."""
    size = kept.leg_scale
    if is_seated(kept).all() and kept.world_rotations[:, skeleton.FEET[::2], 1, 2].max() < _HANGING:
        return 0.0
    lowest = float(kept.joints[..., 1].min()) - skeleton.FOOT_HEIGHTS.min() * size
    return lowest if abs(lowest) > _RAISED_FLOOR * size else 0.0


def _floor_step(base: Motion, kept: Array) -> Array:
    """How far the floor goes by in a frame, under kept frames that walk or run in place."""
    steps = np.flatnonzero(kept[:-1] & kept[1:])
    if not len(steps):
        return np.zeros(2)
    feet = base.joints[:, skeleton.FEET]
    heights = feet[steps, :, 1] - base.foot_heights
    slips = (feet[steps + 1] - feet[steps])[np.arange(len(steps)), heights.argmin(axis=1), ::2]
    lowest = heights.min(axis=1)
    slip = np.median(slips[lowest <= np.percentile(lowest, 40)], axis=0)
    travel = (base.root[steps + 1] - base.root[steps]).mean(axis=0)[::2]
    speed, body_speed = np.linalg.norm([slip, travel], axis=1) * base.fps / base.leg_scale
    return np.asarray(slip * (speed > _TREADMILL and body_speed < speed / 3))


def result_of(request: Request, timeline: Timeline, solved: Motion) -> Motion:
    """The timeline's generated frames at the request's own size, inside its untouched source."""
    made = solved[timeline.start : timeline.end]
    root = made.root / timeline.scale + timeline.floor[timeline.start : timeline.end]
    made = Motion(root, made.rotations, request.fps, request.offsets(made.offsets))
    source = request.source
    if source is None:
        return made
    if request.end > len(source):
        return concatenate([source, made])
    old = source[request.start : request.end]
    rotations = np.where(request.chosen[:, None, None], made.rotations, old.rotations)
    made = replace(made, root=root if request.chosen[0] else old.root, rotations=rotations)
    return overwrite(source, request.start, made)
