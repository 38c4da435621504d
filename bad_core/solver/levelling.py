"""A request on a ground, restated for the level floor that is all that the model knows."""

from dataclasses import dataclass, replace

import numpy as np

from ..constraints import Constraint, KeyPose, LookAt, Path, Pin, Seat, Waypoint
from ..errors import BadMotionError
from ..motion.blending import overwrite
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..request import Request
from ..terrain.levels import find_levels, find_start, measure_along, sample_along, survey
from ..terrain.mesh import Ground
from ..terrain.routes import find_route
from ..terrain.stepping import step_off
from ..terrain.unrolling import Leg, unroll_clip
from .timeline import CONTEXT_SECONDS

_WALKING = 1.2  # metres a second
_APART = 0.9  # metres between the waypoints that stand for a route


@dataclass(frozen=True, eq=False)
class _Mark:
    frame: int
    place: Array
    name: str
    height: float | None = None
    line: Array | None = None
    """The way here, if it is given."""
    is_posed: bool = False


@dataclass(frozen=True, eq=False)
class Levelled:
    request: Request
    legs: list[Leg]
    """End to end, from the first frame whose place is known to the last. It may be one frame."""
    shifts: Array
    """(frames, 3) from the level floor to the ground where a constraint needs that; else NaN."""


def level_request(request: Request, ground: Ground) -> Levelled:
    legs, added = _plan_legs(request, ground)
    shifts = np.full((max(request.end, len(request.source or ())), 3), np.nan)
    source = request.source
    around = context_of(request)
    if source is not None and not request.chosen[0]:
        clip = step_off(source[around], ground)
        shifts[around.start : around.start + len(clip)] = source.root[around] - clip.root
        source = overwrite(source, around.start, clip)
    elif source is not None:
        if request.start:
            source = _level_frames(
                source, ground, around.start, request.start, -1, legs[0].shifts[0]
            )
        if request.end < len(source):
            source = _level_frames(source, ground, request.end, around.stop, 0, legs[-1].shifts[-1])
    moved = [_level_constraint(request, ground, each, legs, shifts) for each in request.constraints]
    flat = replace(request, source=source, constraints=(*moved, *added), ground=None)
    return Levelled(flat, legs, shifts)


def context_of(request: Request) -> slice:
    """The generated frames, and the kept ones that have a say in them."""
    margin = round(CONTEXT_SECONDS * request.fps) + 1
    return slice(max(request.start - margin, 0), request.end + margin)


def _level_frames(
    motion: Motion, ground: Ground, start: int, end: int, seam: int, shift: Array
) -> Motion:
    """`motion` with these frames on the level floor; the one at index `seam` has that shift."""
    clip = motion[start:end]
    shifts = unroll_clip(clip, ground, find_levels(ground, clip)[0])
    return overwrite(motion, start, step_off(clip, ground, shifts - shifts[seam] + shift))


def _list_marks(request: Request, ground: Ground) -> list[_Mark]:
    def posed(frame: int, pose: Motion, name: str) -> _Mark:
        return _Mark(frame, pose.root[0, ::2], name, find_levels(ground, pose)[0], is_posed=True)

    source, marks = request.source, dict[int, _Mark]()
    for each in request.constraints if request.chosen[0] else ():
        if isinstance(each, Waypoint):
            marks[each.frame] = _Mark(each.frame, _place_of(each), str(each), each.y)
    for each in request.constraints_of(KeyPose) if request.chosen[0] else ():
        marks[each.frame] = posed(each.frame, each.pose, str(each))
    for path in request.constraints_of(Path) if request.chosen[0] else ():
        frames, line = request.frames_of(path), np.asarray(path.points, dtype=float)
        marks = {frame: mark for frame, mark in marks.items() if frame not in frames[1:]}
        marks.setdefault(frames[0], _Mark(frames[0], line[0], str(path)))
        marks[frames[-1]] = _Mark(frames[-1], line[-1], str(path), line=line)
    for frame in (request.start - 1, request.end):
        if source is not None and 0 <= frame < len(source):
            marks[frame] = posed(frame, source[frame : frame + 1], "the animation around the range")
    if request.start == 0 and 0 not in marks and request.end >= len(source or ()):
        start = _Mark(0, np.zeros(2), "the start")
        marks[0] = start if source is None else posed(0, source[:1], start.name)
    return [marks[frame] for frame in sorted(marks)]


