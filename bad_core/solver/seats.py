"""The way onto a seat: where the body arrives, and when it turns and sits. No torch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..constraints import Constraint, KeyPose, LookAt, Path, Seat, Waypoint
from ..errors import BadMotionError
from ..motion import skeleton
from ..motion.clip import Motion
from ..motion.ground import bearing, rotate_on_ground
from ..motion.rotations import Array
from ..motion.sitting import OVER_SEAT, is_seated, seat_share, thighs_heading
from ..request import Request

# For our own figure, in metres and seconds.
ON_SEAT = 0.2
"""How near to a seat's middle a seated pelvis must be to count as on it."""
_SITTING, _TURNING = 2.1, 1.4
_HASTE = 0.6  # the least share of those times
_WALKING_SPEED = 1.3
_STAND, _BEFORE, _BESIDE = np.array([(0, 0.42), (0, 0.6), (0.55, 0.4)])
_CLEAR = 0.8
_HEIGHTS = 0.15, 1.0


class Approach(NamedTuple):
    turn: int
    """The frame on which the body has arrived, and starts to turn its back on the seat."""
    sit: int
    """The frame on which it starts to sit down."""


def seats_of(request: Request) -> list[Seat]:
    return sorted(request.constraints_of(Seat), key=lambda seat: seat.start)


def with_approaches(request: Request, default_offsets: Array) -> Request:
    """The request with a heading for each seat, and a waypoint where the body arrives at it."""
    if request.take is not None:
        return _with_own_approaches(request, request.take)
    size = skeleton.leg_scale(request.offsets(default_offsets))
    for seat in seats_of(request):
        faced, others = _with_heading(request, seat, size), request.constraints
        request = replace(request, constraints=tuple(faced if c is seat else c for c in others))
        turn = approach_of(request, faced, size).turn
        if turn == seat.start:
            continue
        came_from = _place_before(request, faced, turn)[0]
        side, ahead = rotate_on_ground(came_from - seat.point[::2], -(faced.heading or 0)) / size
        spot = _BEFORE if ahead > 0.5 * abs(side) else _BESIDE * (np.copysign(1, side), 1)
        is_there = np.linalg.norm((side, ahead) - _STAND) < _STAND[1]
        x, z = place = came_from if is_there else _beside(faced, spot * size)
        paths = [_leading_to(request, c, faced, turn, place, size) for c in request.constraints]
        arrival = Waypoint(turn, x, z, name=f"the place in front of {seat}")
        request = replace(request, constraints=(*paths, arrival))
    return request


def _with_own_approaches(request: Request, take: Motion) -> Request:
    """A take arrives when it did, and where it did as seen from the seat."""
    constraints = list(request.constraints)
    for seat in seats_of(request):
        faced = thighs_heading(take[seat.start : seat.start + 1])
        heading = faced if seat.heading is None else seat.heading
        constraints[constraints.index(seat)] = replace(seat, heading=heading)
        turn = int(np.argmax(seat_share(take, seat.start) > 0)) - round(_TURNING * request.fps / 2)
        spans = (request.frames_of(c) for c in request.constraints if not isinstance(c, LookAt))
        if turn > request.start and not any(turn <= s[-1] < seat.start or turn in s for s in spans):
            away = take.root[turn, ::2] - take.root[seat.start, ::2]
            x, z = seat.point[::2] + rotate_on_ground(away, heading - faced)
            constraints.append(Waypoint(turn, x, z, name=f"the place in front of {seat}"))
    return replace(request, constraints=tuple(constraints))


