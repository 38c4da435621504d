"""Refusing constraints that no body could meet, by name and before any work is done."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..constraints import Constraint, KeyPose, LookAt, Path, Pin, Seat, Waypoint
from ..errors import BadMotionError
from ..motion import skeleton
from ..motion.clip import Motion
from ..motion.pins import limb_of
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..request import Request
from .route import can_step
from .seats import is_on, seats_of
from .timeline import ON_PATH, Polyline, Timeline

TOLERANCE = 0.005

# For a figure of the standard size, in metres and seconds.
_TOP_SPEED = 5.0
_ACCELERATION = 4.5
_LURCH = 0.12  # how far the pelvis can go with no step
_GETTING_UP = 0.5  # and how far it goes in sitting down or getting up
_LIMB_SPEED = 20.0
_NEAR = 0.05  # a kept joint this near meets a constraint; a rig reads back a little off
_FROM_PELVIS = {"wrist": 1.2, "ankle": 0.95, "foot": 1.1}
_HIGHEST = {"wrist": 2.6, "ankle": 2.0, "foot": 2.1}


@dataclass(frozen=True, eq=False)
class _Place:
    """The pelvis is within `slack` of a point on the ground at a frame."""

    frame: int
    point: Array
    what: str
    slack: float = 0.0
    speed: float = np.inf
    """How fast it is going there, if that is set."""


def drop_met(request: Request) -> Request:
    """The request without the constraints that the joints which it keeps meet already."""
    if (source := request.source) is None or request.chosen[0]:
        return request
    unmet = tuple(c for c in request.constraints if not _is_met(request, source, c))
    return replace(request, constraints=unmet)


def _is_met(request: Request, source: Motion, constraint: Constraint) -> bool:
    frames, size = request.frames_of(constraint), source.leg_scale
    if isinstance(constraint, KeyPose | LookAt) or not 0 <= frames.start < frames.stop <= len(
        source
    ):
        return False
    kept = source[frames.start : frames.stop]
    if isinstance(constraint, Seat):
        return is_on(kept[:1], constraint) and is_on(kept[-1:], constraint)
    if isinstance(constraint, Waypoint):
        turn = 0 if constraint.heading is None else constraint.heading - kept.heading[0]
        miss = np.linalg.norm(kept.root[0, ::2] - (constraint.x, constraint.z))
        return bool(miss < _NEAR * size and np.cos(turn) > np.cos(0.2))
    if isinstance(constraint, Pin):
        joint = JOINT[constraint.joint]
        miss = np.linalg.norm(kept.joints[:, joint] - constraint.positions, axis=1).max()
        return bool(miss < _NEAR * size and not skeleton.ANCESTRY[joint] @ request.chosen)
    # The body keeps its own pace along a path, so it may be short of either end, or past it.
    line = Polyline.of(request, constraint)
    along, off = np.transpose([*map(line.locate, kept.root[:, ::2], frames)])
    beside = (along > 0) & (along < line.length)
    return bool(beside.any() and off[beside].max() < ON_PATH * size and np.ptp(along) > 0)


def check_possible(request: Request, default_offsets: Array) -> None:
    if request.source is None and not request.constraints:
        return
    size = skeleton.leg_scale(request.offsets(default_offsets))
    check_applies(request)
    _check_loop(request)
    places = sorted(_places(request), key=lambda place: place.frame)
    paths = request.constraints_of(Path)
    pins = sorted(request.constraints_of(Pin), key=lambda c: c.start)
    _check_same_frames(request, places)
    _check_paths(request, paths, places, size)
    _check_pins(request, pins, size)

    for path in paths:
        for frame, point in Polyline.of(request, path).ends.items():
            places.append(_Place(frame, point, str(path), ON_PATH * size))
    for pin in pins:
        slack = _FROM_PELVIS[_part(pin)] * size
        frames = {pin.start, pin.end - 1, *(p.frame for p in places if not p.slack)}
        for frame in frames.intersection(range(pin.start, pin.end)):
            places.append(_Place(frame, pin.positions[frame - pin.start, ::2], str(pin), slack))
    places.sort(key=lambda place: place.frame)
    if request.chosen[0]:
        for chain in ([place for place in places if not place.slack], places):
            for first, second in pairwise(chain):
                _check_leg(first, second, request.fps, size)


def check_time_to_step(timeline: Timeline, draft: Motion) -> None:
    """Refuse a place that the body could only glide to, as its prompts keep it down."""
    request, able = timeline.request, can_step(draft)
    first_frame = request.start - timeline.start
    for first, last in pairwise(timeline.marks):
        distance = np.linalg.norm(timeline.ground[last] - timeline.ground[first])
        if timeline.posed[last] or able[first:last].mean() > 0.5:
            continue
        if distance > _GETTING_UP + _TOP_SPEED / 2 * able[first:last].sum() / timeline.fps:
            places = (c for c in request.constraints if isinstance(c, Waypoint | Path))
            near = min(
                places,
                key=lambda c: abs(request.frames_of(c)[-1] - last - first_frame),
                default=None,
            )
            if near is not None:
                raise no_time_to_step(request, near, first_frame + (first + last) // 2)


def no_time_to_step(request: Request, place: Constraint, frame: int) -> BadMotionError:
    block = next(block for block in request.blocks if frame < block.end)
    return BadMotionError(
        f"There is no time to walk to {place}: the body stays down through "
        f'"{block.prompt}". Add a block in which it walks, or move that nearer.'
    )


def check_met(request: Request, result: Motion) -> None:
    """Refuse a result in which a pin is missed: the constraints around it held the body back."""
    for pin in request.constraints_of(Pin):
        reached = result[pin.start : pin.end].joints[:, JOINT[pin.joint]]
        miss = np.linalg.norm(reached - pin.positions, axis=1).max()
        if miss > TOLERANCE:
            others = [
                str(other)
                for other in request.constraints
                if other is not pin and _overlap(request.frames_of(other), request.frames_of(pin))
            ]
            others += ["the joints that are kept"] * (not request.chosen.all())
            others += ["the loop"] * request.loop
            together = f" together with {' and '.join(others[:4])}" if others else ""
            raise BadMotionError(
                f"The body can't reach {pin}{together}: it stays {100 * miss:.1f} cm short. "
                "Move the pin closer, or shorten it."
            )


def _part(pin: Pin) -> str:
    return pin.joint.split("_")[1]


def _overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def _contradiction(first: object, second: object, why: str) -> BadMotionError:
    return BadMotionError(f"There is no way to meet both {first} and {second}: {why}")


def check_applies(request: Request) -> None:
    for constraint in request.constraints:
        _check_applies(request, constraint)
    looks = sorted(request.constraints_of(LookAt), key=lambda look: look.start)
    pairs: list[tuple[Seat | LookAt, ...]] = [*pairwise(seats_of(request)), *pairwise(looks)]
    for first, second in pairs:
        if second.start < first.end:
            raise _contradiction(first, second, "their frames overlap. End one before the next.")


def _check_applies(request: Request, constraint: Constraint) -> None:
    frames = request.frames_of(constraint)
    if not request.start <= frames.start < request.end or frames.stop > request.end:
        raise BadMotionError(
            f"Frames {request.start} to {request.end - 1} are generated, and {constraint} lies "
            "outside them. Move it inside, or generate more."
        )
    if isinstance(constraint, Path) and len(frames) < 2:
        raise BadMotionError(
            f"Give {constraint} at least two frames, with its end after its start."
        )
    if isinstance(constraint, Seat) and request.loop:
        raise BadMotionError(f"A loop can't also take {constraint}. Drop one of the two.")
    if isinstance(constraint, Seat) and request.chosen[0] and not request.chosen.all():
        raise BadMotionError(f"It takes the whole body to sit on {constraint}. Redo all of it.")
    if isinstance(constraint, LookAt) and not request.chosen[JOINT["head"]]:
        raise BadMotionError(f"The head is kept, so it can't follow {constraint}. Redo it too.")
    if isinstance(constraint, Waypoint | Path | Seat) and not request.chosen[0]:
        raise BadMotionError(
            f"The pelvis is kept, so it can't follow {constraint}. Redo the lower body too."
        )
    if isinstance(constraint, Pin) and not request.chosen[list(limb_of(constraint.joint))].all():
        raise BadMotionError(
            f"The limb that should hold {constraint} is kept as it is. Redo that whole limb too."
        )


def _check_loop(request: Request) -> None:
    keys = {c.frame: c for c in request.constraints_of(KeyPose)}
    if request.loop and 0 in keys and request.end - 1 in keys:
        first, last = keys[0], keys[request.end - 1]
        if not _same_pose(first.pose.placed(), last.pose.placed()):
            raise _contradiction(
                first, last, "a loop ends in the pose that it starts in. Drop one."
            )


def _same_pose(first: Motion, second: Motion) -> bool:
    return bool(np.abs(first.joints - second.joints).max() < TOLERANCE / 2)


def _places(request: Request) -> Iterator[_Place]:
    """Where the pelvis must be exactly."""
    source = request.source
    for constraint in request.constraints:
        if isinstance(constraint, KeyPose):
            yield _Place(constraint.frame, constraint.pose.root[0, ::2], str(constraint))
        elif isinstance(constraint, Waypoint):
            yield _Place(constraint.frame, np.array([constraint.x, constraint.z]), str(constraint))
    has_past, has_future = request.start > 0, source is not None and request.end < len(source)
    if source is not None and has_past:
        yield _seam(source, request.start - 1, -1, "the kept motion before the gap")
    if source is not None and has_future:
        yield _seam(source, request.end, 1, "the kept motion after the gap")
    placed = any(
        not isinstance(c, Pin | LookAt) and 0 in request.frames_of(c) for c in request.constraints
    )
    if not (has_past or has_future or placed):
        yield _Place(0, np.zeros(2) if source is None else source.root[0, ::2], "the start")


def _seam(source: Motion, frame: int, away: int, what: str) -> _Place:
    other = int(np.clip(frame + away * max(round(0.1 * source.fps), 1), 0, len(source) - 1))
    moved = float(np.linalg.norm(source.root[other, ::2] - source.root[frame, ::2]))
    speed = moved * source.fps / abs(other - frame) if other != frame else np.inf
    return _Place(frame, source.root[frame, ::2], what, speed=speed)


def _check_leg(first: _Place, second: _Place, fps: float, size: float) -> None:
    distance = float(np.linalg.norm(second.point - first.point))
    seconds = (second.frame - first.frame) / fps
    speeds = [place.speed for place in (first, second)]
    top = max([_TOP_SPEED * size, *(1.2 * speed for speed in speeds if speed < np.inf)])
    gained = _ACCELERATION * size * seconds * np.linspace(0, 1, 21)
    fastest = np.minimum(np.minimum(speeds[0] + gained, speeds[1] + gained[::-1]), top)
    if distance - first.slack - second.slack <= fastest.mean() * seconds + _LURCH * size:
        return
    if not seconds:
        raise _contradiction(
            first.what, second.what, f"they are {distance:.2f} m apart on one frame. Move one."
        )
    raise BadMotionError(
        f"From {first.what} to {second.what} is {distance:.1f} m, and {seconds:.2f} seconds are "
        f"too short to get there on foot. Allow about {distance / (1.4 * size):.1f} seconds for a "
        "walk, or bring them closer."
    )


def _check_same_frames(request: Request, places: list[_Place]) -> None:
    for first, second in pairwise(places if request.chosen[0] else []):
        distance = np.linalg.norm(first.point - second.point)
        if first.frame == second.frame and distance > TOLERANCE:
            why = f"they put the pelvis {distance:.2f} m apart on one frame. Drop or move one."
            raise _contradiction(first.what, second.what, why)
    keys: dict[int, KeyPose] = {}
    for key in request.constraints_of(KeyPose):
        if not _same_pose(keys.setdefault(key.frame, key).pose, key.pose):
            raise _contradiction(keys[key.frame], key, "they are two poses on one frame. Drop one.")
    facing: dict[int, tuple[Constraint, float]] = {
        frame: (key, key.pose.heading[0]) for frame, key in keys.items()
    }
    for point in request.constraints_of(Waypoint):
        if point.heading is not None:
            other, heading = facing.setdefault(point.frame, (point, point.heading))
            if np.cos(heading - point.heading) < np.cos(0.1):
                raise _contradiction(other, point, "they face two ways on one frame. Drop one.")


def _check_paths(request: Request, paths: list[Path], places: list[_Place], size: float) -> None:
    ordered = sorted(paths, key=lambda path: request.frames_of(path).start)
    for first, second in pairwise(ordered):
        if _overlap(request.frames_of(first), request.frames_of(second)):
            raise _contradiction(first, second, "their frames overlap. End one before the next.")
    for path in paths:
        track = Polyline.of(request, path)
        stops = [(track.start, 0.0, f"the start of {path}")]
        for place in (p for p in places if track.start <= p.frame < track.end):
            along, off = track.locate(place.point, place.frame)
            if place.frame in track.ends:
                off = float(np.linalg.norm(place.point - track.ends[place.frame]))
            else:
                stops.append((place.frame, along, place.what))
            if off > ON_PATH * size:
                why = f"they are {off:.2f} m apart. Move one, or change the path's frames."
                raise _contradiction(path, place.what, why)
        stops.append((track.end - 1, track.length, f"the end of {path}"))
        straightened = [_Place(frame, np.array([along]), what) for frame, along, what in stops]
        for before, after in pairwise(straightened):
            if after.point[0] < before.point[0] - ON_PATH * size:
                why = f"they lie along {path} in the other order. Swap their frames."
                raise _contradiction(before.what, after.what, why)
            _check_leg(before, after, request.fps, size)


def _check_pins(request: Request, pins: list[Pin], size: float) -> None:
    low, high = _floor_levels(request, size)
    for number, pin in enumerate(pins):
        heights = pin.positions[:, 1]
        if heights.min() < low - 0.05 * size or heights.max() > high + _HIGHEST[_part(pin)] * size:
            height = heights[np.abs(heights - low - size).argmax()]
            raise BadMotionError(
                f"The body can't reach {pin} at a height of {height:.2f} m. "
                "Put it between the floor and the top of a jump; Y is up."
            )
        steps = np.linalg.norm(np.diff(pin.positions, axis=0), axis=1)
        if steps.max(initial=0) * request.fps > _LIMB_SPEED * size:
            raise BadMotionError(
                f"The point of {pin} moves at {steps.max() * request.fps:.0f} m/s, which no limb "
                "can follow. Slow it down."
            )
        for other in pins[number + 1 :]:
            if other.start >= pin.end + request.fps:
                break
            _check_pin_pair(pin, other, request.fps, size)


def _check_pin_pair(pin: Pin, later: Pin, fps: float, size: float) -> None:
    shared = _overlap(range(pin.start, pin.end), range(later.start, later.end))
    frames = np.array(shared or [pin.end - 1])
    apart = pin.positions[frames - pin.start] - later.positions[(frames - later.start).clip(min=0)]
    distance = np.linalg.norm(apart, axis=1).max()
    if limb_of(pin.joint) != limb_of(later.joint):
        allowed = (_FROM_PELVIS[_part(pin)] + _FROM_PELVIS[_part(later)]) * size
    else:
        allowed = TOLERANCE if pin.joint == later.joint else 0.2 * size
    allowed += max(later.start - pin.end + 1, 0) / fps * _LIMB_SPEED / 2 * size
    if distance > allowed:
        raise _contradiction(pin, later, f"they are {distance:.2f} m apart. Move or retime one.")


def _floor_levels(request: Request, size: float) -> tuple[float, float]:
    """The lowest and highest that the floor may be, going by the kept frames and key poses."""
    pelvis = [c.pose.root[0, 1] for c in request.constraints_of(KeyPose)]
    if request.source is not None:
        pelvis += list(request.source.root[max(request.start - 1, 0) : request.end + 1, 1])
    levels = np.array(pelvis)
    low, high = (levels - size * (levels < 0)).min(initial=0), (levels - size).max(initial=0)
    heights = np.zeros(1) if request.ground is None else np.asarray(request.ground.vertices)[:, 1]
    return min(low, heights.min()), max(high, heights.max())