def _plan_legs(request: Request, ground: Ground) -> tuple[list[Leg], list[Constraint]]:
    """The way through the marks, and the constraints that take the body round what is in it."""
    first, *marks = _list_marks(request, ground)
    level = first.height or 0
    level = level if first.is_posed else find_start(ground, first.place, level)
    here, fps = np.insert(first.place, 1, level), request.fps
    start = survey(ground, first.place[None], level)
    legs = [Leg(first.frame, first.frame, start, np.array([[0, level, 0]]))]
    added: list[Constraint] = []
    for mark in marks:
        before = legs[-1]
        line = mark.line
        if line is None and request.chosen[0] and mark.frame > before.end + 1:
            line = find_route(ground, here, mark.place, mark.height)
            if line is None:
                raise BadMotionError(
                    f"There is no way to walk to {mark.name}: it is shut off, too steep to reach, "
                    "or inside something. Move it, or take what bars it out of the ground."
                )
        line = np.array([here[::2], mark.place]) if line is None else line
        leg = Leg.of(before.end, mark.frame, fps, survey(ground, line, here[1]), before.shifts[-1])
        if mark.is_posed:
            leg.shifts[-1, 1] = mark.height
        if mark.line is None and len(line) > 2:
            added += _steer_along(request, leg, f"the way to {mark.name}")
        legs.append(leg)
        here = np.insert(mark.place, 1, leg.shifts[-1, 1])
    # A pin further on needs a known shift as well.
    for pin in sorted(request.constraints_of(Pin), key=lambda pin: pin.start):
        if request.chosen[0] and pin.end - 1 > (before := legs[-1]).end:
            line = np.array([here[::2], pin.positions[-1, ::2]])
            profile = survey(ground, line, here[1])
            legs.append(Leg.of(before.end, pin.end - 1, fps, profile, before.shifts[-1]))
            here = profile.points[-1]
    return legs, added


def _steer_along(request: Request, leg: Leg, name: str) -> list[Constraint]:
    start, end = max(leg.start, request.start), min(leg.end, request.end - 1)
    held = [
        each.end
        for each in request.constraints
        if isinstance(each, Seat | Pin) and each.start < end and each.end > start
    ]
    line = leg.level_line
    if not held:
        return [Path(np.vstack([line[:-1:5], line[-1:]]), start, end + 1, name)]
    # A path would pull the body from its seat or its pin, so it is only told where to pass.
    length = measure_along(line)[-1]
    left = np.arange(_APART, length - _APART / 2, _APART)
    start = max(held) if max(held) < end else start
    frames = end - left * min(request.fps / _WALKING, (end - start) / length)
    places = dict(
        zip(frames.round().astype(int).tolist(), sample_along(line, length - left), strict=True)
    )
    return [Waypoint(f, x, z, name=name) for f, (x, z) in places.items() if start < f < end]


def _level_constraint(
    request: Request, ground: Ground, each: Constraint, legs: list[Leg], shifts: Array
) -> Constraint:
    """The constraint on the level floor. The shifts that it relies on are noted in `shifts`."""
    frames = request.frames_of(each)
    span = slice(frames.start, frames.stop)
    leg = next(
        (leg for leg in legs if leg.end >= frames[0] + isinstance(each, Path | Seat)), legs[-1]
    )
    if not request.chosen[0]:
        moves = shifts[span]
    elif isinstance(each, Path):
        return replace(each, points=np.vstack([leg.level_line[:-1:3], leg.level_line[-1:]]))
    elif isinstance(each, LookAt):
        known = np.array([(leg.end, *leg.shifts[-1]) for leg in legs])
        moves = np.column_stack([np.interp(frames, known[:, 0], v) for v in known.T[1:]])
    else:
        if isinstance(each, Seat):
            shift = leg.shifts[0 if leg.end > each.start else -1]
        elif leg.end == frames[0]:
            shift = leg.shifts[-1]
        else:
            shift = leg.shift_near(_place_of(each))
        shifts[span] = moves = np.tile(shift, (len(frames), 1))
    if isinstance(each, Waypoint):
        return replace(each, x=each.x - moves[0, 0], z=each.z - moves[0, 2], y=None)
    if isinstance(each, KeyPose):
        return replace(each, motion=step_off(each.pose, ground, moves), source_frame=0)
    if isinstance(each, Seat):
        return replace(each, position=each.point - moves[0])
    return each if isinstance(each, Path) else replace(each, position=each.positions - moves)


def _place_of(each: Waypoint | KeyPose | Pin) -> Array:
    if isinstance(each, Waypoint):
        return np.array([each.x, each.z], dtype=float)
    return np.asarray((each.pose.root if isinstance(each, KeyPose) else each.positions)[0, ::2])