def approach_of(request: Request, seat: Seat, size: float) -> Approach:
    """Both frames are the seat's start for a body that is on it already, or that starts on it."""
    earlier = [other for other in seats_of(request) if other.start < seat.start]
    if earlier and np.linalg.norm(earlier[-1].point - seat.point) < ON_SEAT * size:
        if earlier[-1].end == seat.start:
            return Approach(seat.start, seat.start)
    elif not earlier and (seat.start == 0 or _starts_on(request, seat, size)):
        return Approach(seat.start, seat.start)
    seconds = (seat.start - 1 - (earlier[-1].end if earlier else request.start)) / request.fps
    if seconds < (least := _HASTE * (_SITTING + _TURNING)):
        raise BadMotionError(
            f"There are {max(seconds, 0):.1f} seconds to get to {seat}, and turning and sitting "
            f"down alone take {least:.1f}. Start the seat later, or generate from earlier on."
        )
    share = np.clip(seconds / (_SITTING + _TURNING + 2 * _WALKING_SPEED), _HASTE, 1)
    sit = seat.start - max(int(share * _SITTING * request.fps), 1)
    return Approach(sit - max(int(share * _TURNING * request.fps), 1), sit)


def pelvis_on(seat: Seat, size: float) -> Array:
    return np.asarray(seat.point + np.array([0, OVER_SEAT * size, 0]))


def is_on(pose: Motion, seat: Seat) -> bool:
    away = np.linalg.norm(pose.root[0, ::2] - seat.point[::2])
    return bool(is_seated(pose)[0] and away < ON_SEAT * pose.leg_scale)


def check_height(seat: Seat, floor: float, size: float) -> None:
    low, high = np.multiply(_HEIGHTS, size)
    if not low <= seat.point[1] - floor <= high:
        raise BadMotionError(
            f"The top of {seat} is {seat.point[1] - floor:.2f} m over the floor, and this body can "
            f"sit on one of {low:.2f} to {high:.2f} m. Move it, or set the ground that it is on."
        )


def _starts_on(request: Request, seat: Seat, size: float) -> bool:
    """With time to get up and sit down again, the prompts before the seat have their say."""
    if request.source is None or request.start == 0:
        return False
    is_soon = seat.start - request.start < 2 * (_SITTING + _TURNING) * request.fps
    return is_soon and is_on(request.source[request.start - 1 : request.start], seat)


def _with_heading(request: Request, seat: Seat, size: float) -> Seat:
    if seat.heading is not None:
        return seat
    place, heading = _place_before(request, seat, seat.start)
    way = place - seat.point[::2]
    is_far = np.linalg.norm(way) > ON_SEAT * size and seat.start > 0
    return replace(seat, heading=float(bearing(way)) if is_far else heading)


def _beside(seat: Seat, offset: Array) -> Array:
    return np.asarray(seat.point[::2] + rotate_on_ground(offset, seat.heading or 0))


def _place_before(request: Request, seat: Seat, frame: int) -> tuple[Array, float]:
    """The last place that the body is known to be at before a frame, and a heading for it."""
    places = [(request.start - 1, np.zeros(2), 0.0)]
    if request.source is not None:
        pose = request.source[np.array([max(request.start - 1, 0)])]
        places = [(request.start - 1, pose.root[0, ::2], float(pose.heading[0]))]
    for c in request.constraints:
        first = request.frames_of(c).start
        if isinstance(c, Waypoint):
            places.append((first, np.array([c.x, c.z]), c.heading or 0))
        elif isinstance(c, KeyPose):
            places.append((first, c.pose.root[0, ::2], float(c.pose.heading[0])))
        elif isinstance(c, Seat):
            places.append((first, c.point[::2], c.heading or 0))
        elif isinstance(c, Path):
            last = min(request.frames_of(c).stop, frame) - 1
            places.append((max(last, first), _clear_of(c, seat, 1)[-1], 0))
    return max((place for place in places if place[0] < frame), key=lambda place: place[0])[1:]


def _clear_of(path: Path, seat: Seat, size: float) -> Array:
    """The path's points, short of where it ends in the seat."""
    points = np.asarray(path.points, dtype=float)
    clear = np.linalg.norm(points - seat.point[::2], axis=1) > _CLEAR * size
    return points[: np.flatnonzero(clear).max(initial=0) + 1]


def _leading_to(
    request: Request, path: Constraint, seat: Seat, turn: int, place: Array, size: float
) -> Constraint:
    """A path that is not over when the body arrives ends there and then."""
    if not isinstance(path, Path) or turn not in request.frames_of(path)[1:]:
        return path
    points = np.vstack([_clear_of(path, seat, size), place])
    return replace(path, points=points, end=turn + 1, name=str(path))
